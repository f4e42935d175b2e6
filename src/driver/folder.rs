//! The folder of a run's results. It is made only when there is something to put in it.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::Options;
use crate::error::{Error, Result};
use crate::history::{self, Writer};
use crate::report::folder::{refuse_existing, remove_if_there};
use crate::report::{FILE_NAMES, WORK_FILE, is_work_file};
use crate::scenario::{Scenario, Target};
use crate::stage::{Feed, Logs};

const RESULTS: &str = "results";
const SCENARIO: &str = "scenario.resolved.yaml";
const OUTPUT: &str = "output";

pub struct Folder {
    path: PathBuf,
    /// Whether the user named it.
    given: bool,
    overwrite: bool,
    has_output: bool,
    has_work: bool,
    created: bool,
}

fn file_names() -> impl Iterator<Item = &'static str> {
    [history::FILE_NAME, SCENARIO].into_iter().chain(FILE_NAMES)
}

impl Folder {
    /// Refuses a place that cannot be written, or where something would be replaced, before anything is disturbed.
    pub fn choose(options: &Options, scenario: &Scenario) -> Result<Self> {
        let folder = Self {
            path: options.out.clone().unwrap_or_else(|| default_folder(&scenario.name, None)),
            given: options.out.is_some(),
            overwrite: options.overwrite,
            has_output: scenario.target != Target::None && scenario.logs != Some(false),
            has_work: scenario.traffic.iter().any(|group| group.work.is_some()),
            created: false,
        };
        let path = &folder.path;
        if folder.given {
            folder.refuse_existing()?;
        }
        let nearest = path.ancestors().find(|place| place.exists()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(nearest).map_err(|error| {
            Error::Input(format!(
                "cannot write to {}: {}. Name another folder with --out",
                path.display(),
                error.kind()
            ))
        })?;
        Ok(folder)
    }

    fn refuse_existing(&self) -> Result<()> {
        let others = [self.has_output.then_some(OUTPUT), self.has_work.then_some(WORK_FILE)];
        refuse_existing(&self.path, file_names().chain(others.into_iter().flatten()), self.overwrite)?;
        match file_names().map(|name| self.path.join(name)).find(|path| is_folder(path)) {
            Some(path) => Err(Error::Input(format!(
                "{} is a folder, which --overwrite does not replace. Move it, or name another place with --out",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    pub fn create(&mut self, scenario: &Scenario) -> Result<Writer> {
        if self.given {
            // Preparing a cluster takes minutes, in which a file may have turned up.
            self.refuse_existing()?;
        }
        let writer = self.make().and_then(|()| {
            File::create_new(self.path.join(SCENARIO))?.write_all(scenario.to_yaml().as_bytes())?;
            Writer::create(&self.path.join(history::FILE_NAME))
        });
        self.created = writer.is_ok();
        writer.map_err(|error| self.unwritable(&error))
    }

    fn make(&mut self) -> io::Result<()> {
        if !self.given {
            return create_unused(&mut self.path);
        }
        std::fs::create_dir_all(&self.path)?;
        if !self.overwrite {
            return Ok(());
        }
        // An earlier run's verdict must not outlive its history if this run dies.
        file_names().try_for_each(|name| remove_if_there(&self.path.join(name)))?;
        if is_work_file(&self.path.join(WORK_FILE)) {
            remove_if_there(&self.path.join(WORK_FILE))?;
        }
        let output = self.path.join(OUTPUT);
        if is_folder(&output) {
            let logs = output.read_dir()?.flatten().filter(|it| Logs::is_file_name(&it.file_name().to_string_lossy()));
            logs.map(|log| log.path()).try_for_each(std::fs::remove_file)
        } else if self.has_output {
            remove_if_there(&output)
        } else {
            Ok(())
        }
    }

    pub fn keep_output(&self, feed: &Feed) -> Result<()> {
        let stored = if self.created { feed.logs.store(&self.path.join(OUTPUT), &feed.view()) } else { Ok(()) };
        stored.map_err(|error| self.unwritable(&error))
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

/// A link to a folder is not one.
fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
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
