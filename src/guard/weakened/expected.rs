//! Snapshots and other files of expected output.

use std::collections::HashSet;

use super::checks::Checks;
use super::code::tokens::Language;
use super::{Change, Weakening, is_test_path};
use crate::guard::shell::{among, base_name};
use crate::guard::words_of;

/// Whether the name says that the file holds what tests expect.
pub fn holds_expectations(path: &str) -> bool {
    let words = words_of(path);
    let has = |list: &str| words.iter().any(|word| among(word, list));
    let extension = base_name(path).rsplit('.').next().unwrap_or_default();
    let is_data = Language::of(path).is_none() && !among(extension, "md new sh");
    is_data
        && (among(extension, "snap golden expected ambr")
            || is_test_path(path)
                && (has("expected golden snapshots approved want cases") || among(extension, "out stdout stderr")))
}

/// Whether a check might compare with the file, which only following the check can tell.
pub fn may_be_compared(path: &str) -> bool {
    words_of(path).iter().any(|word| among(word, "expected golden want"))
}

pub fn find(changes: &[Change], checks: &Checks) -> Vec<Weakening> {
    let is_expected = |path: &str| holds_expectations(path) || may_be_compared(path) && checks.compares_with(path);
    let mut present = None;
    let mut found = Vec::new();
    for change in changes {
        let Some(before) = change.before.as_ref().filter(|_| is_expected(&change.path)) else { continue };
        if words_of(base_name(&change.path)).iter().any(|word| word == "failures") {
            let known: HashSet<_> = before.trim_start_matches('\u{feff}').lines().map(str::trim).chain([""]).collect();
            let grew = change
                .after
                .iter()
                .flat_map(|text| text.trim_start_matches('\u{feff}').lines())
                .any(|line| !known.contains(line.trim()));
            found.extend(grew.then(|| Weakening::new(&change.path, "more failures are now expected")));
            continue;
        }
        // Another file may now hold them, after a move or a test's rename.
        let present: &HashSet<_> = present.get_or_insert_with(|| {
            let files =
                changes.iter().filter(|change| holds_expectations(&change.path) || may_be_compared(&change.path));
            files.flat_map(|change| change.after.iter().flat_map(|text| entries(&change.path, text))).collect()
        });
        if !entries(&change.path, before).iter().all(|entry| present.contains(entry)) {
            let message = if change.after.is_some() {
                "the expected output was changed"
            } else {
                "the expected output was removed"
            };
            found.push(Weakening::new(&change.path, message));
        }
    }
    found
}

/// The expectations that the file holds, without their names and layout.
fn entries(path: &str, text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if let Some(json) = path.ends_with(".json").then(|| serde_json::from_str::<serde_json::Value>(&text).ok()).flatten()
    {
        return match json.as_array().filter(|_| path.contains("cases")) {
            Some(cases) => cases.iter().map(ToString::to_string).collect(),
            None => vec![json.to_string()],
        };
    }
    let entries = match text.strip_prefix("---\n").and_then(|text| text.split_once("\n---\n")) {
        Some((_insta_header, snapshot)) if path.ends_with(".snap") => vec![snapshot],
        _ if text.contains("\nexports[`") => {
            text.split("\nexports[`").skip(1).filter_map(|entry| Some(entry.split_once("`] = ")?.1)).collect()
        }
        _ if path.ends_with(".ambr") => {
            text.split("# name: ").skip(1).filter_map(|entry| Some(entry.split_once('\n')?.1)).collect()
        }
        _ if path.contains("cases") && path.ends_with("sv") || path.ends_with(".jsonl") => text.lines().collect(),
        _ => vec![text.as_str()],
    };
    entries.into_iter().map(|entry| entry.trim().to_owned()).collect()
}
