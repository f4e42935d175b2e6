//! A demonstration server whose way of stopping is set by flags.

mod connection;
mod grpc;
mod message;
mod routes;
mod settings;
mod state;
mod streams;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{sleep, timeout};

use crate::error::{Error, Result};
use settings::OnSignal;
pub use settings::Settings;
use state::{State, log};

/// Serves until SIGTERM has come and the way of stopping has run its course.
pub async fn serve(settings: Settings) -> Result<()> {
    let mut signals = Signals::install()?;
    let state = Arc::new(State::new(settings)?);
    let on_signal = state.settings.on_signal;

    tokio::select! {
        () = sleep(state.settings.start_delay) => {}
        _ = signals.stop(on_signal) => return Ok(()),
    }
    if let Some(port) = state.settings.tcp_port {
        listen(&state, port, "echoing", streams::echo_tcp).await?;
    }
    listen(&state, state.settings.port, "listening", connection::serve).await?;

    if signals.stop(on_signal).await == Stop::AsSet {
        tokio::select! {
            () = stop(&state) => {}
            () = signals.interrupt() => {}
        }
    }
    log("exiting");
    Ok(())
}

async fn stop(state: &State) {
    let settings = &state.settings;
    if settings.on_signal == OnSignal::Reject {
        state.rejecting.cancel();
    }
    sleep(settings.close_delay()).await;
    if settings.on_signal == OnSignal::Exit {
        return;
    }
    state.draining.cancel();
    state.work.close();
    if timeout(settings.drain_deadline.unwrap_or(Duration::MAX), state.work.wait()).await.is_err() {
        log("drain deadline passed");
    }
}

async fn listen<F>(state: &Arc<State>, port: u16, verb: &str, handle: fn(TcpStream, Arc<State>) -> F) -> Result<()>
where
    F: Future<Output = ()> + Send + 'static,
{
    let address = SocketAddr::new(state.settings.address(), port);
    let refused = |error| Error::Input(format!("cannot listen on {address}: {error}. Choose another port or address."));
    let listener = TcpListener::bind(address).await.map_err(refused)?;
    let address = listener.local_addr().map_err(refused)?;
    log(&format!("{verb} on {address}"));

    let shared = Arc::clone(state);
    let take = move |stream: TcpStream| {
        // Without it the connection is only slower.
        let _ = stream.set_nodelay(true);
        shared.work.spawn(handle(stream, Arc::clone(&shared)));
    };
    let draining = state.draining.clone();
    state.work.spawn(async move {
        while let Some(accepted) = draining.run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((stream, _)) => take(stream),
                // Out of descriptors, most likely: trying again at once would spin.
                Err(_) => sleep(Duration::from_millis(10)).await,
            }
        }
        let queued = close(listener);
        log(&format!("closed {address}"));
        queued.into_iter().for_each(take);
    });
    Ok(())
}

/// Closing a listener resets the connections in its queue, so they are taken first.
fn close(listener: TcpListener) -> Vec<TcpStream> {
    let socket = SockRef::from(&listener);
    std::iter::from_fn(|| socket.accept().ok())
        .filter_map(|(socket, _)| socket.set_nonblocking(true).and_then(|()| TcpStream::from_std(socket.into())).ok())
        .collect()
}

#[derive(PartialEq, Eq)]
enum Stop {
    AsSet,
    AtOnce,
}

struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    fn install() -> Result<Self> {
        let install = |kind| signal(kind).map_err(|error| Error::Harness(format!("cannot handle signals: {error}")));
        Ok(Self { terminate: install(SignalKind::terminate())?, interrupt: install(SignalKind::interrupt())? })
    }

    async fn next(&mut self) -> SignalKind {
        let (kind, name) = tokio::select! {
            _ = self.terminate.recv() => (SignalKind::terminate(), "TERM"),
            _ = self.interrupt.recv() => (SignalKind::interrupt(), "INT"),
        };
        log(&format!("signal {name}"));
        kind
    }

    async fn interrupt(&mut self) {
        while self.next().await != SignalKind::interrupt() {}
    }

    /// Ctrl-C ends even a server that ignores SIGTERM.
    async fn stop(&mut self, on_signal: OnSignal) -> Stop {
        if on_signal == OnSignal::Ignore {
            self.interrupt().await;
            return Stop::AtOnce;
        }
        self.next().await;
        Stop::AsSet
    }
}
