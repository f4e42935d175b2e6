//! Requests by their time from a moment of their pod, pooled over the pods.

use super::counts::Counts;
use crate::analysis::events::PodId;
use crate::analysis::inference::Timeline;
use crate::analysis::support::intervals::Dated;
use crate::analysis::support::latency::{self, COARSE, Latencies};
use crate::analysis::terminations::Termination;
use crate::model::{MILLISECOND, Micros, MomentKind, Outcome, SECOND};

const OF_TERMINATIONS: [MomentKind; 8] = [
    MomentKind::Deleted,
    MomentKind::Unready,
    MomentKind::Stopping,
    MomentKind::Signal,
    MomentKind::ListenerClosed,
    MomentKind::LastRouted,
    MomentKind::Exited,
    MomentKind::Gone,
];
const MOST_SLICES: Micros = 160;
/// Shown before the first moment and after the last, for comparison.
const MARGIN: Micros = 1500 * MILLISECOND;
const AFTER_READY: Micros = 8 * SECOND;

/// Requests by their time from one moment of their pod, pooled over the pods: the signature picture.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    pub moment: MomentKind,
    /// How many pods had that moment.
    pub pods: usize,
    /// The length of each slice.
    pub width: Micros,
    /// In order and with no gap.
    pub slices: Vec<Slice>,
    /// Whether it holds requests of no known pod, placed against the nearest such moment of any pod.
    pub has_unattributed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Slice {
    /// Its start, from the moment: negative before it.
    pub from: Micros,
    /// The requests sent in it.
    pub sent: Counts,
    /// Of the successful ones among those.
    pub latencies: Latencies,
    /// The failures that came to light in it, whenever they were sent: work in flight dies long after it was sent.
    pub failed_ended: u64,
    /// The streams cut in it.
    pub cut: u64,
}

pub struct Profiler {
    profile: Profile,
    start: Micros,
    /// By pod.
    anchors: Vec<Option<Micros>>,
    all: Dated<()>,
}

impl Profiler {
    pub fn all(timeline: &Timeline) -> Vec<Self> {
        let pods = &timeline.facts.pods;
        let of_terminations = OF_TERMINATIONS.into_iter().filter_map(|kind| {
            let mut anchors = vec![None; pods.len()];
            let (mut before, mut after) = (0, 0);
            for (stop, at) in timeline.judged_stops().filter_map(|stop| Some((stop, stop.at(kind)?))) {
                anchors[stop.id] = Some(at);
                (before, after) = (before.max(at - stop.deleted), after.max(last_moment(stop) - at));
            }
            Self::new(kind, anchors, before + MARGIN, after + MARGIN)
        });
        let readies = pods.iter().map(|pod| pod.ready.filter(|at| pod.is_new && timeline.facts.judges(*at))).collect();
        of_terminations.chain(Self::new(MomentKind::Ready, readies, MARGIN, AFTER_READY)).collect()
    }

    fn new(moment: MomentKind, anchors: Vec<Option<Micros>>, before: Micros, after: Micros) -> Option<Self> {
        let pods = Some(anchors.iter().flatten().count()).filter(|count| *count > 0)?;
        let mut widths = (0..12).flat_map(|power| [50, 100, 200].map(|ms| ms * MILLISECOND * 10_i64.pow(power)));
        let width = widths.find(|width| (before + after) / width < MOST_SLICES)?;
        let (first, last) = ((-before).div_euclid(width), after.div_euclid(width));
        let slice = |index| Slice {
            from: index * width,
            sent: Counts::default(),
            latencies: latency::empty(COARSE),
            failed_ended: 0,
            cut: 0,
        };
        let slices = (first..=last).map(slice).collect();
        let all = anchors.iter().flatten().map(|at| (*at, ())).collect();
        let profile = Profile { moment, pods, width, slices, has_unattributed: false };
        Some(Self { profile, start: first * width, anchors, all })
    }

    /// With no pod, the request is placed against the nearest such moment of any.
    pub fn request(&mut self, pod: Option<PodId>, sent: Micros, ended: Micros, latency: Micros, outcome: Outcome) {
        let anchor = pod.map_or_else(|| self.all.nearest(sent).map(|(at, ())| *at), |pod| self.anchors[pod]);
        let Some(anchor) = anchor else { return };
        if let Some(slice) = self.slice(sent - anchor) {
            slice.sent.count(outcome);
            if outcome == Outcome::Ok {
                latency::record(&mut slice.latencies, latency);
            }
            self.profile.has_unattributed |= pod.is_none();
        }
        if outcome.is_failure()
            && let Some(slice) = self.slice(ended - anchor)
        {
            slice.failed_ended += 1;
        }
    }

    pub fn cut(&mut self, pod: PodId, ended: Micros) {
        if let Some(slice) = self.anchors[pod].and_then(|anchor| self.slice(ended - anchor)) {
            slice.cut += 1;
        }
    }

    pub fn finish(self) -> Profile {
        self.profile
    }

    fn slice(&mut self, offset: Micros) -> Option<&mut Slice> {
        let (from_start, Profile { width, slices, .. }) = (offset - self.start, &mut self.profile);
        let is_within = (0..*width * slices.len() as Micros).contains(&from_start);
        is_within.then(|| &mut slices[(from_start / *width) as usize])
    }
}

fn last_moment(stop: &Termination) -> Micros {
    stop.moments.values().map(|moment| moment.at).max().unwrap_or(stop.deleted)
}
