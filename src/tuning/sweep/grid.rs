//! The cells of a sweep, and the order of their trials.

use std::path::PathBuf;
use std::str::FromStr;

use ring::digest::{SHA256, digest};

use super::ledger::{Content, hex};
use crate::error::{Error, Result};
use crate::model::{Hook, Micros, SECOND, seconds};
use crate::redact;
use crate::report::Summary;
use crate::scenario::{Scenario, Target};
use crate::stage::kubernetes::Access;
use crate::tuning::settings::{self, Current};
use crate::tuning::trials::RUNS;

const MOST_CELLS: usize = 1000;

/// An axis that is empty is left as the scenario has it.
#[derive(Debug, Clone, Default)]
pub struct Axes {
    pub variants: Vec<Variant>,
    pub hooks: Vec<Hook>,
    pub graces: Vec<Micros>,
}

#[derive(Debug, Clone)]
pub struct Variant {
    name: String,
    /// With none, it is the scenario as it is.
    file: Option<PathBuf>,
}

impl FromStr for Variant {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let (name, file) = typed.split_once('=').map_or((typed, None), |(name, file)| (name, Some(file)));
        let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_') || (c == '.' && file.is_some());
        let is_valid = name.len() <= 60 && name.starts_with(char::is_alphanumeric) && name.chars().all(is_name);
        if !is_valid || file == Some("") {
            return Err(
                "write NAME=FILE, or NAME alone for the scenario as it is; a name has letters, digits and `-`".into()
            );
        }
        Ok(Self { name: name.into(), file: file.map(Into::into) })
    }
}

pub struct Cell {
    /// Empty in a sweep with no variants.
    pub variant: String,
    pub hook: Hook,
    /// The hook as it is shown.
    pub hook_name: String,
    pub grace: Micros,
    pub scenario: Scenario,
    /// Of its variant, before the hook and the grace period are set.
    pub content: Content,
    /// The finished trials, each with its round.
    pub runs: Vec<(u16, Summary)>,
}

impl Cell {
    /// Kubernetes refuses a sleep action that is longer than the grace period.
    pub fn is_skipped(&self) -> bool {
        matches!(self.hook, Hook::Sleep(length) if length > self.grace)
    }

    pub fn label(&self) -> String {
        let variant = if self.variant.is_empty() { String::new() } else { format!("{}, ", self.variant) };
        format!("{variant}preStop {}, grace period {}s", self.hook_name, seconds(self.grace))
    }

    /// Where its trials go. It follows from the settings alone, so a resumed sweep can have another grid.
    /// A hash can be guessed at, so it is of the hook as shown.
    pub fn folder(&self) -> String {
        let hook = match &self.hook {
            Hook::None => "no-hook".to_string(),
            Hook::Sleep(length) => format!("sleep-{}s", seconds(*length)),
            Hook::Exec(_) | Hook::HttpGet(_) => {
                format!("hook-{}", hex(&digest(&SHA256, self.hook_name.as_bytes()).as_ref()[..4]))
            }
        };
        let variant = if self.variant.is_empty() { String::new() } else { format!("{}_", self.variant) };
        format!("{RUNS}/{variant}{hook}_grace-{}s", seconds(self.grace))
    }

    pub fn place(&self, round: u16) -> String {
        format!("{}/{round}", self.folder())
    }
}

impl Axes {
    /// By variant, then hook, then grace period.
    pub async fn cells(&self, scenario: &Scenario, access: &Access) -> Result<Vec<Cell>> {
        self.check(scenario)?;
        let mut cells: Vec<Cell> = Vec::new();
        for variant in or_unset(&self.variants) {
            let varied = match variant.and_then(|variant| variant.file.as_ref()) {
                Some(file) => scenario.varied(file)?,
                None => scenario.clone(),
            };
            let current = Current::of(&varied, access).await?;
            let (content, own) = (Content::of(&varied, &current), current.hook);
            for hook in or_unset(&self.hooks) {
                cells.extend(or_unset(&self.graces).into_iter().map(|grace| Cell {
                    variant: variant.map(|variant| variant.name.clone()).unwrap_or_default(),
                    hook: hook.unwrap_or(&own).clone(),
                    hook_name: self.name_of(hook.unwrap_or(&own)),
                    grace: *grace.unwrap_or(&current.grace),
                    scenario: settings::with(&varied, hook, grace.copied()),
                    content: content.clone(),
                    runs: Vec::new(),
                }));
            }
        }
        // Some file systems ignore case.
        let mut folders = std::collections::HashSet::new();
        if let Some(twice) = cells.iter().find(|cell| !folders.insert(cell.folder().to_lowercase())) {
            return Err(Error::Input(format!("the grid has {} twice. Name each value once", twice.label())));
        }
        if cells.iter().all(Cell::is_skipped) {
            return Err(Error::Input(
                "every sleep is longer than its grace period. Add a longer one with --grace".into(),
            ));
        }
        Ok(cells)
    }

    /// Hooks that differ only in what is not shown are numbered.
    fn name_of(&self, hook: &Hook) -> String {
        let name = redact::hook(hook).to_string();
        let alike: Vec<_> = self.hooks.iter().filter(|other| redact::hook(other).to_string() == name).collect();
        let is_needed = alike.iter().any(|other| *other != hook);
        match alike.iter().position(|other| *other == hook).filter(|_| is_needed) {
            Some(position) => format!("{name} ({})", position + 1),
            None => name,
        }
    }

    fn check(&self, scenario: &Scenario) -> Result<()> {
        let lengths = [self.variants.len(), self.hooks.len(), self.graces.len()];
        if lengths.into_iter().map(|length| length.max(1)).fold(1, usize::saturating_mul) > MOST_CELLS {
            return Err(Error::Input(format!("the grid has over {MOST_CELLS} cells. Name fewer values")));
        }
        if !self.graces.is_empty() {
            settings::check_grace_applies(scenario)?;
        }
        if !matches!(scenario.target, Target::Cluster(_)) {
            return Ok(());
        }
        let of_hook = |hook: &Hook| match hook {
            Hook::Sleep(length) if length % SECOND != 0 => Some(format!(
                "--pre-stop: the sleep action takes whole seconds. Use those, or `exec sleep {}`",
                seconds(*length)
            )),
            Hook::HttpGet(handler) if handler["port"].is_null() => {
                Some("--pre-stop: on a cluster the hook needs a port, as `httpGet :8080/drain`".into())
            }
            _ => None,
        };
        let of_grace = self.graces.iter().find(|grace| *grace % SECOND != 0);
        let of_grace =
            of_grace.map(|grace| format!("--grace: Kubernetes takes whole seconds, not {}s", seconds(*grace)));
        self.hooks.iter().find_map(of_hook).or(of_grace).map_or(Ok(()), |problem| Err(Error::Input(problem)))
    }
}

fn or_unset<T>(values: &[T]) -> Vec<Option<&T>> {
    if values.is_empty() { vec![None] } else { values.iter().map(Some).collect() }
}

/// Each round tries every cell once and starts one cell later, so that neither a drift of the cluster nor a
/// place in the order favours a cell. Gives each trial's round and cell.
pub fn interleaved(cells: &[usize], rounds: u16) -> Vec<(u16, usize)> {
    let order = |round: u16| {
        cells.iter().cycle().skip(usize::from(round - 1)).take(cells.len()).map(move |cell| (round, *cell))
    };
    (1..=rounds).flat_map(order).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::parse_hook;

    #[test]
    fn each_round_tries_every_cell_and_starts_with_another() {
        assert_eq!(interleaved(&[0, 2, 5], 2), [(1, 0), (1, 2), (1, 5), (2, 2), (2, 5), (2, 0)]);
    }

    #[test]
    fn a_variants_name_cannot_be_a_path() {
        for typed in ["../up=a.yaml", "a/b=a.yaml", "=a.yaml", "new=", "patch.yaml", ""] {
            assert!(typed.parse::<Variant>().is_err(), "{typed}");
        }
        assert_eq!("v1.2=a=b.yaml".parse::<Variant>().unwrap().file, Some("a=b.yaml".into()));
    }

    async fn cells(own: &str, tried: &[&str]) -> Vec<Cell> {
        let text = format!("target: {{command: [web], preStop: {own}}}");
        let axes = Axes { hooks: tried.iter().map(|it| parse_hook(it).unwrap()).collect(), ..Axes::default() };
        axes.cells(&Scenario::parse("web", &text, "".as_ref()).unwrap(), &Access::default()).await.unwrap()
    }

    #[tokio::test]
    async fn the_secrets_of_a_targets_own_hook_are_sent_and_leave_no_trace() {
        for own in [
            "{httpGet: {path: '/drain?key=TOKEN'}}",
            "{httpGet: {path: /drain, httpHeaders: [{name: a, value: TOKEN}]}}",
            "{exec: {command: [drain, --token, TOKEN]}}",
        ] {
            let one = cells(&own.replace("TOKEN", "hunter2"), &[]).await.remove(0);
            let other = cells(&own.replace("TOKEN", "swordfish"), &[]).await.remove(0);
            assert_eq!((one.label(), one.folder()), (other.label(), other.folder()));
            let Target::Local(local) = one.scenario.target else { panic!("not the scenario's target") };
            assert!(serde_json::json!(local.pre_stop).to_string().contains("hunter2"));
        }
    }

    #[tokio::test]
    async fn calls_that_differ_only_in_their_queries_are_told_apart() {
        let cells = cells("none", &["httpGet /drain?wait=1", "httpGet /quit?now", "httpGet /drain?wait=5"]).await;
        let names: Vec<_> = cells.iter().map(|cell| &cell.hook_name).collect();
        assert_eq!(names, ["httpGet /drain (1)", "httpGet /quit", "httpGet /drain (2)"]);
    }
}
