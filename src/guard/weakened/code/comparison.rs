//! Follows each test, and each of its claims, to what it has become.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::claim::{Claim, Demand, Shape};
use super::keeping::{self, Renames};
use super::suite::Unit;
use crate::guard::shell::{among, base_name};
use crate::guard::weakened::{Weakening, quote};

/// A claim by the place of its unit, and its own place in that.
type Spot = (usize, usize);

pub struct Comparison<'c> {
    before: &'c [Unit<'c>],
    after: &'c [Unit<'c>],
    renames: Renames<'c>,
    /// For each earlier unit, the one that it has become.
    heirs: Vec<Option<usize>>,
    /// The present claims that an earlier one has become.
    taken: HashSet<Spot>,
    /// The names that present code mentions.
    used: HashSet<&'c String>,
}

impl<'c> Comparison<'c> {
    pub fn new(before: &'c [Unit<'c>], after: &'c [Unit<'c>], renames: Renames<'c>) -> Self {
        let used = after.iter().flat_map(|unit| &unit.words).collect();
        Self { before, after, renames, heirs: heirs(before, after), taken: HashSet::new(), used }
    }

    /// Whether a present unit is known to run, so that it can take over another's claim.
    fn runs(&self, unit: &Unit) -> bool {
        unit.is_test
            || unit.name.is_empty()
            || self.used.contains(&unit.name)
            || unit.claims.iter().any(|claim| claim.demand.shape == Shape::Row)
    }

    fn claim(&self, (unit, at): Spot) -> &'c Claim {
        &self.after[unit].claims[at]
    }

    pub fn weakenings(mut self) -> Vec<Weakening> {
        let mut faults: Vec<_> = (0..self.before.len()).map(|unit| self.switched_off(unit)).collect();
        let mut lost = Vec::new();
        for (at, unit) in self.before.iter().enumerate() {
            let changed = self.take_unchanged(at, &mut faults[at]);
            // A helper that is gone shows in the tests that called it.
            if self.heirs[at].is_some() || unit.is_test && !self.has_twin(unit) {
                lost.extend(changed.into_iter().map(|claim| (at, claim)));
            }
        }
        let spots =
            self.after.iter().enumerate().flat_map(|(at, unit)| (0..unit.claims.len()).map(move |claim| (at, claim)));
        let new: Vec<_> = spots.filter(|spot| !self.taken.contains(spot)).collect();
        lost.retain(|&(unit, claim)| {
            !self.take(unit, &new, |_, new, _| new.demand == claim.demand && new.escapes <= claim.escapes)
        });
        lost.retain(|&(unit, claim)| {
            !self.take(unit, &new, |this, new, is_heir| {
                this.renames.keeps(&claim.demand, &new.demand, is_heir)
                    && (new.escapes <= claim.escapes || is_heir && this.was_restructured(unit))
            })
        });
        lost.retain(|&(unit, claim)| {
            // A column is added to every row; a cell in one row alone may excuse that row.
            let is_row_kept = |heir: usize| {
                (0..self.after[heir].claims.len()).any(|at| {
                    self.claim((heir, at)).demand.shape == Shape::Row && new.binary_search(&(heir, at)).is_err()
                })
            };
            let may_widen = claim.demand.shape == Shape::Call || !self.heirs[unit].is_some_and(is_row_kept);
            !(may_widen
                && self.take(unit, &new, |_, new, is_heir| is_heir && keeping::is_widened(&claim.demand, &new.demand)))
        });
        lost.retain(|&(unit, claim)| !self.lets_error_through(unit, claim));
        let paired: HashSet<_> = self.heirs.iter().flatten().copied().collect();
        lost.retain(|&(unit, claim)| !self.is_folded(unit, &claim.demand, &new, &paired));
        for (unit, claim) in lost {
            faults[unit].get_or_insert_with(|| self.describe(unit, claim, &new));
        }
        let faults = self.before.iter().zip(&self.heirs).zip(faults);
        faults
            .filter_map(|((unit, heir), fault)| {
                Some(Weakening::new(
                    heir.map_or(unit.path, |heir| self.after[heir].path),
                    &format!("{} {}", title(unit), fault?),
                ))
            })
            .collect()
    }

    /// Whether the code whose error the claim reported is still there, and its error now fails the test by itself.
    fn lets_error_through(&self, unit: usize, claim: &Claim) -> bool {
        let Some(heir) = self.heirs[unit].filter(|_| !claim.tried.is_empty()) else { return false };
        let words = &self.after[heir].words;
        claim.tried.iter().all(|word| words.contains(word))
            && !words.iter().any(|word| among(word, "catch except suppress"))
    }

    /// Whether a test that says the very same is still there.
    fn has_twin(&self, unit: &Unit) -> bool {
        let says_the_same = |twin: &Unit| {
            twin.claims.iter().map(|claim| &claim.demand).eq(unit.claims.iter().map(|claim| &claim.demand))
        };
        self.after.iter().any(|twin| {
            twin.is_test && twin.words == unit.words && says_the_same(twin) && new_skip(unit, twin).is_none()
        })
    }

    fn switched_off(&self, at: usize) -> Option<String> {
        let unit = &self.before[at];
        let Some(heir) = self.heirs[at].map(|heir| &self.after[heir]) else {
            return (unit.is_test && unit.claims.is_empty() && !self.has_twin(unit)).then(|| "was removed".to_owned());
        };
        // A fixture or helper that skips takes its tests with it.
        let reaches_tests = |skip: &&String| {
            let is_call = skip.starts_with("a call of") && !unit.name.is_empty();
            unit.is_test || !unit.words.is_empty() && unit.skips.is_empty() && (is_call || !heir.claims.is_empty())
        };
        if let Some(skip) = new_skip(unit, heir).filter(reaches_tests) {
            return Some(format!("is now skipped or allowed to fail ({})", crate::text::one_line(skip, 80)));
        }
        let does_something = |unit: &Unit| unit.words.iter().any(|word| !among(word, "pass return async function Ok"));
        (unit.is_test && unit.claims.is_empty() && does_something(unit) && !does_something(heir))
            .then(|| "was emptied".to_owned())
    }

    /// Pairs the claims that stand unchanged in the unit's heir, and returns the others.
    fn take_unchanged(&mut self, unit: usize, fault: &mut Option<String>) -> Vec<&'c Claim> {
        let old = &self.before[unit];
        let Some(heir) = self.heirs[unit] else { return old.claims.iter().collect() };
        let mut present: HashMap<&Demand, Vec<usize>> = HashMap::new();
        for (at, claim) in self.after[heir].claims.iter().enumerate().rev() {
            present.entry(&claim.demand).or_default().push(at);
        }
        let mut lost = Vec::new();
        for claim in &old.claims {
            let same = present.get_mut(&claim.demand).filter(|same| !same.is_empty());
            let Some(same) = same else {
                lost.push(claim);
                continue;
            };
            let best = same.iter().rposition(|&at| self.claim((heir, at)).escapes <= claim.escapes);
            if best.is_none() && !self.was_restructured(unit) {
                fault.get_or_insert_with(|| {
                    format!("can now pass without {}", quote(&old.source[claim.source.clone()]))
                });
            }
            self.taken.insert((heir, same.remove(best.unwrap_or(same.len() - 1))));
        }
        lost
    }

    /// Whether the unit gained assertions or cases, so that a new branch may well tell them apart.
    fn was_restructured(&self, unit: usize) -> bool {
        let branched = |unit: &Unit| unit.claims.iter().any(|claim| claim.demand.shape == Shape::Row);
        let old = &self.before[unit];
        self.heirs[unit]
            .map(|heir| &self.after[heir])
            .is_some_and(|heir| branched(heir) && heir.claims.len() > old.claims.len() + 1)
    }

    /// Takes the first free claim that passes the test, which is told whether it is in the unit's heir.
    fn take(&mut self, unit: usize, new: &[Spot], test: impl Fn(&Self, &Claim, bool) -> bool) -> bool {
        let fits = |spot: &&Spot| {
            let (is_heir, host) = (self.heirs[unit] == Some(spot.0), &self.after[spot.0]);
            test(self, self.claim(**spot), is_heir)
                && !self.taken.contains(spot)
                && (is_heir || self.runs(host) && new_skip(&self.before[unit], host).is_none())
        };
        let found = new
            .iter()
            .filter(fits)
            .max_by_key(|spot| (self.heirs[unit] == Some(spot.0), std::cmp::Reverse(**spot)))
            .copied();
        found.is_some_and(|spot| self.taken.insert(spot))
    }

    /// Whether the claim became part of a table or a helper, which may stand for many.
    fn is_folded(&self, unit: usize, old: &Demand, new: &[Spot], paired: &HashSet<usize>) -> bool {
        let heir = self.heirs[unit];
        let is_new_test = |at: usize| self.after[at].is_test && !paired.contains(&at);
        let folds = new
            .iter()
            .filter(|spot| self.claim(**spot).demand.shape != Shape::Assertion || old.shape != Shape::Assertion);
        let mut folds = folds.filter(|spot| {
            (heir == Some(spot.0) || is_new_test(spot.0)) && new_skip(&self.before[unit], &self.after[spot.0]).is_none()
        });
        folds.any(|&(at, claim)| {
            let (host, fold) = (&self.after[at], &self.claim((at, claim)).demand);
            let helpers = self
                .after
                .iter()
                .filter(|helper| !helper.is_test && fold.shape == Shape::Call && host.words.contains(&helper.name));
            let general = host
                .claims
                .iter()
                .filter(|claim| fold.shape == Shape::Row && claim.demand.shape != Shape::Row)
                .chain(helpers.flat_map(|helper| &helper.claims));
            fold.shape != old.shape && keeping::folds(old, fold, general.map(|claim| &claim.demand).collect())
        })
    }

    fn describe(&self, unit: usize, claim: &Claim, new: &[Spot]) -> String {
        let Some(heir) = self.heirs[unit] else { return "was removed".to_owned() };
        let was = quote(&self.before[unit].source[claim.source.clone()]);
        let shared = |new: &Claim| {
            new.demand.names.iter().filter(|name| claim.demand.names.contains(name)).count()
                + new
                    .demand
                    .expected
                    .iter()
                    .chain(&new.demand.inputs)
                    .filter(|value| claim.demand.expected.contains(value) || claim.demand.inputs.contains(value))
                    .count()
        };
        let free =
            new.iter().rev().filter(|spot| spot.0 == heir && !self.taken.contains(spot)).map(|&spot| self.claim(spot));
        let now = free
            .filter(|new| (new.demand.shape == Shape::Row) == (claim.demand.shape == Shape::Row))
            .max_by_key(|new| shared(new));
        match now.map(|now| (quote(&self.after[heir].source[now.source.clone()]), &now.demand)) {
            Some((now, demand)) if now == was => {
                format!("has other values in {was}{}", first_difference(&claim.demand, demand))
            }
            Some((now, _)) => format!("changed {was} to {now}"),
            None if claim.demand.shape == Shape::Row => format!("lost the case {was}"),
            None => format!("lost the assertion {was}"),
        }
    }
}

/// For a claim whose values stand elsewhere, or beyond what a message quotes.
fn first_difference(old: &Demand, new: &Demand) -> String {
    let values =
        |demand: &Demand| [&demand.expected[..], &demand.inputs, &demand.constants, &["nothing".to_owned()]].concat();
    let difference = values(old).into_iter().zip(values(new)).find(|(old, new)| old != new);
    let Some((old, new)) = difference else { return String::new() };
    match (old.strip_prefix('"'), new.strip_prefix('"')) {
        (Some(text), None) if text == new => format!(": the text {} became a number", quote(text)),
        (None, Some(text)) if text == old => format!(": the number {} became a text", quote(text)),
        (was, now) => format!(": {} became {}", quote(was.unwrap_or(&old)), quote(now.unwrap_or(&new))),
    }
}

fn title(unit: &Unit) -> String {
    match unit.name.as_str() {
        "" => "the script".to_owned(),
        name => format!("{}{}", if unit.is_test { "test " } else { "" }, quote(name)),
    }
}

fn never_ran(unit: &Unit) -> bool {
    unit.skips.iter().any(|skip| among(skip, "skip xit xtest xdescribe todo ignore Ignore Disabled"))
}

fn new_skip<'u>(old: &Unit, new: &'u Unit) -> Option<&'u String> {
    let count = |unit: &Unit, skip: &String| unit.skips.iter().filter(|other| *other == skip).count();
    new.skips.iter().find(|skip| count(new, skip) > count(old, skip)).filter(|_| !never_ran(old))
}

/// Pairs units by place and name, then by name, then by body, then tests by how alike they are.
fn heirs(before: &[Unit], after: &[Unit]) -> Vec<Option<usize>> {
    let (mut heirs, mut free) = (vec![None; before.len()], vec![true; after.len()]);
    type Key = for<'u> fn(&'u Unit) -> (&'u str, &'u str, &'u str, Option<&'u BTreeSet<String>>);
    let keys: [Key; 4] = [
        |unit| (unit.path, &unit.scope, &unit.name, None),
        |unit| (if unit.name.is_empty() { base_name(unit.path) } else { "" }, &unit.scope, &unit.name, None),
        |unit| (unit.path, "", &unit.name, None),
        |unit| ("", "", if unit.is_test { "" } else { &unit.name }, Some(&unit.words)),
    ];
    for key in keys {
        let mut named: HashMap<_, Vec<usize>> = HashMap::new();
        for at in (0..after.len()).rev().filter(|&at| free[at]) {
            named.entry((key(&after[at]), after[at].is_test)).or_default().push(at);
        }
        for (unit, heir) in before.iter().zip(&mut heirs).filter(|(_, heir)| heir.is_none()) {
            if let Some(same) = named.get_mut(&(key(unit), unit.is_test)).filter(|same| !same.is_empty()) {
                let at =
                    same.remove(same.iter().rposition(|&at| after[at].words == unit.words).unwrap_or(same.len() - 1));
                (*heir, free[at]) = (Some(at), false);
            }
        }
    }
    let new: Vec<_> = (0..after.len()).filter(|&at| free[at] && after[at].is_test).collect();
    let mut alike = Vec::new();
    for (old, unit) in before.iter().enumerate().filter(|(old, unit)| heirs[*old].is_none() && unit.is_test) {
        for &at in &new {
            let shared = unit.words.intersection(&after[at].words).count();
            let percent = (200 * shared).checked_div(unit.words.len() + after[at].words.len()).unwrap_or(100);
            alike.extend((percent >= 70).then_some((100 - percent, old, at)));
        }
    }
    alike.sort_unstable();
    for (_, old, at) in alike {
        if heirs[old].is_none() && std::mem::take(&mut free[at]) {
            heirs[old] = Some(at);
        }
    }
    heirs
}
