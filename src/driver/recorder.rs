//! Writes what the stage and the traffic tell to the history, and keeps the traffic told of the pods.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::sync::mpsc;

use super::progress::Progress;
use super::tally::Tally;
use crate::history::{Happening, Pod, Record, Writer};
use crate::model::{LEAST_AFTER_SIGNAL, MILLISECOND, Micros};
use crate::redact::RecordRedactor;
use crate::traffic::{Command, Handle, Probe};

const FLUSH_EVERY: Duration = Duration::from_millis(500);
/// The kubelet counts the grace in whole seconds, and an answer must come before SIGKILL does.
const ASK_BEFORE_KILL: Micros = 700 * MILLISECOND;

pub struct Recorder<'a> {
    writer: Writer,
    redactor: RecordRedactor,
    events: mpsc::UnboundedReceiver<Record>,
    traffic: Handle,
    tally: &'a RefCell<Tally>,
    progress: &'a Progress,
    addresses: HashMap<String, SocketAddr>,
    terminating: HashSet<String>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        writer: Writer,
        events: mpsc::UnboundedReceiver<Record>,
        traffic: Handle,
        tally: &'a RefCell<Tally>,
        progress: &'a Progress,
    ) -> Self {
        let (addresses, terminating) = Default::default();
        Self { writer, redactor: RecordRedactor::default(), events, traffic, tally, progress, addresses, terminating }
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
        if let Some(deletion) = pod.deletion
            && self.terminating.insert(pod.uid.clone())
        {
            self.progress.line(&format!("  {} is stopping", pod.name));
            if let Some(&address) = self.addresses.get(&pod.uid) {
                let ask_at = now + deletion.grace.max(LEAST_AFTER_SIGNAL) - ASK_BEFORE_KILL;
                self.command(Command::Probe(Probe { uid: pod.uid.clone(), address, ask_at }));
            }
        }
        if pod.gone {
            self.command(Command::Gone { uid: pod.uid.clone() });
        }
    }
}
