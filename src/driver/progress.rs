//! What is going on, on standard error: lines, and under them on a terminal a display that keeps up.

use std::cell::RefCell;
use std::io::IsTerminal;

use console::style;
use indicatif::{ProgressBar, ProgressStyle};

use super::tally::Tally;
use crate::output;
use crate::scenario::Scenario;
use crate::stage::Feed;

pub struct Progress {
    shown: bool,
    live: Option<ProgressBar>,
    feed: Feed,
    names: Vec<String>,
    doing: RefCell<String>,
}

impl Progress {
    pub fn new(shown: bool, scenario: &Scenario, feed: Feed) -> Self {
        let live = (shown && std::io::stderr().is_terminal()).then(|| {
            let look = ProgressStyle::with_template("{spinner} {elapsed:>3} {msg}");
            ProgressBar::new_spinner().with_style(look.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        });
        let names = scenario.traffic.iter().map(|traffic| output::printable(&traffic.name)).collect();
        Self { shown, live: live.filter(|bar| !bar.is_hidden()), feed, names, doing: RefCell::default() }
    }

    pub fn line(&self, line: &str) {
        match &self.live {
            Some(bar) => bar.println(output::shown(line)),
            None if self.shown => output::tell(line),
            None => {}
        }
    }

    pub fn begin(&self, doing: &str) {
        self.line(doing);
        self.doing.replace(output::shown(doing));
    }

    pub fn show(&self, tally: &Tally) {
        let Some(bar) = &self.live else { return };
        let view = self.feed.view();
        let mut text = self.doing.borrow().clone();
        if !view.pods.is_empty() {
            let ready = view.staying().filter(|pod| pod.ready).count();
            let (starting, stopping) = (view.staying().count() - ready, view.terminating().count());
            text += &format!("   pods: {ready} ready, {starting} starting, {stopping} stopping");
        }
        let width = self.names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        let harm = |count: u64, word: &str| match count {
            0 => String::new(),
            _ => style(format!("  {count} {word}")).for_stderr().red().to_string(),
        };
        for (name, counts) in self.names.iter().zip(&tally.traffic).take(12) {
            let harms = harm(counts.failed, "failed") + &harm(counts.cut, "cut");
            text += &format!("\n      {name:width$} {:>7} ok{harms}", counts.ok);
        }
        bar.set_message(text);
        bar.tick();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.live {
            bar.finish_and_clear();
        }
    }
}
