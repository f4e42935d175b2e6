//! Finds the ids of a run's jobs in what a program prints.

use regex::bytes::Regex;

use crate::model::{JOBS_IN_A_RUN, JobId};

pub const BLANK: &str = "{{id}}";

#[derive(Debug, Clone)]
pub struct Finder(Regex);

impl Finder {
    /// In the pattern, `*` is any text within the line. `first` is the run's first id.
    pub(super) fn new(pattern: &str, first: JobId) -> Self {
        let literal = |text: &str| text.split('*').map(regex::escape).collect::<Vec<_>>().join("(?-u:.*?)");
        let (before, after) = pattern.split_once(BLANK).unwrap_or((pattern, ""));
        let (run, digits) = (first / JOBS_IN_A_RUN, JOBS_IN_A_RUN.ilog10());
        let expression = format!("{}({run}[0-9]{{{digits}}}){}", literal(before), literal(after));
        Self(Regex::new(&expression).expect("a pattern is short, and all of it is escaped"))
    }

    /// Each time that one is named.
    pub fn ids<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = JobId> + 'a {
        self.0.captures_iter(text).filter_map(|groups| {
            let id = groups.get(1)?;
            let neighbours = [text[..id.start()].last(), text.get(id.end())];
            let is_whole = !neighbours.into_iter().flatten().any(u8::is_ascii_digit);
            str::from_utf8(id.as_bytes()).ok()?.parse().ok().filter(|_| is_whole)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(pattern: &str, text: &str) -> Vec<u64> {
        let first = 123_456 * JOBS_IN_A_RUN;
        Finder::new(pattern, first).ids(text.replace('#', "12345600000000").as_bytes()).map(|id| id - first).collect()
    }

    #[test]
    fn a_pattern_is_plain_text_but_for_its_star() {
        assert_eq!(found("work[{{id}}] ok.", "work[#1] ok. work[#2] oks work#3 ok."), [1]);
        assert_eq!(found(r#""done"*"id":{{id}}"#, "\"done\",\"ms\":3,\"id\":#4\n\"done\"\n\"id\":#5"), [4]);
    }

    #[test]
    fn only_a_whole_id_of_this_run_counts_and_each_time_that_it_is_named() {
        assert_eq!(found("{{id}}", "[#1,#2,#1, 9#3, #45, 654321000000006]"), [1, 2, 1]);
    }
}
