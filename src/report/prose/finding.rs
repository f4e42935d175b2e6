//! A finding as every report gives it.

use super::figures::secs;
use super::{evidence, fixes, manual};
use crate::advice;
use crate::analysis::{self, Analysis, Evidence};
use crate::history::LogLine;
use crate::model::{MILLISECOND, Micros, Server};
use crate::report::revisions;
use crate::report::summary::Finding;

const LOG_LINES: usize = 5;
/// What a program prints about a failure can be read a little after its client has met it.
const PRINTING: Micros = 100 * MILLISECOND;

pub fn finding(finding: &analysis::Finding, analysis: &Analysis) -> Finding {
    let fix = advice::fix(finding, &analysis.run.stage);
    let explain = format!("`draingauge explain {}` has more.", finding.cause);
    let sentences = [Some(fixes::fix(fix, finding)), own_setting(finding, analysis), Some(explain)];
    Finding {
        cause: finding.cause,
        evidence: evidence::evidence(finding, analysis) + &revisions::blamed(analysis, finding),
        log: log(finding, analysis).unwrap_or_default(),
        fix: sentences.into_iter().flatten().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" "),
        yaml: fix.yaml(finding, &analysis.run.stage),
        harms: finding.harms,
        pods: finding.pods.iter().map(|&pod| analysis.pods[pod].name.clone()).collect(),
        candidates: finding.candidates.clone(),
    }
}

/// What the manual says of this cause for the server that the pods run.
fn own_setting(finding: &analysis::Finding, analysis: &Analysis) -> Option<String> {
    let mut servers: Vec<_> = finding.launch.servers.iter().chain(&analysis.servers()).copied().collect();
    servers.sort_unstable();
    match finding.evidence {
        // The server has had no say, unless its settings are the wrapper's.
        Some(Evidence::WrapperLeft { .. }) => servers.retain(|server| *server < Server::Uwsgi),
        Some(Evidence::UpstreamStopped { .. }) => return None,
        _ => {}
    }
    servers.iter().find_map(|server| manual::server_note(finding.cause, &server.to_string()))
}

/// The lines that the finding's pod printed around the start of the harm. A stack's frames would crowd out its error.
fn log(finding: &analysis::Finding, analysis: &Analysis) -> Option<Vec<String>> {
    let (pod, began) = (finding.worst?, finding.began?);
    let deleted = analysis.terminations.iter().find(|stop| stop.id == pod).map(|stop| stop.deleted);
    let since = deleted.filter(|deleted| *deleted <= began + PRINTING).map_or(0, |deleted| deleted - PRINTING);
    let bears = |line: &&LogLine| line.at >= since && !line.text.starts_with(char::is_whitespace);
    let lines: Vec<_> = analysis.log(pod).iter().filter(bears).collect();
    let end = (lines.partition_point(|line| line.at <= began + PRINTING) + 1).max(LOG_LINES).min(lines.len());
    let has_several = lines.iter().any(|line| line.container != lines[0].container);
    let shown = |LogLine { at, container, text }: &LogLine| {
        let time = deleted.filter(|deleted| at >= deleted).map(|deleted| format!("+{} ", secs(at - deleted)));
        let container = if has_several { format!("[{container}] ") } else { String::new() };
        format!("{}{container}{text}", time.unwrap_or_default())
    };
    Some(lines[end.saturating_sub(LOG_LINES)..end].iter().map(|line| shown(line)).collect())
}
