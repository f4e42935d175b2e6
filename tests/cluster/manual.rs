//! The manual's commands are run as they are written, in a project that stands in for the reader's.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{BINARY, Cluster, repository, scratch, stdout_of};

/// The exit code of each line that is run, page by page.
const QUICK: &[(&str, &[i32])] = &[
    ("docs/install.md", &[0, 1]),
    ("docs/lint.md", &[1, 1]),
    ("docs/local.md", &[0, 1, 1]),
    ("docs/safety.md", &[0, 0]),
    ("results/README.md", &[0, 0]),
];
const SLOW: &[(&str, &[i32])] = &[
    ("README.md", &[1, 1, 0, 1, 1]),
    ("docs/check.md", &[1, 1, 1, 0]),
    ("docs/corpus.md", &[1]),
    ("docs/deploy.md", &[0, 1, 3]),
    // Before the guide to settings, which gives the workload a preStop hook.
    ("docs/proxies.md", &[1]),
    ("docs/guides/ci.md", &[0, 0]),
    ("docs/guides/release.md", &[0, 0, 3, 0, 0, 0]),
    ("docs/guides/settings.md", &[0, 0, 0, 0]),
    ("docs/guides/workers.md", &[0, 0, 0, 0]),
    ("docs/holds.md", &[1, 0]),
    ("docs/kind.md", &[1]),
    ("docs/lag.md", &[1, 0]),
    ("docs/requests.md", &[0]),
];
/// These build, install, set up a cluster or need a registry. `scripts/test` itself runs kind/ and scripts/.
const NOT_RUN: [&str; 9] = ["cargo ", "kind", "scripts/", "docker ", "skopeo ", "ln ", "export ", "eval ", "exit "];

/// For the pages that only pipe a chart's manifests in. The others need the real one.
const HELM: &str = "#!/bin/sh\ncat manifests/web.yaml";
const WITH_A_CHART: [&str; 3] = ["README.md", "docs/deploy.md", "docs/guides/release.md"];
/// It drains, and leaves no connection idle.
const DOCKERFILE: &str = r#"FROM real-servers:1
ENTRYPOINT ["node", "-e", "const s = require('http').createServer((q, r) => r.setHeader('connection', 'close').end()).listen(8080); process.on('SIGTERM', () => s.close())"]"#;
/// It has no handler for SIGTERM.
const SERVER: &str = "require('http').createServer((_, response) => response.end('ok')).listen(process.env.PORT)";
const CLIPBOARD: &str = "#!/bin/sh\necho \"curl 'https://shop.example/orders' -H 'accept: application/json'\"";
const APP: &str = "def app(environ, start):\n    start('200 OK', [('content-length', '2')])\n    return [b'ok']\n";

const WORKER: &str =
    "import signal, sys\nsignal.signal(15, lambda *_: sys.exit())\nprint('ready', flush=True)\nsignal.pause()\n";
const WORKER_DEPLOYMENT: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: worker}, spec: {
  selector: {matchLabels: {app: worker}}, template: {metadata: {labels: {app: worker}}, spec: {containers: [
    {name: worker, image: 'real-servers:1', command: [sh, -c, 'trap \"exit 0\" TERM; sleep 9999 & wait']}]}}}}";
/// It stands in for the guide's, which needs a Redis.
const JOBS: &str = "target: {command: [node, jobs.js], preStop: 2s, env: {STOP: drain, JOB: 1, LEDGER: ledger}}
traffic: [{method: POST, path: '/jobs/{{id}}', work: {done: {log: 'done {{id}}'}}}]";

fn lines(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().replace("\\\n", " ");
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let is_run = |line: &&str| !NOT_RUN.iter().any(|start| line.starts_with(start));
    blocks.flat_map(str::lines).filter(is_run).map(String::from).collect()
}

fn project(page: &str) -> PathBuf {
    let (folder, read) = (scratch("manual"), |path| fs::read_to_string(repository(path)).unwrap());
    for made in ["bin", "deploy", "manifests", "results"] {
        fs::create_dir_all(folder.join(made)).unwrap();
    }
    for linked in ["corpus", "scenarios", "results/published"] {
        symlink(repository(linked), folder.join(linked)).unwrap();
    }
    symlink(repository("scenarios/rollout-fixed.yaml"), folder.join("deploy/shutdown.yaml")).unwrap();
    symlink(repository("scenarios/manifests"), folder.join("deploy/manifests")).unwrap();
    symlink(BINARY, folder.join("bin/draingauge")).unwrap();
    for (name, text) in [
        ("bin/helm", HELM.to_owned()),
        ("bin/pbpaste", CLIPBOARD.to_owned()),
        ("server.js", SERVER.to_owned()),
        ("app.py", APP.to_owned()),
        ("worker.py", WORKER.to_owned()),
        ("worker.yaml", JOBS.to_owned()),
        ("jobs.js", read("tests/workers/in-process.js")),
        ("manifests/web.yaml", read("corpus/routing-lag/manifests/broken.yaml")),
        ("deploy/baseline.json", read("results/published/baseline.json")),
        ("web.yaml", "target: {manifests: [manifests/web.yaml]}\ntraffic: [{rate: 100}]".to_owned()),
        ("image-patch.yaml", "spec: {template: {metadata: {annotations: {release: next}}}}".to_owned()),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    for program in ["bin/helm", "bin/pbpaste"] {
        fs::set_permissions(folder.join(program), fs::Permissions::from_mode(0o755)).unwrap();
    }
    if WITH_A_CHART.contains(&page) {
        fs::remove_file(folder.join("bin/helm")).unwrap();
        stdout_of(Command::new("cp").arg("-R").arg(repository("scenarios/chart")).arg(&folder), "");
        let values = read("scenarios/chart/values.yaml").replace("real-servers", "web");
        fs::write(folder.join("chart/values.yaml"), values).unwrap();
        stdout_of(Command::new("docker").args(["build", "--tag=web:1.4", "--tag=web:1.5", "-"]), DOCKERFILE);
    }
    folder
}

fn run(pages: &[(&str, &[i32])]) {
    let (cluster, mut surprises) = (Cluster::take(), Vec::new());
    let shop = cluster.namespace();
    shop.apply(&fs::read_to_string(repository("corpus/routing-lag/manifests/broken.yaml")).unwrap());
    let ingress = fs::read_to_string(repository("scenarios/manifests/ingress.yaml")).unwrap();
    shop.apply(&ingress.replace("{name: http}", "{number: 80}"));
    shop.wait_for_web();
    for (page, codes) in pages {
        let folder = project(page);
        if page.ends_with("workers.md") {
            shop.apply(WORKER_DEPLOYMENT);
        }
        for (line, code) in lines(&repository(page)).iter().zip(*codes) {
            let line = line
                .replace("-n shop", &format!("-n {}", shop.name))
                .replace("kubectl patch", &format!("kubectl -n {} patch", shop.name))
                .replace(concat!("registry.example.com/draingauge:", env!("CARGO_PKG_VERSION")), cluster.image());
            let script = format!("PATH=$PWD/bin:$PATH status=0\n{line}\nexit $(($? | status))");
            let output = Command::new("bash").args(["-c", &script]).current_dir(&folder).output().unwrap();
            if output.status.code() != Some(*code) {
                let said = [output.stdout, output.stderr].concat();
                surprises.push(format!("{page}: {line}\n{}, not {code}\n{}", output.status, said.escape_ascii()));
            }
        }
    }
    assert!(surprises.is_empty(), "{}", surprises.join("\n\n").replace("\\n", "\n"));
}

#[test]
fn every_command_of_the_manual_has_its_exit_code_here() {
    let folders = ["docs", "docs/guides"].map(|folder| fs::read_dir(repository(folder)).unwrap());
    let docs = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "results/README.md"].map(repository));
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let codes = QUICK.iter().chain(SLOW).find(|(name, _)| repository(name) == page);
        assert_eq!(lines(&page).len(), codes.map_or(0, |(_, codes)| codes.len()), "{page:?}: {:#?}", lines(&page));
    }
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn the_manuals_quick_commands_end_as_it_says() {
    run(QUICK);
}

mod slow {
    #[test]
    #[ignore = "needs a kind cluster, Helm and gunicorn: run scripts/test --full"]
    fn the_manuals_long_commands_end_as_it_says() {
        super::run(super::SLOW);
    }
}
