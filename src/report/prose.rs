//! The sentences for what a run noticed.

use crate::history::{Note, Run};

pub fn of_notes(notes: &[Note], run: &Run) -> Vec<String> {
    let mut sentences = Vec::new();
    for sentence in notes.iter().map(|note| of_note(note, run)) {
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }
    sentences
}

fn of_note(note: &Note, run: &Run) -> String {
    let name = |traffic: &u16| run.traffic.get(usize::from(*traffic)).map_or("?", |traffic| &traffic.name);
    match note {
        Note::UnframedBodies { traffic } => format!(
            "Responses to `{}` have neither a length nor chunks, so only the close of the connection marks their end.",
            name(traffic)
        ),
        Note::NotServing { traffic, count } => {
            format!("Stopping pods answered {count} of the health checks of `{}` with NOT_SERVING.", name(traffic))
        }
        Note::ConntrackMissedSome => "Conntrack did not announce some connections, so refused ones may not name their \
                                      pod. Check that net.netfilter.nf_conntrack_events is not 0 on the agent's node."
            .into(),
        Note::ResetAfterResponses => "Connections were opened too fast for source ports to rest between them, so the \
                                      generator ended them with a reset after the response. The server may log that."
            .into(),
        Note::FewDescriptors { allowed, needed } => format!(
            "The generator may open {allowed} files and this traffic needs about {needed}. \
             Raise the hard limit (ulimit -Hn), or spread the traffic with agent.replicas."
        ),
        Note::AgentStreamResumed { error } => format!("The stream to the agent broke ({error}) and was resumed."),
        Note::LogUnreadable { error } => format!("signalLog: {error}."),
        Note::SignalNotLogged { pod } => format!("The log of {pod} ended without the text of signalLog."),
        Note::HooksLeftOut { objects } => {
            format!("Left out, since `helm install` would not run them: {}.", objects.join(", "))
        }
        Note::Sentence(text) => text.clone(),
    }
}
