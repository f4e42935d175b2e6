use tokio::sync::mpsc::unbounded_channel;
use tokio::time::sleep;

use super::super::reaper::Report;
use super::*;
use crate::model::MILLISECOND;

/// Times are in milliseconds.
#[derive(Clone, Copy)]
enum Hook {
    None,
    Sleep(u64),
    Exec {
        lasts: u64,
        fails: bool,
    },
    /// The program dies, and so its hook fails, which is reported first.
    CutShort {
        at: u64,
    },
}

/// Stops a pretended program that exits `drain` after its signal, and returns what happened to it, and when.
async fn stop(hook: Hook, grace: u64, drain: u64) -> (Vec<(&'static str, i64)>, Exit) {
    let ms = Duration::from_millis;
    let clock = Clock::start();
    let now = move || clock.now() / MILLISECOND;
    let (orders, mut inbox) = unbounded_channel();
    let (outbox, reports) = unbounded_channel();
    let reaper = tokio::spawn(async move {
        let after = |delay, report| {
            let outbox = outbox.clone();
            tokio::spawn(sleep(ms(delay)).map(move |()| outbox.send(report)));
        };
        let mut seen = Vec::new();
        while let Some(order) = inbox.recv().await {
            match (order, hook) {
                (Order::Hook(_), Hook::Exec { lasts, fails }) => {
                    seen.push(("hook", now()));
                    after(lasts, Report::HookEnded { failure: fails.then(String::new) });
                }
                (Order::Hook(_), Hook::CutShort { at }) => {
                    after(at, Report::HookEnded { failure: Some(String::new()) });
                    after(at + 5, Report::Exited { code: 139 });
                }
                (Order::Ping { sent }, _) => outbox.send(Report::Alive { sent }).unwrap_or_default(),
                (Order::Signal { sent, number }, _) => {
                    assert_eq!(number, Signal::QUIT.as_raw());
                    outbox.send(Report::Signalled { sent }).unwrap();
                    after(drain, Report::Exited { code: 0 });
                }
                (Order::Kill, _) => {
                    seen.push(("kill", now()));
                    outbox.send(Report::Exited { code: 137 }).unwrap();
                }
                (order, _) => panic!("unexpected {order:?}"),
            }
        }
        seen
    });
    let handler = match hook {
        Hook::None => Handler::None,
        Hook::Sleep(length) => Handler::Outside(sleep(ms(length)).map(|()| None).boxed()),
        Hook::Exec { .. } | Hook::CutShort { .. } => Handler::Exec(Program::default()),
    };
    let mut client = ReaperClient::new(clock, orders, reports);
    let mut events = Vec::new();
    let tell = |progress| match progress {
        Progress::HookFailed(_) => events.push(("failed", now())),
        Progress::Signalled(when) => events.push(("signal", when.earliest / MILLISECOND)),
    };
    let exit = Stop { clock, grace: ms(grace), signal: Signal::QUIT }.run(&mut client, handler, tell).await.unwrap();
    drop(client);
    events.extend(reaper.await.unwrap());
    events.sort_by_key(|(_, at)| *at);
    (events, exit)
}

const NEVER: u64 = 1_000_000;

#[tokio::test(start_paused = true)]
async fn with_no_hook_the_signal_comes_at_once_and_sigkill_at_the_grace() {
    let (events, exit) = stop(Hook::None, 30_000, NEVER).await;
    assert_eq!((events, exit.code), (vec![("signal", 0), ("kill", 30_000)], 137));
}

#[tokio::test(start_paused = true)]
async fn a_program_that_exits_in_time_is_not_killed_and_its_exit_is_closely_bounded() {
    let (events, exit) = stop(Hook::Sleep(3000), 10_000, 505).await;
    assert_eq!((events, exit.code), (vec![("signal", 3000)], 0));
    assert_eq!(exit.finished, Some(Bounds { earliest: 3500 * MILLISECOND, latest: 3505 * MILLISECOND }));
}

#[tokio::test(start_paused = true)]
async fn the_hook_is_charged_to_the_grace_in_whole_seconds() {
    assert_eq!(stop(Hook::Sleep(3900), 10_000, NEVER).await.0, [("signal", 3900), ("kill", 10_900)]);
}

#[tokio::test(start_paused = true)]
async fn a_hook_that_leaves_under_two_seconds_still_gets_two() {
    assert_eq!(stop(Hook::Sleep(9000), 10_000, NEVER).await.0, [("signal", 9000), ("kill", 11_000)]);
}

#[tokio::test(start_paused = true)]
async fn a_hook_of_any_kind_is_given_up_at_the_grace_with_no_event() {
    assert_eq!(stop(Hook::Sleep(12_000), 8000, NEVER).await.0, [("signal", 8000), ("kill", 10_000)]);
    let (events, _) = stop(Hook::Exec { lasts: 9000, fails: true }, 8000, NEVER).await;
    assert_eq!(events, [("hook", 0), ("signal", 8000), ("kill", 10_000)]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_hook_is_told_and_not_tried_again() {
    let (events, _) = stop(Hook::Exec { lasts: 50, fails: true }, 5000, NEVER).await;
    assert_eq!(events, [("hook", 0), ("failed", 100), ("signal", 100), ("kill", 5100)]);
}

#[tokio::test(start_paused = true)]
async fn a_force_delete_leaves_one_second_for_the_hook_and_two_for_the_program() {
    assert_eq!(stop(Hook::Sleep(5000), 0, NEVER).await.0, [("signal", 1000), ("kill", 3000)]);
}

#[tokio::test(start_paused = true)]
async fn a_program_that_dies_in_its_hook_gets_no_signal_and_its_hook_is_not_blamed() {
    let (events, exit) = stop(Hook::CutShort { at: 402 }, 5000, NEVER).await;
    assert_eq!((events, exit.code), (vec![], 139));
    assert_eq!(exit.finished, Some(Bounds { earliest: 400 * MILLISECOND, latest: 407 * MILLISECOND }));
}
