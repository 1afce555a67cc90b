//! The rules and variables of a Makefile or justfile.

use std::collections::HashMap;

use super::Read;

const MAX_EXPANSIONS: usize = 6;
const MAX_LINE: usize = 64 * 1024;

#[derive(Default)]
pub struct Rule {
    pub needs: Vec<String>,
    /// Each line, and how many of make's conditions stand around it.
    pub recipe: Vec<(String, usize)>,
}

#[derive(Default)]
pub struct Makefile {
    pub rules: HashMap<String, Rule>,
    pub default: Option<String>,
    variables: HashMap<String, String>,
    /// The exported variables, as `NAME=value`.
    pub exported: Vec<String>,
}

impl Makefile {
    /// A justfile indents with spaces. `include` gives the text of an included file.
    pub fn parse(text: &str, is_just: bool, include: Read) -> Self {
        let mut file = Self::default();
        file.read(text, is_just, Some(include));
        if let Some(goal) = file.variables.get(".DEFAULT_GOAL") {
            file.default = Some(goal.clone());
        }
        file
    }

    fn read(&mut self, text: &str, is_just: bool, include: Option<Read>) {
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let (mut targets, mut is_new, mut conditions) = (Vec::<String>::new(), false, 0_usize);
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
            let mut command = (line.starts_with('\t') || is_just && line.starts_with(' ')).then_some(line);
            let bare = line.split(" #").next().unwrap_or(line).trim();
            let assignment = bare.split_once('=').filter(|(name, _)| !name.trim_end_matches(':').contains(':'));
            if command.is_some() {
            } else if ["ifdef", "ifndef", "ifeq", "ifneq"].iter().any(|start| bare.starts_with(start)) {
                conditions += 1;
            } else if bare == "endif" {
                conditions = conditions.saturating_sub(1);
            } else if let Some((name, value)) = assignment.filter(|(name, _)| !is_just || name.ends_with(':')) {
                self.assign(name, if is_just { value.trim().trim_matches(['"', '\'']) } else { value.trim() });
            } else if let Some(paths) = bare.trim_start_matches('-').strip_prefix("include ") {
                let texts: Vec<_> = self.expand(paths).split_whitespace().filter_map(|path| include?(path)).collect();
                texts.iter().for_each(|text| self.read(text, is_just, None));
            } else if let Some((names, rest)) = bare.split_once(':') {
                let (needs, inline) =
                    rest.split_once(';').map_or((rest, None), |(needs, inline)| (needs, Some(inline)));
                let names = self.expand(names.trim_start_matches('@'));
                targets =
                    names.split_whitespace().take(if is_just { 1 } else { usize::MAX }).map(str::to_owned).collect();
                self.default = self.default.take().or(targets.iter().find(|name| !name.starts_with('.')).cloned());
                let needs = self.expand(needs.trim_start_matches(':'));
                for target in &targets {
                    self.rules
                        .entry(target.clone())
                        .or_default()
                        .needs
                        .extend(needs.split_whitespace().map(str::to_owned));
                }
                (command, is_new) = (inline, !rest.starts_with(':'));
            }
            let Some(command) = command else { continue };
            for target in &targets {
                let rule = self.rules.entry(target.clone()).or_default();
                // A second recipe for a target replaces the first.
                if is_new {
                    rule.recipe.clear();
                }
                rule.recipe.push((command.trim().to_owned(), conditions));
            }
            is_new = false;
        }
    }

    fn assign(&mut self, left: &str, value: &str) {
        let name = left.trim_end_matches([':', '?', '+', ' ']).rsplit(' ').next().unwrap_or_default().to_owned();
        let value = match self.variables.get(&name) {
            Some(old) if left.ends_with('+') => format!("{old} {value}"),
            Some(old) if left.ends_with('?') => old.clone(),
            _ => value.to_owned(),
        };
        self.exported.extend(left.starts_with("export ").then(|| format!("{name}={value}")));
        self.variables.insert(name, value);
    }

    /// Whether failures of the target's recipe are ignored by a setting of the whole file.
    pub fn ignores(&self, target: &str) -> bool {
        let by_rule = self
            .rules
            .get(".IGNORE")
            .is_some_and(|rule| rule.needs.is_empty() || rule.needs.iter().any(|name| name == target));
        let flags = self.variables.get("MAKEFLAGS").map_or("", String::as_str);
        let shell = self.variables.get("SHELL").and_then(|shell| shell.trim().rsplit('/').next());
        by_rule
            || matches!(shell, Some("true" | "echo" | ":"))
            || flags.split(' ').any(|flag| ["-i", "--ignore-errors", "-n"].contains(&flag))
    }

    /// The text with the file's variables filled in. Unknown ones stay for the shell to see as unknown.
    pub fn expand(&self, text: &str) -> String {
        let mut text = text.replace("$(MAKE)", "make").replace("${MAKE}", "make");
        for _ in 0..MAX_EXPANSIONS {
            for (open, close) in [("$(", ")"), ("${", "}"), ("{{", "}}")] {
                let mut pieces = text.split(open);
                let mut filled = pieces.next().unwrap_or_default().to_owned();
                for piece in pieces {
                    let known =
                        piece.split_once(close).and_then(|(name, rest)| Some((self.variables.get(name.trim())?, rest)));
                    filled.extend(
                        known.filter(|_| filled.len() < MAX_LINE).map_or([open, piece], |(value, rest)| [value, rest]),
                    );
                }
                text = filled;
            }
        }
        text
    }
}
