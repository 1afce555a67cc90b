//! Gemini Flash on the user's own login. It is asked over ACP, where `@path` and `/command` in a text stay text.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use etcetera::BaseStrategy;

use super::driven::SessionFiles;
use super::{NAME, transcript};
use crate::agents::{acp, setup};
use crate::driver::{AgentEvent, Driver, Launch, Ruling};
use crate::engine::{Activity, Trouble};
use crate::judge::{Answer, Judge, Question};

const NO_TOOLS: &str = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 998\n";
/// Gemini CLI sends its list of tools even when that is empty. For a server that refuses this, one is left in,
/// which must ask and is refused.
const ONE_REFUSED_TOOL: &str = "[[rule]]\ntoolName = \"list_directory\"\ndecision = \"ask_user\"\npriority = 999\n";
const INSTRUCTIONS: &str = "Answer the message as it asks. You have no tools.\n";

pub struct OwnLogin {
    /// Its `.env` may hold the login.
    pub project: PathBuf,
}

impl OwnLogin {
    fn start(&self, rules: &str) -> Result<Box<dyn Driver>, Box<dyn std::error::Error>> {
        // Gemini CLI keeps a record of every folder that it has worked in, so this is always the same one.
        let folder = etcetera::choose_base_strategy()?.cache_dir().join(setup::SIGNATURE).join("gemini-judge");
        let policy = folder.join(format!("{}.toml", crate::text::digest(rules.as_bytes())));
        let instructions = folder.join("system.md");
        setup::write(&policy, rules)?;
        setup::write(&instructions, INSTRUCTIONS)?;
        let mut command = Command::new(NAME);
        command.args(["--acp", "--model", "flash", "--extensions", "none", "--policy"]).arg(policy);
        // Where it has no trust, it runs neither hooks nor MCP servers.
        command.env("GEMINI_CLI_TRUST_WORKSPACE", "false").env("GEMINI_SANDBOX", "false");
        command.env("GEMINI_SYSTEM_MD", instructions).current_dir(&self.project);
        let launch = Launch {
            budget_usd: None,
            goal_id: "",
            folder: &folder,
            resume: None,
            auto: false,
            args: &[],
            checks: &[],
            scratch: &folder,
        };
        acp::start(command, SessionFiles::default(), &launch).map_err(|trouble| trouble.message.into())
    }

    fn ask_under(&self, rules: &str, question: &Question) -> Result<Answer, Trouble> {
        let mut gemini = self.start(rules).map_err(|error| Trouble::other(error.to_string()))?;
        gemini.prompt(question.prompt);
        let (start, mut session, mut usage) = (Instant::now(), None, None);
        let answer = loop {
            match gemini.next(Duration::from_millis(50)) {
                Some(AgentEvent::TurnEnded(end)) => break Ok(Answer { text: end.reply, usage }),
                Some(AgentEvent::Failed(trouble)) => break Err(trouble),
                Some(AgentEvent::Session(opened)) => session = opened.id,
                Some(AgentEvent::Activity(Activity::Usage(used))) => usage = Some(used),
                Some(AgentEvent::Permission { id, .. }) => gemini.answer(&id, Ruling::Deny(String::new())),
                _ => {}
            }
            if (question.cancel)() || start.elapsed() > question.timeout {
                break Err(question.unanswered());
            }
        };
        drop(gemini);
        for file in session.iter().flat_map(|id| transcript::of_session(id)) {
            let _ = std::fs::remove_file(file);
        }
        answer
    }
}

impl Judge for OwnLogin {
    fn ask(&self, question: &Question) -> Result<Answer, Trouble> {
        match self.ask_under(NO_TOOLS, question) {
            Err(trouble) if trouble.message.contains("tools[0]") => {
                self.ask_under(&format!("{NO_TOOLS}{ONE_REFUSED_TOOL}"), question)
            }
            answer => answer,
        }
    }
}
