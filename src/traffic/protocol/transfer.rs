//! Bodies that are sent, and read, at a set pace.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, Interval, MissedTickBehavior, Sleep, sleep_until};

/// A slow upload is written in this many pieces a second.
const PIECES: u64 = 20;

/// Says when a number of bytes will have taken their time.
pub struct Throttle {
    start: Instant,
    rate: u64,
    bytes: u64,
}

impl Throttle {
    pub fn new(bytes_a_second: u64) -> Self {
        Self { start: Instant::now(), rate: bytes_a_second.max(1), bytes: 0 }
    }

    pub fn after(&mut self, bytes: usize) -> Instant {
        self.bytes += bytes as u64;
        self.start + Duration::from_secs_f64(self.bytes as f64 / self.rate as f64)
    }
}

pub struct Upload {
    rest: Bytes,
    pace: Option<(Throttle, Pin<Box<Sleep>>)>,
}

impl Upload {
    pub fn new(body: Bytes, rate: Option<u64>) -> Self {
        Self { rest: body, pace: rate.map(|rate| (Throttle::new(rate), Box::pin(sleep_until(Instant::now())))) }
    }

    pub fn has_ended(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn poll_piece(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        if self.rest.is_empty() {
            return Poll::Ready(None);
        }
        let mut length = self.rest.len();
        if let Some((throttle, pause)) = &mut self.pace {
            ready!(pause.as_mut().poll(cx));
            length = length.min(throttle.rate.div_ceil(PIECES) as usize);
            pause.as_mut().reset(throttle.after(length));
        }
        Poll::Ready(Some(self.rest.split_to(length)))
    }
}

/// When a stream sends: at once and then at each interval, or with none, never.
pub struct Beat(Option<Interval>);

impl Beat {
    pub fn new(interval: Option<Duration>) -> Self {
        Self(interval.map(|period| {
            let mut interval = tokio::time::interval(period.max(Duration::from_millis(1)));
            interval.set_missed_tick_behavior(MissedTickBehavior::Skip);
            interval
        }))
    }

    pub async fn next(&mut self) {
        match &mut self.0 {
            Some(interval) => drop(interval.tick().await),
            None => std::future::pending().await,
        }
    }
}
