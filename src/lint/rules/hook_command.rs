//! Rules about what a preStop hook runs.

use super::hooks::{a_sleep, routed_by, with_grace};
use crate::advice::{UNMEASURED_LAG, sleep_for};
use crate::lint::container::Container;
use crate::lint::subject::Subject;
use crate::lint::{Flaw, Rule};
use crate::model::shell::{Input, Statement, basename, input, is_shell};
use crate::model::{Hook, seconds};
use crate::objects::{declared_port, text};

/// Commands that return at once, and stop nothing.
const INSTANT: [&str; 12] =
    ["echo", "printf", "touch", "rm", "mv", "mkdir", "cd", "set", "export", "date", "true", ":"];

pub fn hook_cannot_run(subject: &Subject, container: &Container) -> Option<Flaw> {
    let (why, fix) = mistake(container)?;
    let message = format!("the hook of container {} {why}, so it fails or does less than it says", container.name());
    Some(subject.workload.flaw(Rule::HookCannotRun, &format!("{}/lifecycle/preStop", container.pointer), &message, fix))
}

/// What is wrong, and its fix. Neither quotes the hook, which may hold a secret.
fn mistake(container: &Container) -> Option<(&'static str, &'static str)> {
    const IN_A_SHELL: &str = "make the command three items: `sh`, `-c` and the whole script";
    let command = match container.hook() {
        Hook::Exec(command) => command,
        Hook::HttpGet(handler) => {
            let port = &handler["port"];
            let is_name = port.as_str().is_some_and(|name| name.parse::<u16>().is_err());
            return (is_name && declared_port(container.value, port).is_none())
                .then_some(("names a port that the container does not declare", "give the port's number"));
        }
        Hook::None | Hook::Sleep(_) => return None,
    };
    let words: Vec<_> = command.iter().map(String::as_str).collect();
    let has_space = |word: &str| word.contains(char::is_whitespace);
    let is_operator = |word: &&str| matches!(*word, "&&" | "||" | "|" | ";" | "&" | ">" | ">>");
    let Some(program) = words.first() else { return Some(("has no command", "give it one, or use the sleep action")) };
    let image = text(&container.value["image"]);
    let script = container.hook_script();
    let given = input(&words);
    let is_script = matches!(given, Some(Input::Script(_)));
    Some(match given {
        _ if has_space(program) => (
            "has a whole command line as its first item, and no program has that name",
            "give each word an item of its own, or make the command three items: `sh`, `-c` and the line",
        ),
        _ if image.contains("distroless")
            && !image.contains("debug")
            && (is_shell(program) || basename(program) == "sleep") =>
        {
            ("needs a program that a distroless image does not have", "use the sleep action, which needs no program")
        }
        Some(Input::Script(text))
            if words.last().is_some_and(|last| *last != text && !is_filler(last)) && !uses_arguments(text) =>
        {
            ("has items after its script, which the shell does not run", IN_A_SHELL)
        }
        Some(Input::Script(_))
            if script.first().is_some_and(|it| it.words.len() == 1 && is_quoted_line(&it.words[0])) =>
        {
            ("has a script in quotes of its own, which the shell reads as a program's name", "remove the inner quotes")
        }
        Some(Input::File(path)) if has_space(path) => ("gives its script to a shell with no `-c`", IN_A_SHELL),
        None if is_shell(program) => ("gives its shell no script as an item of its own", IN_A_SHELL),
        None if words.iter().any(is_operator)
            && !words.iter().any(|word| is_shell(word) || basename(word) == "find") =>
        {
            ("uses a shell's operator with no shell", IN_A_SHELL)
        }
        _ if script.iter().any(|statement| is_bad_sleep(statement, is_script)) => match is_script {
            true => (
                "runs `sleep` with something other than a length",
                "end the sleep with `;`: YAML's `>` joins lines with a space, where `|` keeps them apart",
            ),
            false => ("runs `sleep` with something other than a length, and no shell reads it", IN_A_SHELL),
        },
        _ => return None,
    })
}

/// What is often written after a script, only to be its `$0`.
fn is_filler(word: &str) -> bool {
    matches!(word, "--" | "_" | "") || is_shell(word)
}

fn uses_arguments(script: &str) -> bool {
    let names = script.split('$').skip(1).map(|rest| rest.trim_start_matches('{'));
    names.into_iter().any(|name| name.starts_with(|c: char| c.is_ascii_digit() || c == '@' || c == '*'))
}

fn is_quoted_line(word: &str) -> bool {
    word.contains(' ') && !word.contains(['$', '`', '('])
}

fn is_bad_sleep(statement: &Statement, has_shell: bool) -> bool {
    let is_length = |word: &String| word.trim_end_matches(['s', 'm', 'h', 'd', ')']).parse::<f64>().is_ok();
    let is_for_shell = |word: &&String| has_shell && word.contains(['$', '`', '>', '<']);
    let operands = statement.words.get(1..).unwrap_or_default();
    statement.program() == "sleep"
        && (operands.is_empty() || !operands.iter().take_while(|word| !is_for_shell(word)).all(is_length))
}

pub fn hook_does_not_wait(subject: &Subject, container: &Container) -> Option<Flaw> {
    let service = routed_by(subject, container).filter(|_| mistake(container).is_none())?;
    let script = Some(container.hook_script()).filter(|script| !script.is_empty())?;
    let takes_no_time = |it: &&Statement| match it.program() {
        "sleep" => it.then == "&" || Hook::Exec(it.words.clone()).plain_sleep() == Some(0),
        program => INSTANT.contains(&program) && !it.words.iter().any(|word| word.contains(['`', '('])),
    };
    let sleep = sleep_for(UNMEASURED_LAG);
    let (what, fix) = match script.iter().find(|it| !takes_no_time(it)) {
        Some(first) if stops_the_server(first, container) => (
            "stops the server before it has slept",
            format!("begin its script with `sleep {};`{}, under `sh -c`", seconds(sleep), with_grace(subject, sleep)),
        ),
        None if !container.native_sidecar => (
            "ends at once, and SIGTERM follows",
            format!("end its script with `sleep {}`, or replace it with {}", seconds(sleep), a_sleep(subject, sleep)),
        ),
        _ => return None,
    };
    let message =
        format!("the hook of container {} {what}, while {service} still sends it new connections", container.name());
    let pointer = format!("{}/lifecycle/preStop", container.pointer);
    Some(subject.workload.flaw(Rule::HookDoesNotWait, &pointer, &message, &fix))
}

/// Whether a command is known to close the listener. A signal that programs give their own meaning to is not.
fn stops_the_server(statement: &Statement, container: &Container) -> bool {
    let has = |wanted: &[&str]| statement.words[1..].iter().any(|word| wanted.contains(&word.as_str()));
    match statement.program() {
        "nginx" | "openresty" | "apachectl" | "apache2ctl" | "httpd" | "caddy" | "kong" | "catalina.sh" | "pumactl"
        | "pm2" | "supervisorctl" | "uwsgi" => {
            has(&["quit", "stop", "graceful-stop", "halt", "kill", "shutdown", "--stop"])
                && !statement.words.iter().any(|word| word.starts_with("--wait"))
        }
        "pkill" | "killall" if !statement.words.last().is_some_and(|name| runs(container, name)) => false,
        "kill" | "pkill" | "killall" => {
            let words = statement.words[1..].iter().map(|word| word.trim_start_matches('-').trim_start_matches("SIG"));
            let is_other = |signal| match signal {
                "USR1" => !container.image().contains("haproxy"),
                signal => matches!(signal, "0" | "HUP" | "USR2" | "CONT"),
            };
            !words.into_iter().any(is_other)
        }
        "curl" | "wget" => {
            statement.words.iter().any(|word| word.ends_with("/quitquitquit") || word.ends_with("/actuator/shutdown"))
        }
        _ => false,
    }
}

fn runs(container: &Container, program: &str) -> bool {
    container.image().contains(program) || container.command().iter().any(|word| word.contains(program))
}
