//! A real terminal for a command, on a tmux server that belongs to one world.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::command::Output;
use crate::wait::{PATIENCE, poll};
use crate::world::World;

/// A terminal of 120 columns and 50 rows. Its screen stays after the command has ended.
pub struct Tmux<'a> {
    world: &'a World,
    socket: PathBuf,
}

impl<'a> Tmux<'a> {
    pub(crate) fn start(world: &'a World, command_line: &str) -> Self {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        let socket = world.root().join(format!("tmux-{}", SERIAL.fetch_add(1, Ordering::Relaxed)));
        let terminal = Self { world, socket };
        let options = ["set", "-g", "remain-on-exit", "on", ";", "set", "-s", "escape-time", "0", ";"];
        // Given as several words, the command skips the user's shell.
        let session = ["new-session", "-d", "-x", "120", "-y", "50", "sh", "-c", command_line];
        terminal.tmux(&[&options[..], &session].concat()).expect_code(0);
        terminal
    }

    fn tmux(&self, args: &[&str]) -> Output {
        self.world.command("tmux").args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket).args(args).run()
    }

    /// Presses keys, by tmux's names for them: `Enter`, `Escape`, `C-c`, `Down`.
    pub fn keys(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat()).expect_code(0);
    }

    /// Types `text` and no more.
    pub fn type_text(&self, text: &str) {
        self.keys(&["-l", "--", text]);
    }

    /// Types one line, waits until it shows, and presses Enter.
    #[track_caller]
    pub fn submit(&self, line: &str) {
        let squeezed = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
        let before = self.screen();
        self.type_text(line);
        self.wait_until(line, |screen| screen != before && squeezed(screen).contains(&squeezed(line)));
        // Agents take an Enter that comes hard on the text for part of a paste.
        std::thread::sleep(Duration::from_millis(300));
        self.keys(&["Enter"]);
    }

    /// What is on the screen now, with wrapped lines joined.
    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J"]).expect_code(0).stdout.clone()
    }

    /// The screen and all that has scrolled off it.
    pub fn history(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]).expect_code(0).stdout.clone()
    }

    /// Waits until the screen shows `text`, and gives the screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Waits until `holds` is true of the screen, and gives the screen.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut(&str) -> bool) -> String {
        match poll(PATIENCE, || Some(self.screen()).filter(|screen| holds(screen))) {
            Some(screen) => screen,
            None => panic!("waited {PATIENCE:?} in vain for: {what}\n{}", self.history()),
        }
    }

    /// Waits until the command has ended, and gives its exit code, or 128 plus the signal that ended it.
    #[track_caller]
    pub fn wait_for_exit(&self) -> i32 {
        let number = |format: &str| self.tmux(&["display-message", "-p", format]).stdout.trim().parse::<i32>().ok();
        let ended = || {
            // tmux can miss the signal of a pane's end, and reaps it with the next child that it has.
            self.tmux(&["run-shell", "true"]);
            number("#{pane_dead_status}").or_else(|| Some(128 + number("#{pane_dead_signal}")?))
        };
        match poll(PATIENCE, ended) {
            Some(code) => code,
            None => panic!("the command did not end within {PATIENCE:?}\n{}", self.history()),
        }
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- terminal\n{}", self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]).stdout.trim_end());
        }
        self.tmux(&["kill-server"]);
    }
}
