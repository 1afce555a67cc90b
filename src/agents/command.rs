//! `--agent-cmd`: a shell command that runs once a turn.

use std::path::PathBuf;
use std::time::Duration;

use crate::driver::{AgentEvent, Driver, Launch, Ruling};
use crate::engine::{Activity, Trouble, TurnEnd};
use crate::process::{Ending, Job, shell};
use crate::referee::{Abilities, Host, INERT};

/// A worker that shows us nothing of its turns. `goal check`, which has no worker, uses it too.
pub struct Opaque;

impl Host for Opaque {
    fn name(&self) -> &'static str {
        "--agent-cmd"
    }

    fn abilities(&self, _is_live: bool) -> Abilities {
        Abilities { doors: false, tokens: false, reports_cost: false, can_ask: false }
    }
}

pub struct CommandDriver {
    script: String,
    folder: PathBuf,
    turn: Option<Result<Job, Trouble>>,
    /// Earlier turns, whose background processes live until the goal ends.
    earlier: Vec<Job>,
    /// The end of a turn that left a process behind, which is told first.
    ending: Option<AgentEvent>,
}

impl CommandDriver {
    pub fn new(script: &str, launch: &Launch) -> Self {
        let args = shlex::try_join(launch.args.iter().map(String::as_str)).unwrap_or_default();
        let script = if args.is_empty() { script.to_owned() } else { format!("{script} {args}") };
        Self { script, folder: launch.folder.to_owned(), turn: None, earlier: Vec::new(), ending: None }
    }
}

impl Driver for CommandDriver {
    fn prompt(&mut self, text: &str) {
        let mut command = shell(&self.script);
        command.current_dir(&self.folder).env(INERT, "1");
        let mut job = Job::start(command, false).map_err(|error| Trouble::other(error.to_string()));
        job.iter_mut().for_each(|job| job.give_all(text.as_bytes()));
        self.turn = Some(job);
    }

    fn next(&mut self, patience: Duration) -> Option<AgentEvent> {
        if let Some(ending) = self.ending.take() {
            return Some(ending);
        }
        self.earlier.retain_mut(|job| job.advance(Duration::ZERO).is_none() || job.has_survivors());
        let mut job = match self.turn.take() {
            Some(Ok(job)) => job,
            Some(Err(trouble)) => return Some(AgentEvent::Failed(trouble)),
            None => {
                std::thread::sleep(patience);
                return None;
            }
        };
        let Some(code) = job.advance(patience) else {
            self.turn = Some(Ok(job));
            return None;
        };
        let output = job.take_output(Ending::Exit(code));
        self.ending = Some(match output.succeeded() {
            true => AgentEvent::TurnEnded(TurnEnd { reply: output.stdout.text(), pending: Vec::new() }),
            false => AgentEvent::Failed(trouble(&output.complaint())),
        });
        let has_survivors = job.has_survivors();
        self.earlier.push(job);
        if has_survivors { Some(AgentEvent::Activity(Activity::Detached)) } else { self.ending.take() }
    }

    fn answer(&mut self, _id: &str, _ruling: Ruling) {}

    fn interrupt(&mut self) {
        self.turn = Some(Err(Trouble::other("interrupted")));
    }
}

/// A name such as `test_rate_limit.py` tells nothing of the provider.
fn trouble(complaint: &str) -> Trouble {
    let is_a_name = |word: &&str| word.contains("test_") || word.trim_end_matches('.').contains(['.', '/']);
    let words: Vec<&str> = complaint.split([' ', '"']).filter(|word| !is_a_name(word)).collect();
    Trouble { message: format!("its command ended with {complaint}"), ..Trouble::from_provider(None, words.join(" ")) }
}

#[cfg(test)]
mod tests {
    use super::trouble;
    use crate::engine::TroubleKind;

    #[test]
    fn a_file_name_is_no_trouble_of_the_providers() {
        for complaint in ["FAILED test_rate_limit.py", "ImportError in authentication.py"] {
            assert_eq!(trouble(complaint).kind, TroubleKind::Other, "{complaint}");
        }
        assert_eq!(trouble("Error: rate limit.").kind, TroubleKind::Passing { resets: None });
    }
}
