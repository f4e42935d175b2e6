mod agent;
mod analysis;
mod cli;
mod driver;
mod error;
mod history;
mod lint;
mod model;
mod output;
mod report;
mod sample;
mod scenario;
mod stage;
mod traffic;
mod tuning;

use std::process::ExitCode;

use clap::Parser;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    // It fails only if a provider is already installed.
    let _ = rustls::crypto::ring::default_provider().install_default();
    cli::Cli::parse().execute().await.unwrap_or_else(|error| {
        output::tell(&format!("error: {error}"));
        error.exit_code()
    })
}
