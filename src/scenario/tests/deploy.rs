//! Charts, images, custom resources and their steps. None of these runs helm, since each names its workload.

use super::*;
use crate::host::PrivateFolder;
use crate::redact;

pub const CHART: &str = "
target:
  helm:
    chart: web-1.4.0.tgz
    version: 1.4.0
    release: shop
    values: [ci.yaml]
    set: {image.tag: '1.4', replicas: 3, debug: 'true', gone: null, db: {password: {file: token}}}
  workload: deployment/web
  images: [web:1.4]
steps:
  - upgrade: {chart: repo/web, version: 1.5.0, values: [ci.yaml], set: {a: b}, rollback: false, timeout: 9s}
  - rollback: {timeout: 9s}
  - await: {timeout: 9s}
  - await";
pub const IMAGE: &str = "target: {image: {name: 'registry.example/shop/my_web:1.4', replicas: 3, ready: /up, args: [serve], env: {PORT: {file: token}}}, port: 80}";

fn chart(keys: &str, steps: &str) -> String {
    format!("target: {{workload: deploy/web, helm: {{chart: web-1.4.0.tgz, {keys}}}}}\nsteps: [{steps}]")
}

fn cluster(scenario: &Scenario) -> &Cluster {
    let Target::Cluster(cluster) = &scenario.target else { panic!("not a cluster") };
    cluster
}

fn release(scenario: &Scenario) -> &Release {
    let Some(Installer::Helm(release)) = &cluster(scenario).installer else { panic!("not a chart") };
    release
}

/// Each `--set` flag, with the content of a file that it names.
fn settings(release: &Release) -> Vec<String> {
    let folder = PrivateFolder::new().unwrap();
    let flags = release.values.flags(&folder).unwrap().into_iter().map(|flag| flag.into_string().unwrap());
    let shown = |flag: String| match flag.strip_prefix("--set-file=").and_then(|pair| pair.split_once('=')) {
        Some((name, file)) => Some(format!("{name} holds {}", fs::read_to_string(file).unwrap())),
        None => flag.strip_prefix("--set=").map(Into::into),
    };
    flags.filter_map(shown).collect()
}

#[test]
fn a_chart_or_an_image_is_stored_with_no_secret_and_loads_the_same() {
    let folder = Folder::new();
    for text in [CHART, IMAGE] {
        let scenario = folder.parse(text).unwrap();
        let stored = scenario.to_yaml();
        assert!(!stored.contains("SECRET") && !stored.contains("from-a-values-file"), "{stored}");
        assert_eq!(Scenario::parse("s.yaml", &stored, "/".as_ref()).unwrap(), scenario, "{stored}");
    }
}

#[test]
fn text_reaches_helm_in_files_and_keeps_its_type() {
    let scenario = Folder::new().parse(CHART).unwrap();
    let expected = ["image.tag holds 1.4", "replicas=3", "debug holds true", "gone=null", "db.password holds SECRET"];
    assert_eq!(settings(release(&scenario)), expected);
    scenario.learn_secrets();
    assert_eq!(redact::known("it was from-a-values-file"), "it was <hidden>");
}

#[test]
fn a_typed_secret_is_neither_stored_nor_on_helms_command_line_and_a_tag_is_no_secret() {
    let text =
        chart("set: {db.password: 73915528, api.token: plain, image.tag: 3f9c2ab, existingSecret: db}", "delete");
    let scenario = Folder::new().parse(&text).unwrap();
    let stored = scenario.to_yaml();
    assert!(!stored.contains("73915528") && !stored.contains("plain"), "{stored}");
    assert!(stored.contains("3f9c2ab") && stored.contains("existingSecret: db"), "{stored}");
    assert_eq!(settings(release(&scenario))[0], "db.password holds 73915528");
}

#[test]
fn a_later_values_file_wins_over_an_earlier_single_value() {
    let folder = Folder::new();
    let scenario = folder.parse(&chart("set: {image.tag: old, keep: 1}", "upgrade: {values: ci.yaml}")).unwrap();
    let Action::Upgrade(upgrade) = &scenario.steps[0].action else { panic!("not an upgrade") };
    assert_eq!(settings(&upgrade.of(release(&scenario))), ["keep=1"]);
    let varied = scenario.varied(&folder.0.path().join("ci.yaml")).unwrap();
    assert_eq!((settings(release(&varied)), release(&varied).name.as_str()), (vec!["keep=1".to_owned()], "web"));
}

#[test]
fn an_upgrade_is_rolled_back_unless_a_later_step_stops_its_pods() {
    for (typed, taken) in [
        ("upgrade", "upgrade rollback"),
        ("delete, upgrade, wait", "delete upgrade wait rollback"),
        ("upgrade, rollback", "upgrade rollback"),
        ("upgrade, rollout", "upgrade rollout"),
        ("upgrade: {rollback: false}", "upgrade"),
    ] {
        let steps = Folder::new().parse(&chart("", typed)).unwrap().steps;
        assert_eq!(Vec::from_iter(steps.iter().map(|step| step.action.facts().kind().to_string())).join(" "), taken);
    }
}

#[test]
fn an_image_gets_a_deployment_that_leaves_its_entrypoint_alone_and_its_variables_in_a_secret() {
    let scenario = Folder::new().parse(IMAGE).unwrap();
    let (cluster, objects) = (cluster(&scenario), cluster(&scenario).objects());
    assert_eq!(cluster.workload.to_string(), "deployment/my-web");
    let deployment = objects[0].to_string();
    assert!(["command", "lifecycle", "SECRET"].iter().all(|word| !deployment.contains(word)), "{deployment}");
    assert_eq!(objects[2]["stringData"]["PORT"], "SECRET");
}

#[test]
fn a_custom_resource_is_found_in_manifests_and_has_a_pod_deleted() {
    let folder = Folder::new();
    folder.write("web.yaml", WEB.replace("apps/v1", "argoproj.io/v1alpha1").replace("Deployment", "Rollout"));
    for workload in ["", "web", "rollouts.argoproj.io/web"] {
        let scenario = folder.parse(&format!("target: {{manifests: web.yaml, workload: {workload} }}")).unwrap();
        assert!(cluster(&scenario).is_custom(), "{workload}");
        assert_eq!(scenario.steps[0].action.to_string(), "delete 1 pod");
    }
}

#[test]
fn what_cannot_work_is_refused_with_the_reason() {
    let folder = Folder::new();
    for (text, why) in [
        (chart("", "rollback").as_str(), "no earlier revision"),
        (&chart("values: token", "delete"), "holds no values"),
        (&chart("set: {args: [a]}", "delete"), "item by item"),
        ("target: {helm: ./absent}", "there is no chart"),
        ("target: {helm: .}", "has no Chart.yaml"),
        ("target: {helm: --post-renderer=a/b}", "there is no chart"),
        ("target: {helm: web-1.4.0.tgz, manifests: web.yaml}", "exclude each other"),
        ("target: {image: 'web:1'}", "which port"),
        ("target: {workload: deploy/web, images: [--output]}", "not the name of an image"),
        ("target: deploy/web\nsteps: [upgrade]", "give the target a chart"),
        ("target: {command: serve}\nsteps: [await]", "local replica"),
        ("target: rollouts.argoproj.io/web\nsteps: [rollout]", "`rollout` works only on"),
        ("target: rollout/web", "needs its group"),
    ] {
        assert!(folder.error(text).contains(why), "{}", folder.error(text));
    }
}
