//! junit.xml: a case for each gate, and one for whether the run can be relied on.
//!
//! What is unknown is an error and never a skip, which CI systems show as green.

use super::escape::xml;
use super::{prose, words};
use crate::analysis::Analysis;
use crate::model::{Verdict, seconds};

struct Case {
    name: String,
    /// `failure` or `error`.
    problem: Option<&'static str>,
    message: String,
    details: String,
    /// For a case with no problem, lines to follow the message.
    remarks: String,
}

pub fn render(analysis: &Analysis) -> String {
    let cases = cases(analysis);
    let count = |kind| cases.iter().filter(|case| case.problem == Some(kind)).count();
    let name = xml(&analysis.run.name);
    let (tests, failures, errors, time) = (cases.len(), count("failure"), count("error"), seconds(analysis.span.end));
    let totals = format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" time="{time:.3}""#);
    let started = analysis.run.started.strftime("%FT%T");

    let mut text = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"draingauge\" {totals}>\n");
    text += &format!("  <testsuite name=\"{name}\" {totals} skipped=\"0\" timestamp=\"{started}\">\n");
    for case in &cases {
        let (message, details) = (xml(&case.message), xml(&case.details));
        let body = match case.problem {
            Some(kind) => format!(r#"<{kind} type="{kind}" message="{message}">{details}</{kind}>"#),
            None => format!("<system-out>{message}{}</system-out>", xml(&case.remarks)),
        };
        let start = format!(r#"<testcase classname="draingauge.{name}" name="{}" time="0">"#, xml(&case.name));
        text += &format!("    {start}\n      {body}\n    </testcase>\n");
    }
    text + "  </testsuite>\n</testsuites>\n"
}

fn cases(analysis: &Analysis) -> Vec<Case> {
    let findings = prose::findings(analysis).into_iter().map(|finding| {
        let yaml = finding.yaml.as_deref().unwrap_or_default();
        format!("{}: {}\nFix: {}\n{yaml}", finding.cause, finding.evidence, finding.fix)
    });
    let findings = findings.collect::<Vec<_>>().join("\n");
    let mut cases: Vec<_> = (prose::gates(analysis).into_iter())
        .map(|gate| Case {
            name: gate.gate,
            problem: gate.holds.map_or(Some("error"), |holds| (!holds).then_some("failure")),
            message: gate.observed,
            details: findings.clone(),
            remarks: String::new(),
        })
        .collect();
    cases.push(Case {
        name: "the run is conclusive".into(),
        problem: (analysis.verdict == Verdict::Inconclusive).then_some("error"),
        message: prose::headline(analysis),
        details: words::doubts(analysis).into_iter().map(|doubt| doubt + "\n").collect::<String>() + &findings,
        remarks: prose::proven(analysis)
            .into_iter()
            .chain(words::exposures(analysis))
            .map(|it| format!("\n{it}"))
            .collect(),
    });
    cases
}
