//! A small model of the worker's provider, through `opencode run`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{NAME, OWN_SETTINGS, events, folder, own_settings, set, settings_folder};
use crate::agents::setup::Settings;
use crate::engine::{Trouble, TroubleKind, Usage};
use crate::judge::{Answer, Judge, Question};
use crate::referee::INERT;

const AGENT: &str = "finishline-judge";
const SETTINGS_FILES: [&str; 2] = ["opencode.jsonc", "opencode.json"];
/// The families that OpenCode itself takes for small jobs.
const SMALL_FAMILIES: [&str; 3] = ["claude-haiku", "gemini-flash", "gpt-nano"];

pub struct OwnLogin {
    pub project: PathBuf,
    /// As `provider/model`.
    pub worker: Option<String>,
}

impl Judge for OwnLogin {
    fn ask(&self, question: &Question) -> Result<Answer, Trouble> {
        if let Some(small) = self.small_model() {
            match self.ask_model(question, Some(&small)) {
                // Not every login has every model of its provider.
                Err(trouble)
                    if !matches!(trouble.kind, TroubleKind::Passing { .. }) && trouble != question.unanswered() => {}
                answer => return answer,
            }
        }
        self.ask_model(question, self.worker.as_deref())
    }
}

impl OwnLogin {
    fn ask_model(&self, question: &Question, model: Option<&str>) -> Result<Answer, Trouble> {
        // Outside the project, whose AGENTS.md the worker can write.
        let empty = tempfile::tempdir().map_err(|error| Trouble::other(format!("cannot make a folder: {error}")))?;
        let mut settings = own_settings()?;
        let agent = json!({"mode": "primary", "prompt": "Answer the message as it asks.", "permission": {"*": "deny"}});
        set(&mut settings, "agent", AGENT, agent);
        settings["share"] = "disabled".into();
        let mut command = Command::new(NAME);
        command.args(["run", "--pure", "--format", "json", "--agent", AGENT, "--title", AGENT]);
        command.args(model.iter().flat_map(|model| ["--model", model]));
        command.current_dir(&empty).env("PWD", empty.path()).env(INERT, "1").env(OWN_SETTINGS, settings.to_string());
        // So that the user's list of sessions, and `opencode --continue`, never show the judge's.
        command.env("OPENCODE_DB", ":memory:");
        if let Some(file) = self.project_settings().filter(|_| std::env::var_os("OPENCODE_CONFIG").is_none()) {
            command.env("OPENCODE_CONFIG", file);
        }
        let output = question.put_to(command)?;
        let mut answer = Answer::default();
        for event in output.stdout.text().lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            match events::text(&event["type"]) {
                "text" => answer.text += events::text(&event["part"]["text"]),
                "step_finish" => {
                    let model = model.and_then(|model| model.split_once('/')).unwrap_or_default().1.into();
                    answer.usage = Some(Usage { model, ..events::usage(&event["part"]) });
                }
                "error" => return Err(events::trouble(&event["error"]).unwrap_or_else(|| question.unanswered())),
                _ => {}
            }
        }
        if output.succeeded() { Ok(answer) } else { Err(Trouble::other(output.complaint())) }
    }

    /// They may define the worker's provider.
    fn project_settings(&self) -> Option<PathBuf> {
        self.project
            .ancestors()
            .flat_map(|folder| [folder.join(".opencode"), folder.to_owned()])
            .find_map(|folder| settings_in(&folder))
    }

    /// The user's `small_model`, else the newest small one in OpenCode's catalogue. Never of another provider.
    fn small_model(&self) -> Option<String> {
        let (provider, _) = self.worker.as_deref()?.split_once('/')?;
        let home = std::env::home_dir()?;
        let files = self.project_settings().into_iter().chain(settings_in(&settings_folder(&home)));
        let mut chosen =
            files.filter_map(|file| Some(Settings::open(&file).ok()?.value()["small_model"].as_str()?.to_owned()));
        chosen.find(|model| model.split_once('/').is_some_and(|(its, _)| its == provider)).or_else(|| {
            let catalogue = std::fs::read(folder(&home, "XDG_CACHE_HOME", ".cache").join("models.json")).ok()?;
            let catalogue: Value = serde_json::from_slice(&catalogue).ok()?;
            Some(format!("{provider}/{}", newest_small(&catalogue[provider]["models"])?))
        })
    }
}

fn settings_in(folder: &Path) -> Option<PathBuf> {
    SETTINGS_FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

fn newest_small(models: &Value) -> Option<&String> {
    SMALL_FAMILIES.iter().find_map(|family| {
        let members = models.as_object()?.iter().filter(|(_, model)| model["family"] == *family);
        Some(members.max_by_key(|(_, model)| model["release_date"].as_str())?.0)
    })
}
