//! The folder of a run's results. It is made only when there is something to put in it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Options;
use crate::error::{Error, Result};
use crate::history::{self, Writer};
use crate::scenario::Scenario;

const RESULTS: &str = "results";
const OUTPUT: &str = "output";

pub struct Folder {
    path: PathBuf,
    /// Whether the user named it.
    given: bool,
    created: bool,
}

impl Folder {
    /// Refuses a place that cannot be written, or that holds another run, before anything is disturbed.
    pub fn choose(options: &Options, name: &str) -> Result<Self> {
        let path = options.out.clone().unwrap_or_else(|| default_folder(name, None));
        if options.out.is_some() && !options.overwrite && path.join(history::FILE_NAME).exists() {
            return Err(Error::Input(format!(
                "{} holds the results of another run. Name a new folder with --out, or add --overwrite",
                path.display()
            )));
        }
        let nearest = path.ancestors().find(|place| place.exists()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(nearest).map_err(|error| {
            Error::Input(format!(
                "cannot write to {}: {}. Name another folder with --out",
                path.display(),
                error.kind()
            ))
        })?;
        Ok(Self { path, given: options.out.is_some(), created: false })
    }

    pub fn create(&mut self, scenario: &Scenario) -> Result<Writer> {
        let writer = self.make().and_then(|()| {
            std::fs::write(self.path.join("scenario.resolved.yaml"), scenario.to_yaml())?;
            Writer::create(&self.path.join(history::FILE_NAME))
        });
        self.created = writer.is_ok();
        writer.map_err(|error| self.unwritable(&error))
    }

    fn make(&mut self) -> io::Result<()> {
        if self.given {
            std::fs::create_dir_all(&self.path)?;
            // An earlier run's verdict must not outlive its history if this run dies.
            for name in crate::report::FILE_NAMES.into_iter().chain([history::FILE_NAME]) {
                match std::fs::remove_file(self.path.join(name)) {
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
            return Ok(());
        }
        create_unused(&mut self.path)
    }

    /// Copies what the local stage's programs printed.
    pub fn keep_output(&self, from: &Path) -> Result<()> {
        let copy = || {
            std::fs::create_dir_all(self.path.join(OUTPUT))?;
            std::fs::read_dir(from)?.try_for_each(|file| {
                let file = file?;
                std::fs::copy(file.path(), self.path.join(OUTPUT).join(file.file_name())).map(drop)
            })
        };
        if self.created { copy().map_err(|error| self.unwritable(&error)) } else { Ok(()) }
    }

    pub fn unwritable(&self, error: &io::Error) -> Error {
        Error::Harness(format!(
            "cannot write to {}: {error}. Make room there, or name another folder with --out",
            self.path.display()
        ))
    }

    pub fn into_created(self) -> Option<PathBuf> {
        self.created.then_some(self.path)
    }
}

/// Named for the scenario, the command if that makes a series of runs, and the time.
pub fn default_folder(scenario: &str, command: Option<&str>) -> PathBuf {
    let name: String = scenario.chars().take(60).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    let command = command.map(|command| format!("-{command}")).unwrap_or_default();
    Path::new(RESULTS).join(format!("{name}{command}-{}", jiff::Zoned::now().strftime("%Y%m%d-%H%M%S")))
}

/// Creates a default folder. Its name gets a number if another run has taken it.
pub fn create_unused(path: &mut PathBuf) -> io::Result<()> {
    std::fs::create_dir_all(RESULTS)?;
    let first = path.clone();
    for number in 2.. {
        match std::fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                *path = format!("{}-{number}", first.display()).into()
            }
            made => return made,
        }
    }
    Ok(())
}
