//! The parent of one replica's processes, in a process of its own: what a container runtime is to the kubelet.
//!
//! It takes orders on standard input, reports on standard output, and gives its standard error to its children. When
//! its input closes, as it does however the driver dies, it ends them all. It must start no thread: a process that has
//! unshared its PID namespace cannot.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process, kill_process_group, wait};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use super::processes;
use crate::history::SignalDeath;
use crate::model::Micros;

/// At the end of a run, how long a program has to remove its files between SIGTERM and SIGKILL.
const LAST_GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(2);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// `sent` comes back in the report, which dates it with no clock in common.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    Start(Program),
    Hook(Program),
    Ping {
        sent: Micros,
    },
    Signal {
        number: i32,
        sent: Micros,
    },
    /// The processes from the main one down to the server, whose order of exit is to be reported.
    Watch(Vec<i32>),
    Kill,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Report {
    Started {
        pid: i32,
    },
    Unstartable {
        reason: String,
    },
    HookEnded {
        failure: Option<String>,
    },
    Alive {
        sent: Micros,
    },
    Signalled {
        sent: Micros,
    },
    /// Whether the server ran on after a process above it had exited.
    Outlived(bool),
    DiedOfSignal(SignalDeath),
    /// The main process has ended, and so have all the others.
    Exited {
        code: i32,
    },
}

type Orders = Lines<BufReader<pipe::Receiver>>;

pub async fn serve(pid1: bool) -> io::Result<()> {
    let mut orders = BufReader::new(pipe::Receiver::from_owned_fd(io::stdin().as_fd().try_clone_to_owned()?)?).lines();
    let mut children = signal(SignalKind::child())?;
    // A child inherits a signal that is ignored, as in a shell's background job, but not one that is handled.
    let [mut terminate, mut interrupt, mut hangup, mut quit] = [
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
        signal(SignalKind::hangup())?,
        signal(SignalKind::quit())?,
    ];
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;

    let Some(Order::Start(program)) = next(&mut orders).await else { return Ok(()) };
    let mut processes = match spawn(&program, None, None) {
        Ok(main) => Processes { main, pid1, hook: None, watched: Vec::new(), signal: None, code: None },
        Err(reason) => {
            report(&Report::Unstartable { reason });
            return Ok(());
        }
    };
    report(&Report::Started { pid: processes.main.as_raw_pid() });
    while processes.code.is_none() {
        tokio::select! {
            order = next(&mut orders) => match order {
                Some(order) => processes.obey(order),
                None => break,
            },
            _ = children.recv() => drop(processes.reap()),
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            _ = hangup.recv() => break,
            _ = quit.recv() => break,
        }
    }
    let code = processes.code;
    processes.look();
    processes.end().await;
    if let Some(code) = code {
        report(&Report::Exited { code });
    }
    Ok(())
}

async fn next(orders: &mut Orders) -> Option<Order> {
    serde_json::from_str(&orders.next_line().await.ok()??).ok()
}

/// If the driver has gone, the closed input tells.
fn report(report: &Report) {
    if let Ok(line) = serde_json::to_string(report) {
        let _ = writeln!(io::stdout(), "{line}");
    }
}

fn spawn(program: &Program, group: Option<Pid>, main_pid: Option<i32>) -> Result<Pid, String> {
    let (name, arguments) = program.command.split_first().ok_or("the command is empty")?;
    let mut command = Command::new(name);
    command.args(arguments).envs(&program.env).envs(main_pid.map(|pid| ("MAINPID", pid.to_string())));
    command.process_group(group.map_or(0, Pid::as_raw_pid)).stdin(Stdio::null()).stdout(io::stderr());
    command.spawn().map(|child| Pid::from_child(&child)).map_err(|error| match error.kind() {
        ErrorKind::NotFound if name.contains(' ') => {
            format!("`{name}` was not found: give the program and each argument as separate words")
        }
        ErrorKind::NotFound if name.contains('/') => {
            format!("`{name}` was not found: check the path, and the #! line if it is a script")
        }
        ErrorKind::NotFound => format!("`{name}` was not found on PATH: install it, or give its path, as in ./{name}"),
        ErrorKind::PermissionDenied => format!("`{name}` is not executable: chmod +x it, or name its interpreter"),
        _ => format!("`{name}` cannot be run: {error}"),
    })
}

fn exit_code(status: WaitStatus) -> i32 {
    status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or_default())
}

struct Processes {
    /// It leads the process group of all the others.
    main: Pid,
    pid1: bool,
    hook: Option<Pid>,
    watched: Vec<i32>,
    /// The stop signal that was sent, and what a death of it would be.
    signal: Option<(i32, SignalDeath)>,
    /// Set once the main process has ended.
    code: Option<i32>,
}

impl Processes {
    fn obey(&mut self, order: Order) {
        self.reap();
        if self.code.is_some() {
            return;
        }
        match order {
            Order::Start(_) => {}
            Order::Hook(program) => {
                let (group, main_pid) = if self.pid1 { (None, 1) } else { (Some(self.main), self.main.as_raw_pid()) };
                match spawn(&program, group, Some(main_pid)) {
                    Ok(pid) => self.hook = Some(pid),
                    Err(reason) => report(&Report::HookEnded { failure: Some(reason) }),
                }
            }
            Order::Watch(path) => self.watched = path,
            Order::Ping { sent } => {
                report(&Report::Alive { sent });
                self.look();
            }
            Order::Signal { number, sent } => {
                let is_unhandled = processes::lacks_handler(self.main.as_raw_pid(), number);
                self.signal = Some((number, if is_unhandled { SignalDeath::Unhandled } else { SignalDeath::Raised }));
                if Signal::from_named_raw(number).is_some_and(|signal| kill_process(self.main, signal).is_ok()) {
                    report(&Report::Signalled { sent });
                }
            }
            Order::Kill => drop(kill_process(self.main, Signal::KILL)),
        }
    }

    fn look(&mut self) {
        let Some(outlived) = processes::has_outlived(&self.watched) else { return };
        // The kernel ends a namespace's processes with its PID 1, so a server that is found dead there proves nothing.
        if outlived || !self.pid1 {
            report(&Report::Outlived(outlived));
        }
        self.watched.clear();
    }

    /// Collects the children that have ended, and says whether any is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.main => {
                    if let Some((_, death)) = self.signal.filter(|(sent, _)| status.terminating_signal() == Some(*sent))
                    {
                        report(&Report::DiedOfSignal(death));
                    }
                    self.code = Some(exit_code(status));
                }
                Ok(Some((pid, status))) if Some(pid) == self.hook && self.code.is_none() => {
                    let code = exit_code(status);
                    report(&Report::HookEnded { failure: (code != 0).then(|| format!("it exited with {code}")) });
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    async fn end(&mut self) {
        if self.code.is_none() && kill_process(self.main, Signal::TERM).is_ok() {
            let exit = async {
                while self.reap() && self.code.is_none() {
                    sleep(POLL).await;
                }
            };
            let _ = timeout(LAST_GRACE, exit).await;
        }
        let _ = kill_process_group(self.main, Signal::KILL);
        // Each round makes orphans of the next generation. One that changed its user may be beyond reach.
        let rounds = async {
            while self.reap() {
                let main = self.code.is_none().then_some(self.main);
                for child in own_children().into_iter().chain(main) {
                    let _ = kill_process(child, Signal::KILL);
                }
                sleep(POLL).await;
            }
        };
        let _ = timeout(5 * LAST_GRACE, rounds).await;
    }
}

/// On Linux, a process that left the group becomes the reaper's child when its parent dies. Elsewhere none is found.
fn own_children() -> Vec<Pid> {
    let own = rustix::process::getpid().as_raw_pid();
    processes::all().iter().filter(|it| it.parent == own).filter_map(|child| Pid::from_raw(child.pid)).collect()
}
