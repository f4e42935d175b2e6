mod advice;
mod agent;
mod analysis;
mod cli;
mod driver;
mod error;
mod history;
mod host;
mod lint;
mod model;
mod objects;
mod output;
mod redact;
mod report;
mod sample;
mod scenario;
mod stage;
#[cfg(test)]
mod stories;
mod traffic;
mod tuning;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    // It fails only if a provider is already installed.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs no C toolchain beyond cc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut arguments = std::env::args_os();
    let result = if arguments.next().is_some_and(|program| Path::new(&program).ends_with("sleep")) {
        sleep(&arguments.next().unwrap_or_default().to_string_lossy()).await
    } else {
        cli::Cli::parse().execute().await
    };
    result.unwrap_or_else(|error| {
        output::tell(&format!("error: {error}"));
        error.exit_code()
    })
}

/// The image holds no other program, so this one stands in as `/bin/sleep` for exec hooks.
async fn sleep(length: &str) -> error::Result<ExitCode> {
    let length = scenario::parse_duration(length).map_err(|problem| error::Error::Input(problem.to_string()))?;
    tokio::time::sleep(length).await;
    Ok(ExitCode::SUCCESS)
}
