//! The four pinned agents, and how each is pointed at the scripted model.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::wait::wait_for;
use crate::world::{World, write_file};

/// Claude Code remembers its approval of a key by the last 20 characters, so this one has no more.
const KEY: &str = "dummy-key-for-tests";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    OpenCode,
}

impl Agent {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::OpenCode];

    /// The name of its program, and its name for `goal --agent`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::OpenCode => "opencode",
        }
    }

    /// The pinned program. Fails the test if it is not installed.
    pub fn program(self) -> PathBuf {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("agents");
        let program = folder.join("node_modules/.bin").join(self.name());
        assert!(program.exists(), "{} is not installed. Run: npm ci --prefix {}", self.name(), folder.display());
        program
    }

    /// Writes its settings into `home`, trusting `work`, and gives the variables that it needs to reach `url`.
    pub fn configure(self, home: &Path, work: &Path, url: &str) -> Vec<(String, String)> {
        let variables: &[(&str, &str)] = match self {
            Self::Claude => {
                let onboarded = json!({
                    "hasCompletedOnboarding": true, "theme": "dark",
                    "customApiKeyResponses": {"approved": [KEY], "rejected": []},
                    "projects": {work.to_string_lossy(): {"hasTrustDialogAccepted": true}},
                });
                write_file(&home.join(".claude.json"), format!("{onboarded:#}\n"));
                &[
                    ("ANTHROPIC_BASE_URL", url),
                    ("ANTHROPIC_API_KEY", KEY),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                    ("DISABLE_AUTOUPDATER", "1"),
                    ("DISABLE_TELEMETRY", "1"),
                ]
            }
            Self::Codex => {
                let settings = format!(
                    "model = \"mock-model\"\nmodel_provider = \"mock\"\ncheck_for_update_on_startup = false\n\n\
                     [analytics]\nenabled = false\n\n\
                     [model_providers.mock]\nname = \"mock\"\nbase_url = \"{url}/v1\"\nenv_key = \"MOCK_KEY\"\n\
                     wire_api = \"responses\"\n\n\
                     [projects.{work:?}]\ntrust_level = \"trusted\"\n"
                );
                write_file(&home.join(".codex/config.toml"), settings);
                &[("MOCK_KEY", KEY)]
            }
            Self::Gemini => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "model": {"name": "gemini-2.5-pro"},
                    "privacy": {"usageStatisticsEnabled": false},
                    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                });
                write_file(&home.join(".gemini/settings.json"), format!("{settings:#}\n"));
                &[("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", KEY), ("GEMINI_CLI_TRUST_WORKSPACE", "true")]
            }
            Self::OpenCode => {
                let settings = json!({
                    "$schema": "https://opencode.ai/config.json",
                    "model": "mock/m",
                    "provider": {"mock": {
                        "npm": "@ai-sdk/openai-compatible",
                        "options": {"baseURL": format!("{url}/v1"), "apiKey": KEY},
                        "models": {"m": {"name": "m", "tool_call": true, "limit": {"context": 200_000, "output": 8000}}},
                    }},
                });
                write_file(&home.join(".config/opencode/opencode.json"), format!("{settings:#}\n"));
                &[
                    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                    // With a plugin it otherwise waits over a minute for the npm registry.
                    ("npm_config_offline", "true"),
                ]
            }
        };
        variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}

impl World {
    /// Runs `goal install`, and takes the steps that it leaves to the user.
    #[track_caller]
    pub fn install(&self, agent: Agent) {
        self.goal(["install", agent.name()]).run().expect_code(0);
        if agent == Agent::Codex {
            self.trust_codex_hooks();
        }
    }

    /// Does what "trust all" does in Codex's review of hooks.
    pub fn trust_codex_hooks(&self) {
        let mut server = self.command("codex").arg("app-server").interactive().spawn();
        let mut call = |method: &str, params: Value| {
            server.send(json!({"id": method, "method": method, "params": params}));
            let answer = wait_for(method, || {
                let mut messages = server.stdout().lines().flat_map(serde_json::from_str).collect::<Vec<Value>>();
                messages.retain(|message| message["id"] == method);
                messages.pop()
            });
            assert!(answer["error"].is_null(), "{answer}");
            answer["result"].clone()
        };
        call("initialize", json!({"clientInfo": {"name": "testkit", "version": "0"}}));
        let listed = call("hooks/list", json!({"cwds": [self.work()]}));
        let hooks = listed["data"][0]["hooks"].as_array().expect("a list of hooks").iter();
        let state: Value = hooks
            .map(|hook| (hook["key"].as_str().unwrap_or_default(), json!({"trusted_hash": hook["currentHash"]})))
            .collect();
        let edit = json!({"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"});
        call("config/batchWrite", json!({"edits": [edit]}));
        server.wait();
    }
}
