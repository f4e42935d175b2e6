//! The top of a scenario, which holds its sections.

use std::path::Path;

use serde_json::{Value, json};

use super::agent::{AGENT, Agent};
use super::fields::{Fields, choice, flag, label, parsed, scalar, text};
use super::files::Files;
use super::keys::Shape::{Any, Choice, Count, Flag, List, Map, Text, Words};
use super::keys::{Section, public};
use super::limits;
use super::secret::REMOVED;
use super::step::{self, Step};
use super::store::{Store, present};
use super::target::{self, Target};
use super::traffic::{self, TRAFFIC, Traffic, VARS, Vars};
use super::warmup::{WARMUP, Warmup};
use super::yaml::{Node, Read};
use crate::model::suggest::names;
use crate::model::{Coverage, Gate, KUBE_PROXY_SYNC, Measure, RoutingLag};
use crate::redact;

#[derive(Debug, Clone, PartialEq)]
pub struct Scenario {
    pub name: String,
    pub target: Target,
    pub vars: Vars,
    /// Empty for a worker whose stops alone are judged.
    pub traffic: Vec<Traffic>,
    /// Whether requests are held open across each stop signal.
    pub hold: bool,
    /// Whether to keep what stopping pods print. If it is missing, the stage decides.
    pub logs: Option<bool>,
    pub steps: Vec<Step>,
    /// With the default gates that stay. Never empty.
    pub gates: Vec<Gate>,
    pub require: Vec<Coverage>,
    pub warmup: Warmup,
    pub agent: Agent,
}

const NONE: &str = "none";

pub static SCENARIO: Section = Section {
    name: "a scenario",
    keys: &[
        public("format", Count, "The version of the scenario format: 1."),
        public("name", Text, "The run's name in reports. Default: the file's name."),
        public("target", target::SHAPE, "What is stopped. With none, traffic to URLs is only measured."),
        public("vars", VARS, "Values for {{name}} in paths, headers, bodies and messages."),
        public(
            "traffic",
            Any(&[Words(&[NONE]), List(&Map(&TRAFFIC))]),
            "What is sent, or `none`. Default: fresh and pooled HTTP/1.1, or none for a worker.",
        ),
        public(
            "hold",
            Flag,
            "Keep requests open across each pod's SIGTERM, to see whether it drains. Default: true if `traffic` is left out.",
        ),
        public("logs", Flag, "Keep what stopping pods print, in output/. Default: true on kind and the local stage."),
        public("steps", List(&step::SHAPE), "What is done while traffic runs. Default: one rollout."),
        public(
            "gates",
            List(&Text),
            "What must hold, beside failed == 0, streamsCut == 0, killed == 0 and crashed == 0. A gate on one of those measures replaces its default.",
        ),
        public("defaultGates", Flag, "false leaves only the gates that the scenario lists. Default: true."),
        public("require", List(&Choice(names::<Coverage>)), "Coverage without which the run is inconclusive."),
        public("warmup", Map(&WARMUP), "How well traffic must work before the first step."),
        public("agent", Map(&AGENT), "The pods that send the traffic on a cluster."),
    ],
};

impl Scenario {
    pub(super) fn read(root: &Node, default_name: &str, directory: &Path) -> Read<Self> {
        if let Some(format) = root.get("format").filter(|format| !matches!(format.scalar(), Some("1" | "1.0"))) {
            return Err(format.mistake("this draingauge reads `format: 1`; a later format needs a newer draingauge"));
        }
        let fields = Fields::of(root, &SCENARIO)?;
        if let Some(removed) = root.find(REMOVED) {
            return Err(
                removed.mistake("this value was removed when the run was stored; put it back, or use `{env: NAME}`")
            );
        }
        let files = Files::new(directory);
        let mut target = fields.read("target", |node| Target::read(node, &files))?.unwrap_or(Target::None);
        let vars = fields.read("vars", |node| Vars::read(node, &target, &files))?.unwrap_or_default();
        let traffic = match items(fields, "traffic", limits::TRAFFIC)? {
            Some([only]) if only.scalar() == Some(NONE) && target != Target::None => Vec::new(),
            Some(items) => traffic::list(items, &target, &vars, &files)?,
            None if target == Target::None => {
                return Err(root.mistake("a scenario needs a `target`, as `target: {workload: deployment/web}`"));
            }
            None if matches!(&target, Target::Local(local) if local.ready_log.is_some()) => Vec::new(),
            None => traffic::defaults(),
        };
        let is_chosen = fields.get("traffic").is_none() && !traffic.is_empty();
        if let Target::Cluster(cluster) = &mut target {
            cluster.routing_lag = cluster.routing_lag.or(is_chosen.then_some(RoutingLag::Of(KUBE_PROXY_SYNC)));
        }
        let steps = match items(fields, "steps", limits::STEPS)? {
            Some(items) => Step::read_all(items, &target, &files)?,
            None => vec![Step::default_for(&target)],
        };
        let hold = fields.read("hold", flag)?.unwrap_or(is_chosen);
        let gates = gates(fields, &traffic, &steps, is_chosen, hold)?;
        if !matches!(target, Target::Cluster(_)) {
            fields.refuse(&["agent"], "is for a workload on a cluster; leave it out")?;
        }
        let mut scenario = Self {
            name: fields.read("name", label)?.unwrap_or_else(|| default_name.to_owned()),
            target,
            vars,
            traffic,
            hold,
            logs: fields.read("logs", flag)?,
            steps,
            gates,
            require: fields.read("require", require)?.unwrap_or_default(),
            warmup: fields.read("warmup", Warmup::read)?.unwrap_or_default(),
            agent: fields.read("agent", Agent::read)?.unwrap_or_default(),
        };
        scenario.add_late_connects();
        Ok(scenario)
    }

    fn write(&self, store: &mut Store) -> Value {
        let Self { name, target, vars, traffic, hold, logs, steps, gates, require, warmup, agent } = self;
        present(json!({
            "format": 1,
            "name": name,
            "target": target.write(store),
            "vars": vars.write(store),
            "traffic": if traffic.is_empty() { NONE.into() } else { traffic.iter().map(|group| group.write(store)).collect::<Value>() },
            "hold": hold.then_some(true),
            "logs": logs,
            "steps": steps.iter().map(|step| step.write(store)).collect::<Value>(),
            "gates": gates,
            "defaultGates": (!default_gates(gates, traffic, false, *hold).is_empty()).then_some(false),
            "require": require,
            "warmup": warmup.write(),
            "agent": agent.write(store),
        }))
    }

    /// With every default spelled out. It loads as it is, from any folder, unless a secret was typed into the scenario.
    pub fn to_yaml(&self) -> String {
        let document = self.write(&mut Store::default());
        // JSON is YAML too.
        let text = serde_saphyr::to_string(&document).unwrap_or_else(|_| format!("{document:#}\n"));
        text.replace(redact::HIDDEN, REMOVED)
    }

    /// Tells the redactor of the scenario's secrets, and of those in the environment, which its programs inherit.
    pub fn learn_secrets(&self) {
        let mut store = Store::default();
        self.write(&mut store);
        for (name, value) in std::env::vars_os() {
            store.secrets.inherited(&name.to_string_lossy(), &value.to_string_lossy());
        }
        redact::learn(store.secrets);
    }

    /// Whether any traffic goes to the target's own port.
    pub fn needs_port(&self) -> bool {
        self.traffic.iter().any(Traffic::needs_port)
    }

    /// Such traffic is only a guess that the target serves.
    pub fn has_default_traffic(&self) -> bool {
        self.traffic == traffic::defaults()
    }

    /// For a target that has turned out to be a worker.
    pub fn leave_out_traffic(&mut self) {
        self.traffic.clear();
        self.leave_out_holds();
    }

    /// The default gate on holds goes with them.
    pub fn leave_out_holds(&mut self) {
        self.hold = false;
        if self.gates.iter().any(|gate| *gate != Gate::on_holds()) {
            self.gates.retain(|gate| *gate != Gate::on_holds());
        }
    }

    /// Takes the steps `rounds` times. A gate on a step's number must follow, or later rounds would go unjudged.
    pub fn repeat(&mut self, rounds: usize) {
        for gate in &mut self.gates {
            gate.repeat(self.steps.len(), rounds);
        }
        self.steps = std::iter::repeat_n(&self.steps, rounds).flatten().cloned().collect();
    }
}

fn items<'a>(fields: Fields<'a>, key: &str, limit: usize) -> Read<Option<&'a [Node]>> {
    fields.read(key, |node| match node.items() {
        [] => Err(node.mistake(format!("`{key}` is empty; add to it, or leave it out for the default"))),
        items if items.len() > limit => {
            Err(items[limit].mistake(format!("`{key}` is longer than the limit of {limit}")))
        }
        items => Ok(items),
    })
}

fn gates(fields: Fields, traffic: &[Traffic], steps: &[Step], is_chosen: bool, hold: bool) -> Read<Vec<Gate>> {
    let names: Vec<_> = traffic.iter().map(|traffic| traffic.name.as_str()).collect();
    let steps: Vec<_> = steps.iter().map(|step| step.action.facts()).collect();
    let gate = |item: &Node| {
        scalar(item).map_err(|_| item.mistake("a gate is one line, as `failed == 0` or `p99{phase=hook} < 300ms`"))?;
        text(item)?;
        let gate =
            parsed(item, |typed| typed.parse().and_then(|gate: Gate| gate.check(&names, &steps).map(|()| gate)))?;
        if gate.measure.is_of_work() && !has_work(traffic) {
            return Err(
                item.mistake(format!("`{}` judges jobs, and no traffic group has `work`; add that", gate.measure))
            );
        }
        Ok(gate)
    };
    let mut gates = items(fields, "gates", limits::GATES)?.into_iter().flatten().map(gate).collect::<Read<Vec<_>>>()?;
    if fields.read("defaultGates", flag)?.unwrap_or(true) {
        gates.extend(default_gates(&gates, traffic, is_chosen, hold));
    } else if gates.is_empty() {
        return Err(fields.mistake("defaultGates", "with no gate, every run would pass; list your own under `gates`"));
    }
    Ok(gates)
}

/// Those whose measure none of these gates names.
fn default_gates(gates: &[Gate], traffic: &[Traffic], is_chosen: bool, hold: bool) -> Vec<Gate> {
    let on_holds = hold && gates.iter().all(|gate| gate.measure != Measure::HoldsDropped);
    let on_work = has_work(traffic) && gates.iter().all(|gate| gate.measure != Measure::WorkLost);
    let own = [on_holds.then(Gate::on_holds), on_work.then(Gate::on_work)];
    Gate::defaults_beside(gates, is_chosen).into_iter().chain(own.into_iter().flatten()).collect()
}

fn has_work(traffic: &[Traffic]) -> bool {
    traffic.iter().any(|group| group.work.is_some())
}

fn require(node: &Node) -> Read<Vec<Coverage>> {
    let mut required = node.items().iter().map(|item| choice(item, "a kind of coverage")).collect::<Read<Vec<_>>>()?;
    required.sort_unstable();
    required.dedup();
    Ok(required)
}
