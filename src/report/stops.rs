//! The table of terminations that the terminal, the Markdown and the page all show.

use std::cmp::Reverse;

use super::words::{count, counted, length};
use crate::analysis::{Analysis, Termination};
use crate::model::{MILLISECOND, Micros, Moment, MomentKind, Source, seconds};

const MOMENTS: [(MomentKind, &str); 5] = [
    (MomentKind::Unready, "unready"),
    (MomentKind::Signal, "signal"),
    (MomentKind::ListenerClosed, "closed"),
    (MomentKind::LastRouted, "last routed"),
    (MomentKind::Exited, "exited"),
];

/// An observation whose bounds are further apart than this is shown as its bounds.
const LOOSE: Micros = 250 * MILLISECOND;

pub struct Cell {
    pub text: String,
    pub is_harm: bool,
    /// The source and bounds of a moment.
    pub basis: String,
}

impl Cell {
    fn plain(text: String) -> Self {
        Self { text, is_harm: false, basis: String::new() }
    }

    fn harm(number: u64) -> Self {
        Self { is_harm: number > 0, ..Self::plain(count(number)) }
    }
}

pub struct Row<'a> {
    pub termination: &'a Termination,
    pub cells: Vec<Cell>,
}

pub struct Stops<'a> {
    /// Of the cells, which follow the pod's name.
    pub headings: Vec<&'static str>,
    pub rows: Vec<Row<'a>>,
    pub legend: String,
    /// A sentence on the terminations that have no row.
    pub left_out: Option<String>,
}

impl<'a> Stops<'a> {
    /// The worst `limit` terminations, in order of deletion.
    pub fn of(analysis: &'a Analysis, limit: usize) -> Self {
        let mut shown: Vec<_> = analysis.terminations.iter().collect();
        shown.sort_by_key(|stop| {
            let lost = stop.requests.failed + stop.streams.cut;
            Reverse((stop.did_harm(), lost, stop.killed.is_none(), stop.termination_time))
        });
        let hidden = shown.split_off(limit.min(shown.len()));
        shown.sort_by_key(|stop| stop.deleted);

        let has_streams = analysis.streams.opened > 0;
        let mut headings: Vec<_> = MOMENTS.iter().map(|(_, heading)| *heading).chain(["exit", "failed"]).collect();
        headings.extend(has_streams.then_some("cut"));
        let rows: Vec<_> = shown.into_iter().map(|stop| row(stop, has_streams)).collect();
        Self { headings, legend: legend(&rows), rows, left_out: left_out(&hidden) }
    }
}

fn row(termination: &Termination, has_streams: bool) -> Row<'_> {
    let cell = |kind| match termination.moments.get(kind) {
        Some(found) => moment(found, termination.deleted),
        None => Cell::plain("-".into()),
    };
    let mut cells: Vec<_> = MOMENTS.iter().map(|(kind, _)| cell(kind)).collect();
    let code = termination.serving().and_then(|served| served.exit_code);
    cells.push(match (termination.killed, code) {
        (Some(true), _) => Cell { is_harm: true, ..Cell::plain("killed".into()) },
        (_, Some(code)) => Cell::plain(code.to_string()),
        (_, None) => Cell::plain("?".into()),
    });
    cells.push(Cell::harm(termination.requests.failed));
    cells.extend(has_streams.then(|| Cell::harm(termination.streams.cut)));
    Row { termination, cells }
}

/// Whether it is an estimate, or known only within wide bounds.
pub fn is_rough(moment: &Moment) -> bool {
    moment.source == Source::Estimate || moment.latest - moment.earliest > LOOSE
}

fn moment(moment: &Moment, zero: Micros) -> Cell {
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
    Cell { basis: format!("{}: between {earliest:.3} s and {latest:.3} s", moment.source), ..Cell::plain(text) }
}

fn legend(rows: &[Row<'_>]) -> String {
    let any = |mark| rows.iter().flat_map(|row| &row.cells).any(|cell| cell.text.contains(mark));
    let marks = [("~", "; ~ is an estimate"), ("..", "; a..b are bounds")];
    marks.iter().filter(|(mark, _)| any(*mark)).fold("seconds after deletion".to_string(), |all, (_, more)| all + more)
}

fn left_out(hidden: &[&Termination]) -> Option<String> {
    let harmful = match hidden.iter().filter(|stop| stop.did_harm()).count() {
        0 => "none".to_string(),
        number => count(number as u64),
    };
    let more = count(hidden.len() as u64);
    (!hidden.is_empty()).then(|| format!("{more} more, of which {harmful} did harm, in terminations.csv"))
}

/// As `3 terminations, preStop none, grace 30 s`, with each setting only if all the pods share it.
pub fn settings(terminations: &[Termination]) -> String {
    let mut text = counted(terminations.len() as u64, "termination");
    if let Some(first) = terminations.first() {
        if terminations.iter().all(|stop| stop.hook == first.hook) {
            text += &format!(", preStop {}", first.hook);
        }
        if terminations.iter().all(|stop| stop.grace == first.grace) {
            text += &format!(", grace {}", length(first.grace));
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
