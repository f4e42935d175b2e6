//! The sample server's flags.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use crate::scenario::parse_duration;

const STOPPING: &str = "How it stops";

#[derive(Debug, Clone, clap::Args)]
pub struct Settings {
    /// The port to listen on; 0 takes a free one
    #[arg(long, env = "PORT", default_value_t = 8080)]
    pub port: u16,
    /// Also echo plain TCP on this port
    #[arg(long, value_name = "PORT")]
    pub tcp_port: Option<u16>,
    /// The address to listen on [default: 0.0.0.0 in a pod, 127.0.0.1 elsewhere]
    #[arg(long, value_name = "ADDRESS")]
    bind: Option<IpAddr>,
    /// Wait this long before listening
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "0s")]
    pub start_delay: Duration,

    /// What SIGTERM does
    #[arg(long, value_name = "ACTION", default_value = "drain", help_heading = STOPPING)]
    pub on_signal: OnSignal,
    /// Keep the listener open for this long after SIGTERM [default: 3s for reject, otherwise 0s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = STOPPING)]
    close_delay: Option<Duration>,
    /// Exit this long after the listener closed, whatever is still running
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = STOPPING)]
    pub drain_deadline: Option<Duration>,
    /// How long a drain waits for an idle connection's last request; 0s closes idle connections at once
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "5s", help_heading = STOPPING)]
    pub idle_wait: Duration,
    /// Drop WebSockets with no close frame
    #[arg(long, help_heading = STOPPING)]
    pub no_close_frame: bool,
    /// Send no GOAWAY, and go on taking HTTP/2 streams
    #[arg(long, help_heading = STOPPING)]
    pub no_goaway: bool,
    /// Never end WebSockets, event streams, gRPC watches or TCP connections
    #[arg(long, help_heading = STOPPING)]
    pub hold_streams: bool,
    /// What a call to /prestop does
    #[arg(long, value_name = "ACTION", default_value = "wait", help_heading = STOPPING)]
    pub on_hook: OnHook,
    /// Refuse a call to /prestop that is not a POST, with 405
    #[arg(long, help_heading = STOPPING)]
    pub hook_needs_post: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum OnSignal {
    /// Close the listener, close every connection gracefully, finish what is running, then exit
    Drain,
    /// Exit at once
    Exit,
    /// Go on as before
    Ignore,
    /// Answer 503 until the listener closes, then drain
    Reject,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum OnHook {
    /// Only wait
    Wait,
    /// Fail /ready from then on
    Unready,
    /// Answer 503 from then on
    Reject,
}

impl Settings {
    pub fn address(&self) -> IpAddr {
        let in_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        self.bind.unwrap_or(if in_pod { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST }.into())
    }

    pub fn close_delay(&self) -> Duration {
        self.close_delay.unwrap_or(Duration::from_secs(if self.on_signal == OnSignal::Reject { 3 } else { 0 }))
    }
}
