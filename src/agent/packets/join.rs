//! Holds the traffic's records back until every observer has told of their time, and then names their pods.

use std::collections::VecDeque;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, select_all};
use tokio::sync::mpsc;

use super::ledger::{LATE, Ledger};
use crate::history::{Happening, Proxied, Record};
use crate::model::{Clock, Micros, SECOND};
use crate::traffic::Handle;

/// An observer that is slower than this does not hold the run up.
const LONGEST_WAIT: Micros = 2 * SECOND;
const TICK: Duration = Duration::from_millis(50);

pub fn join(traffic: Handle, observers: Vec<Handle>, ledger: Ledger, clock: Clock) -> Handle {
    let (commands, command_queue) = mpsc::unbounded_channel();
    let (record_queue, records) = mpsc::unbounded_channel();
    tokio::spawn(relay(traffic, observers, ledger, clock, Driver { commands: command_queue, records: record_queue }));
    Handle { commands, records }
}

struct Driver {
    commands: mpsc::UnboundedReceiver<crate::traffic::Command>,
    records: mpsc::UnboundedSender<Vec<Record>>,
}

async fn relay(mut traffic: Handle, observers: Vec<Handle>, mut ledger: Ledger, clock: Clock, mut driver: Driver) {
    let mut heard = vec![Micros::MIN; observers.len()];
    // An observer stops when its commands are dropped, as this returns.
    let (_commands, reports): (Vec<_>, Vec<_>) = observers.into_iter().map(|it| (it.commands, it.records)).unzip();
    let mut reports = select_all(reports.into_iter().enumerate().map(|(index, mut records)| {
        stream::poll_fn(move |context| records.poll_recv(context)).map(move |batch| (index, batch))
    }));
    let (mut held, mut is_sending, mut ticks) = (VecDeque::new(), true, tokio::time::interval(TICK));
    let mut out = vec![Record::event(clock.now(), Happening::Proxied(Proxied::Observing))];
    while is_sending || !held.is_empty() {
        tokio::select! {
            command = driver.commands.recv() => {
                let Some(command) = command else { return };
                ledger.follow(&command);
                // Traffic that has died is noticed by its records.
                let _ = traffic.commands.send(command);
            }
            batch = traffic.records.recv(), if is_sending => {
                is_sending = batch.is_some();
                for record in batch.into_iter().flatten() {
                    if matches!(record, Record::Event(_)) { out.push(record) } else { held.push_back(record) }
                }
            }
            Some((index, batch)) = reports.next() => for record in batch {
                let Record::Event(event) = record else { continue };
                if let Happening::Proxied(Proxied::Packets(packets)) = &event.what {
                    heard[index] = event.at;
                    packets.iter().for_each(|packet| ledger.see(packet, &mut out));
                } else if let Happening::Gap { reason } = event.what {
                    heard[index] = Micros::MAX;
                    out.push(Record::event(event.at, Happening::Proxied(Proxied::ObserverLost { reason })));
                }
            },
            _ = ticks.tick() => {}
        }
        let known = heard.iter().copied().min().unwrap_or(Micros::MAX).max(clock.now() - LONGEST_WAIT);
        while let Some(record) = held.pop_front_if(|record| record.time() + LATE <= known) {
            ledger.name(record, &mut out);
        }
        if !out.is_empty() && driver.records.send(std::mem::take(&mut out)).is_err() {
            return;
        }
    }
}
