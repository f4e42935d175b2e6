//! What a container's command puts between the stop signal and the server.

use super::shell::{Input, Statement, basename, input, is_shell, statements};

/// Whether a program is there only to run a script of package.json.
pub fn is_script_runner(program: &str) -> bool {
    matches!(program, "npm" | "npx" | "yarn" | "pnpm")
}

/// Whether a program starts the server as its child, and is apt to keep the stop signal or to leave before it.
pub fn is_wrapper(program: &str) -> bool {
    is_shell(program) || is_script_runner(program)
}

/// The wrappers that a container's command shows, the outermost first.
pub fn wrappers_in(command: &[&str]) -> Vec<String> {
    // An entrypoint that is not known may stand before it.
    let runner = |words: &[&str]| {
        let mut programs = past_launchers(words).iter().take(3).map(|word| basename(word));
        programs.find(|it| is_script_runner(it)).map(String::from)
    };
    let command = past_launchers(command);
    let Some(Input::Script(text)) = input(command) else { return runner(command).into_iter().collect() };
    let script = Script::inline(command[0], text);
    let is_harmless = matches!(script.at_signal(), AtSignal::IsGone | AtSignal::Traps { stays: true });
    (!is_harmless).then(|| basename(command[0]).to_owned()).into_iter().chain(runner(&script.last_command())).collect()
}

/// Leaves out the programs that only start another and hand it their signals, and their options.
pub fn past_launchers<'a, 'b>(command: &'a [&'b str]) -> &'a [&'b str] {
    let Some((program, rest)) = command.split_first() else { return command };
    let operands = match basename(program) {
        "exec" | "env" | "tini" | "dumb-init" => 0,
        "gosu" | "su-exec" => 1,
        _ => return command,
    };
    let options = rest.iter().take_while(|word| word.starts_with('-') || word.contains('=')).count();
    past_launchers(rest.get(options + operands..).unwrap_or_default())
}

/// What a shell runs as a container's main process.
pub struct Script {
    statements: Vec<Statement>,
    /// Whether the shell execs its last command unasked.
    is_replaced: bool,
}

/// What the shell does when the stop signal comes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AtSignal {
    /// The server has taken its place.
    IsGone,
    /// A trap ends the first `wait`, so the shell `stays` until the server has exited only if it has a second.
    Traps {
        stays: bool,
    },
    /// Its trap is held up by a command in the foreground.
    CannotTrap,
    DoesNothing,
}

impl Script {
    /// As given to `-c`.
    pub fn inline(shell: &str, text: &str) -> Self {
        Self { statements: statements(text), is_replaced: is_replaced(shell, text) }
    }

    pub fn of_file(text: &str) -> Self {
        Self { statements: statements(text), is_replaced: false }
    }

    pub fn last_command(&self) -> Vec<&str> {
        self.statements.last().into_iter().flat_map(|last| &last.words).map(String::as_str).collect()
    }

    pub fn at_signal(&self) -> AtSignal {
        let script = &self.statements;
        if self.is_replaced || script.is_empty() || script.iter().any(execs) {
            AtSignal::IsGone
        } else if !script.iter().any(traps) {
            AtSignal::DoesNothing
        } else if can_run_a_trap(script) {
            let words = script.iter().flat_map(|it| &it.words).flat_map(|word| word.split([' ', ';', '\n', '\t']));
            AtSignal::Traps { stays: words.filter(|word| *word == "wait").count() > 1 }
        } else {
            AtSignal::CannotTrap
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_that_execs_is_no_wrapper() {
        assert_eq!(wrappers_in(&["sh", "-c", "migrate && npm start"]), ["sh", "npm"]);
        assert_eq!(wrappers_in(&["sh", "-c", "exec yarn start"]), ["yarn"]);
        assert_eq!(wrappers_in(&["tini", "--", "npm", "start"]), ["npm"]);
        for command in [&["bash", "-c", "node server.js"][..], &["sh", "-c", "exec node ."], &["node", "."], &[]] {
            assert!(wrappers_in(command).is_empty(), "{command:?}");
        }
    }

    #[test]
    fn a_shell_that_passes_the_signal_on_is_a_wrapper_only_if_it_then_leaves() {
        let of = |script| wrappers_in(&["sh", "-c", script]);
        assert!(of("server & pid=$!; trap 'kill $pid; wait $pid' TERM; wait $pid").is_empty());
        assert!(of("server & trap 'kill $!' TERM; wait; wait").is_empty());
        assert_eq!(of("server & trap 'kill $!' TERM; wait"), ["sh"]);
    }

    #[test]
    fn a_shell_is_a_wrapper_whatever_else_it_traps_or_execs() {
        for (shell, script) in [
            ("sh", "trap 'wait' EXIT; server & wait"),
            ("sh", "trap 'kill $pid; wait; wait' TERM; server"),
            ("sh", "exec >log 2>&1; server"),
            ("bash", "trap tidy EXIT; server"),
            ("bash", "server >log"),
        ] {
            assert_eq!(wrappers_in(&[shell, "-c", script]), [shell], "{script}");
        }
        assert_eq!(wrappers_in(&["tini", "--", "sh", "-c", "migrate; env A=1 B=2 npm start"]), ["sh", "npm"]);
    }
}
