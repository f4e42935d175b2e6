//! The manual's page on causes. It is the only copy of its text, so `explain`, the findings and the docs agree.

use crate::model::Cause;

const PAGE: &str = include_str!("../../../docs/causes.md");

/// The paragraphs under a cause's heading. The first is its summary.
pub fn paragraphs(cause: Cause) -> impl Iterator<Item = &'static str> {
    let section = PAGE.split("\n## ").find_map(|section| section.strip_prefix(&format!("{cause}\n")));
    section.unwrap_or_default().trim().split("\n\n")
}

/// What the page says of one server under a cause, on one line that begins with the server's name.
pub fn server_note(cause: Cause, server: &str) -> Option<String> {
    let mut notes = paragraphs(cause).filter_map(|it| it.strip_prefix("- **")).flat_map(|list| list.split("\n- **"));
    notes.find_map(|note| {
        let (_, text) = note.split_once("**:").filter(|(names, _)| names.split(", ").any(|name| name == server))?;
        Some(format!("{server}: {}", Vec::from_iter(text.split_whitespace()).join(" ")))
    })
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn the_page_has_a_section_for_each_cause_and_no_other() {
        let headings: Vec<_> = PAGE.lines().filter_map(|line| line.strip_prefix("## ")).collect();
        assert_eq!(headings, Cause::iter().map(|cause| cause.to_string()).collect::<Vec<_>>());
    }

    #[test]
    fn a_servers_note_is_whole_and_is_found_under_each_of_its_names() {
        let note = server_note(Cause::HardStop, "PHP-FPM").unwrap();
        assert!(note.starts_with("PHP-FPM: QUIT drains") && note.ends_with("longest request, and stop with QUIT."));
        assert!(server_note(Cause::SignalIgnored, "Puma").unwrap().starts_with("Puma: the server handles"));
        assert_eq!([server_note(Cause::HardStop, "PHP"), server_note(Cause::CapacityGap, "Go")], [None, None]);
    }
}
