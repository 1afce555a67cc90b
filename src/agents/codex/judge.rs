//! A judge on Codex's own login: one turn of a thread that is never saved, with nothing to work with.

use std::path::Path;
use std::time::Instant;

use serde_json::{Map, Value, json};

use super::items::{self, list, string};
use super::options::Options;
use super::server::{self, Server};
use crate::engine::{Trouble, TroubleKind};
use crate::judge::{Answer, Judge, Question};
use crate::referee::Workplace;

/// What OpenAI's small models have in their names.
const SMALL: [&str; 2] = ["-luna", "-mini"];
/// In place of Codex's own 21 KB.
const INSTRUCTIONS: &str = "Answer with text alone.";
const FEATURES_OFF: [&str; 15] = [
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "unbounded_connection_retries",
    "view_image",
];
const SETTINGS_OFF: [&str; 9] = [
    "agents.enabled",
    "include_apps_instructions",
    "include_collaboration_mode_instructions",
    "include_environment_context",
    "include_permissions_instructions",
    "skills.bundled.enabled",
    "skills.include_instructions",
    "tools.experimental_request_user_input.enabled",
    "tools.update_plan.enabled",
];

pub struct CodexJudge {
    flags: Vec<String>,
    workers_model: Option<String>,
}

impl CodexJudge {
    pub fn new(workplace: &Workplace) -> Self {
        let flags = Options::read(workplace.agent_args).map(|options| options.flags(workplace.folder));
        // A live session's own flags are not known, and the work must not go to the default provider instead.
        let provider = workplace.session.transcript.as_deref().and_then(super::latest::provider);
        let provider = provider.map(|name| format!("--config=model_provider={}", toml::Value::from(name)));
        Self {
            flags: flags.into_iter().flatten().chain(provider).collect(),
            workers_model: workplace.session.model.clone(),
        }
    }
}

impl Judge for CodexJudge {
    fn ask(&self, question: &Question) -> Result<Answer, Trouble> {
        let start = Instant::now();
        // Outside the work tree, where the worker could have left settings or instructions.
        let server = Server::start(Path::new("/"), &self.flags)?;
        let mut hearing =
            Hearing { server, question, give_up: &|| start.elapsed() > question.timeout || (question.cancel)() };
        let settings = hearing.call("config/read", json!({}))?["config"].take();
        let bare = bare(&settings, &hearing.call("skills/list", json!({}))?);
        // The catalogue lists OpenAI's models whoever the provider is.
        if matches!(settings["model_provider"].as_str(), None | Some("openai")) {
            let models = hearing.call("model/list", json!({}))?;
            let mut names = list(&models["data"]).iter().map(|model| string(&model["model"]));
            if let Some(small) = names.find(|name| SMALL.iter().any(|mark| name.contains(mark))) {
                match hearing.hear(Some(small), &bare) {
                    // The account or its gateway may not offer that model.
                    Err(trouble) if trouble.kind == TroubleKind::Other && !(hearing.give_up)() => {}
                    outcome => return outcome,
                }
            }
        }
        hearing.hear(self.workers_model.as_deref(), &bare)
    }
}

/// Settings that leave the model with the question alone. A skill would be attached wherever evidence names it.
fn bare(settings: &Value, skills: &Value) -> Value {
    let mut bare = Map::new();
    let features = FEATURES_OFF.iter().map(|feature| format!("features.{feature}"));
    bare.extend(features.chain(SETTINGS_OFF.map(str::to_owned)).map(|key| (key, false.into())));
    let servers = settings["mcp_servers"].as_object().into_iter().flat_map(Map::keys);
    let skills = list(&skills["data"]).iter().flat_map(|folder| list(&folder["skills"]));
    let others = [
        ("mcp_servers", servers.map(|name| (name.clone(), json!({"enabled": false}))).collect()),
        ("skills.config", skills.map(|skill| json!({"path": skill["path"], "enabled": false})).collect()),
        ("web_search", json!("disabled")),
        ("project_doc_max_bytes", json!(0)),
        ("notify", json!([])),
    ];
    bare.extend(others.map(|(key, value)| (key.to_owned(), value)));
    bare.into()
}

struct Hearing<'a> {
    server: Server,
    question: &'a Question<'a>,
    give_up: &'a dyn Fn() -> bool,
}

impl Hearing<'_> {
    fn until<T>(&mut self, take: &mut dyn FnMut(&Value) -> Option<Result<T, Trouble>>) -> Result<T, Trouble> {
        self.server.until(self.give_up, take).unwrap_or_else(|| Err(self.question.unanswered()))
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value, Trouble> {
        self.server.send(method, params);
        self.until(&mut |message| server::outcome(method, message))
    }

    fn hear(&mut self, model: Option<&str>, settings: &Value) -> Result<Answer, Trouble> {
        let thread = json!({
            "model": model, "ephemeral": true, "environments": [], "sandbox": "read-only", "approvalPolicy": "never",
            "baseInstructions": INSTRUCTIONS, "developerInstructions": "", "config": settings,
        });
        let started = self.call("thread/start", thread)?;
        let input = json!([{"type": "text", "text": self.question.prompt}]);
        self.server.send("turn/start", json!({"threadId": started["thread"]["id"], "input": input, "effort": "low"}));
        let mut answer = Answer::default();
        self.until(&mut |message| {
            let params = &message["params"];
            match string(&message["method"]) {
                "item/completed" if items::is(&params["item"], "agent_message") => {
                    answer.text = items::text(&params["item"])
                }
                "thread/tokenUsage/updated" => {
                    answer.usage = Some(items::usage("", string(&started["model"]), &params["tokenUsage"]["total"]));
                }
                "turn/completed" if params["turn"]["status"] == "completed" => return Some(Ok(())),
                "turn/completed" => return Some(Err(server::trouble(&params["turn"]["error"], None))),
                _ => return server::outcome("turn/start", message)?.err().map(Err),
            }
            None
        })?;
        Ok(answer)
    }
}
