//! The frame of a run: whatever ends it, the history is closed and the stage restored.

use std::cell::RefCell;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::folder::Folder;
use super::holds::Holds;
use super::jobs::Jobs;
use super::progress::Progress;
use super::recorder::Recorder;
use super::script::Script;
use super::tally::Tally;
use super::{Options, facts};
use crate::error::{Error, Result};
use crate::history::{Ending, Happening, Record, StageFacts};
use crate::output;
use crate::redact::RecordRedactor;
use crate::scenario::Scenario;
use crate::stage::{Feed, Stage};
use crate::traffic::Command;

/// How long the traffic may take to hand over its records, once nothing is in flight.
const HANDOVER: Duration = Duration::from_secs(3);

pub struct Session<'a> {
    pub scenario: &'a Scenario,
    pub options: &'a Options,
    pub feed: Feed,
    pub events: mpsc::UnboundedReceiver<Record>,
    pub folder: &'a mut Folder,
}

impl Session<'_> {
    pub async fn run(self, mut stage: impl Stage) -> Result<()> {
        let outcome = self.measure(&mut stage).await;
        if outcome == Err(Error::Interrupted) {
            output::tell("Interrupted. Undoing what the run changed.");
        }
        match (outcome, stage.restore().await) {
            (outcome, Ok(())) => outcome,
            (Ok(()), Err(unrestored)) => Err(Error::Harness(unrestored.to_string())),
            (Err(first), Err(unrestored)) => Err(Error::Harness(format!("{first}\nand then: {unrestored}"))),
        }
    }

    async fn measure(self, stage: &mut impl Stage) -> Result<()> {
        let Self { scenario, options, feed, events, folder } = self;
        let mut actual = scenario.clone();
        let begin = async {
            let facts = stage.prepare().await?;
            if matches!(facts, StageFacts::Kubernetes { service: None, .. }) && actual.has_default_traffic() {
                actual.leave_out_traffic();
            }
            Ok((facts, stage.start_traffic(&actual.traffic).await?))
        };
        let (facts, traffic) = options.interrupt.run_until_cancelled(begin).await.unwrap_or(Err(Error::Interrupted))?;
        let (scenario, mut jobs) = (&actual, Jobs::start(&actual, &feed, stage)?);
        let mut writer = folder.create(scenario)?;
        let run = Record::event(0, Happening::Run(facts::run(scenario, facts, feed.clock)));
        writer.append(&RecordRedactor::default().records(&[run])).map_err(|error| folder.unwritable(&error))?;

        let tally = RefCell::new(Tally::new(&scenario.traffic));
        let progress = Progress::new(options.progress, scenario, feed.clone());
        let mut recorder = Recorder::new(writer, events, traffic, &tally, &progress, Holds::of(scenario));
        recorder.added_lag = scenario.added_lag();
        let script = Script { scenario, feed: &feed, tally: &tally, progress: &progress };
        let gap = |reason: &str| feed.tell(Happening::Gap { reason: reason.into() });

        let mut outcome = tokio::select! {
            played = script.play(stage) => played,
            recorded = recorder.record() => {
                gap("the traffic ended before the steps did");
                recorded.map_err(|error| folder.unwritable(&error))
            }
            () = options.interrupt.cancelled() => Err(Error::Interrupted),
        };
        feed.tell(Happening::TrafficStopped);
        if outcome.is_ok() {
            progress.begin("Waiting for what is in flight");
            recorder.command(Command::Stop);
            let in_flight = scenario.traffic.iter().map(|traffic| traffic.timeout + traffic.connect_timeout).max();
            let limit = in_flight.unwrap_or_default() + jobs.longest_wait() + 5 * HANDOVER;
            let rest = async { tokio::try_join!(recorder.record(), jobs.finish(&tally, &progress).map(Ok)).map(drop) };
            tokio::select! {
                recorded = timeout(limit, rest) => match recorded {
                    Ok(recorded) => outcome = recorded.map_err(|error| folder.unwritable(&error)),
                    Err(_) => gap("the traffic did not hand over its last records"),
                },
                () = options.interrupt.cancelled() => outcome = Err(Error::Interrupted),
            }
        }
        if outcome.is_err() {
            recorder.command(Command::Abort);
            // The run has failed already, and keeps what it can.
            let _ = timeout(HANDOVER, recorder.record()).await;
        }
        let printed = feed.logs.printed(&feed.view());
        printed.into_iter().for_each(|lines| feed.tell(lines));
        feed.tell(Happening::Ended(match &outcome {
            Ok(()) => Ending::Complete,
            Err(Error::Interrupted) => Ending::Interrupted,
            Err(error) => Ending::Broke(error.to_string()),
        }));
        outcome.and(recorder.close().map_err(|error| folder.unwritable(&error)))
    }
}
