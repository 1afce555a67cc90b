//! Shows a running goal: an overlay on a terminal, plain lines elsewhere.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use jiff::Timestamp;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::terminal::{Stream, frame};
use crate::driver::Console;
use crate::engine::{Cause, Decision};
use crate::referee::words;
use crate::store::{Folders, Record, Store};

pub const FRAME: Duration = Duration::from_millis(150);

pub struct Screen {
    stream: Stream,
    overlay: Option<ProgressBar>,
}

impl Screen {
    /// The overlay draws from the store, so it is the same in the goal's own terminal and in any other.
    pub fn open(stream: Stream, folders: &Folders, id: &str) -> Self {
        let target = if stream == Stream::Out { ProgressDrawTarget::stdout() } else { ProgressDrawTarget::stderr() };
        let Some(style) =
            ProgressStyle::with_template("{msg}").ok().filter(|_| stream.is_terminal() && !target.is_hidden())
        else {
            return Self { stream, overlay: None };
        };
        let overlay = ProgressBar::with_draw_target(None, target).with_style(style);
        let (bar, folders, id) = (overlay.clone(), folders.clone(), id.to_owned());
        std::thread::spawn(move || {
            let Ok(store) = Store::open(&folders) else { return };
            let terminal = if stream == Stream::Out { console::Term::stdout() } else { console::Term::stderr() };
            while let Some(record) = store.get(&id).ok().filter(|_| !bar.is_finished()) {
                let width = usize::from(terminal.size().1).saturating_sub(1);
                let lines: Vec<_> = frame(&record, Timestamp::now())
                    .iter()
                    .map(|line| console::truncate_str(line, width, "…").into_owned())
                    .collect();
                let lines = lines.join("\n");
                bar.set_message(if stream.has_colour() {
                    lines
                } else {
                    anstream::adapter::strip_str(&lines).to_string()
                });
                std::thread::sleep(FRAME);
            }
        });
        Self { stream, overlay: Some(overlay) }
    }

    pub fn close(&self) {
        self.overlay.iter().for_each(ProgressBar::finish_and_clear);
    }

    fn aside<T>(&self, act: impl FnOnce() -> T) -> T {
        match &self.overlay {
            Some(overlay) => overlay.suspend(act),
            None => act(),
        }
    }

    pub fn tell_round(&self, record: &Record, decision: &Decision) {
        let goal = &record.goal;
        let when = match (goal.last_round.as_ref().map(|round| round.cause), decision) {
            (_, Decision::End(_) | Decision::Discard) | (Some(Cause::Poll), Decision::Wait) => return,
            (Some(Cause::Start), _) if goal.last_round.as_ref().is_some_and(|round| round.checks_pass()) => return,
            (Some(Cause::Start), _) => "at the start".to_owned(),
            (Some(Cause::Poll | Cause::CheckIn), _) => "after waiting".to_owned(),
            _ => format!("turn {}", goal.turns),
        };
        self.note(&format!("{when}: {}", words::last_reason(goal, Timestamp::now()).unwrap_or_default()));
    }

    /// For a watcher without an overlay.
    pub fn tell_state(&self, record: &Record) {
        if self.overlay.is_none() {
            let (now, reason) = (Timestamp::now(), words::last_reason(&record.goal, Timestamp::now()));
            self.stream.say(&format!(
                "{}{}",
                words::headline(record, now),
                reason.map_or(String::new(), |reason| format!(" · {reason}"))
            ));
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.close();
    }
}

impl Console for Screen {
    fn is_attended(&self) -> bool {
        std::io::stdin().is_terminal() && self.stream.is_terminal()
    }

    fn confirm(&self, question: &str, cancel: &mut dyn FnMut() -> bool) -> bool {
        self.aside(|| {
            let input = std::io::stdin();
            // What was typed before the question is no answer to it.
            let _ = rustix::termios::tcflush(&input, rustix::termios::QueueSelector::IFlush);
            self.stream.say(&format!("{question}\nAllow it? [y/N]"));
            let _ = std::io::Write::write_all(&mut std::io::stderr(), b"\x07");
            while !cancel() {
                if poll(&mut [PollFd::new(&input, PollFlags::IN)], Timespec::try_from(FRAME).ok().as_ref()) == Ok(1) {
                    let mut answer = String::new();
                    return input.read_line(&mut answer).is_ok()
                        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
                }
            }
            false
        })
    }

    fn note(&self, line: &str) {
        self.aside(|| self.stream.say(line));
    }
}
