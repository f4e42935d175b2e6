//! Writes what the stage and the traffic tell to the history, and keeps the traffic told of the pods.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::sync::mpsc;

use super::holds::Holds;
use super::progress::Progress;
use super::tally::Tally;
use crate::history::{Container, Deletion, Happening, JobEvent, Pod, Record, Writer};
use crate::model::{LEAST_AFTER_SIGNAL, MILLISECOND, Micros, MomentKind, RoutingLag};
use crate::redact::RecordRedactor;
use crate::traffic::{Command, Handle, Probe, Sigterm};

const FLUSH_EVERY: Duration = Duration::from_millis(500);
/// The kubelet counts the grace period in whole seconds, and an answer must come before SIGKILL does.
const ASK_BEFORE_KILL: Micros = 700 * MILLISECOND;
/// How much later than its sleep ends a container gets SIGTERM, on a busy node.
const KUBELET_DELAY: Micros = 400 * MILLISECOND;
/// How long after a deletion its watch can tell of it. A pod that serves for the whole lag must not fail by this.
const WATCH_DELAY: Micros = 100 * MILLISECOND;

pub struct Recorder<'a> {
    pub added_lag: Option<RoutingLag>,
    writer: Writer,
    redactor: RecordRedactor,
    events: mpsc::UnboundedReceiver<Record>,
    traffic: Handle,
    tally: &'a RefCell<Tally>,
    progress: &'a Progress,
    holds: Option<Holds>,
    addresses: HashMap<String, SocketAddr>,
    /// With the name of the container that serves.
    terminating: HashMap<String, Option<String>>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        writer: Writer,
        events: mpsc::UnboundedReceiver<Record>,
        traffic: Handle,
        tally: &'a RefCell<Tally>,
        progress: &'a Progress,
        holds: Option<Holds>,
    ) -> Self {
        let (addresses, terminating) = Default::default();
        Self {
            added_lag: None,
            writer,
            redactor: RecordRedactor::default(),
            events,
            traffic,
            tally,
            progress,
            holds,
            addresses,
            terminating,
        }
    }

    /// Records until the traffic has finished. Safe to cancel.
    pub async fn record(&mut self) -> io::Result<()> {
        let mut flush = tokio::time::interval(FLUSH_EVERY);
        loop {
            tokio::select! {
                Some(event) = self.events.recv() => self.take(&[event])?,
                batch = self.traffic.records.recv() => match batch {
                    Some(batch) => self.take(&batch)?,
                    None => return Ok(()),
                },
                _ = flush.tick() => {
                    self.writer.flush()?;
                    self.progress.show(&self.tally.borrow());
                }
            }
        }
    }

    pub fn command(&self, command: Command) {
        // Traffic that has died is noticed by its records.
        let _ = self.traffic.commands.send(command);
    }

    pub fn close(mut self) -> io::Result<()> {
        while let Ok(event) = self.events.try_recv() {
            self.take(&[event])?;
        }
        self.writer.flush()
    }

    fn take(&mut self, records: &[Record]) -> io::Result<()> {
        for record in records {
            self.tally.borrow_mut().count(record);
            let Record::Event(event) = record else { continue };
            match &event.what {
                Happening::WarmedUp { .. } => self.command(Command::Measure),
                Happening::Job(JobEvent::Deadline) => self.command(Command::Deadline),
                Happening::Expected { traffic, statuses } => {
                    self.command(Command::Expect { traffic: *traffic, statuses: statuses.clone() });
                }
                Happening::Observed { uid, container, moment: MomentKind::Signal, .. }
                    if self.terminating.get(uid).is_some_and(|serving| serving.as_ref() == Some(container)) =>
                {
                    self.command(Command::Signalled { uid: uid.clone() });
                }
                Happening::Endpoints(change) => {
                    self.addresses.extend(change.listed.iter().filter_map(|it| Some((it.uid.clone()?, it.address))));
                    self.command(Command::Endpoints(change.clone()));
                }
                Happening::Pod(pod) => self.follow(pod, event.at),
                _ => {}
            }
        }
        self.writer.append(&self.redactor.records(records))
    }

    fn follow(&mut self, pod: &Pod, now: Micros) {
        let serving = pod.containers.iter().find(|container| container.serves);
        if let Some(deletion) = pod.deletion
            && self.terminating.insert(pod.uid.clone(), serving.map(|container| container.name.clone())).is_none()
        {
            self.command(Command::Deleted { uid: pod.uid.clone() });
            self.progress.line(&format!("  {} is stopping", pod.name));
            if let Some(&address) = self.addresses.get(&pod.uid) {
                let ask_at = now + deletion.grace.max(LEAST_AFTER_SIGNAL) - ASK_BEFORE_KILL;
                let late_until = self.added_lag.map(|lag| now + lag.length() - WATCH_DELAY);
                let sigterm = serving.and_then(|container| sigterm(container, deletion, now));
                let hold = self.holds.zip(serving).map(|(holds, container)| holds.order(container, deletion, now));
                self.command(Command::Probe(Probe {
                    uid: pod.uid.clone(),
                    address,
                    ask_at,
                    sigterm,
                    late_until,
                    hold,
                }));
            }
        }
        if pod.gone {
            self.command(Command::Gone { uid: pod.uid.clone() });
        }
    }
}

/// When a container that was deleted at about `now` will get SIGTERM, unless that is at once.
fn sigterm(container: &Container, deletion: Deletion, now: Micros) -> Option<Sigterm> {
    let sleep = container.hook.leading_sleep().unwrap_or(0).min(deletion.grace);
    let wait = match container.hook.plain_sleep() {
        Some(_) if !container.native_sidecar => Some(KUBELET_DELAY).filter(|_| sleep > 0)?,
        // Such a hook may itself wait for the requests to end, so they must leave the server time to stop.
        Some(_) | None => container.hook.total_sleep().min(deletion.grace).midpoint(deletion.grace) - sleep,
    };
    let kill = now + deletion.grace.max(sleep + LEAST_AFTER_SIGNAL);
    Some(Sigterm { earliest: now + sleep, latest: now + sleep + wait, kill })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Bounds, Hook, SECOND};

    #[test]
    fn sigterm_is_awaited_at_the_end_of_a_sleep_and_for_half_the_grace_period_after_another_hook() {
        let expected = |hook| {
            let deletion = Deletion { requested: Bounds { earliest: 0, latest: 0 }, grace: 30 * SECOND };
            let sigterm = sigterm(&Container { hook, ..Container::default() }, deletion, 0)?;
            Some([sigterm.earliest, sigterm.latest, sigterm.kill].map(|at| at / MILLISECOND))
        };
        let shell = |script: &str| Hook::Exec(["sh", "-c", script].map(str::to_owned).into());
        assert_eq!(expected(Hook::None), None);
        assert_eq!(expected(Hook::Sleep(5 * SECOND)), Some([5_000, 5_400, 30_000]));
        assert_eq!(expected(Hook::Sleep(40 * SECOND)), Some([30_000, 30_400, 32_000]));
        assert_eq!(expected(shell("drain")), Some([0, 15_000, 30_000]));
        assert_eq!(expected(shell("drain; sleep 20")), Some([0, 25_000, 30_000]));
        assert_eq!(expected(shell("sleep 10; drain")), Some([10_000, 20_000, 30_000]));
    }
}
