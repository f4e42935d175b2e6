//! Just enough of the shell's grammar to see what a script runs.

/// A simple command, and the operator that ends it: `;`, `&`, `&&`, `|` or `||`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Statement {
    /// Without leading assignments.
    pub words: Vec<String>,
    pub then: &'static str,
}

impl Statement {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| basename(word))
    }
}

pub fn basename(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_shell(program: &str) -> bool {
    matches!(basename(program), "sh" | "bash" | "dash" | "ash" | "zsh" | "ksh")
}

/// What a shell is told to run.
pub enum Input<'a> {
    Script(&'a str),
    File(&'a str),
}

pub fn input<'a>(command: &[&'a str]) -> Option<Input<'a>> {
    let (_, arguments) = command.split_first().filter(|(program, _)| is_shell(program))?;
    let mut is_script = false;
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        if !argument.starts_with('-') {
            return Some(if is_script { Input::Script(argument) } else { Input::File(argument) });
        }
        if !argument.starts_with("--") {
            is_script |= argument.contains('c');
            if argument.contains('o') {
                arguments.next();
            }
        }
    }
    None
}

/// What an exec handler runs: the statements of its script, or the command itself.
pub fn statements_of(command: &[&str]) -> Vec<Statement> {
    match input(command) {
        Some(Input::Script(script)) => statements(script),
        _ => vec![Statement { words: command.iter().map(ToString::to_string).collect(), then: ";" }],
    }
}

pub fn statements(script: &str) -> Vec<Statement> {
    let mut found = Vec::new();
    let mut text = String::new();
    let mut finish = |text: &mut String, then| {
        let words = shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(String::from).collect());
        let words: Vec<_> = words.into_iter().skip_while(|word| is_assignment(word)).collect();
        if !words.is_empty() {
            found.push(Statement { words, then });
        }
        text.clear();
    };
    let mut quote = None;
    let mut chars = script.chars().peekable();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => {
                text.extend(chars.next().filter(|c| *c != '\n').into_iter().flat_map(|c| ['\\', c]))
            }
            (None, '\'' | '"' | '`') => {
                quote = Some(c);
                text.push(c);
            }
            (Some(open), _) => {
                quote = Some(open).filter(|open| *open != c);
                text.push(c);
            }
            (None, '#') if text.chars().last().is_none_or(char::is_whitespace) => {
                while chars.next_if(|c| *c != '\n').is_some() {}
            }
            (None, '&') if text.ends_with(['>', '<']) || chars.peek() == Some(&'>') => text.push(c),
            (None, '&') => finish(&mut text, if chars.next_if_eq(&'&').is_some() { "&&" } else { "&" }),
            (None, '|') => finish(&mut text, if chars.next_if_eq(&'|').is_some() { "||" } else { "|" }),
            (None, ';' | '\n') => finish(&mut text, ";"),
            (None, _) => text.push(c),
        }
    }
    finish(&mut text, ";");
    found
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_split_a_script_except_in_quotes_comments_and_redirections() {
        let script = "#!/bin/sh\nA=1 run 'a;b' \\\n  2>&1 | tee log # it's; fine\nx &&\n y &";
        let found: Vec<_> = statements(script).iter().map(|it| format!("{} {}", it.words.join(","), it.then)).collect();
        assert_eq!(found, ["run,a;b,2>&1 |", "tee,log ;", "x &&", "y &"]);
    }
}
