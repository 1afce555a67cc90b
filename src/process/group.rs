//! A process group that does not outlive us.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpgid, kill_process_group, test_kill_process, test_kill_process_group};

use super::SpawnError;

/// How long a group has to end by itself. Agents use it to end the commands that they started.
const GRACE: Duration = Duration::from_millis(700);

/// After `kill -9` no code of ours runs, so a shell that reads the list of live groups ends them when its input closes.
const REAPER_SCRIPT: &str = r#"while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in $groups; do kill -s TERM -- "-$group"; done; sleep 1
for group in $groups; do kill -s KILL -- "-$group"; done"#;

static REAPER: Mutex<Reaper> = Mutex::new(Reaper { shell: None, groups: Vec::new() });

struct Reaper {
    shell: Option<Child>,
    groups: Vec<u32>,
}

fn tell_reaper(change: impl FnOnce(&mut Vec<u32>)) {
    let mut reaper = REAPER.lock().unwrap_or_else(PoisonError::into_inner);
    change(&mut reaper.groups);
    let line = reaper.groups.iter().map(|group| format!("{group} ")).collect::<String>() + "\n";
    if reaper.shell.is_none() {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", REAPER_SCRIPT]).current_dir("/").process_group(0);
        reaper.shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
    }
    if let Some(input) = reaper.shell.as_mut().and_then(|shell| shell.stdin.as_mut()) {
        let _ = input.write_all(line.as_bytes());
    }
}

/// A child and all that it starts. Dropping it ends them.
#[derive(Debug)]
pub struct Group {
    pub child: Child,
}

impl Group {
    /// Takes the command, so that our copies of the child's pipe ends close.
    pub fn spawn(mut command: Command) -> Result<Self, SpawnError> {
        let program = command.get_program().to_string_lossy().into_owned();
        let child = command.process_group(0).spawn().map_err(|cause| SpawnError { program, cause })?;
        tell_reaper(|groups| groups.push(child.id()));
        Ok(Self { child })
    }

    /// The leader's exit status, if it comes within `patience`.
    pub fn wait(&mut self, patience: Duration) -> Option<ExitStatus> {
        let mut status = None;
        poll_until(patience, || {
            status = self.child.try_wait().ok().flatten();
            status.is_some()
        });
        status
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let mut groups = vec![Pid::from_child(&self.child)];
        if matches!(self.child.try_wait(), Ok(None)) {
            add_groups_below(self.child.id(), &mut groups);
        }
        groups.retain(|group| kill_process_group(*group, Signal::TERM).is_ok());
        poll_until(GRACE, || {
            let _ = self.child.try_wait();
            groups.retain(|group| test_kill_process_group(*group).is_ok());
            !groups.iter().copied().any(has_members)
        });
        for group in groups {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = self.child.wait();
        tell_reaper(|groups| groups.retain(|id| *id != self.child.id()));
    }
}

/// Whether a process of the group still runs. In a container, dead orphans may lie uncollected for long.
pub(super) fn has_members(group: Pid) -> bool {
    let id = group.as_raw_nonzero().to_string();
    let is_live_member = |process: std::fs::DirEntry| {
        let stat = std::fs::read(process.path().join("stat")).ok()?;
        // The state, the parent and the group follow the name, which may hold anything.
        let mut fields = stat.rsplit(|byte| *byte == b')').next()?.split(|byte| *byte == b' ');
        Some(fields.nth(1)? != b"Z" && fields.nth(1)? == id.as_bytes())
    };
    let is_listed = |processes: std::fs::ReadDir| processes.flatten().filter_map(is_live_member).any(|is_live| is_live);
    test_kill_process_group(group).is_ok()
        && (!cfg!(target_os = "linux") || std::fs::read_dir("/proc").map_or(true, is_listed))
}

/// Programs such as `timeout` put their child in a group of its own. Only Linux lists a process's children.
fn add_groups_below(parent: u32, groups: &mut Vec<Pid>) {
    for thread in std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten() {
        let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        for child in children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()) {
            let leads = Pid::from_raw(child.cast_signed()).filter(|pid| getpgid(Some(*pid)) == Ok(*pid));
            groups.extend(leads);
            add_groups_below(child, groups);
        }
    }
}

fn poll_until(patience: Duration, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < patience {
        std::thread::sleep((start.elapsed() / 4).clamp(Duration::from_micros(40), Duration::from_millis(10)));
    }
}

pub fn is_alive(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_dead_process_that_nobody_has_collected_is_no_member() {
        let mut group = Group::spawn(crate::process::shell("exec sleep 300")).unwrap();
        let id = Pid::from_child(&group.child);
        assert!(has_members(id));
        group.child.kill().unwrap();
        testkit::wait_until("the group is empty", || !has_members(id));
        assert!(test_kill_process_group(id).is_ok());
    }
}
