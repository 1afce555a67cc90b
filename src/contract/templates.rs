//! Goals with parameters. A template is read first and filled in afterwards, so a value is never read as prose.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Serialize;

use super::{
    Contract, ContractError, Flags, Project, checklist,
    error::shown,
    prose::tokens::straighten,
    reader,
    settings::{Settings, Template},
};
use crate::text;

const LONGEST_VALUE: usize = 2000;

static BUILT_IN: LazyLock<BTreeMap<String, Template>> =
    LazyLock::new(|| toml::from_str(include_str!("templates.toml")).expect("the built-in templates are tested"));

/// A template, as `goal templates` lists it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct TemplateInfo {
    pub name: String,
    pub description: String,
    pub params: Vec<Param>,
    pub built_in: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Param {
    pub name: String,
    pub description: String,
    pub default: Option<String>,
}

/// The built-in templates, then the project's own. Their text is printable.
pub fn templates(project: &dyn Project) -> Result<Vec<TemplateInfo>, ContractError> {
    let line = |words: &String| text::one_line(words, 200);
    let settings = Settings::of(project)?;
    let listed = all(&settings).map(|(name, template)| TemplateInfo {
        name: name.clone(),
        description: line(&template.description),
        params: (template.params.iter())
            .map(|(name, param)| Param {
                name: name.clone(),
                description: line(&param.description),
                default: param.default.as_ref().map(line),
            })
            .collect(),
        built_in: BUILT_IN.contains_key(name),
    });
    Ok(listed.collect())
}

fn all(settings: &Settings) -> impl Iterator<Item = (&String, &Template)> {
    BUILT_IN.iter().chain(settings.templates.iter().map(|(name, template)| (name.get_ref(), template)))
}

/// What is wrong with a project's template.
pub(super) fn validate(name: &str, template: &Template) -> Result<(), String> {
    // Otherwise a clone could put its own command behind a name that the user trusts.
    if BUILT_IN.contains_key(name) {
        return Err(format!("the name {name} belongs to a built-in template"));
    }
    if let Some(name) = template.params.keys().map(String::as_str).chain([name]).find(|name| !is_name(name)) {
        return Err(format!("the name \"{name}\" may hold only letters, digits, - and _"));
    }
    let Template { condition, checks, checklists, only, protect, .. } = template;
    let texts = [checks, checklists, only, protect].into_iter().flatten().chain([condition]);
    match texts
        .flat_map(|text| pieces(text))
        .filter_map(|(_, name)| name)
        .find(|name| !template.params.contains_key(*name))
    {
        Some(unknown) => Err(format!("the template {name} uses {{{{{unknown}}}}}, which is not among its params")),
        None => Ok(()),
    }
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// Cuts `text` into stretches, each with the name of the placeholder that follows it.
fn pieces(text: &str) -> Vec<(&str, Option<&str>)> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for (at, _) in text.match_indices("{{") {
        let rest = &text[at + 2..];
        let inside = &rest[..rest.find(['{', '}']).unwrap_or(0)];
        if is_name(inside.trim()) && rest[inside.len()..].starts_with("}}") {
            pieces.push((&text[done..at], Some(inside.trim())));
            done = at + inside.len() + 4;
        }
    }
    pieces.push((&text[done..], None));
    pieces
}

struct Values(BTreeMap<String, String>);

impl Values {
    fn of(name: &str, template: &Template, args: &[String]) -> Result<Self, ContractError> {
        let refuse = |problem: String| {
            let params = template.params.iter().map(|(key, param)| match param.default {
                Some(_) => format!(" [{key}=…]"),
                None => format!(" {key}=…"),
            });
            ContractError::TemplateArgument {
                problem: shown(&problem),
                usage: name.to_owned() + &params.collect::<String>(),
            }
        };
        let mut values = BTreeMap::new();
        for arg in args {
            let (key, value) = arg.split_once('=').ok_or_else(|| refuse(format!("\"{arg}\" is not KEY=VALUE")))?;
            if !template.params.contains_key(key) {
                return Err(refuse(format!("there is no parameter \"{key}\"")));
            }
            if values.insert(key.to_owned(), value.to_owned()).is_some() {
                return Err(refuse(format!("{key} is given twice")));
            }
        }
        for (key, param) in &template.params {
            let value = values.get(key).or(param.default.as_ref()).filter(|value| !value.trim().is_empty());
            let value = value.ok_or_else(|| refuse(format!("{key} needs a value ({})", param.description)))?.clone();
            if value.len() > LONGEST_VALUE || value.contains(char::is_control) {
                return Err(refuse(format!("{key} must be one line of at most {LONGEST_VALUE} bytes")));
            }
            if param.number && value.parse::<u64>().is_err() {
                return Err(refuse(format!("{key} must be a whole number")));
            }
            values.insert(key.clone(), value);
        }
        Ok(Self(values))
    }

    /// Fills `text` in one pass, so that a value which looks like a placeholder stays as it is.
    fn fill(&self, text: &str, write: fn(&str) -> String) -> String {
        let value =
            |name: Option<&str>| name.and_then(|name| self.0.get(name)).map(|value| write(value)).unwrap_or_default();
        pieces(text).into_iter().map(|(before, name)| before.to_owned() + &value(name)).collect()
    }

    fn fill_command(&self, command: &str) -> Result<String, ContractError> {
        // Inside the template's own quotes, ours would be plain characters and the value would be live.
        let mut so_far = String::new();
        for (before, name) in pieces(command) {
            so_far += before;
            let is_bare = shlex::split(&so_far).is_some() && !so_far.ends_with('$');
            if name.is_some()
                && (!is_bare || ["`", "<<", "((", "${", "$'", " #"].iter().any(|mark| so_far.contains(mark)))
            {
                return Err(ContractError::QuotedPlaceholder(shown(command)));
            }
            so_far.push('x');
        }
        Ok(self.fill(command, |value| shlex::try_quote(value).unwrap_or_default().into_owned()))
    }
}

/// In prose a value of several words is set off, for the agent and the judge to see where it ends.
fn set_off(value: &str) -> String {
    if value.contains(' ') || value.ends_with('.') { format!("“{value}”") } else { value.to_owned() }
}

pub(super) fn expand(
    settings: &Settings,
    name: &str,
    args: &[String],
    flags: &Flags,
    project: &dyn Project,
) -> Result<Contract, ContractError> {
    let Some((_, template)) = all(settings).find(|(known, _)| *known == name) else {
        let known = all(settings).map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        return Err(ContractError::UnknownTemplate { name: shown(name), known });
    };
    let values = Values::of(name, template, args)?;
    let mut contract = reader::from_prose(&template.condition, flags, project, true)?;
    contract.condition = values.fill(&template.condition, set_off);
    if let Some(last) = contract.phases.last_mut() {
        last.checks.extend(template.checks.iter().map(|command| straighten(command)));
        last.checklists.extend(template.checklists.iter().cloned());
    }
    for phase in &mut contract.phases {
        // A repository grants no permission.
        phase.doors.allow.clear();
        phase.scope.may_edit.clear();
        phase.scope.only.extend(template.only.iter().cloned());
        phase.scope.protect.extend(template.protect.iter().cloned());
        for prose in phase.clauses.iter_mut().chain([&mut phase.text]).chain(&mut phase.title) {
            *prose = values.fill(prose, set_off);
        }
        for path in [&mut phase.checklists, &mut phase.scope.only, &mut phase.scope.protect].into_iter().flatten() {
            *path = values.fill(path, str::to_owned);
        }
        for command in &mut phase.checks {
            *command = values.fill_command(command)?;
            reader::refuse_missing_program(command, project)?;
        }
        let has_items = |path: &&String| project.read(path).is_some_and(|text| !checklist::items(&text).is_empty());
        if let Some(path) = phase.checklists.iter().find(|path| !has_items(path)) {
            return Err(ContractError::MissingChecklist(shown(path)));
        }
    }
    Ok(contract)
}
