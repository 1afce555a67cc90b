//! `goal install`, `goal uninstall` and `goal doctor`.

use serde_json::json;

use super::Done;
use super::args::{Output, WhichAgent};
use crate::agents::setup::{Diagnosis, Installation, SetupError};
use crate::agents::{self, Agent};
use crate::engine::Outcome;
use crate::referee::Error;
use crate::store::{Config, Folders, Store};
use crate::text;
use crate::ui::{self, Stream};

pub fn nothing_installed() -> String {
    let ways = agents::ALL.iter().map(|agent| format!("\n  npm install -g {}  ({})", agent.package(), agent.title()));
    format!("no coding agent is installed; install one of{}", ways.collect::<String>())
}

fn installation() -> Result<Installation, Error> {
    let Folders { home, data, .. } = Folders::of_user()?;
    let running = std::env::current_exe()
        .map_err(|cause| Error::Refused(format!("cannot tell where this program lies: {cause}; install it again")))?;
    // A package manager's link on the PATH outlives the versioned file behind it.
    let on_path = which::which("goal")
        .ok()
        .filter(|link| link.is_absolute() && link.canonicalize().is_ok_and(|target| target == running));
    Ok(Installation { home, data, binary: on_path.unwrap_or(running) })
}

fn wanted(which: &WhichAgent, by_default: impl Fn(&dyn Agent) -> bool) -> Vec<&'static dyn Agent> {
    let is_wanted =
        |agent: &&dyn Agent| which.agent.as_ref().map_or_else(|| by_default(*agent), |name| name == agent.name());
    agents::ALL.iter().copied().filter(is_wanted).collect()
}

/// One agent's fault does not keep the others from their turn.
fn for_each(agents: &[&dyn Agent], act: impl Fn(&dyn Agent) -> Result<String, SetupError>) -> u8 {
    let mut code = 0;
    for agent in agents {
        match act(*agent) {
            Ok(said) => Stream::Out.say(&format!("{} {}: {said}", ui::mark(true), agent.title())),
            Err(error) => {
                Stream::Err.say(&format!(
                    "{} {}: {}",
                    ui::mark(false),
                    agent.title(),
                    text::printable(&error.to_string())
                ));
                code = Outcome::REFUSED;
            }
        }
    }
    code
}

pub fn install(which: &WhichAgent) -> Done {
    let (agents, installation) = (wanted(which, |agent| agent.is_installed()), installation()?);
    if agents.is_empty() {
        return Err(Error::Refused(nothing_installed()));
    }
    Ok(for_each(&agents, |agent| {
        let notes: String = agent.install(&installation)?.iter().map(|note| format!("\n  {note}")).collect();
        Ok(format!("installed. In a new session, type `{} CONDITION`.{notes}", agent.command()))
    }))
}

pub fn uninstall(which: &WhichAgent) -> Done {
    let installation = installation()?;
    Ok(for_each(&wanted(which, |_| true), |agent| {
        agent.uninstall(&installation).map(|()| "nothing of ours is left".to_owned())
    }))
}

pub fn doctor(which: &WhichAgent, output: Output) -> Done {
    let (installation, folders) = (installation()?, Folders::of_user()?);
    let mut shared = Vec::new();
    if which::which("git").is_err() {
        shared.push(Diagnosis::fault("git is not installed", "install it: snapshots need it"));
    }
    let faults = [Store::open_existing(&folders).err(), Config::load(&folders).err()];
    shared.extend(faults.iter().flatten().map(|error| Diagnosis::fault(error.to_string(), "mend that file")));
    let (mut rows, mut lines, mut all_hold) = (Vec::new(), Vec::new(), true);
    for agent in wanted(which, |_| true) {
        let is_installed = agent.is_installed();
        let missing = || vec![Diagnosis::fault("it is not installed", format!("npm install -g {}", agent.package()))];
        let found = if is_installed { [agent.diagnose(&installation), shared.clone()].concat() } else { missing() };
        let is_enforced = found.iter().all(|found| found.remedy.is_none());
        all_hold &= is_enforced || !(is_installed || which.agent.is_some());
        rows.push(
            json!({"agent": agent.name(), "installed": is_installed, "enforced": is_enforced, "findings": found}),
        );
        if !is_installed {
            lines.push(format!("- {}: not installed (npm install -g {})", agent.title(), agent.package()));
            continue;
        }
        lines.push(format!(
            "{} {}: a goal {} be enforced",
            ui::mark(is_enforced),
            agent.title(),
            if is_enforced { "would" } else { "would NOT" }
        ));
        for Diagnosis { finding, remedy } in found {
            let remedy = remedy.map_or(String::new(), |remedy| format!("\n      → {remedy}"));
            lines.push(text::printable(&format!("    {finding}{remedy}")));
        }
    }
    if output.json {
        Stream::Out.json(&json!(rows))
    } else {
        Stream::Out.say(&lines.join("\n"))
    }
    Ok(u8::from(!all_hold))
}
