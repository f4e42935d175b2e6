use std::process::ExitCode;

use crate::error::Result;
use crate::sample;

/// Serve sample traffic, and stop in the way that the flags say
#[derive(clap::Args)]
#[command(after_help = PATHS)]
pub struct Args {
    #[command(flatten)]
    settings: sample::Settings,
}

const PATHS: &str = "\
One port speaks HTTP/1.1 and cleartext HTTP/2. Every answer names $HOSTNAME in its x-pod header.

Paths:
  /                                   answers at once, after reading any body
  /slow?ms=2000                       answers after that long
  /bytes?n=1048576                    a body of that size
  /ws                                 WebSocket echo
  /events                             server-sent events, numbered on from Last-Event-ID
  /grpc.health.v1.Health/Check, Watch the gRPC health service
  /ready                              for a readiness probe
  /prestop?ms=2000                    for an httpGet hook: does as --on-hook says, and answers after that long

Each line on standard output starts with the Unix time in microseconds, as in `1767225600123456 signal TERM`.";

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        sample::serve(self.settings).await?;
        Ok(ExitCode::SUCCESS)
    }
}
