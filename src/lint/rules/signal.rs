//! The rule about a shell as PID 1.

use crate::lint::subject::{Container, Subject};
use crate::lint::{Flaw, Rule};
use crate::model::shell::{Input, Statement, basename, input, is_shell, statements};
use crate::objects::words;

pub fn shell_keeps_signal(subject: &Subject, container: &Container) -> Option<Flaw> {
    let key = if container.value["command"].is_array() { "command" } else { "args" };
    let command = [words(&container.value["command"]), words(&container.value["args"])].concat();
    let program = *command.first()?;
    let (script, place) = match input(&command) {
        Some(Input::Script(script)) => {
            let script = statements(script);
            (Some(script).filter(|script| !is_replaced(program, script))?, "the script")
        }
        Some(Input::File(path)) => (statements(subject.mounted_file(container, path)?), path),
        None => {
            let text = subject.mounted_file(container, program)?;
            let is_script = text.lines().next()?.strip_prefix("#!")?.split_whitespace().any(is_shell);
            (is_script.then(|| statements(text))?, program)
        }
    };
    if script.is_empty() || script.iter().any(hands_over) || hook_stops_the_program(container) {
        return None;
    }
    let message = format!(
        "container {} runs under a shell that neither execs nor traps, so SIGTERM stays with the shell until SIGKILL",
        container.name()
    );
    let fix = format!("put `exec` before the last command of {place}, or trap TERM and pass it on");
    Some(subject.workload.flaw(Rule::ShellKeepsSignal, &format!("{}/{key}", container.pointer), &message, &fix))
}

/// These shells exec the last command of `-c` unasked. `sh` may be Debian's dash, which does not.
fn is_replaced(shell: &str, script: &[Statement]) -> bool {
    let is_plain = |statement: &Statement| {
        matches!(statement.then, ";" | "&&") && !matches!(statement.program(), "done" | "fi" | "esac" | "wait")
    };
    let is_redirected = script.last().is_some_and(|last| last.words.iter().any(|word| word.contains('>')));
    matches!(basename(shell), "bash" | "ash" | "zsh") && script.iter().all(is_plain) && !is_redirected
}

fn hands_over(statement: &Statement) -> bool {
    let mut words = statement
        .words
        .iter()
        .skip_while(|word| matches!(word.as_str(), "then" | "else" | "do" | "{" | "eval") || word.ends_with(')'));
    match words.next().map(String::as_str) {
        // With nothing but redirections, `exec` replaces nothing.
        Some("exec") => statement.then != "|" && words.next().is_some_and(|word| !word.contains(['>', '<'])),
        Some("trap") => words.skip(1).any(|signal| !matches!(signal.as_str(), "EXIT" | "ERR" | "0")),
        _ => false,
    }
}

fn hook_stops_the_program(container: &Container) -> bool {
    let hook = container.hook_script();
    let stops = |word: &String| ["kill", "quit", "stop", "shutdown"].iter().any(|verb| word.contains(verb));
    hook.iter().filter(|it| !matches!(it.program(), "echo" | "touch")).any(|it| it.words.iter().any(stops))
}
