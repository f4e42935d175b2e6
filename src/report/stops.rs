//! The table of terminations that the terminal, the Markdown and the page all show.

use std::cmp::Reverse;

use super::document::{Entry, Table};
use super::words::{count, counted, length};
use crate::analysis::{Analysis, TerminationResult};
use crate::model::{MILLISECOND, Micros, Moment, MomentKind, Source, Verdict, seconds};

const MOMENTS: [(MomentKind, &str); 5] = [
    (MomentKind::Unready, "unready"),
    (MomentKind::Signal, "signal"),
    (MomentKind::ListenerClosed, "closed"),
    (MomentKind::LastRouted, "last routed"),
    (MomentKind::Exited, "exited"),
];

/// An observation whose bounds are further apart than this is shown as its bounds.
const LOOSE: Micros = 250 * MILLISECOND;

/// The worst `limit` terminations, in order of deletion, and their table.
pub fn table(analysis: &Analysis, limit: usize) -> (Vec<&TerminationResult>, Table) {
    let mut shown: Vec<_> = analysis.terminations.iter().collect();
    shown.sort_by_key(|stop| {
        let lost =
            stop.traffic.requests.failed + stop.traffic.streams.cut + stop.work.as_ref().map_or(0, |work| work.lost);
        Reverse((stop.did_harm(), lost, stop.killed.is_none(), stop.termination_time))
    });
    let hidden = shown.split_off(limit.min(shown.len()));
    shown.sort_by_key(|stop| stop.deleted);

    let has_streams = analysis.streams.opened > 0;
    let mut headings = vec!["pod"];
    let has_port = !analysis.run.is_portless;
    headings.extend(moments(has_port).map(|(_, heading)| *heading).chain(["exit"]).chain(has_port.then_some("failed")));
    headings.extend(has_streams.then_some("cut"));
    headings.extend(analysis.work.iter().flat_map(|_| ["jobs", "lost", "twice"]));
    let rows: Vec<_> = shown.iter().map(|stop| row(stop, has_port, has_streams)).collect();
    let jobs = analysis.work.as_ref().map_or("", |_| " Jobs are those in hand at the stop signal.");
    let footer = format!("Times are {}.{jobs}{}", legend(&rows), left_out(&hidden).unwrap_or_default());
    (shown, Table { title: settings(&analysis.terminations), numeric: 1..headings.len(), headings, rows, footer })
}

fn moments(has_port: bool) -> impl Iterator<Item = &'static (MomentKind, &'static str)> {
    MOMENTS.iter().filter(move |(kind, _)| has_port || matches!(kind, MomentKind::Signal | MomentKind::Exited))
}

fn row(termination: &TerminationResult, has_port: bool, has_streams: bool) -> Vec<Entry> {
    let of_moment = |kind| match termination.moments.get(kind) {
        Some(found) => moment(found, termination.deleted),
        None => Entry::plain("-"),
    };
    let mut row = vec![Entry::code(&termination.pod)];
    row.extend(moments(has_port).map(|(kind, _)| of_moment(kind)));
    let code = termination.serving().and_then(|served| served.exit_code);
    row.push(match (termination.killed, code) {
        (Some(true), _) => Entry::toned("killed", Some(Verdict::Fail)),
        _ if termination.crashed == Some(true) => Entry::toned("crashed", Some(Verdict::Fail)),
        (_, Some(code)) => Entry::plain(code),
        (_, None) => Entry::plain("?"),
    });
    row.extend(has_port.then(|| Entry::harm(termination.traffic.requests.failed)));
    row.extend(has_streams.then(|| Entry::harm(termination.traffic.streams.cut)));
    row.extend(
        termination
            .work
            .iter()
            .flat_map(|work| [Entry::plain(count(work.at_signal)), Entry::harm(work.lost), Entry::harm(work.repeated)]),
    );
    row
}

/// Whether it is an estimate, or known only within wide bounds.
pub fn is_rough(moment: &Moment) -> bool {
    moment.source == Source::Estimate || moment.latest - moment.earliest > LOOSE
}

fn moment(moment: &Moment, zero: Micros) -> Entry {
    let [at, earliest, latest] = [moment.at, moment.earliest, moment.latest].map(|time| seconds(time - zero));
    // Adding zero turns the -0 of a small negative time into 0.
    let at = (at * 100.0).round() / 100.0 + 0.0;
    let text = if moment.source == Source::Estimate {
        format!("~{at:.2}")
    } else if is_rough(moment) {
        format!("{:.1}..{:.1}", (earliest * 10.0).floor() / 10.0 + 0.0, (latest * 10.0).ceil() / 10.0 + 0.0)
    } else {
        format!("{at:.2}")
    };
    Entry { hint: format!("{}: between {earliest:.3} s and {latest:.3} s", moment.source), ..Entry::plain(text) }
}

fn legend(rows: &[Vec<Entry>]) -> String {
    let any = |mark| rows.iter().flat_map(|row| &row[1..]).any(|entry| entry.text.contains(mark));
    let marks = [("~", "; ~ is an estimate"), ("..", "; a..b are bounds")];
    marks.iter().filter(|(mark, _)| any(*mark)).fold("seconds after deletion".to_string(), |all, (_, more)| all + more)
}

fn left_out(hidden: &[&TerminationResult]) -> Option<String> {
    let harmful = match hidden.iter().filter(|stop| stop.did_harm()).count() {
        0 => "none".to_string(),
        number => count(number as u64),
    };
    let more = count(hidden.len() as u64);
    (!hidden.is_empty()).then(|| format!(" terminations.csv has {more} more, of which {harmful} did harm."))
}

/// As `3 terminations, preStop none, grace period 30 s`, with each setting only if all the pods share it.
fn settings(terminations: &[TerminationResult]) -> String {
    let mut text = counted(terminations.len() as u64, "termination");
    if let Some(first) = terminations.first() {
        if terminations.iter().all(|stop| stop.hook == first.hook) {
            text += &format!(", preStop {}", first.hook);
        }
        if terminations.iter().all(|stop| stop.grace == first.grace) {
            text += &format!(", grace period {}", length(first.grace));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(at: Micros, earliest: Micros, latest: Micros, source: Source) -> String {
        let [at, earliest, latest] = [at, earliest, latest].map(|time| time * MILLISECOND);
        moment(&Moment { at, earliest, latest, source }, 1000 * MILLISECOND).text
    }

    #[test]
    fn only_a_close_observation_is_a_bare_number() {
        assert_eq!(shown(1020, 1010, 1030, Source::Probe), "0.02");
        assert_eq!(shown(999, 999, 999, Source::Traffic), "0.00");
        assert_eq!(shown(1020, 1020, 1020, Source::Estimate), "~0.02");
        assert_eq!(shown(1700, 1290, 2210, Source::Status), "0.2..1.3");
    }
}
