//! The one meaning of the globs in a goal's scope.

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{ContractError, error::shown};

/// Patterns as in `.gitignore`, matched against paths from the goal's folder.
#[derive(Debug, Clone, Default)]
pub struct Globs {
    /// By the number of leading `../`, so that no wildcard matches a way out of the goal's folder.
    by_climb: BTreeMap<usize, GlobSet>,
}

/// Compiles `patterns`, or names the first that is no glob.
pub fn globs(patterns: &[String]) -> Result<Globs, ContractError> {
    let refuse =
        |pattern: &str, problem: &str| ContractError::Glob { pattern: shown(pattern), problem: shown(problem) };
    let mut builders = BTreeMap::<usize, GlobSetBuilder>::new();
    for pattern in patterns {
        if pattern.trim().is_empty() {
            return Err(refuse(pattern, "it is empty"));
        }
        if pattern.starts_with('!') {
            return Err(refuse(pattern, "a scope has no negation, so use --only and --protect together"));
        }
        let (climb, parts) = climb(pattern);
        let depth = if pattern.trim_end_matches('/').contains('/') || parts.is_empty() { "" } else { "**/" };
        let path = if parts.is_empty() { "**".to_owned() } else { parts.join("/") };
        // Brackets are also plain characters in paths such as `app/[id]/page.tsx`.
        let literal = path.contains('[').then(|| path.replace('[', r"\[").replace(']', r"\]"));
        for path in [Some(path), literal].into_iter().flatten() {
            let glob = GlobBuilder::new(&format!("{depth}{path}")).literal_separator(true).build();
            let glob = glob.map_err(|error| refuse(pattern, &error.kind().to_string()))?;
            builders.entry(climb).or_insert_with(GlobSetBuilder::new).add(glob);
        }
    }
    let built = builders.into_iter().map(|(climb, builder)| Ok((climb, builder.build()?)));
    let by_climb = built.collect::<Result<_, globset::Error>>();
    Ok(Globs { by_climb: by_climb.map_err(|error| refuse(&patterns.join(" "), &error.to_string()))? })
}

/// The number of leading `..` in a path, and the names after them.
fn climb(path: &str) -> (usize, Vec<&str>) {
    let mut parts: Vec<&str> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    let climb = parts.iter().take_while(|part| **part == "..").count();
    (climb, parts.split_off(climb))
}

impl Globs {
    /// Whether a pattern matches `path` or a folder that holds it.
    pub fn matches(&self, path: &str) -> bool {
        let (climb, parts) = climb(path);
        self.by_climb.get(&climb).is_some_and(|set| (1..=parts.len()).any(|end| set.is_match(parts[..end].join("/"))))
    }

    pub fn is_empty(&self) -> bool {
        self.by_climb.is_empty()
    }
}

/// The patterns that mean in the subfolder `below` what `pattern` means at the top.
pub(super) fn seen_from(below: &str, pattern: &str) -> Vec<String> {
    let folders: Vec<&str> = below.split('/').filter(|part| !part.is_empty()).collect();
    if folders.is_empty() {
        return vec![pattern.to_owned()];
    }
    let (_, mut parts) = climb(pattern);
    if !pattern.trim_end_matches('/').contains('/') {
        parts.insert(0, "**");
    }
    if globs(&[pattern.to_owned()]).is_ok_and(|whole| whole.matches(&folders.join("/"))) {
        parts.push("**");
    }
    // Follows the pattern down towards the subfolder: a file that is n folders up is named with n times `../`.
    let mut seen = Vec::new();
    let mut rest = &parts[..];
    for depth in 0..=folders.len() {
        let up = if depth == folders.len() { "./".to_owned() } else { "../".repeat(folders.len() - depth) };
        seen.push(up + &rest.join("/"));
        let fits = |part: &str| {
            folders.get(depth).is_some_and(|folder| globs(&[part.to_owned()]).is_ok_and(|glob| glob.matches(folder)))
        };
        match rest {
            ["**", next, more @ ..] if !more.is_empty() && fits(next) => {
                seen.extend(seen_from(&folders[depth + 1..].join("/"), &format!("./{}", more.join("/"))));
            }
            ["**", ..] => {}
            [first, more @ ..] if !more.is_empty() && fits(first) => rest = more,
            _ => break,
        }
    }
    seen
}
