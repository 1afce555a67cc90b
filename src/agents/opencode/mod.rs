//! OpenCode: live through a plugin, headless through ACP and the same plugin.

mod driven;
mod events;
mod hooks;
mod install;
mod judge;

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Agent;
use super::setup::{Diagnosis, Installation, SetupError};
use crate::driver::{Driver, Launch};
use crate::engine::Trouble;
use crate::judge::Judge;
use crate::referee::{Abilities, HookCall, HookReply, Host, Workplace};

const NAME: &str = "opencode";
/// Settings for one process, which win over the user's files.
const OWN_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

pub struct OpenCode;

/// The plugin's text, with `setup` as its `SETUP`.
fn plugin(setup: &Value) -> String {
    include_str!("../../../integrations/opencode/finishline.js").replacen(
        r#"{ command: ["goal", "hook", "opencode"] }"#,
        &setup.to_string(),
        1,
    )
}

/// OpenCode follows the XDG convention on every system.
fn folder(home: &Path, variable: &str, default: &str) -> PathBuf {
    let moved = std::env::var_os(variable).filter(|path| !path.is_empty());
    moved.map_or_else(|| home.join(default), PathBuf::from).join(NAME)
}

fn settings_folder(home: &Path) -> PathBuf {
    folder(home, "XDG_CONFIG_HOME", ".config")
}

/// What the user put in [`OWN_SETTINGS`], for us to add to.
fn own_settings() -> Result<Value, Trouble> {
    let text = std::env::var(OWN_SETTINGS).unwrap_or_default();
    match jsonc_parser::parse_to_serde_value::<Option<serde_json::Map<_, _>>>(&text, &Default::default()) {
        Ok(settings) => Ok(settings.unwrap_or_default().into()),
        Err(error) => Err(Trouble::other(format!("{OWN_SETTINGS} is not a JSON object ({error}); mend or unset it"))),
    }
}

/// Sets `section.key`, whatever the section was.
fn set(settings: &mut Value, section: &str, key: &str, value: Value) {
    let mut fields = settings[section].as_object().cloned().unwrap_or_default();
    fields.insert(key.into(), value);
    settings[section] = fields.into();
}

impl Host for OpenCode {
    fn name(&self) -> &'static str {
        NAME
    }

    /// It reports a cost only for models that it has a price for, so a bound on cost cannot rely on that.
    fn abilities(&self, _is_live: bool) -> Abilities {
        Abilities { doors: true, tokens: true, reports_cost: false, can_ask: false }
    }

    fn judge(&self, workplace: &Workplace) -> Option<Box<dyn Judge>> {
        Some(Box::new(judge::OwnLogin {
            project: workplace.folder.to_owned(),
            worker: workplace.session.model.clone(),
        }))
    }
}

impl Agent for OpenCode {
    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn package(&self) -> &'static str {
        "opencode-ai"
    }

    fn start(&self, launch: &Launch) -> Result<Box<dyn Driver>, Trouble> {
        driven::start(launch)
    }

    fn read_hook(&self, payload: &Value) -> Result<Option<HookCall>, String> {
        hooks::read(payload)
    }

    fn write_hook(&self, _payload: &Value, reply: &HookReply) -> Option<Value> {
        Some(hooks::write(reply))
    }

    fn install(&self, installation: &Installation) -> Result<Vec<String>, SetupError> {
        install::install(installation)
    }

    fn uninstall(&self, installation: &Installation) -> Result<(), SetupError> {
        install::uninstall(installation)
    }

    fn diagnose(&self, installation: &Installation) -> Vec<Diagnosis> {
        install::diagnose(installation)
    }
}
