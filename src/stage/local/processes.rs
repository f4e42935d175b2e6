//! Which processes stand between a replica's stop signal and its server. Only Linux shows them.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use crate::history::Launch;
use crate::model::shell::basename;
use crate::model::{Server, is_script_runner};

const PF_EXITING: u32 = 4;

/// A process as `/proc` shows it.
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub is_alive: bool,
}

pub fn process(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let (state, parent) = (fields.next()?, fields.next()?.parse().ok()?);
    let flags: u32 = fields.nth(4)?.parse().ok()?;
    Some(Process { pid, parent, is_alive: !matches!(state, "Z" | "X") && flags & PF_EXITING == 0 })
}

/// Or has exited. The kernel marks a process so before it closes its sockets.
pub fn is_exiting(pid: i32) -> bool {
    cfg!(target_os = "linux") && process(pid).is_none_or(|process| !process.is_alive)
}

pub fn all() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| process(entry.file_name().to_str()?.parse().ok()?)).collect()
}

/// Whether the process is known to have no handler for the signal.
pub fn lacks_handler(pid: i32, signal: i32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let caught = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigCgt:")?.trim(), 16).ok());
    caught.is_some_and(|caught| (caught >> (signal - 1)) & 1 == 0)
}

/// Gives the processes from `main` down to the first that holds the port as well.
pub fn launch(main: i32, port: u16) -> (Launch, Vec<i32>) {
    let (processes, mut paths, mut next) = (all(), vec![vec![main]], 0);
    while let Some(path) = paths.get(next).cloned() {
        let children = processes.iter().filter(|it| Some(&it.parent) == path.last() && !path.contains(&it.pid));
        paths.extend(children.map(|child| [&path[..], &[child.pid]].concat()));
        next += 1;
    }
    let mut servers: Vec<_> = paths.iter().filter_map(|path| path.last()).flat_map(|pid| servers(*pid)).collect();
    servers.sort_unstable();
    servers.dedup();
    let sockets = listeners(port);
    let path = paths.into_iter().find(|path| path.last().is_some_and(|pid| holds(*pid, &sockets)));
    let path = path.filter(|path| path.len() > 1).unwrap_or_default();
    let mut wrappers: Vec<_> = path.iter().map(|pid| name(&command(*pid))).collect();
    (Launch { program: wrappers.pop(), wrappers, servers, ..Launch::default() }, path)
}

/// A program that sets its title, as `nginx: master process` or `npm start`, has it all in one word.
fn command(pid: i32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let line = String::from_utf8_lossy(&line);
    let line = line.trim_end_matches('\0');
    line.split(if line.contains('\0') { '\0' } else { ' ' }).map(String::from).collect()
}

fn servers(pid: i32) -> Vec<Server> {
    Server::of_command(&command(pid).iter().map(String::as_str).collect::<Vec<_>>())
}

/// An interpreter goes by the name of its script, if that is an installed program and not the user's own code.
fn name(command: &[String]) -> String {
    let mut names = command.iter().map(|word| basename(word).trim_end_matches(':'));
    let first = names.next().unwrap_or_default();
    let is_known = |name: &&str| is_script_runner(name) || command.get(1).is_some_and(|path| path.contains("bin/"));
    let is_interpreter = ["node", "python", "ruby"].iter().any(|name| first.starts_with(name));
    let script = names.next().map(|name| name.trim_end_matches(".js").trim_end_matches(".cjs"));
    script.filter(is_known).filter(|_| is_interpreter).unwrap_or(first).to_owned()
}

/// As the links of descriptors name them.
fn listeners(port: u16) -> HashSet<String> {
    const LISTEN: &str = "0A";
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().filter_map(|path| File::open(path).ok());
    // Listeners come first, and the rest can be very many.
    let rows = tables.flat_map(|table| {
        let lines = BufReader::new(table).lines().map_while(Result::ok).skip(1);
        let rows = lines.map(|line| line.split_whitespace().map(String::from).collect::<Vec<_>>());
        rows.take_while(|row| row.len() > 9 && row[3] == LISTEN)
    });
    rows.filter(|row| row[1].ends_with(&format!(":{port:04X}"))).map(|row| format!("socket:[{}]", row[9])).collect()
}

fn holds(pid: i32, sockets: &HashSet<String>) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors.filter_map(|it| fs::read_link(it.path()).ok()).any(|link| sockets.contains(&*link.to_string_lossy()))
}

/// Whether the last of these processes runs on without one above it. Missing while they all run.
pub fn has_outlived(path: &[i32]) -> Option<bool> {
    let is_alive = |pid: &i32| process(*pid).is_some_and(|process| process.is_alive);
    let (server, wrappers) = path.split_last()?;
    // In this order, a server that exits first is never taken to have outlived them.
    let are_all_there = wrappers.iter().all(is_alive);
    let is_there = is_alive(server);
    (!are_all_there || !is_there).then_some(is_there)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_named_and_not_its_interpreter() {
        let of = |line: &str| name(&line.split(' ').map(String::from).collect::<Vec<_>>());
        let lines = [
            "node /opt/bin/yarn.js start",
            "node server.js",
            "nginx: master",
            "python3 /usr/bin/gunicorn",
            "/bin/sh -c",
        ];
        assert_eq!(lines.map(of), ["yarn", "node", "nginx", "gunicorn", "sh"]);
    }
}
