//! Rules about probes.

use crate::lint::container::Container;
use crate::lint::subject::Subject;
use crate::lint::{Flaw, Rule};
use crate::model::shell::{Statement, basename, statements_of};
use crate::objects::words;

pub fn no_readiness_probe(subject: &Subject) -> Option<Flaw> {
    let serving = subject.containers.iter().find(|container| subject.service_of(container).is_some())?;
    // A container is not ready before its startup probe has passed, and a pod not before all its containers are.
    let is_guarded = serving.is_probed() || (serving.is_proxy() && subject.containers.iter().any(Container::is_probed));
    (!is_guarded).then(|| {
        let message = format!(
            "container {} has no readiness probe, so a new pod gets traffic, and an old one is stopped, before it can serve",
            serving.name()
        );
        let fix = "add a `readinessProbe` that passes only once the program can answer real requests";
        subject.workload.flaw(Rule::NoReadinessProbe, &serving.pointer, &message, fix)
    })
}

pub fn probe_needs_drain_marker(subject: &Subject, container: &Container) -> Option<Flaw> {
    let hook = container.hook_script();
    ["readinessProbe", "livenessProbe", "startupProbe"].into_iter().find_map(|probe| {
        let script = statements_of(&words(&container.value[probe]["exec"]["command"]));
        let file = required_file(&script).filter(|file| is_drain_marker(file, &hook))?;
        let message = format!(
            "the {probe} of container {} passes only while {file} exists, which marks a drain: the test is the wrong way round",
            container.name()
        );
        let fix = format!("test for its absence, as in `test ! -e {file}`, or drop the marker: deletion alone ends routing");
        Some(subject.workload.flaw(Rule::ProbeNeedsDrainMarker, &format!("{}/{probe}", container.pointer), &message, &fix))
    })
}

/// The file without which a probe's script fails.
fn required_file(script: &[Statement]) -> Option<&str> {
    let tested = |statement: &'_ Statement| -> Option<usize> {
        let words: Vec<_> = statement.words.iter().map(|word| word.as_str()).collect();
        let start = usize::from(words.first() == Some(&"if"));
        match words[start..] {
            [test, "-e" | "-f", _] | [test, "-e" | "-f", _, "]" | "]]"]
                if matches!(basename(test), "test" | "[" | "[[") =>
            {
                Some(start + 2)
            }
            [program, _] if matches!(basename(program), "cat" | "ls" | "stat") => Some(start + 1),
            _ => None,
        }
    };
    let fails = |statement: &Statement| {
        let words: Vec<_> =
            statement.words.iter().map(String::as_str).filter(|word| !matches!(*word, "then" | "{")).collect();
        matches!(words[..], ["false"]) || matches!(words[..], ["exit", code] if code != "0")
    };
    let (first, rest) = script.split_first()?;
    let file = &first.words[tested(first)?];
    let is_required = match (first.program(), first.then, rest) {
        (_, _, []) => true,
        ("if", ..) => {
            let at_else = rest.iter().position(|statement| statement.program() == "else")?;
            !rest[..at_else].iter().any(fails) && rest[at_else].words[1..] == ["exit", "1"]
        }
        (_, "||", [next]) => fails(next),
        (_, "&&", [next]) => !fails(next),
        (_, "&&", [next, last]) => next.then == "||" && !fails(next) && fails(last),
        _ => false,
    };
    is_required.then_some(file)
}

fn is_drain_marker(file: &str, hook: &[Statement]) -> bool {
    let names = |statement: &&Statement| statement.words.iter().any(|word| word.trim_start_matches('>') == file);
    match hook.iter().find(names) {
        Some(statement) => statement.program() == "touch",
        None => {
            let name = basename(file).trim_start_matches('.').to_lowercase();
            ["drain", "shutdown", "shutting", "terminating"].iter().any(|start| name.starts_with(start))
        }
    }
}
