//! Several generators as one: they start together, take turns to probe, and their records merge.

use futures::future::join_all;
use tokio::sync::{mpsc, oneshot};

use crate::history::{Happening, Record};
use crate::model::{Clock, MILLISECOND, Micros};
use crate::traffic::{Command, Handle};

/// Time for the order to start to reach every agent. One that it reaches later catches up, within the warm-up.
const NOTICE: Micros = 200 * MILLISECOND;

pub fn merge(mut handles: Vec<Handle>, clock: Clock) -> Handle {
    if handles.len() == 1 {
        return handles.remove(0);
    }
    let (commands, command_queue) = mpsc::unbounded_channel();
    let (record_queue, records) = mpsc::unbounded_channel();
    let (mut members, mut readiness) = (Vec::new(), Vec::new());
    for Handle { commands, records } in handles {
        let (ready, awaited) = oneshot::channel();
        members.push(commands);
        readiness.push(awaited);
        tokio::spawn(gather(records, record_queue.clone(), ready));
    }
    let starter = commands.downgrade();
    tokio::spawn(async move {
        // An agent that is lost drops its sender, and is not waited for.
        join_all(readiness).await;
        starter.upgrade().and_then(|commands| commands.send(Command::Start { at: clock.now() + NOTICE }).ok())
    });
    tokio::spawn(distribute(command_queue, members));
    Handle { commands, records }
}

async fn gather(
    mut records: mpsc::UnboundedReceiver<Vec<Record>>,
    merged: mpsc::UnboundedSender<Vec<Record>>,
    ready: oneshot::Sender<()>,
) {
    let mut ready = Some(ready);
    let says_ready = |record: &Record| matches!(record, Record::Event(event) if event.what == Happening::AwaitingStart);
    while let Some(mut batch) = records.recv().await {
        if ready.is_some()
            && let Some(position) = batch.iter().position(says_ready)
        {
            batch.remove(position);
            ready.take().map(|ready| ready.send(()));
        }
        if merged.send(batch).is_err() {
            return;
        }
    }
}

/// A pod is probed by one agent alone, so that each change of its listener is recorded once.
async fn distribute(mut commands: mpsc::UnboundedReceiver<Command>, members: Vec<mpsc::UnboundedSender<Command>>) {
    let mut turns = members.chunks(1).cycle();
    while let Some(command) = commands.recv().await {
        let audience = if matches!(command, Command::Probe(_)) { turns.next().unwrap_or_default() } else { &members };
        for member in audience {
            // An agent that is lost has left a gap in the records.
            let _ = member.send(command.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::traffic::Probe;

    struct Member {
        commands: mpsc::UnboundedReceiver<Command>,
        records: mpsc::UnboundedSender<Vec<Record>>,
    }

    fn fleet(size: usize) -> (Handle, Vec<Member>) {
        let pair = |_| {
            let ((commands, orders), (told, records)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
            (Handle { commands, records }, Member { commands: orders, records: told })
        };
        let (handles, members) = (0..size).map(pair).unzip();
        (merge(handles, Clock::start()), members)
    }

    async fn orders(member: &mut Member) -> Vec<Command> {
        tokio::time::sleep(Duration::from_secs(1)).await;
        std::iter::from_fn(|| member.commands.try_recv().ok()).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn none_starts_until_each_is_ready_or_lost_and_then_all_get_one_time() {
        let (mut handle, mut members) = fleet(3);
        let ready = || vec![Record::event(0, Happening::AwaitingStart)];
        members[0].records.send(ready()).unwrap();
        members.pop();
        assert!(orders(&mut members[0]).await.is_empty());
        members[1].records.send(ready()).unwrap();
        for member in &mut members {
            assert!(matches!(orders(member).await[..], [Command::Start { at: 1_200_000 }]));
        }
        assert_eq!(std::iter::from_fn(|| handle.records.try_recv().ok()).flatten().count(), 0);
    }

    #[tokio::test(start_paused = true)]
    async fn each_pod_is_probed_by_one_agent_in_turn() {
        let (handle, mut members) = fleet(2);
        for uid in ["a", "b", "c"] {
            let probe = Probe {
                uid: uid.into(),
                address: ([10, 0, 0, 1], 80).into(),
                ask_at: 0,
                sigterm: None,
                late_until: None,
                hold: None,
            };
            handle.commands.send(Command::Probe(probe)).unwrap();
        }
        handle.commands.send(Command::Stop).unwrap();
        for (member, expected) in members.iter_mut().zip(["ac.", "b."]) {
            let letter = |order| if let Command::Probe(probe) = order { probe.uid } else { ".".into() };
            assert_eq!(orders(member).await.into_iter().map(letter).collect::<String>(), expected);
        }
    }
}
