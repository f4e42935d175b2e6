//! The driver's end of the pipes to a reaper.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until};

use super::reaper::{Order, Report};
use crate::error::{Error, Result};
use crate::history::{Exit, SignalDeath};
use crate::model::{Bounds, Clock, Micros};
use crate::stage::Log;

/// What has become of a replica's processes.
#[derive(Debug, PartialEq, Eq)]
pub enum ProcessEvent {
    HookEnded { failure: Option<String> },
    Signalled(Bounds),
    Exited(Exit),
}

pub struct ReaperClient {
    clock: Clock,
    orders: UnboundedSender<Order>,
    reports: UnboundedReceiver<Report>,
    /// An exit lies between the last answered ping and its report, so this is how closely it is dated.
    pub ping_every: Duration,
    pinged: Instant,
    alive_at: Micros,
    /// The main process, once it has started.
    pub main: Option<i32>,
    /// Whether the server ran on after a process above it had exited.
    pub outlived: Option<bool>,
    pub died_of_signal: Option<SignalDeath>,
}

impl ReaperClient {
    pub fn new(clock: Clock, orders: UnboundedSender<Order>, reports: UnboundedReceiver<Report>) -> Self {
        let ping_every = Duration::from_millis(200);
        Self {
            clock,
            orders,
            reports,
            ping_every,
            pinged: Instant::now(),
            alive_at: clock.now(),
            main: None,
            outlived: None,
            died_of_signal: None,
        }
    }

    /// Starts a reaper. The future carries the messages, and ends with the reaper, which ends when the client is dropped.
    pub fn open(
        mut reaper: Command,
        directory: &Path,
        log: &Log,
        clock: Clock,
    ) -> Result<(Self, impl Future<Output = ()> + use<>)> {
        if !directory.as_os_str().is_empty() {
            reaper.current_dir(directory);
        }
        // In a group of its own it gets no Ctrl-C from the terminal, and survives a signal to the driver's group.
        reaper.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let child = log.writer().and_then(|log| reaper.stderr(log).spawn());
        let child = child.map_err(|error| Error::Harness(format!("cannot start a replica: {error}")))?;
        let (orders, to_write) = unbounded_channel();
        let (read, reports) = unbounded_channel();
        Ok((Self::new(clock, orders, reports), carry(child, to_write, read)))
    }

    /// If the reaper has gone, `next` tells.
    pub fn order(&self, order: Order) {
        let _ = self.orders.send(order);
    }

    /// Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Result<ProcessEvent> {
        loop {
            let report = tokio::select! {
                biased;
                report = self.reports.recv() => report,
                () = sleep_until(self.pinged + self.ping_every) => {
                    self.pinged = Instant::now();
                    self.order(Order::Ping { sent: self.clock.now() });
                    continue;
                }
            };
            let since = |earliest| Bounds { earliest, latest: self.clock.now() };
            match report.ok_or_else(|| Error::Harness("the process that watched over a replica was ended".into()))? {
                Report::Started { pid } => self.main = Some(pid),
                Report::Outlived(outlived) => self.outlived = Some(outlived),
                Report::DiedOfSignal(death) => self.died_of_signal = Some(death),
                Report::Unstartable { reason } => return Err(Error::Input(reason)),
                Report::HookEnded { failure } => return Ok(ProcessEvent::HookEnded { failure }),
                Report::Alive { sent } => self.alive_at = sent,
                Report::Signalled { sent } => {
                    self.alive_at = sent;
                    return Ok(ProcessEvent::Signalled(since(sent)));
                }
                Report::Exited { code } => {
                    let reason = if code == 0 { "Completed" } else { "Error" }.to_owned();
                    return Ok(ProcessEvent::Exited(Exit { code, reason, finished: Some(since(self.alive_at)) }));
                }
            }
        }
    }

    pub async fn exit(&mut self) -> Result<Exit> {
        loop {
            if let ProcessEvent::Exited(exit) = self.next().await? {
                return Ok(exit);
            }
        }
    }
}

async fn carry(mut reaper: Child, mut orders: UnboundedReceiver<Order>, reports: UnboundedSender<Report>) {
    let (Some(mut input), Some(output)) = (reaper.stdin.take(), reaper.stdout.take()) else { return };
    let write = async move {
        while let Some(Ok(line)) = orders.recv().await.map(|order| serde_json::to_string(&order)) {
            let _ = input.write_all((line + "\n").as_bytes()).await;
        }
    };
    let read = async move {
        let mut lines = BufReader::new(output).lines();
        let mut group = None;
        while let Ok(Some(line)) = lines.next_line().await {
            let Ok(report) = serde_json::from_str(&line) else { break };
            if let Report::Started { pid } = report {
                group = Pid::from_raw(pid);
            }
            let _ = reports.send(report);
        }
        let has_cleaned_up = reaper.wait().await.is_ok_and(|status| status.success());
        // A reaper that was itself killed has left its children behind.
        if let Some(group) = group.filter(|_| !has_cleaned_up) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    };
    tokio::join!(write, read);
}
