//! Commands that read something and run nothing.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde_json::json;

use super::args::Output;
use super::{Done, here};
use crate::engine::{Activity, Ledger, Tokens, Usage};
use crate::evidence::{Folder, prices, root_of};
use crate::referee::{Error, GoalArgs, words};
use crate::ui::Stream;
use crate::{agents, contract, text};

/// How much of a session file is looked at to tell whose it is.
const SNIFFED: u64 = 1024 * 1024;

pub fn lint(goal: &GoalArgs, output: Output) -> Done {
    let folder = here()?;
    let project = Folder { path: &folder, root: &root_of(&folder) };
    let contract = contract::read(&goal.stated_source(&folder)?, &goal.flags, &project)?;
    let findings = contract::lint(&contract, &project);
    if !output.json {
        let verdict = if findings.is_empty() {
            "No findings.".to_owned()
        } else {
            contract::annotate(&contract.condition, &findings)
        };
        Stream::Out.say(&format!("{}\n{verdict}", words::terms(&contract)));
        return Ok(0);
    }
    // The last phase holds the checks of all.
    let last = &contract.phases[contract.phases.len() - 1];
    Stream::Out.json(&json!({
        "checks": last.checks.iter().map(|command| json!({"command": command})).collect::<Vec<_>>(),
        "bounds": contract.bounds,
        "needs_judge": contract.needs_judge(),
        "findings": findings,
        "clauses": contract.phases.iter().flat_map(|phase| &phase.clauses).collect::<Vec<_>>(),
        "checklists": last.checklists,
        "scope": last.scope,
        "doors": last.doors,
        "phases": contract.phases.iter().filter_map(|phase| phase.title.as_ref()).collect::<Vec<_>>(),
    }));
    Ok(0)
}

pub fn templates(output: Output) -> Done {
    let folder = here()?;
    let templates = contract::templates(&Folder { path: &folder, root: &root_of(&folder) })?;
    if output.json {
        Stream::Out.json(&json!(templates));
        return Ok(0);
    }
    let mut lines = Vec::new();
    for template in templates {
        lines.push(format!(
            "{}{}: {}",
            template.name,
            if template.built_in { "" } else { " (goal.toml)" },
            template.description
        ));
        for param in template.params {
            let default = param.default.map_or("required".to_owned(), |default| format!("default: {default}"));
            lines.push(format!("    {}=  {} ({default})", param.name, param.description));
        }
    }
    Stream::Out
        .say(&text::printable(&format!("{}\n\nUse one with: goal run --template NAME KEY=VALUE", lines.join("\n"))));
    Ok(0)
}

pub fn usage(transcript: &Path, output: Output) -> Done {
    let name = transcript.display();
    let unreadable = |cause| Error::Refused(format!("cannot read {name}: {cause}; give the path of a session file"));
    let (mut file, mut start) = (std::fs::File::open(transcript).map_err(unreadable)?, Vec::new());
    file.by_ref().take(SNIFFED).read_to_end(&mut start).map_err(unreadable)?;
    let agent = agents::ALL.iter().find(|agent| agent.wrote(&start));
    let agent = agent.ok_or_else(|| {
        Error::Refused(format!(
            "{name} is not a session file of Claude Code, Codex or Gemini CLI; give one of those, in UTF-8"
        ))
    })?;

    // A resumed session repeats its history, so a request may come again anywhere in the file.
    let mut requests = HashMap::<String, Usage>::new();
    let mut keep = |activity| {
        if let Activity::Usage(usage) = activity {
            let id = if usage.id.is_empty() { format!("#{}", requests.len()) } else { usage.id.clone() };
            let known = requests.entry(id).or_default();
            if usage.tokens.counted() >= known.tokens.counted() {
                *known = Usage { id: String::new(), ..usage };
            }
        }
    };
    agent.read_transcript(&mut start.chain(file), &mut keep).map_err(unreadable)?;
    for path in agent.subagent_transcripts(transcript) {
        std::fs::File::open(path)
            .and_then(|mut file| agent.read_transcript(&mut file, &mut keep))
            .map_err(unreadable)?;
    }
    let mut requests: Vec<_> = requests.into_iter().collect();
    requests.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
    let mut ledger = Ledger::default();
    for (_, usage) in &requests {
        prices::learn(&mut ledger, usage);
        ledger.record(usage);
    }
    // A file with no counts that we can read says nothing of what the session cost.
    let (tokens, cost) = (ledger.tokens(), ledger.cost_usd().filter(|_| ledger.tokens() != Tokens::default()));
    match output.json {
        true => Stream::Out
            .json(&json!({"tokens": tokens, "cost_usd": cost, "agent": agent.name(), "requests": requests.len()})),
        false => Stream::Out.say(&format!(
            "{}, {}\n  input   {}\n  cached  {}\n  output  {}\n  cost    {}",
            agent.title(),
            text::count(requests.len(), "request"),
            tokens.input,
            tokens.cached,
            tokens.output,
            cost.map_or("unknown".to_owned(), |cost| format!("{} at list prices", text::dollars(cost)))
        )),
    }
    Ok(0)
}
