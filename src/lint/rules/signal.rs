//! Rules about what stands between SIGTERM and the server.

use crate::lint::container::Container;
use crate::lint::subject::Subject;
use crate::lint::{Flaw, Rule};
use crate::model::shell::{Input, Statement, basename, input, is_shell, statements};

/// What a container's shell runs.
struct Script<'a> {
    statements: Vec<Statement>,
    /// As a fix names it.
    place: &'a str,
    /// Whether the shell execs its last command unasked.
    is_replaced: bool,
}

pub fn shell_keeps_signal(subject: &Subject, container: &Container) -> Option<Flaw> {
    let Script { statements, place, is_replaced } = script(subject, container)?;
    if is_replaced || statements.is_empty() || statements.iter().any(execs) || hook_stops_the_program(container) {
        return None;
    }
    let why = match statements.iter().any(traps) {
        true if can_run_a_trap(&statements) => return None,
        true => "whose trap cannot run until the command in the foreground has ended",
        false => "that neither execs nor traps",
    };
    let message =
        format!("container {} runs under a shell {why}, so SIGTERM does not reach the program", container.name());
    let fix = format!(
        "put `exec` before the last command of {place}; or start the program with `&`, and then \
         `pid=$!; trap 'kill $pid; wait $pid' TERM; wait $pid`"
    );
    Some(subject.workload.flaw(Rule::ShellKeepsSignal, &pointer(container), &message, &fix))
}

pub fn wrapper_keeps_signal(subject: &Subject, container: &Container) -> Option<Flaw> {
    let script = script(subject, container);
    let command = match &script {
        Some(script) => script.statements.last()?.words.iter().map(String::as_str).collect(),
        None => container.command(),
    };
    let (program, arguments) = past_launchers(&command).split_first()?;
    let (wrapper, instead) = match (basename(program), arguments.first().copied()) {
        (name @ ("npm" | "npx" | "yarn" | "pnpm" | "nodemon"), _) | (name @ "nest", Some("start")) => {
            (name, "start `node` itself, with the command that the script in package.json runs")
        }
        ("go", Some("run")) => ("go run", "build the program in the image, and start the binary"),
        _ => return None,
    };
    let message = format!(
        "container {} is started by `{wrapper}`, which may exit at SIGTERM or keep it, so the server cannot drain",
        container.name()
    );
    (!hook_stops_the_program(container))
        .then(|| subject.workload.flaw(Rule::WrapperKeepsSignal, &pointer(container), &message, instead))
}

fn pointer(container: &Container) -> String {
    format!("{}/{}", container.pointer, if container.value["command"].is_array() { "command" } else { "args" })
}

/// Leaves out the programs that only start another and hand it their signals, and their options.
fn past_launchers<'a, 'b>(command: &'a [&'b str]) -> &'a [&'b str] {
    let Some((program, rest)) = command.split_first() else { return command };
    let operands = match basename(program) {
        "exec" | "env" | "tini" | "dumb-init" => 0,
        "gosu" | "su-exec" => 1,
        _ => return command,
    };
    let options = rest.iter().take_while(|word| word.starts_with('-') || word.contains('=')).count();
    past_launchers(rest.get(options + operands..).unwrap_or_default())
}

fn script<'a>(subject: &Subject, container: &'a Container) -> Option<Script<'a>> {
    let command = container.command();
    let command = past_launchers(&command);
    let program = *command.first()?;
    let of_file = |text, place| Script { statements: statements(text), place, is_replaced: false };
    match input(command) {
        Some(Input::Script(text)) => {
            Some(Script { is_replaced: is_replaced(program, text), ..of_file(text, "the script") })
        }
        Some(Input::File(path)) => Some(of_file(subject.mounted_file(container, path)?, path)),
        None => {
            let text = subject.mounted_file(container, program)?;
            let is_script = text.lines().next()?.strip_prefix("#!")?.split_whitespace().any(is_shell);
            is_script.then(|| of_file(text, program))
        }
    }
}

/// As bash 5.2 and BusyBox 1.35 do it. `sh` may be Debian's dash, which never does.
fn is_replaced(shell: &str, text: &str) -> bool {
    let (script, text) = (statements(text), text.replace("\\\n", " "));
    let last_line = |text: &str| statements(text.rsplit('\n').next().unwrap_or_default());
    let is_plain = |line: &[Statement]| match line {
        [] => false,
        [.., before, _] if before.then == "|" => false,
        [.., last] => {
            last.then == ";"
                && !matches!(last.program(), "done" | "fi" | "esac" | "wait" | "}")
                && !last.words.iter().any(|word| word.contains(['>', '<']))
                && script.iter().all(|it| it.program() != "trap" && it.then != "&")
        }
    };
    match basename(shell) {
        "ash" => is_plain(&last_line(&text)),
        "zsh" => is_plain(&script),
        "bash" => {
            let line = last_line(text.strip_suffix('\n').unwrap_or(&text));
            let ends_in_a_nested_list = match &line[..] {
                [earlier @ .., before, _] => before.then != ";" && earlier.iter().any(|it| it.then == ";"),
                _ => false,
            };
            is_plain(&line) && !ends_in_a_nested_list
        }
        _ => false,
    }
}

/// A statement's words, from its program on.
fn simple(statement: &Statement) -> impl Iterator<Item = &str> {
    let is_syntax = |word: &&str| matches!(*word, "then" | "else" | "do" | "{" | "eval") || word.ends_with(')');
    statement.words.iter().map(String::as_str).skip_while(is_syntax)
}

/// With nothing but redirections, `exec` replaces nothing.
fn execs(statement: &Statement) -> bool {
    let mut words = simple(statement);
    words.next() == Some("exec") && statement.then != "|" && words.next().is_some_and(|word| !word.contains(['>', '<']))
}

/// An image can have another stop signal than TERM, but hardly one of these.
fn traps(statement: &Statement) -> bool {
    let mut words = simple(statement);
    let is_other =
        |signal: &str| matches!(signal.trim_start_matches("SIG"), "EXIT" | "ERR" | "0" | "INT" | "2" | "HUP" | "1");
    words.next() == Some("trap") && words.next().is_some_and(|action| !action.is_empty()) && !words.all(is_other)
}

/// A shell runs a trap only in `wait` or between commands, as in a loop that sleeps.
fn can_run_a_trap(script: &[Statement]) -> bool {
    let has = |part: &[Statement], program| part.iter().any(|it| simple(it).take(2).any(|word| word == program));
    let after_start = script.iter().position(|it| it.then == "&").map(|start| &script[start + 1..]);
    after_start.is_some_and(|rest| has(rest, "wait")) || (has(script, "done") && has(script, "sleep"))
}

fn hook_stops_the_program(container: &Container) -> bool {
    let hook = container.hook_script();
    let stops = |word: &String| ["kill", "quit", "stop", "shutdown"].iter().any(|verb| word.contains(verb));
    hook.iter().filter(|it| !matches!(it.program(), "echo" | "touch")).any(|it| it.words.iter().any(stops))
}
