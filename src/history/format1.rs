//! Reads the events of format 1 as today's. Its frames and its traffic records are the same.
//!
//! It stored steps, the workload and notes as the words that people read, and the whole list of endpoints at each change.

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::{Endpoint, EndpointChange, Event, Note};
use crate::model::{Micros, Pick, SECOND, StepFacts, Workload, WorkloadKind};

#[derive(Default)]
pub struct Migration {
    traffic: Vec<String>,
    endpoints: Vec<Endpoint>,
}

impl Migration {
    /// Events must come in their order.
    pub fn event(&mut self, json: &[u8]) -> Option<Event> {
        let mut event: Value = serde_json::from_slice(json).ok()?;
        if let Some(run) = event.pointer_mut("/what/run") {
            self.run(run)?;
        } else if let Some(listed) = event.pointer_mut("/what/endpoints") {
            let endpoints: Vec<Endpoint> = serde_json::from_value(listed.take()).ok()?;
            *listed = json!(EndpointChange::between(&self.endpoints, &endpoints));
            self.endpoints = endpoints;
        } else if let Some(note) = event.pointer_mut("/what/note") {
            *note = json!(self.note(note["text"].as_str()?));
        }
        serde_json::from_value(event).ok()
    }

    fn run(&mut self, run: &mut Value) -> Option<()> {
        let name = |traffic: &Value| traffic["name"].as_str().map(str::to_owned);
        self.traffic = run["traffic"].as_array()?.iter().map(name).collect::<Option<_>>()?;
        for label in run["steps"].as_array_mut()? {
            *label = json!(step(label.as_str()?)?);
        }
        if let Some(workload) = run.pointer_mut("/stage/workload") {
            let (kind, name) = workload.as_str()?.split_once('/')?;
            let kind = WorkloadKind::iter().find(|known| known.to_string().eq_ignore_ascii_case(kind))?;
            *workload = json!(Workload { kind, name: name.into() });
        }
        Some(())
    }

    fn note(&self, text: &str) -> Note {
        let is_of =
            |name: &String| text.starts_with(&format!("Responses to `{name}` have neither a length nor chunks"));
        match self.traffic.iter().zip(0..).find(|(name, _)| is_of(name)) {
            Some((_, traffic)) => Note::UnframedBodies { traffic },
            None => Note::Sentence(text.into()),
        }
    }
}

fn step(label: &str) -> Option<StepFacts> {
    Some(match label.split_once(' ')? {
        ("wait", length) => {
            let seconds: f64 = length.strip_suffix('s')?.parse().ok()?;
            StepFacts::Wait((seconds * SECOND as f64).round() as Micros)
        }
        ("delete", pods) => {
            let forced = pods.strip_suffix(" by force");
            StepFacts::Delete { pick: pick(forced.unwrap_or(pods)), force: forced.is_some() }
        }
        ("evict", pods) => StepFacts::Evict { pick: pick(pods) },
        ("drain", node) => StepFacts::Drain { node: (node != "the busiest node").then(|| node.into()) },
        ("rollout", "restart") => StepFacts::Restart,
        ("rollout", "undo") => StepFacts::Undo,
        ("rollout", "of a patch") => StepFacts::Patch,
        ("rollout", image) => StepFacts::NewImage(image.strip_prefix("of ")?.into()),
        ("scale", replicas) => StepFacts::Scale { replicas: replicas.strip_prefix("to ")?.parse().ok()? },
        ("exec", program) => StepFacts::Exec { program: program.into() },
        ("http", method) => StepFacts::Http { method: method.into() },
        _ => return None,
    })
}

/// A pod's name has no space.
fn pick(pods: &str) -> Pick {
    let count = pods.split_once(' ').and_then(|(count, _)| count.parse().ok());
    count.map_or_else(|| Pick::Pod(pods.into()), Pick::Count)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::Happening;

    #[test]
    fn every_label_of_a_step_comes_back_as_it_was() {
        let labels = "wait 0.25s, delete 1 pod, delete 3 pods by force, delete 7-web by force, evict web-0, \
                      drain the busiest node, drain worker, rollout restart, rollout of web:2, rollout of a patch, \
                      rollout undo, scale to 0, exec my script, http POST";
        for label in labels.split(", ") {
            assert_eq!(step(label).unwrap().to_string(), label);
        }
        assert_eq!(step("delete 3 pods by force"), Some(StepFacts::Delete { pick: Pick::Count(3), force: true }));
    }

    #[test]
    fn the_note_that_a_verdict_depends_on_gets_its_type_and_the_others_keep_their_words() {
        let mut migration = Migration { traffic: vec!["fresh".into(), "slow".into()], ..Migration::default() };
        let unframed = "Responses to `slow` have neither a length nor chunks, so one that the server's exit cuts short \
                        looks complete.";
        for (text, note) in [(unframed, Note::UnframedBodies { traffic: 1 }), ("Hm.", Note::Sentence("Hm.".into()))] {
            let stored = json!({"at": 5, "what": {"note": {"text": text}}}).to_string();
            assert_eq!(migration.event(stored.as_bytes()), Some(Event { at: 5, what: Happening::Note(note) }));
        }
    }
}
