//! What the driver and an agent say to each other. Orders and batches are numbered, so that a broken stream resumes.

use std::io;

use futures::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use crate::model::Micros;
use crate::traffic::{Command, Plan};

const LARGEST_FRAME: usize = 256 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum ToAgent {
    /// Opens each stream. The driver has the batches before `batches`.
    Hello {
        batches: u64,
    },
    /// The heartbeat, which also measures the agent's clock and lets it drop the batches before `batches`.
    Ping {
        sent: Micros,
        batches: u64,
    },
    Order {
        number: usize,
        order: Order,
    },
    /// The driver has everything.
    Bye,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Order {
    /// `shift` turns the agent's clock into the run's.
    Start {
        plan: Plan,
        shift: Micros,
    },
    /// Makes it an observer of these ports.
    Observe {
        ports: Vec<u16>,
        shift: Micros,
    },
    Command(Command),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum FromAgent {
    /// First, with `version` first, so that any two versions can tell that they differ.
    Hello {
        version: String,
        orders: usize,
        cluster_domain: Option<String>,
    },
    /// `wall` counts from the Unix epoch. The agent has obeyed the orders before `orders`.
    Pong {
        orders: usize,
        sent: Micros,
        clock: Micros,
        wall: Micros,
    },
    Batch {
        number: u64,
        records: Vec<u8>,
    },
    /// No batch follows.
    Finished,
}

pub struct Wire<S>(Framed<S, LengthDelimitedCodec>);

impl<S: AsyncRead + AsyncWrite + Unpin> Wire<S> {
    pub fn new(stream: S) -> Self {
        Self(LengthDelimitedCodec::builder().max_frame_length(LARGEST_FRAME).new_framed(stream))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.send(bytes::Bytes::from(postcard::to_stdvec(message).map_err(io::Error::other)?)).await
    }

    /// Safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let frame = self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)??;
        postcard::from_bytes(&frame).map_err(io::Error::other)
    }
}
