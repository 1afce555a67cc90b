//! Markdown checklists, which are checked without a command.

use super::prose::tokens::uncoloured;
use crate::text;

const MOST_LISTED: usize = 15;

/// Whether every box is ticked, and what is missing where not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Review {
    pub passed: bool,
    pub report: String,
}

pub(super) struct Item<'a> {
    ticked: bool,
    text: &'a str,
}

/// Compares a checklist's text from when the goal was set with its text now. `None` is a missing file.
pub fn review(at_start: Option<&str>, now: Option<&str>) -> Review {
    let failed = |report: &str| Review { passed: false, report: report.to_owned() };
    let Some(now) = now.map(items) else {
        return failed(if at_start.is_some() {
            "the checklist was deleted; restore it"
        } else {
            "the file does not exist"
        });
    };
    let open: Vec<&Item> = now.iter().filter(|item| !item.ticked).collect();
    let before = at_start.map(items).unwrap_or_default();
    let deleted = deleted(&before, &now);
    if now.is_empty() && deleted.is_empty() {
        return failed("the file has no \"- [ ]\" items");
    }
    let mut report = format!("{} of {} ticked", now.len() - open.len(), text::count(now.len() + deleted.len(), "item"));
    for (state, items) in [("open", &open), ("deleted or reworded, which does not count as done", &deleted)] {
        if !items.is_empty() {
            report += &format!("\n{} {state}:", items.len());
            for item in items.iter().take(MOST_LISTED) {
                report += &format!("\n- {}", text::one_line(item.text, 160));
            }
            if items.len() > MOST_LISTED {
                report += &format!("\n… and {} more", items.len() - MOST_LISTED);
            }
        }
    }
    Review { passed: open.is_empty() && deleted.is_empty(), report }
}

/// The boxes that a reader of the rendered file would see: none from code blocks or comments.
pub(super) fn items(markdown: &str) -> Vec<Item<'_>> {
    let mut hidden_until = None;
    let mut items = Vec::new();
    for line in markdown.trim_start_matches('\u{feff}').split(['\n', '\r']) {
        let line = uncoloured(line).trim_start_matches(|c: char| c.is_whitespace() || c == '>');
        if let Some(end) = hidden_until {
            hidden_until = (!line.contains(end)).then_some(end);
        } else if let Some(item) = item(line) {
            items.push(item);
        } else {
            hidden_until = [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")]
                .into_iter()
                .find(|(start, end)| {
                    line.strip_prefix(start).is_some_and(|rest| !rest.trim_start_matches(['`', '~']).contains(end))
                })
                .map(|(_, end)| end);
        }
    }
    items
}

fn item(line: &str) -> Option<Item<'_>> {
    let numbered = || line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['.', ')']);
    let boxed = line.strip_prefix(['-', '*', '+']).or_else(numbered)?.trim_start().strip_prefix('[')?;
    let (mark, text) = boxed.split_once(']')?;
    let is_link = text.starts_with(['(', '[']);
    (mark.chars().count() <= 1 && !is_link).then(|| Item { ticked: mark.eq_ignore_ascii_case("x"), text: text.trim() })
}

/// The items that were open and are gone. One may move, or gain a note at its end.
fn deleted<'a>(before: &'a [Item], now: &[Item]) -> Vec<&'a Item<'a>> {
    let mut left = std::collections::BTreeMap::<String, usize>::new();
    for item in now {
        *left.entry(words(item.text)).or_default() += 1;
    }
    let mut unmatched = before.iter().collect::<Vec<_>>();
    unmatched.sort_by_key(|item| item.ticked);
    // Exact matches go first, so that "add login" cannot take the line of "add login tests".
    for exact in [true, false] {
        unmatched.retain(|item| {
            let wanted = words(item.text);
            let found = left.range_mut(wanted.clone()..).next();
            let Some((key, count)) = found.filter(|(key, _)| **key == wanted || !exact && key.starts_with(&wanted))
            else {
                return true;
            };
            *count -= 1;
            if *count == 0 {
                let key = key.clone();
                left.remove(&key);
            }
            false
        });
    }
    unmatched.retain(|item| !item.ticked);
    unmatched
}

/// An item without its case, punctuation and emphasis.
fn words(text: &str) -> String {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(|word| word.to_lowercase() + " ")
        .collect()
}
