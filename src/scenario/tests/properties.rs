//! Seeded, so that a failure comes back.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{EVERYTHING, Folder, WEB};
use crate::scenario::units::format_duration;
use crate::scenario::{decode_text, parse_duration, parse_hook, parse_rate, read_manifests};

const PIECES: [&str; 24] = [
    "", " ", "\n", "\t", ": ", "- ", ",", "{", "}", "[", "]", "'", "\"", "#", "&a ", "*a", "<<: ", "---\n", "|\n",
    "? ", "é", "\u{feff}", "0", "-1e999",
];

/// Where to cut, how many characters, and what to put there.
fn edits() -> impl Strategy<Value = Vec<(Index, usize, &'static str)>> {
    prop::collection::vec((any::<Index>(), 0..6usize, select(&PIECES[..])), 1..4)
}

fn edited(text: &str, edits: &[(Index, usize, &str)]) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    for (at, length, piece) in edits {
        let at = at.index(chars.len());
        chars.splice(at..chars.len().min(at + length), piece.chars());
    }
    chars.into_iter().collect()
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

#[test]
fn a_damaged_scenario_loads_or_gets_an_error_that_points_at_a_line() {
    let folder = Folder::new();
    proptest!(seeded(), |(text in select(&EVERYTHING[..]), edits in edits())| {
        match folder.parse(&edited(text, &edits)).map_err(|error| error.to_string()) {
            Ok(scenario) => prop_assert!(![scenario.traffic.len(), scenario.steps.len(), scenario.gates.len()].contains(&0)),
            Err(error) => prop_assert!(error.ends_with('^') || error.contains("is empty"), "{error}"),
        }
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damaged_manifests_give_named_objects_or_an_error_that_points_at_a_line(edits in edits()) {
        match read_manifests("m.yaml", edited(WEB, &edits).as_bytes()) {
            Ok(manifests) => prop_assert!(manifests.iter().all(|it| !it.kind().is_empty() && !it.name().is_empty())),
            Err(error) => prop_assert!(error.to_string().starts_with("m.yaml:") && error.to_string().ends_with('^'), "{error}"),
        }
    }

    #[test]
    fn any_name_survives_being_stored(name in "[^\\pC\\s]([^\\pC]{0,20}[^\\pC\\s])?|null|~|0x10|1e3|no|- a|a: b") {
        let mut scenario = super::Scenario::parse_generated("target: deploy/web").unwrap();
        scenario.name = name;
        prop_assert_eq!(super::Scenario::parse_generated(&scenario.to_yaml()), Ok(scenario));
    }

    #[test]
    fn any_duration_is_read_back_as_it_is_written(micros in prop_oneof![0..2_000_000u64, 0..86_400_000_000u64]) {
        let length = Duration::from_micros(micros);
        prop_assert_eq!(parse_duration(&format_duration(length)), Ok(length));
    }

    #[test]
    fn no_text_is_read_as_a_value_outside_the_limits(text in "(sleep )?[0-9.e_ /msµh-]{0,12}") {
        prop_assert!(parse_duration(&text).ok().is_none_or(|length| length.as_secs() <= 86_400));
        prop_assert!(parse_rate(&text).ok().is_none_or(|rate| (0.01..=200_000.0).contains(&rate)));
        prop_assert!(parse_hook(&text).ok().is_none_or(|hook| hook.plain_sleep() >= Some(0)));
    }

    #[test]
    fn any_bytes_become_clean_text_or_an_error(bytes in prop::collection::vec(select(&b"\0\r\na\xff\xfe\xd8"[..]), 0..8)) {
        prop_assert!(decode_text(&bytes).ok().is_none_or(|text| !text.contains(['\0', '\r'])));
    }
}
