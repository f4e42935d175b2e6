//! The cluster that KUBECONFIG names, and draingauge run against it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

pub use crate::outcome::Outcome;

pub const BINARY: &str = env!("CARGO_BIN_EXE_draingauge");

/// A file of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A name that no other test, and no other run of the tests, has.
pub fn unique(stem: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!("{stem}-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

/// A new path under target/tmp. It is kept, so that a failure can be looked into.
pub fn scratch(stem: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cluster");
    std::fs::create_dir_all(&folder).unwrap();
    std::iter::repeat_with(|| folder.join(unique(stem))).find(|path| !path.exists()).unwrap()
}

pub fn write(stem: &str, text: &str) -> PathBuf {
    let path = scratch(stem).with_extension("yaml");
    std::fs::write(&path, text).unwrap();
    path
}

/// Polls until `holds`, and fails after a minute.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "waited a minute until {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

pub fn stdout_of(command: &mut Command, input: &str) -> String {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}. See docs/kind.md"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs kubectl, which must succeed. The arguments are split at spaces.
pub fn kubectl(arguments: &str) -> String {
    stdout_of(Command::new("kubectl").args(arguments.split(' ')), "")
}

/// The items of `kubectl get`.
pub fn list(arguments: &str) -> Vec<Value> {
    let list: Value = serde_json::from_str(&kubectl(&format!("get {arguments} --output json"))).unwrap();
    list["items"].as_array().unwrap().clone()
}

/// One test's turn on the cluster. Tests take turns because they measure time, and some cordon nodes.
pub struct Cluster {
    name: String,
    _turn: MutexGuard<'static, ()>,
}

impl Cluster {
    /// Fails unless the current context is a kind cluster that answers.
    pub fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let ids = Command::new("kubectl")
            .args(["get", "nodes", "--request-timeout", "10s", "--output", "jsonpath={.items[0].spec.providerID}"])
            .output()
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
            .unwrap_or_default();
        let name = ids.strip_prefix("kind://").and_then(|id| id.split('/').nth(1));
        let name = name.expect("kubectl reaches no kind cluster. Run scripts/test, or see docs/kind.md");
        Self { name: name.to_owned(), _turn: turn }
    }

    /// `draingauge run`, not yet started, and the folder that it will write.
    pub fn command(&self, scenario: &Path) -> (Command, PathBuf) {
        let folder = scratch(scenario.file_stem().unwrap().to_str().unwrap());
        let mut command = Command::new(BINARY);
        command.arg("run").arg(scenario).arg("--out").arg(&folder);
        (command, folder)
    }

    pub fn run(&self, scenario: &Path, flags: &[&str]) -> Outcome {
        let (mut command, folder) = self.command(scenario);
        Outcome::of(command.args(flags).output().unwrap(), folder)
    }

    /// A new, empty namespace.
    pub fn namespace(&self) -> Namespace {
        let name = unique("test");
        kubectl(&format!("create namespace {name}"));
        Namespace { name }
    }

    /// A namespace in which deployment/web and service/web already run the sample server.
    /// `container` is more keys for its container, in YAML's flow style, as `lifecycle: {...}`.
    pub fn sample(&self, replicas: u32, container: &str) -> Namespace {
        let namespace = self.namespace();
        namespace.apply(&web("web", replicas, self.image(), &format!("args: [sample], {container}")));
        namespace.wait_for_web();
        namespace
    }

    /// The name of the image of the binary under test, loaded into the nodes.
    pub fn image(&self) -> &'static str {
        static IMAGE: OnceLock<String> = OnceLock::new();
        IMAGE.get_or_init(|| {
            let archive = scratch("image");
            let name = stdout_of(Command::new(BINARY).args(["image", "--out"]).arg(&archive), "");
            stdout_of(Command::new("kind").args(["load", "image-archive", "--name", &self.name]).arg(&archive), "");
            std::fs::remove_file(archive).unwrap();
            name.trim().to_owned()
        })
    }

    /// The same image under a second name, which is enough for a new revision.
    pub fn image_again(&self) -> String {
        let next = format!("{}-next", self.image());
        for node in list("nodes") {
            let tag = ["ctr", "--namespace=k8s.io", "images", "tag", "--force", self.image(), &next];
            stdout_of(Command::new("docker").args(["exec", node["metadata"]["name"].as_str().unwrap()]).args(tag), "");
        }
        next
    }
}

/// A Deployment and a Service of that name, for a server on port 8080.
pub fn web(name: &str, replicas: u32, image: &str, container: &str) -> String {
    let probe = "readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1}";
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: {name}}}
spec:
  replicas: {replicas}
  selector: {{matchLabels: {{app: {name}}}}}
  template:
    metadata: {{labels: {{app: {name}}}}}
    spec:
      terminationGracePeriodSeconds: 10
      containers:
        - {{name: web, image: '{image}', {probe}, {container}}}
---
apiVersion: v1
kind: Service
metadata: {{name: {name}}}
spec:
  selector: {{app: {name}}}
  ports: [{{port: 80, targetPort: 8080}}]
"
    )
}

/// Deleted when it is dropped.
pub struct Namespace {
    pub name: String,
}

impl Namespace {
    pub fn apply(&self, manifests: &str) {
        stdout_of(Command::new("kubectl").args(["apply", "--namespace", &self.name, "--filename", "-"]), manifests);
    }

    pub fn kubectl(&self, arguments: &str) -> String {
        kubectl(&format!("--namespace {} {arguments}", self.name))
    }

    pub fn list(&self, arguments: &str) -> Vec<Value> {
        list(&format!("--namespace {} {arguments}", self.name))
    }

    pub fn wait_for_web(&self) {
        self.kubectl("rollout status deployment/web --timeout 120s");
    }

    /// A scenario for deployment/web here. `rest` goes on from inside `target`, so its first lines may be indented.
    pub fn scenario(&self, rest: &str) -> PathBuf {
        write("scenario", &format!("target:\n  namespace: {}\n  workload: deployment/web\n{rest}", self.name))
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = Command::new("kubectl").args(["delete", "namespace", &self.name, "--wait=false"]).output();
    }
}
