//! `goal.toml`: what a repository may say about its goals. It comes with a clone, so it can only restrict, or offer
//! templates that the user must name.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::{ContractError, Project, globs, prose::tokens::straighten, templates};
use crate::text;

const LONGEST_FILE: usize = 1024 * 1024;

/// A repository's protected paths and goal templates.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(title = "goal.toml")]
pub(super) struct Settings {
    /// Files that no goal may change, written as in .gitignore.
    #[schemars(with = "Vec<String>", skip_serializing_if = "Vec::is_empty")]
    protect: Vec<Spanned<String>>,
    /// Goals with parameters, by name.
    #[schemars(with = "BTreeMap<String, Template>", skip_serializing_if = "BTreeMap::is_empty")]
    pub templates: BTreeMap<Spanned<String>, Template>,
}

/// A goal with parameters. {{name}} stands for a parameter's value.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Template {
    /// One line for `goal templates`.
    #[serde(default)]
    pub description: String,
    /// The condition, in prose. It is read before the values are filled in.
    pub condition: String,
    /// Shell commands that must succeed. Values are quoted, so write {{name}} outside any quotes.
    #[serde(default)]
    pub checks: Vec<String>,
    /// Markdown files whose boxes must all be ticked.
    #[serde(default)]
    pub checklists: Vec<String>,
    /// The only files that the agent may change.
    #[serde(default)]
    pub only: Vec<String>,
    /// Files that the agent must not change.
    #[serde(default)]
    pub protect: Vec<String>,
    /// The parameters, by name.
    #[serde(default)]
    pub params: BTreeMap<String, Parameter>,
}

/// A value that the user gives as NAME=VALUE.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameter {
    /// What to give.
    #[serde(default)]
    pub description: String,
    /// Without a default, the parameter is required.
    pub default: Option<String>,
    /// Accept only a whole number.
    #[serde(default)]
    pub number: bool,
}

impl Settings {
    pub fn of(project: &dyn Project) -> Result<Self, ContractError> {
        project.read("goal.toml").map_or(Ok(Self::default()), |file| Self::parse(&file))
    }

    fn parse(file: &str) -> Result<Self, ContractError> {
        if file.len() > LONGEST_FILE {
            return Err(ContractError::SettingsTooLong);
        }
        let mut file = file.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // Smart quotes are fine inside a string, so they count as quotes only where the file is no TOML with them.
        if file.parse::<toml::Table>().is_err() {
            file = straighten(&file);
        }
        let refuse = |at: usize, problem: &str| ContractError::Settings {
            line: file.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1,
            problem: text::one_line(problem, 300),
        };
        let settings: Self = toml::from_str(&file)
            .map_err(|error| refuse(error.span().map_or(0, |span| span.start), error.message()))?;
        for pattern in &settings.protect {
            globs(std::slice::from_ref(pattern.get_ref()))
                .map_err(|error| refuse(pattern.span().start, &error.to_string()))?;
        }
        for (name, template) in &settings.templates {
            templates::validate(name.get_ref(), template).map_err(|problem| refuse(name.span().start, &problem))?;
        }
        Ok(settings)
    }

    /// The protected globs, from the goal's folder.
    pub fn protected(&self, project: &dyn Project) -> Vec<String> {
        self.protected_from(&project.folder_below_settings())
    }

    fn protected_from(&self, below: &str) -> Vec<String> {
        self.protect.iter().flat_map(|pattern| super::scope::seen_from(below, pattern.get_ref())).collect()
    }
}

/// The globs that an earlier `goal.toml` protects, from the folder `below` it. One that was invalid protected nothing.
pub fn protected_by(file: &str, below: &str) -> Vec<String> {
    Settings::parse(file).unwrap_or_default().protected_from(below)
}
