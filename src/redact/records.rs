//! The pass over records, on their way into a history and out of one.

use std::borrow::Cow;

use foldhash::HashMap;

use super::shape::{odd_words_in, pattern};
use super::{HIDDEN, Secrets, keep_pod_name, learn, shared};
use crate::history::{Ending, Event, Happening, JobEvent, Lead, Note, Peer, Proxied, Record, Replay, StageFacts};
use crate::model::StepFacts;

/// A server that answers differently each time must not fill the memory.
const MOST_REMEMBERED: usize = 10_000;

/// For each text that has been seen, what stands in its place, if anything. Millions of requests share a few texts.
#[derive(Default)]
struct Seen(HashMap<String, Option<String>>);

impl Seen {
    fn replacement(&mut self, text: &String, redact: fn(&str) -> String) -> Option<String> {
        if let Some(replacement) = self.0.get(text) {
            return replacement.clone();
        }
        if self.0.len() >= MOST_REMEMBERED {
            self.0.clear();
        }
        let replacement = Some(redact(text)).filter(|redacted| redacted != text);
        self.0.insert(text.clone(), replacement.clone());
        replacement
    }
}

#[derive(Default)]
pub struct RecordRedactor {
    names: Seen,
    details: Seen,
}

impl RecordRedactor {
    /// A secret among them is learned, and goes no further.
    pub fn records<'r>(&mut self, records: &'r [Record]) -> Cow<'r, [Record]> {
        if records.iter().all(|record| matches!(self.record(record), Cow::Borrowed(_))) {
            return Cow::Borrowed(records);
        }
        let mut kept = Vec::with_capacity(records.len());
        for record in records {
            if let Record::Event(event) = record
                && let Happening::Secret(value) = &event.what
            {
                let mut secrets = Secrets::default();
                secrets.password(value);
                learn(secrets);
            } else {
                kept.push(self.record(record).into_owned());
            }
        }
        Cow::Owned(kept)
    }

    fn record<'r>(&mut self, record: &'r Record) -> Cow<'r, Record> {
        let (peer, detail) = match record {
            Record::Event(raw) => return Cow::Owned(Record::Event(event(raw).into())),
            Record::Request(request) => (&request.peer, request.detail.as_ref()),
            Record::Stream(stream) => (&stream.peer, stream.detail.as_ref()),
            Record::Connection(connection) => (&connection.peer, None),
            Record::Echo(echo) => (&echo.peer, None),
        };
        let name = peer.answered_by.as_ref().and_then(|name| self.names.replacement(name, pod_header));
        let detail = detail.and_then(|detail| self.details.replacement(detail, super::text));
        if name.is_none() && detail.is_none() {
            return Cow::Borrowed(record);
        }
        let mut record = record.clone();
        let replace = |peer: &mut Peer, old: &mut Option<String>| {
            peer.answered_by = name.or(peer.answered_by.take());
            *old = detail.or(old.take());
        };
        match &mut record {
            Record::Event(_) => {}
            Record::Request(request) => replace(&mut request.peer, &mut request.detail),
            Record::Stream(stream) => replace(&mut stream.peer, &mut stream.detail),
            Record::Connection(connection) => replace(&mut connection.peer, &mut None),
            Record::Echo(echo) => replace(&mut echo.peer, &mut None),
        }
        Cow::Owned(record)
    }
}

/// A value that is hidden still shows that a pod answered, and not a proxy.
fn pod_header(value: &str) -> String {
    let redactor = shared();
    let is_host = pattern!(r"^(?:[a-z0-9]{{0,20}}[.:\[\]-])*[a-z0-9]{{0,20}}$").is_match(value);
    // With no target, the header is all that tells the servers apart, whatever they are called.
    let is_odd = redactor.knows_pods() && odd_words_in(value).next().is_some();
    let is_harmless = is_host && !is_odd && redactor.known_in(value).is_empty();
    if redactor.is_pod_name(value) || is_harmless { value } else { HIDDEN }.into()
}

fn event(event: &Event) -> Event {
    let redactor = shared();
    let clean = |text: &mut String| *text = redactor.text(text);
    let mut event = event.clone();
    match &mut event.what {
        Happening::Run(run) => {
            run.traffic.iter_mut().for_each(|traffic| clean(&mut traffic.path));
            for step in &mut run.steps {
                if let StepFacts::Exec { program } = step {
                    *program = redactor.line(program);
                }
            }
            if let StageFacts::Local { command, .. } = &mut run.stage {
                *command = redactor.line(command);
            }
        }
        Happening::Pod(pod) => {
            for container in &mut pod.containers {
                container.hook = redactor.hook(&container.hook);
                container.launch.wrappers.iter_mut().chain(&mut container.launch.program).for_each(clean);
            }
        }
        Happening::Printed { lines, .. } => lines.iter_mut().for_each(|line| clean(&mut line.text)),
        Happening::StepEnded { problem: Some(text), .. }
        | Happening::Ended(Ending::Broke(text))
        | Happening::Notice { message: text, .. } => {
            *text = redactor.unvetted(text);
        }
        Happening::Secret(value) => HIDDEN.clone_into(value),
        Happening::Proxied(
            Proxied::Leads { lead: Lead::Through { path: text, .. }, .. } | Proxied::ObserverLost { reason: text },
        ) => clean(text),
        Happening::Proxied(
            Proxied::Leads { lead: Lead::Claimed | Lead::AtAddresses(_), .. }
            | Proxied::Unused { .. }
            | Proxied::Observing
            | Proxied::Encrypted
            | Proxied::Attempted { .. }
            | Proxied::StillFailing { .. }
            | Proxied::Packets(_),
        ) => {}
        Happening::Warning(warning) => [&mut warning.message, &mut warning.fix].into_iter().for_each(clean),
        Happening::EvictionRefused { reason: text, .. }
        | Happening::Gap { reason: text }
        | Happening::Job(JobEvent::Asked { problem: Some(text), .. } | JobEvent::LogGap { reason: text, .. })
        | Happening::LoginFailed { reason: text, .. }
        | Happening::Note(
            Note::AgentStreamResumed { error: text } | Note::LogUnreadable { error: text } | Note::Sentence(text),
        ) => clean(text),
        Happening::Note(
            Note::UnframedBodies { .. }
            | Note::NotServing { .. }
            | Note::ConntrackMissedSome
            | Note::HooksLeftOut { .. }
            | Note::ResetAfterResponses
            | Note::FewDescriptors { .. }
            | Note::LogWithheld { .. }
            | Note::Server(_)
            | Note::SignalNotLogged { .. },
        ) => {}
        Happening::Clock { .. }
        | Happening::AwaitingStart
        | Happening::TrafficStarted
        | Happening::WarmedUp { .. }
        | Happening::Expected { .. }
        | Happening::StepStarted { .. }
        | Happening::StepEnded { problem: None, .. }
        | Happening::TrafficStopped
        | Happening::Scheduled { .. }
        | Happening::Ended(Ending::Complete | Ending::Interrupted)
        | Happening::Endpoints(_)
        | Happening::Stray(_)
        | Happening::Disrupted { .. }
        | Happening::Observed { .. }
        | Happening::Listener { .. }
        | Happening::Answered { .. }
        | Happening::Held { .. }
        | Happening::Served { .. }
        | Happening::Job(
            JobEvent::Sent { .. }
            | JobEvent::AllSent
            | JobEvent::Seen { .. }
            | JobEvent::Asked { problem: None, .. }
            | JobEvent::Backlog { .. }
            | JobEvent::Deadline,
        )
        | Happening::Stall { .. } => {}
    }
    event
}

/// A history as it may be shown. One that an earlier version wrote holds its hooks, commands and messages raw.
pub struct Redacted<H> {
    history: H,
    /// This version redacts traffic as it writes it, and to do so again would slow every pass over the requests.
    is_of_this_version: bool,
}

impl<H: Replay> Redacted<H> {
    /// Learns the secrets of the history's own hooks and command, which its messages may repeat.
    pub fn new(history: H) -> Self {
        let (mut secrets, mut hooks) = (Secrets::default(), Vec::new());
        let mut is_of_this_version = false;
        history.events(&mut |event| {
            if let Happening::Run(run) = &event.what {
                is_of_this_version = run.version == env!("CARGO_PKG_VERSION");
                if let StageFacts::Local { command, .. } = &run.stage {
                    secrets.command(std::slice::from_ref(command));
                }
            } else if let Happening::Pod(pod) = &event.what {
                keep_pod_name(&pod.name);
                for container in &pod.containers {
                    hooks.extend((!hooks.contains(&container.hook)).then(|| container.hook.clone()));
                }
            }
        });
        hooks.iter().for_each(|hook| secrets.hook(hook));
        learn(secrets);
        Self { history, is_of_this_version }
    }
}

impl<H: Replay> Replay for Redacted<H> {
    fn replay(&self, each: &mut dyn FnMut(&Record)) {
        let mut redactor = RecordRedactor::default();
        self.history.replay(&mut |record| {
            let is_redacted = self.is_of_this_version && !matches!(record, Record::Event(_));
            if is_redacted { each(record) } else { each(&redactor.record(record)) }
        });
    }

    fn events(&self, each: &mut dyn FnMut(&Event)) {
        self.history.events(&mut |raw| each(&event(raw)));
    }
}
