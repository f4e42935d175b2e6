//! Why a replica did not start, and the likely fix.

use std::net::SocketAddr;

use super::launch::{shown, with_port};
use super::probe::Unready;
use crate::scenario::Local;

const USE_THE_PORT: &str = "Each replica must listen on its own port, which is in the environment as PORT. \
    If the program takes it as an argument, write '$PORT' there, in single quotes so that your shell leaves it alone.";

pub fn early_exit(target: &Local, code: i32) -> String {
    let fix = match code {
        0 => "It must stay in the foreground and serve: turn off any daemon mode.",
        126 | 127 => "That code usually means a program that is missing or not executable.",
        _ if is_given_the_port(target) || target.ready_log.is_some() => "Its output may say why.",
        _ => "Its output may say why. If its port is in use, have it listen on '$PORT': each replica needs its own.",
    };
    format!("`{}` exited with {code} before it was ready. {fix}", shown(&target.command))
}

pub fn never_ready(target: &Local, address: SocketAddr, unready: &Unready) -> String {
    let (command, limit) = (shown(&target.command), target.ready_timeout.as_secs_f64());
    let path = target.ready.as_deref().and_then(|path| path.split('?').next()).unwrap_or("/");
    let (what, fix) = match unready {
        Unready::NotListening if is_given_the_port(target) => {
            (format!("did not listen on {address}"), "It must listen on 127.0.0.1, and not on IPv6 alone.")
        }
        Unready::NotListening => (format!("did not listen on {address}"), USE_THE_PORT),
        Unready::NoAnswer => (
            format!("did not answer GET {path}"),
            "If it does not speak plain HTTP/1.1, leave out `ready`: then an open port is enough.",
        ),
        Unready::RedirectLoop => {
            (format!("redirected GET {path} ten times in a row"), "Set `ready` to a path that answers by itself.")
        }
        Unready::Status(status) => {
            (format!("answered GET {path} only with {status}"), "Set `ready` to a path that gives 2xx or 3xx.")
        }
    };
    format!("`{command}` {what} within {limit}s. {fix} If it only starts slowly, raise `readyTimeout`.")
}

pub fn never_printed(target: &Local, text: &str) -> String {
    let (command, limit) = (shown(&target.command), target.ready_timeout.as_secs_f64());
    format!(
        "`{command}` did not print `{text}` within {limit}s. Its output must not be buffered (Python: \
         PYTHONUNBUFFERED=1). If it only starts slowly, raise `readyTimeout`."
    )
}

fn is_given_the_port(target: &Local) -> bool {
    let values = target.env.values().map(|value| value.text().into_owned());
    target.command.iter().cloned().chain(values).any(|word| with_port(&word, 0) != word)
}
