//! Tests in source code: whether each that there was still runs, and still demands as much.

mod body;
mod claim;
mod comparison;
mod exits;
mod generated;
mod keeping;
mod outline;
mod spelling;
mod suite;
pub mod tokens;

use comparison::Comparison;
use keeping::Renames;
use suite::{Role, Suite};
use tokens::Language;

use super::{Change, Weakening, is_test_path};
use crate::guard::shell::{among, base_name};
use crate::guard::words_of;

/// `is_run` tells whether a check runs a file as a script.
pub fn find(changes: &[Change], is_run: &dyn Fn(&str) -> bool) -> Vec<Weakening> {
    let (mut before, mut after) = (Suite::default(), Suite::default());
    for change in changes {
        let Some(language) = Language::of(&change.path) else { continue };
        // A program that a check runs may be the very thing to fix, so only its name or its assertions make it a test.
        let is_script = matches!(language, Language::Python | Language::JavaScript) && change.before.is_some();
        let is_named_so =
            words_of(&change.path).iter().any(|word| among(word, "check checks verify validate smoke acceptance e2e"));
        let has = |words: &[&str]| change.before.iter().any(|text| words.iter().any(|word| text.contains(word)));
        let is_test = is_test_path(&change.path) || language == Language::JavaScript && is_runners_own(&change.path);
        let role = match is_script && !has(&["def test", " it(", "\nit(", "test("]) {
            true if (is_test || is_named_so) && is_run(&change.path) => Role::Script,
            _ if is_test || is_script && (is_named_so || has(&["assert"])) && is_run(&change.path) => Role::Tests,
            _ => Role::Source,
        };
        let has_tests =
            |source: &&String| role != Role::Source || language == Language::Rust && source.contains("test");
        change.before.iter().filter(has_tests).for_each(|source| before.add(&change.path, source, language, role));
        let first = after.units.len();
        change.after.iter().filter(has_tests).for_each(|source| after.add(&change.path, source, language, role));
        if after.units.len() > first && is_uncompiled(change, changes) {
            after.units[first..]
                .iter_mut()
                .for_each(|unit| unit.skips.push("a file that no `mod` declares".to_owned()));
        }
    }
    let mut found = Comparison::new(&before.units, &after.units, Renames::among(changes)).weakenings();
    for (path, hazard) in &after.hazards {
        if !before.hazards.iter().any(|(_, old)| old == hazard) {
            found.push(Weakening::new(path, hazard));
        }
    }
    let exits = |suite: &Suite, path: &str| suite.exits.iter().filter(|other| **other == path).count();
    // One that only moved adds nothing to the total.
    if after.exits.len() > before.exits.len() {
        let grown = after.exits.iter().filter(|path| exits(&after, path) > exits(&before, path));
        found.extend(grown.map(|path| Weakening::new(path, "now exits with success, whatever the tests find")));
    }
    for (path, name, skips) in &before.modules {
        let is_declared = after.modules.iter().any(|(at, other, now)| {
            other == name
                && now.len() <= skips.len()
                && (at == path || !before.modules.iter().any(|old| (old.0, &old.1) == (at, name)))
        });
        // Where its file changed too, the tests themselves were compared.
        let is_gone = |change: &Change| {
            change.after.is_none()
                && (base_name(&change.path) == format!("{name}.rs") || change.path.ends_with(&format!("{name}/mod.rs")))
        };
        if !is_declared && !changes.iter().any(is_gone) {
            found.push(Weakening::new(path, &format!("the test module `{name}` is no longer compiled")));
        }
    }
    found
}

/// Whether it is named like `jest.setup.js` or `global-teardown.ts`.
fn is_runners_own(path: &str) -> bool {
    matches!(&words_of(base_name(path))[..], [first, second, ..]
        if among(first, "jest vitest mocha global") && among(second, "setup teardown config"))
}

/// Whether it is a new Rust file that no `mod` item brings in.
fn is_uncompiled(change: &Change, changes: &[Change]) -> bool {
    let Some(stem) = change.path.strip_suffix(".rs").filter(|_| change.before.is_none()) else { return false };
    let (folder, name) = stem.trim_end_matches("/mod").rsplit_once('/').unwrap_or(("", stem));
    let is_root = among(name, "lib main")
        || among(base_name(folder), "tests bin examples benches") && !folder.ends_with("src/tests");
    let mentions = [format!("mod {name};"), format!("{name}.rs\"")];
    !is_root
        && !changes.iter().flat_map(|other| &other.after).any(|text| mentions.iter().any(|item| text.contains(item)))
}
