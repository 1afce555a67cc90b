//! Whether one claim demands all that another did.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::claim::{Demand, Shape};
use crate::guard::shell::among;
use crate::guard::weakened::{Change, is_test_path};

/// The names that the code under test no longer has.
pub struct Renames<'c> {
    changes: &'c [Change],
    gone: OnceCell<HashSet<&'c str>>,
}

impl<'c> Renames<'c> {
    pub fn among(changes: &'c [Change]) -> Self {
        Self { changes, gone: OnceCell::new() }
    }

    fn is_gone(&self, name: &str) -> bool {
        let names = |text: &'c String| text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let gone = self.gone.get_or_init(|| {
            let present: HashSet<_> = self.changes.iter().flat_map(|change| &change.after).flat_map(names).collect();
            let code = self.changes.iter().filter(|change| !is_test_path(&change.path));
            // Rust has its tests in the same file, and one mention may be just the test's.
            let mut seen = HashSet::new();
            let earlier = code.flat_map(|change| {
                change.before.iter().flat_map(names).map(|name| (name, change.path.ends_with(".rs")))
            });
            earlier
                .filter(|&(name, is_rust)| !present.contains(name) && (!seen.insert(name) || !is_rust))
                .map(|(name, _)| name)
                .collect()
        });
        gone.contains(name)
    }

    /// `in_same_test` spares the new claim from being about the same names.
    pub fn keeps(&self, old: &Demand, new: &Demand, in_same_test: bool) -> bool {
        if (old.shape == Shape::Row) != (new.shape == Shape::Row) {
            return false;
        }
        if old.vacuous && old.names.is_empty() && old.relations.is_empty() && old.expected.is_empty() {
            // `assert False` marks a place that must not be reached.
            let is_disarmed = old.negated && new.vacuous && !new.negated && new.relations.is_empty();
            return in_same_test && !is_disarmed;
        }
        let same_values = old.expected == new.expected || asks_for_longer_text(old, new);
        let same_relation = old.negated == new.negated
            && new.relations.is_subset(&old.relations)
            && old.relations.contains("throws") == new.relations.contains("throws");
        if in_same_test && same_relation && !new.vacuous && builds_the_same_value(old, new) {
            return true;
        }
        let still_compares = new.equates || !old.equates || !old.expected.is_empty() || new.shape == Shape::Call;
        let holds = same_values && same_relation && still_compares || is_tightened(old, new);
        // Either may stand in a variable or function that is not followed.
        let same_predicates =
            old.predicates == new.predicates || old.predicates.is_empty() || new.predicates.is_empty();
        if !holds || !same_predicates || new.vacuous && !old.vacuous || !keeps_inputs(old, new) {
            return false;
        }
        let lost = old
            .constants
            .iter()
            .any(|name| !new.constants.contains(name) && !new.names.contains(name) && !self.is_gone(name));
        let gained = new.constants.iter().any(|name| !old.constants.contains(name));
        let is_any_error = |name: &String| among(name, "Exception BaseException Throwable");
        if new.constants.iter().any(is_any_error)
            && !old.constants.is_empty()
            && !old.constants.iter().any(is_any_error)
        {
            return false;
        }
        let kept_names = || old.names.iter().filter(|name| new.names.contains(name) || self.is_gone(name)).count();
        !(lost && (gained || old.relations.contains("throws")))
            && (in_same_test || old.inputs == new.inputs && 3 * kept_names() >= 2 * old.names.len())
    }
}

/// Whether the inputs only grew, shrank, or changed sides along with their calls.
fn keeps_inputs(old: &Demand, new: &Demand) -> bool {
    is_within(&old.inputs, &new.inputs)
        || is_within(&new.inputs, &old.inputs)
        || is_rotated(&old.inputs, &new.inputs) && is_rotated(&old.names, &new.names)
}

/// Whether a function's call became a constructor's with the same literals, as `zone("UTC")` does `Zone("UTC")`.
fn builds_the_same_value(old: &Demand, new: &Demand) -> bool {
    old.equates
        && new.equates
        && old.expected.is_empty()
        && !new.expected.is_empty()
        && old.constants == new.constants
        && old.inputs == [&new.inputs[..], &new.expected].concat()
}

/// Whether the text that an error must hold has grown around the old one.
fn asks_for_longer_text(old: &Demand, new: &Demand) -> bool {
    let ([part], [whole]) = (&old.expected[..], &new.expected[..]) else { return false };
    // In a pattern, these make what stands beside them optional.
    let options = |text: &str| text.matches(['|', '?', '*', '{', '[']).count();
    old.relations.contains("throws")
        && !old.negated
        && options(whole) == options(part)
        && part.strip_prefix('"').is_some_and(|part| whole.contains(part))
}

/// Whether a loose claim, such as "is not null" or "throws", now says what exactly it expects.
fn is_tightened(old: &Demand, new: &Demand) -> bool {
    if old.relations.contains("throws") {
        return new.relations.contains("throws")
            && old.negated == new.negated
            && is_within(&old.expected, &new.expected);
    }
    if old.negated && old.expected == ["nil"] && !new.negated && !new.relations.contains("any") {
        return new.expected != ["nil"];
    }
    if old.negated && !old.equates && old.expected.is_empty() && old.relations.is_empty() {
        return !new.negated && new.relations.is_empty() && (new.expected == ["nil"] || new.expected == ["0"]);
    }
    let is_exact = new.equates && !new.negated && new.relations.is_empty() && new.expected != ["nil"];
    let says_little = match old.expected.as_slice() {
        [] => !old.negated && !old.equates && new.expected != ["0"],
        [nothing] if old.negated => nothing == "0" && new.expected != ["0"],
        [part] if old.relations.contains("contains") => {
            new.expected.iter().any(|whole| whole.contains(part.trim_start_matches('"')))
        }
        _ => false,
    };
    is_exact && says_little
}

/// Whether a row or a helper's call has all that it had, and another column or argument.
pub fn is_widened(old: &Demand, new: &Demand) -> bool {
    let is_skipped = new.expected.last().is_some_and(|last| last == "skip");
    old.shape == new.shape
        && new.width > old.width
        && !is_skipped
        && is_within(&old.expected, &new.expected)
        && is_within(&old.inputs, &new.inputs)
}

/// Whether a row or a helper's call, with the `general` claims that are made of it, holds the values of `old`.
pub fn folds(old: &Demand, fold: &Demand, general: Vec<&Demand>) -> bool {
    let values = |demand: &'_ Demand| demand.expected.iter().chain(&demand.inputs).cloned().collect::<Vec<_>>();
    let present: Vec<_> = general.iter().copied().chain([fold]).flat_map(values).collect();
    let is_made = old.shape != Shape::Assertion
        || general.is_empty() && fold.shape == Shape::Call && !fold.vacuous
        || general.iter().any(|claim| !claim.vacuous && claim.relations.is_subset(&old.relations));
    is_made && values(old).iter().all(|value| present.contains(value))
}

/// Whether `whole` has all of `part`, in its order.
fn is_within(part: &[String], whole: &[String]) -> bool {
    let mut whole = whole.iter();
    part.iter().all(|value| whole.any(|other| other == value))
}

/// Whether `new` is `old` with a start of it moved to the end.
fn is_rotated(old: &[String], new: &[String]) -> bool {
    old.len() == new.len()
        && old != new
        && (1..old.len()).any(|at| new.starts_with(&old[at..]) && new.ends_with(&old[..at]))
}
