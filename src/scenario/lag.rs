//! `routingLag`: clients that go on dialling each pod after it has turned unready.

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::fields::parsed;
use super::root::Scenario;
use super::target::Target;
use super::traffic::{Load, Route, Traffic};
use super::units::{format_duration, parse_duration};
use super::yaml::{Node, Read};
use crate::model::suggest::{advice, folded, quoted};
use crate::model::{LagPreset, Protocol, Reuse, RoutingLag, duration, micros};

/// The traffic group that dials late where the scenario has none that can.
const CONNECTS: &str = "late-connects";
const CONNECTS_RATE: f64 = 10.0;

pub fn parse_lag(typed: &str) -> Result<RoutingLag, String> {
    if !typed.trim_start().starts_with(char::is_alphabetic) {
        return parse_duration(typed).map(|length| RoutingLag::Of(micros(length)));
    }
    let preset = LagPreset::iter().find(|preset| folded(&preset.to_string()) == folded(typed));
    preset.map(RoutingLag::Preset).ok_or_else(|| {
        let presets: Vec<_> = LagPreset::iter().map(|preset| preset.to_string()).collect();
        format!("{} is neither a duration, as `10s`, nor a preset; {}", quoted(typed), advice(typed, &presets))
    })
}

pub(super) fn read(node: &Node) -> Read<RoutingLag> {
    parsed(node, parse_lag)
}

pub(super) fn write(lag: RoutingLag) -> Value {
    match lag {
        RoutingLag::Of(length) => json!(format_duration(duration(length))),
        RoutingLag::Preset(preset) => json!(preset),
    }
}

/// Of these traffic groups, the ones whose requests a lagging router is taken to send.
pub fn dial_late<'a>(all: impl Iterator<Item = &'a Traffic> + Clone) -> Vec<bool> {
    // On any other route, a failure at a pod's own address would be taken for that route's.
    let can = |group: &Traffic| {
        matches!(group.load, Load::Rate(_)) && matches!(group.route, Route::Service | Route::Endpoints)
    };
    let has_fresh = all.clone().any(|group| can(group) && group.connection == Reuse::Fresh);
    all.map(|group| can(group) && (group.connection == Reuse::Fresh || !has_fresh)).collect()
}

impl Scenario {
    /// The lag that is added on a cluster. The local stage's is a part of its routing.
    pub fn added_lag(&self) -> Option<RoutingLag> {
        match &self.target {
            Target::Cluster(cluster) => cluster.routing_lag.filter(|lag| lag.length() > 0 && self.needs_port()),
            Target::Local(_) | Target::None => None,
        }
    }

    pub fn set_routing_lag(&mut self, lag: RoutingLag) -> Result<(), String> {
        match &mut self.target {
            Target::Cluster(cluster) => cluster.routing_lag = Some(lag),
            Target::Local(local) => local.routing_lag = duration(lag.length()),
            Target::None => return Err("the scenario has no `target`, so no pod stops; add one".into()),
        }
        self.add_late_connects();
        Ok(())
    }

    pub(super) fn add_late_connects(&mut self) {
        if self.added_lag().is_some() && !dial_late(self.traffic.iter()).contains(&true) {
            let mut name = CONNECTS.to_owned();
            while self.traffic.iter().any(|group| group.name == name) {
                name.push('_');
            }
            self.traffic.push(Traffic::new(&name, Protocol::Tcp, Load::Rate(CONNECTS_RATE)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::SECOND;

    fn scenario(target: &str, rest: &str) -> Scenario {
        Scenario::parse_generated(&format!("target: {{workload: deploy/web, {target}}}\n{rest}")).unwrap()
    }

    #[test]
    fn a_lag_is_a_duration_or_a_preset_however_it_is_spelled() {
        let lengths = ["6", "1m30s", "gke", "AWS_ALB"].map(|typed| parse_lag(typed).unwrap().length() / SECOND);
        assert_eq!(lengths, [6, 90, 10, 45]);
        assert!(parse_lag("aws-albb").unwrap_err().contains("aws-alb`"));
    }

    #[test]
    fn only_traffic_that_draingauge_chose_has_a_lag_by_default_and_a_gate_that_excuses_a_resend() {
        let (chosen, own) = (scenario("", ""), scenario("", "traffic: [path: /]"));
        assert_eq!([chosen.added_lag(), own.added_lag()], [Some(RoutingLag::Of(SECOND)), None]);
        assert_eq!([&chosen, &own].map(|it| it.gates[0].to_string()), ["failed{retryable=false} == 0", "failed == 0"]);
        assert_eq!(scenario("routingLag: 0s", "").added_lag(), None);
        assert_eq!(Scenario::parse_generated(&chosen.to_yaml()).unwrap(), chosen);
    }

    #[test]
    fn fresh_groups_dial_late_or_else_pooled_ones_or_else_a_group_of_connects() {
        let late = |traffic: &str| {
            let scenario = scenario("routingLag: aws-nlb", &format!("traffic: [{traffic}]"));
            assert_eq!(Scenario::parse_generated(&scenario.to_yaml()).unwrap().traffic, scenario.traffic);
            let groups = scenario.traffic.iter().zip(dial_late(scenario.traffic.iter()));
            Vec::from_iter(groups.filter(|(_, is_late)| *is_late).map(|(group, _)| group.name.clone()))
        };
        assert_eq!(late("{name: a, connection: pooled}, {name: b}"), ["b"]);
        assert_eq!(late("{name: a, connection: pooled}, {protocol: websocket}"), ["a"]);
        assert_eq!(late("{url: 'http://shop.example/'}, {protocol: websocket}"), [CONNECTS]);
    }
}
