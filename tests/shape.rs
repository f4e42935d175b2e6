//! The analysis is a line: no module of it uses one that comes later, and no two use each other.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

const PARTS: [&str; 8] =
    ["support", "events", "attribution", "terminations", "inference", "checks", "causes", "verdict"];

/// As `["causes", "kill"]`. A folder's own module is the folder.
type Module = Vec<String>;

fn read(path: &Path, module: Module, sources: &mut BTreeMap<Module, String>) {
    if path.is_file() {
        let source = fs::read_to_string(path).unwrap();
        sources.insert(module, source.split("#[cfg(test)]").next().unwrap().to_owned());
        return;
    }
    for path in path.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        read(&path, module.iter().cloned().chain((name != "mod").then_some(name)).collect(), sources);
    }
}

fn sources() -> BTreeMap<Module, String> {
    let mut sources = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/analysis"), Vec::new(), &mut sources);
    sources
}

/// The paths that follow each `prefix`, with one level of braces spelled out.
fn paths<'a>(source: &'a str, prefix: &str) -> Vec<Vec<&'a str>> {
    let path = |text: &'a str| text.trim().split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).next().unwrap();
    let tails = source.split(prefix).skip(1);
    let named = tails.flat_map(|tail| match tail.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![tail],
    });
    named.map(path).filter(|path| !path.is_empty()).map(|path| path.split("::").collect()).collect()
}

/// What each module uses. A folder's own module uses all that is in the folder.
fn uses() -> BTreeMap<Module, BTreeSet<Module>> {
    let sources = sources();
    let deepest = |from: &[String], path: Vec<&str>| {
        let whole: Module = from.iter().cloned().chain(path.into_iter().map(String::from)).collect();
        (0..=whole.len()).rev().map(|length| whole[..length].to_vec()).find(|it| sources.contains_key(it)).unwrap()
    };
    let of = |(module, source): (&Module, &String)| {
        let parent = &module[..module.len().saturating_sub(1)];
        let relative = paths(source, "super::").into_iter().map(|path| deepest(parent, path));
        let absolute = paths(source, "crate::analysis::").into_iter().map(|path| deepest(&[], path));
        let inside = sources.keys().filter(|other| other.len() > module.len() && other.starts_with(module)).cloned();
        (module.clone(), relative.chain(absolute).chain(inside).collect())
    };
    sources.iter().map(of).collect()
}

#[test]
fn each_part_of_the_analysis_uses_only_those_before_it() {
    let place =
        |module: &Module| module.first().map_or(PARTS.len(), |part| PARTS.iter().position(|it| it == part).unwrap());
    for (module, used) in uses() {
        assert!(used.iter().all(|other| place(other) <= place(&module)), "{module:?} uses {used:?}");
    }
}

#[test]
fn no_modules_of_the_analysis_use_each_other() {
    let mut left = uses();
    assert!(left[&vec!["causes".to_owned(), "kill".to_owned()]].len() > 3, "the imports are not being read");
    while let Some(leaf) =
        left.iter().find(|(_, used)| used.iter().all(|it| !left.contains_key(it))).map(|it| it.0.clone())
    {
        left.remove(&leaf);
    }
    assert!(left.is_empty(), "these are in a circle, or use one: {:?}", left.keys());
}

#[test]
fn the_analysis_makes_no_sentence_and_knows_only_the_history() {
    for (module, source) in sources() {
        assert!(!source.contains("format!"), "{module:?}");
        for path in paths(&source, "crate::") {
            assert!(["analysis", "history", "model"].contains(&path[0]), "{module:?} uses {path:?}");
        }
    }
}
