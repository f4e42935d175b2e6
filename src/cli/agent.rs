use std::path::Path;
use std::process::ExitCode;

use crate::agent;
use crate::error::{Error, Result};
use crate::model::Clock;

/// What runs in an agent's pod
#[derive(clap::Args)]
pub struct Args {
    role: Role,
}

#[derive(Clone, clap::ValueEnum)]
enum Role {
    Serve,
    Attach,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let folder = Path::new(agent::SOCKET_FOLDER);
        let broke = |error| Error::Harness(format!("the agent stopped: {error}"));
        match self.role {
            Role::Serve => tokio::select! {
                served = agent::serve(folder, Clock::start()) => served.map(|()| ExitCode::SUCCESS).map_err(broke),
                // As PID 1 it has no default action for SIGTERM.
                () = crate::driver::interrupt().cancelled_owned() => Ok(ExitCode::SUCCESS),
            },
            // A read of standard input cannot be cancelled, and would hold up the runtime's shutdown.
            Role::Attach => std::process::exit(i32::from(agent::attach(folder).await.is_err())),
        }
    }
}
