//! Rules about what stands between SIGTERM and the server.

use crate::lint::container::Container;
use crate::lint::subject::Subject;
use crate::lint::{Flaw, Rule};
use crate::model::shell::{Input, basename, input, is_shell};
use crate::model::{AtSignal, Script, is_script_runner, past_launchers};

pub fn shell_keeps_signal(subject: &Subject, container: &Container) -> Option<Flaw> {
    let (script, place) = script(subject, container).filter(|_| !hook_stops_the_program(container))?;
    let why = match script.at_signal() {
        AtSignal::IsGone | AtSignal::Traps { .. } => return None,
        AtSignal::CannotTrap => "whose trap cannot run until the command in the foreground has ended",
        AtSignal::DoesNothing => "that neither execs nor traps",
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
        Some((script, _)) => script.last_command(),
        None => container.command(),
    };
    let (program, arguments) = past_launchers(&command).split_first()?;
    let (wrapper, instead) = match (basename(program), arguments.first().copied()) {
        (name, first)
            if is_script_runner(name) || matches!((name, first), ("nodemon", _) | ("nest", Some("start"))) =>
        {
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

/// What a container's shell runs, and its name in a fix.
fn script<'a>(subject: &Subject, container: &'a Container) -> Option<(Script, &'a str)> {
    let command = container.command();
    let command = past_launchers(&command);
    let program = *command.first()?;
    match input(command) {
        Some(Input::Script(text)) => Some((Script::inline(program, text), "the script")),
        Some(Input::File(path)) => Some((Script::of_file(subject.mounted_file(container, path)?), path)),
        None => {
            let text = subject.mounted_file(container, program)?;
            let is_script = text.lines().next()?.strip_prefix("#!")?.split_whitespace().any(is_shell);
            is_script.then(|| (Script::of_file(text), program))
        }
    }
}

fn hook_stops_the_program(container: &Container) -> bool {
    let hook = container.hook_script();
    let stops = |word: &String| ["kill", "quit", "stop", "shutdown"].iter().any(|verb| word.contains(verb));
    hook.iter().filter(|it| !matches!(it.program(), "echo" | "touch")).any(|it| it.words.iter().any(stops))
}
