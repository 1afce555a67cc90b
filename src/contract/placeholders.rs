//! Finds the blanks that someone forgot to fill in.

use std::ops::Range;

const LONGEST: usize = 48;
/// In angle or single curly brackets, other words are markup, types or routes.
const BLANK_WORDS: [&str; 19] = [
    "task",
    "state",
    "goal",
    "condition",
    "command",
    "cmd",
    "path",
    "file",
    "name",
    "your",
    "insert",
    "feature",
    "module",
    "n",
    "url",
    "number",
    "here",
    "x",
    "package",
];

/// Each `[task]`, `<your command>` or `{{name}}` in prose.
pub(super) fn in_prose(text: &str) -> impl Iterator<Item = Range<usize>> {
    bracketed(text).filter(|found| {
        let is_link_or_box = text[found.end..].starts_with(['(', '[', ':']) && text[found.start..].starts_with('[')
            || found.len() < 4 && text[found.start..].starts_with('[');
        !is_link_or_box
    })
}

/// The first one in a command, where square brackets and single braces belong to the shell.
pub(super) fn in_code(code: &str) -> Option<Range<usize>> {
    bracketed(code).find(|found| code[found.start..].starts_with('<') || code[found.start..].starts_with("{{"))
}

fn bracketed(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(['[', '<', '{']).filter_map(|(at, _)| {
        let rest = &text[at..text.floor_char_boundary(at + LONGEST)];
        let (open, close) =
            [("{{", "}}"), ("{", "}"), ("[", "]"), ("<", ">")].into_iter().find(|(open, _)| rest.starts_with(open))?;
        let inside = &rest[open.len()..open.len() + rest[open.len()..].find(close)?];
        let is_attached = text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || "/${]".contains(c));
        let is_words = inside.trim().starts_with(char::is_alphabetic)
            && inside.chars().all(|c| c.is_alphabetic() || " _-".contains(c));
        let is_blank = open == "{{"
            || open == "[" && !["skip ci", "package", "workspace", "dependencies"].contains(&inside)
            || inside.split([' ', '_', '-']).any(|word| BLANK_WORDS.contains(&word.to_lowercase().as_str()))
                && inside.trim() == inside;
        (!is_attached && is_words && is_blank).then(|| at..at + open.len() + inside.len() + close.len())
    })
}
