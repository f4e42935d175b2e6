//! The text of a scenario, written from a command line. It remembers which flag made each part, for errors.

use std::ops::Range;
use std::path::Path;

use super::traffic;
use super::{Port, Words};
use crate::error::{Error, Result};
use crate::model::{Filter, Gate, KUBE_PROXY_SYNC, seconds};
use crate::scenario::{Scenario, Target, Workload};

const WORKER: &str = r#"traffic: none  # to test its work too, send it jobs:
#  - url: redis://queue:6379
#    command: [LPUSH, jobs, "{{id}}"]
#    work: {started: {log: "start {{id}}"}, done: {log: "done {{id}}"}}
"#;

#[derive(Default)]
pub struct Draft {
    text: String,
    flags: Vec<(Range<usize>, &'static str)>,
    guesses: Vec<String>,
}

/// One key of a mapping.
#[derive(Clone)]
pub struct Entry {
    pub key: &'static str,
    pub yaml: String,
    /// Empty if no flag asked for it.
    pub flag: &'static str,
}

impl Entry {
    pub fn new(key: &'static str, text: &str, flag: &'static str) -> Self {
        Self { key, yaml: scalar(text), flag }
    }

    pub fn given(key: &'static str, text: &Option<String>, flag: &'static str) -> Option<Self> {
        text.as_deref().map(|text| Self::new(key, text, flag))
    }

    pub fn listed(key: &'static str, items: &[String], flag: &'static str) -> Option<Self> {
        let yaml = format!("[{}]", items.iter().map(|item| scalar(item)).collect::<Vec<_>>().join(", "));
        (!items.is_empty()).then_some(Self { key, yaml, flag })
    }
}

/// Text as a YAML value that means the same inside brackets and outside.
pub fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_alphanumeric() || "/._".contains(c))
        && text.chars().all(|c| c.is_alphanumeric() || " /._-=<>%".contains(c))
        && !text.ends_with(' ')
        && !text.eq_ignore_ascii_case("null");
    if is_plain {
        return text.to_owned();
    }
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".into(),
        _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

impl Draft {
    /// Enough to find the workload, whose port decides the traffic.
    pub fn target(words: &Words) -> Result<Self> {
        let mut draft = Self::default();
        draft.write_target(words)?;
        Ok(draft)
    }

    pub fn whole(words: &Words, target: &Target, port: &Port) -> Result<Self> {
        let mut draft = Self::default();
        draft
            .text
            .push_str("# Run this with `draingauge run FILE`. Paths start from the folder that it is saved in.\n");
        draft.line("name: ", &scalar(&name(target)), "");
        draft.write_target(words)?;
        if words.pre_stop.is_none() {
            draft.text.push_str("  # preStop: sleep 5s  # try a hook, or a `grace`, without changing the target\n");
        }
        if port.is_absent {
            draft.text.push_str(WORKER);
        } else {
            draft.write_traffic(words, port)?;
            draft.text.push_str(&format!("hold: {}  # keep requests open across each SIGTERM\n", !words.no_hold));
        }

        draft.write_steps(words, target)?;
        draft.text.push_str("gates:  # add others, as: p99{phase=hook} < 300ms\n");
        // A gate with a filter judges a part of the run, so the default on its measure stays for the rest.
        let given = words.gate.iter().filter_map(|gate| gate.parse::<Gate>().ok());
        let whole: Vec<_> = given.filter(|gate| Filter { retryable: None, ..gate.filter.clone() }.is_empty()).collect();
        for gate in Gate::defaults_beside(&whole, true).into_iter().map(String::from).chain(words.gate.clone()) {
            draft.line("  - ", &scalar(&gate), "--gate");
        }
        draft.block("", Entry::listed("require", &words.require, "--require"));
        let agent = [
            Entry::given("image", &words.cluster.agent_image, "--agent-image"),
            Entry::given("network", &words.cluster.agent_network, "--agent-network"),
        ];
        if agent.iter().any(Option::is_some) {
            draft.text.push_str("agent:\n");
            draft.block("  ", agent.into_iter().flatten());
        }
        Ok(draft)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// What was assumed about the traffic, a sentence each.
    pub fn guesses(&self) -> &[String] {
        &self.guesses
    }

    pub fn scenario(&self) -> Result<Scenario> {
        Scenario::parse_generated(&self.text).map_err(|mistake| {
            let made_by =
                self.flags.iter().find(|(part, flag)| part.contains(&mistake.place.bytes.start) && !flag.is_empty());
            Error::Input(made_by.map(|(_, flag)| format!("{flag}: ")).unwrap_or_default() + &mistake.message)
        })
    }

    fn write_target(&mut self, words: &Words) -> Result<()> {
        refuse_what_names_no_target(words)?;
        let (local, cluster) = (&words.local, &words.cluster);
        let workload = Some(words.workload.join("/")).filter(|workload| !workload.is_empty());
        self.text.push_str("target:\n");
        self.block("  ", words.installer()?.into_iter().flatten());
        let entries = [
            Entry::listed("command", &words.command, ""),
            Entry::listed("manifests", &words.manifests, "-f"),
            cluster.ignore_namespace.then(|| Entry::new("ignoreNamespace", "true", "--ignore-namespace")),
            Entry::given("workload", &workload, ""),
            Entry::given("namespace", &words.namespace, "--namespace"),
            Entry::given("service", &cluster.service, "--service"),
            Entry::given("port", &cluster.port, "--port"),
            Entry::given("container", &cluster.container, "--container"),
            Entry::given("replicas", &local.replicas, "--replicas").filter(|_| !words.runs_image()),
            Entry::given("ready", &local.ready, "--ready").filter(|_| !words.runs_image()),
            local.ready_log.as_ref().map(|text| Entry {
                key: "ready",
                yaml: format!("{{log: {}}}", scalar(text)),
                flag: "--ready-log",
            }),
            Entry::given("readyTimeout", &words.ready_timeout, "--ready-timeout"),
            Entry::given("stopSignal", &local.stop_signal, "--stop-signal"),
            Entry::given("routingLag", &routing_lag(words), "--routing-lag"),
            local.pid1.then(|| Entry::new("pid1", "true", "--pid1")),
            Entry::given("preStop", &words.pre_stop, "--pre-stop"),
            Entry::given("grace", &words.grace, "--grace"),
        ];
        self.block("  ", entries.into_iter().flatten());
        Ok(())
    }

    fn write_steps(&mut self, words: &Words, target: &Target) -> Result<()> {
        let kinds = if matches!(target, Target::Local(_)) { "delete" } else { "delete, evict, drain, await" };
        self.text.push_str(&format!("steps:  # rollout, {kinds}, scale, wait, exec or http\n"));
        let upgrade = words.upgrade()?;
        let default = match target {
            _ if upgrade.is_some() => "rollback",
            Target::Cluster(cluster) if cluster.is_custom() => "delete",
            Target::Cluster(_) | Target::Local(_) | Target::None => "rollout",
        };
        self.block("  - ", upgrade);
        for step in words.disruption.iter().map(String::as_str).chain(words.disruption.is_empty().then_some(default)) {
            self.line("  - ", &scalar(step), "--disruption");
        }
        Ok(())
    }

    fn write_traffic(&mut self, words: &Words, port: &Port) -> Result<()> {
        let traffic::Choice { traffic, guesses } = traffic::choose(&words.traffic, port)?;
        self.text.push_str("traffic:\n");
        for guess in &guesses {
            self.text.push_str(&format!("  # {}\n", guess.replace(char::is_control, " ")));
        }
        self.guesses = guesses;
        for entries in traffic {
            for (index, entry) in entries.iter().enumerate() {
                self.text.push_str(if index == 0 { "  - {" } else { ", " });
                self.part(&format!("{}: {}", entry.key, entry.yaml), entry.flag);
            }
            self.text.push_str("}\n");
        }
        if words.traffic.slow_path.is_none() {
            self.text.push_str(
                "  # - {name: slow, path: /export, streams: 10, acrossSignal: true}  # tests your own slow requests\n",
            );
        }
        Ok(())
    }

    fn block(&mut self, indent: &str, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            self.line(indent, &format!("{}: {}", entry.key, entry.yaml), entry.flag);
        }
    }

    fn line(&mut self, start: &str, yaml: &str, flag: &'static str) {
        self.text.push_str(start);
        self.part(yaml, flag);
        self.text.push('\n');
    }

    fn part(&mut self, yaml: &str, flag: &'static str) {
        self.flags.push((self.text.len()..self.text.len() + yaml.len(), flag));
        self.text.push_str(yaml);
    }
}

/// By default that of kube-proxy, so that a pod with no hook cannot pass by luck. Any other route has a lag of its own.
fn routing_lag(words: &Words) -> Option<String> {
    let is_kube_proxys = words.command.is_empty() && words.traffic.route.as_deref().is_none_or(|it| it == "service");
    words.routing_lag.clone().or_else(|| is_kube_proxys.then(|| format!("{}s", seconds(KUBE_PROXY_SYNC))))
}

fn refuse_what_names_no_target(words: &Words) -> Result<()> {
    let first = words.workload.first().map_or("", String::as_str);
    let installs = !words.manifests.is_empty() || words.deploy.chart.is_some() || words.runs_image();
    let problem = if first.contains("://") {
        "a URL has no pods to stop; name the workload, and give the URL as --route".into()
    } else if [".yaml", ".yml", ".json"].iter().any(|ending| first.ends_with(ending)) {
        format!("{first} looks like a file; use `-f {first}` for manifests, or `draingauge run {first}` for a scenario")
    } else if first.is_empty() && !installs && words.command.is_empty() {
        "say what to test: a workload as `deployment/web`, `--chart FOLDER`, `--image NAME`, manifests as `-f FILE`, \
         or a program as `-- COMMAND`"
            .into()
    } else if let Err(why) = words.workload.join("/").parse::<Workload>()
        && !first.is_empty()
        && !installs
    {
        format!("{why}. To test a program, put `--` before it")
    } else {
        return Ok(());
    };
    Err(Error::Input(problem))
}

fn name(target: &Target) -> String {
    let name = match target {
        Target::Cluster(cluster) => Some(cluster.workload.name.as_str()),
        Target::Local(local) => local.command.first().and_then(|program| Path::new(program).file_name()?.to_str()),
        Target::None => None,
    };
    let name: String =
        name.unwrap_or_default().chars().filter(|c| !c.is_control() && !c.is_whitespace()).take(63).collect();
    if name.is_empty() { "check".into() } else { name }
}
