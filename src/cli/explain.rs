use std::process::ExitCode;

use console::style;
use strum::IntoEnumIterator;

use crate::error::{Error, Result};
use crate::model::{Cause, unknown};
use crate::report::prose::manual::paragraphs;
use crate::{output, report};

const WIDTH: usize = 80;

/// Explain a cause of lost traffic and its fix, or list the causes
#[derive(clap::Args)]
pub struct Args {
    /// As a finding names it, such as routing-lag
    cause: Option<String>,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let text = match self.cause {
            None => list(),
            Some(name) => explanation(name.parse().map_err(|_| {
                let message = unknown("cause", &name, &Cause::iter().collect::<Vec<_>>());
                Error::Input(format!("{message}\n`draingauge explain` alone lists them"))
            })?),
        };
        output::print(text)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn list() -> String {
    let line = |cause: Cause| format!("{:<22} {}\n", cause.to_string(), paragraphs(cause).next().unwrap_or_default());
    Cause::iter().map(line).collect()
}

fn explanation(cause: Cause) -> String {
    let blocks: Vec<_> = paragraphs(cause).map(block).collect();
    format!("{}\n\n{}", style(cause).bold(), blocks.join("\n"))
}

fn block(paragraph: &str) -> String {
    let indented = |text: &str, first: &str, rest: &str| -> String {
        let lines = report::wrap(&text.replace("**", ""), WIDTH - first.len()).into_iter().enumerate();
        lines.map(|(number, line)| format!("{}{line}\n", if number == 0 { first } else { rest })).collect()
    };
    if paragraph.starts_with("```") {
        paragraph.lines().filter(|line| !line.starts_with("```")).map(|line| format!("    {line}\n")).collect()
    } else if let Some(items) = paragraph.strip_prefix("- ") {
        items.split("\n- ").map(|item| indented(item, "- ", "  ")).collect()
    } else {
        indented(paragraph, "", "")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_explanation_has_a_fix_and_every_word_of_its_section_and_fits_a_terminal() {
        for cause in Cause::iter() {
            let text = console::strip_ansi_codes(&explanation(cause)).into_owned();
            assert!(text.contains("\nFix. "), "{text}");
            assert!(text.lines().all(|line| line.chars().count() <= WIDTH), "{text}");
            let page = paragraphs(cause).collect::<Vec<_>>().join(" ").replace("**", "");
            let words = page.split_whitespace().filter(|word| !word.starts_with("```"));
            assert!(text.split_whitespace().skip(1).eq(words), "{text}");
        }
    }

    #[test]
    fn the_list_gives_each_cause_one_line() {
        assert_eq!(list().lines().count(), Cause::iter().count());
        assert!(list().starts_with("routing-lag            New connections reach a pod"));
    }
}
