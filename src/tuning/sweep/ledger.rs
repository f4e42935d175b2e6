//! trials.json: the trials that ran to their end, and whether they ran what is now asked for.
//!
//! An interrupted trial leaves a summary too, so that alone does not tell.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use ring::{digest, pbkdf2};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::grid::Cell;
use crate::error::{Error, Result};
use crate::model::Hook;
use crate::report::folder::refuse_existing;
use crate::scenario::{Action, Cluster, Installer, Scenario, Secret, Target};
use crate::tuning::settings::Current;

pub const FILE_NAME: &str = "trials.json";

/// A fingerprint covers secrets, so each guess at one must cost as much as a guess at a stored password.
const ITERATIONS: NonZeroU32 = NonZeroU32::new(600_000).unwrap();

/// A quick digest of all that a trial depends on, secrets too. It is never stored.
#[derive(Clone, Default)]
pub struct Content(Vec<u8>);

impl Content {
    pub fn of(scenario: &Scenario, current: &Current) -> Self {
        let target = match &scenario.target {
            Target::None => json!(null),
            Target::Cluster(Cluster { installer: Some(Installer::Helm(release)), patch, .. }) => {
                json!([Vec::from_iter(release.values.secrets()), patch, current.pod])
            }
            Target::Cluster(cluster) => json!([cluster.objects(), cluster.patch, current.pod]),
            Target::Local(local) => {
                // The program, and its script or settings. Later words may name files that it writes.
                let file = |word: &String| Some(local.directory.join(word)).filter(|path| path.is_file());
                let files = [file(&local.command[0]), local.command[1..].iter().find_map(file)];
                let files = files.map(|file| Some(hex(sha256(&std::fs::read(file?).ok()?).as_ref())));
                json!([local.command, local.env, local.ready, files])
            }
        };
        let steps: Vec<_> = scenario.steps.iter().map(|step| (format!("{step:?}"), secrets(&step.action))).collect();
        let all = json!([scenario.to_yaml(), target, scenario.traffic, steps]);
        Self(sha256(all.to_string().as_bytes()).as_ref().into())
    }
}

/// What a step's `Debug` hides.
fn secrets(action: &Action) -> Vec<&Secret> {
    match action {
        Action::Http { url, headers, body, .. } => {
            headers.iter().map(|(_, value)| value).chain([url]).chain(body).collect()
        }
        Action::Upgrade(upgrade) => upgrade.values.secrets().collect(),
        Action::Wait(_)
        | Action::Rollback
        | Action::Await
        | Action::Delete { .. }
        | Action::Evict { .. }
        | Action::Drain { .. }
        | Action::Rollout(_)
        | Action::Scale { .. }
        | Action::Exec { .. } => Vec::new(),
    }
}

#[derive(Serialize, Deserialize)]
pub struct Ledger {
    salt: String,
    trials: Vec<Finished>,
    #[serde(skip)]
    path: PathBuf,
    /// By what went into them. They are slow to make, and most cells share one.
    #[serde(skip)]
    fingerprints: HashMap<Vec<u8>, String>,
}

#[derive(Serialize, Deserialize)]
struct Finished {
    folder: String,
    fingerprint: String,
}

impl Ledger {
    /// Without a ledger beside them, files with the names of a sweep's `results` are not a sweep's.
    pub fn open(folder: &Path, results: &[&str]) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let mut ledger = match std::fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map_err(|_| refused(&path, "it is damaged, or is not from this version of `draingauge sweep`"))?,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                if let Some(name) = results.iter().find(|name| refuse_existing(folder, [name], false).is_err()) {
                    return Err(refused(&path, &format!("there is none, and the {name} beside it would be replaced")));
                }
                let salt = format!("{:032x}", fastrand::u128(..));
                Self { salt, trials: Vec::new(), path: PathBuf::new(), fingerprints: HashMap::new() }
            }
            Err(error) => return Err(refused(&path, &error.kind().to_string())),
        };
        ledger.trials.retain(|trial| folder.join(&trial.folder).exists());
        Ok(Self { path, ..ledger })
    }

    /// The rounds that the cell has finished.
    pub fn finished(&mut self, cell: &Cell) -> Result<Vec<u16>> {
        let prefix = cell.folder() + "/";
        let own = |trial: &Finished| {
            Some((trial.folder.strip_prefix(&prefix)?.parse::<u16>().ok()?, trial.fingerprint.clone()))
        };
        let (rounds, fingerprints): (Vec<u16>, Vec<_>) = self.trials.iter().filter_map(own).unzip();
        if fingerprints.iter().any(|stored| *stored != self.fingerprint(cell)) {
            let why = "the scenario, its secrets, its files or the workload have changed since the trials in";
            return Err(refused(&self.path, &format!("{why} {}", cell.folder())));
        }
        Ok(rounds)
    }

    pub fn add(&mut self, cell: &Cell, round: u16) {
        let fingerprint = self.fingerprint(cell);
        self.trials.push(Finished { folder: cell.place(round), fingerprint });
    }

    /// A cell's folder gives its sleep and its grace period, but not all of any other hook.
    fn fingerprint(&mut self, cell: &Cell) -> String {
        let hook = cell.hook.handler().filter(|_| !matches!(cell.hook, Hook::Sleep(_)));
        let input = [&cell.content.0, json!(hook).to_string().as_bytes()].concat();
        let stretch = |input: &Vec<u8>| {
            let mut stretched = [0; 8];
            pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ITERATIONS, self.salt.as_bytes(), input, &mut stretched);
            hex(&stretched)
        };
        self.fingerprints.entry(input).or_insert_with_key(stretch).clone()
    }
}

fn refused(path: &Path, why: &str) -> Error {
    Error::Input(format!("cannot resume from {}: {why}. Name a new folder with --out", path.display()))
}

fn sha256(bytes: &[u8]) -> digest::Digest {
    digest::digest(&digest::SHA256, bytes)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stage::kubernetes::Access;

    const WEB: &str = include_str!("../../../corpus/routing-lag/manifests/broken.yaml");

    /// `VALUE` stands in the scenario, in the file `value`, and in a Secret among the manifests.
    async fn content(folder: &Path, scenario: &str, value: &str) -> Vec<u8> {
        let secret = format!("{{apiVersion: v1, kind: Secret, metadata: {{name: db}}, stringData: {{key: {value}}}}}");
        std::fs::write(folder.join("web.yaml"), format!("{WEB}\n---\n{secret}")).unwrap();
        std::fs::write(folder.join("value"), value).unwrap();
        let scenario = Scenario::parse("web", &scenario.replace("VALUE", value), folder).unwrap();
        Content::of(&scenario, &Current::of(&scenario, &Access::default()).await.unwrap()).0
    }

    #[tokio::test]
    async fn what_a_stored_scenario_leaves_out_still_changes_the_content() {
        let folder = tempfile::tempdir().unwrap();
        for scenario in [
            "target: {command: [web]}\ntraffic: [{headers: {authorization: VALUE}}]",
            "target: {command: [web]}\ntraffic: [{headers: {authorization: {file: value}}}]",
            "target: {command: [web]}\ntraffic: [{method: POST, body: {name: VALUE}}]",
            "target: {command: [web]}\ntraffic: [{path: '/?key=VALUE'}]",
            "target: {command: [web], env: {KEY: VALUE}}",
            "target: {command: [web], ready: '/?key=VALUE'}",
            "target: {command: [web, --token, VALUE]}",
            "target: {command: [node, value]}",
            "target: {command: [web]}\nsteps: [{http: {url: 'http://localhost/', headers: {key: VALUE}}}, rollout]",
            "target: {command: [web]}\nsteps: [{exec: [deploy, VALUE]}]",
            "target: {manifests: [web.yaml]}",
        ] {
            let first = content(folder.path(), scenario, "first-value").await;
            assert_ne!(first, content(folder.path(), scenario, "other-value").await, "{scenario}");
            assert_eq!(first, content(folder.path(), scenario, "first-value").await, "{scenario}");
        }
    }
}
