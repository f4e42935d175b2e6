//! Plain TCP. Its graceful close is a FIN.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::transfer::Beat;
use crate::history::{ConnectionEnd, StreamEnd};
use crate::model::Micros;
use crate::traffic::attempt::Attempt;
use crate::traffic::failure::{Failure, Hangup};
use crate::traffic::flow::Flow;
use crate::traffic::stream::{Ending, OpenStream, Question};

const CLOSE_WAIT: Duration = Duration::from_secs(1);

/// Succeeds once the connection is open, and then closes it.
pub async fn connect(attempt: &mut Attempt<'_>) -> Result<(), Failure> {
    let mut wire = attempt.flow.dial(attempt).await?;
    attempt.use_connection(&wire.state);
    wire.state.agree_to_end(ConnectionEnd::Client);
    // Closing with a greeting unread would reset the connection, which some servers do not survive.
    tokio::task::spawn_local(tokio::time::timeout(CLOSE_WAIT, async move {
        wire.shutdown().await?;
        tokio::io::copy(&mut wire, &mut tokio::io::sink()).await
    }));
    Ok(())
}

pub async fn stream(flow: &Flow, slot: u32, scheduled: Micros) -> Option<StreamEnd> {
    let opening = async |attempt: &mut Attempt<'_>| {
        let wire = flow.dial(attempt).await?;
        attempt.use_connection(&wire.state);
        Ok((attempt.opening(&wire.state), wire, attempt.template().messages()))
    };
    let (opening, wire, mut messages) = Attempt::new(flow, scheduled).run(opening).await?;
    let stream = OpenStream::new(flow, slot, opening, Question::default());
    let (mut incoming, mut outgoing) = tokio::io::split(wire);
    let listen = async {
        let mut buffer = [0; 2048];
        while let Ok(1..) = incoming.read(&mut buffer).await {
            stream.heard(1);
            stream.answered();
        }
        match stream.opening.state.hangup() {
            Some(Hangup::Fin) => Ending::GRACEFUL,
            other => other.unwrap_or(Hangup::Reset).failure(true).into(),
        }
    };
    let talk = async {
        let mut beat = Beat::new(flow.template.interval);
        loop {
            beat.next().await;
            let Ok(message) = messages.draw() else { continue };
            stream.question.ask(flow.world.now());
            // The reading half reports the end.
            let _ = outgoing.write_all(&message).await;
            let _ = outgoing.flush().await;
        }
    };
    let until_ended = async {
        tokio::select! {
            biased;
            ending = listen => ending,
            never = talk => never,
        }
    };
    Some(stream.hold(until_ended).await)
}
