//! The manual's commands and links are real.

use std::path::{Path, PathBuf};

use clap::Parser;

use super::Cli;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let folders = ["docs", "docs/guides"].map(|folder| std::fs::read_dir(root().join(folder)).unwrap());
    let docs = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "results/README.md"].map(|page| root().join(page)));
    let pages = pages.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.map(|page| (page.clone(), std::fs::read_to_string(page).unwrap())).collect()
}

/// The simple commands of a page's shell blocks, without their redirections.
fn commands(page: &str) -> Vec<Vec<String>> {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap().replace("\\\n", " "));
    let lines: Vec<String> = blocks.flat_map(|block| block.lines().map(String::from).collect::<Vec<_>>()).collect();
    let mut commands = Vec::new();
    for line in lines {
        let words = shlex::split(&line.replace("; ", " ; ")).unwrap_or_else(|| panic!("a shell cannot read: {line}"));
        for command in words.split(|word| ["|", "&&", "||", ";"].contains(&word.as_str())) {
            commands.push(command.iter().take_while(|word| !word.starts_with('>')).cloned().collect());
        }
    }
    commands
}

#[test]
fn every_command_in_the_manual_is_accepted_and_names_files_that_exist() {
    let mut checked = 0;
    for (page, text) in pages() {
        for command in commands(&text) {
            if command.first().is_some_and(|program| program == "draingauge") {
                Cli::try_parse_from(&command)
                    .map(drop)
                    .unwrap_or_else(|error| panic!("{page:?}: {command:?}: {error}"));
                checked += 1;
            }
            let ours = ["kind/", "scripts/", "scenarios/", "corpus/", "results/published/"];
            for path in command.iter().filter(|word| ours.iter().any(|folder| word.starts_with(folder))) {
                assert!(path.contains('*') || root().join(path).exists(), "{page:?} names {path}");
            }
        }
    }
    assert!(checked >= 25, "only {checked} commands were found");
}

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    for (page, text) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for link in links.filter(|link| !link.is_empty() && !link.contains("://")) {
            assert!(page.parent().unwrap().join(link).exists(), "{page:?} links to {link}");
        }
    }
}
