//! The tests of some files at one time.

use std::collections::{BTreeSet, HashSet};

use super::body::{Body, File};
use super::claim::Claim;
use super::exits;
use super::outline::{Function, Outline};
use super::tokens::{Language, Tokens, tokenize};
use crate::guard::shell::{among, base_name};

/// What a file is to the tests.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Only its test functions count.
    Source,
    /// Its helpers count too.
    Tests,
    /// A check runs it without a test runner, so that any way of giving up counts as a failure.
    Script,
}

/// A test, or other code of a test file.
pub struct Unit<'a> {
    pub path: &'a str,
    pub source: &'a str,
    pub scope: String,
    /// Empty for a script's own statements.
    pub name: String,
    pub is_test: bool,
    pub skips: Vec<String>,
    pub claims: Vec<Claim>,
    /// The names and literals of the body, by which it is known after a rename.
    pub words: BTreeSet<String>,
}

#[derive(Default)]
pub struct Suite<'a> {
    pub units: Vec<Unit<'a>>,
    /// What keeps other tests from running or failing: a path and a sentence each.
    pub hazards: Vec<(&'a str, String)>,
    /// The path of each call that ends the run with success.
    pub exits: Vec<&'a str>,
    /// Rust's declarations of test modules: a path, a name and what skips it.
    pub modules: Vec<(&'a str, String, Vec<String>)>,
}

impl<'a> Suite<'a> {
    pub fn add(&mut self, path: &'a str, source: &'a str, language: Language, role: Role) {
        let is_test_code = role != Role::Source;
        let tokens = tokenize(source, language);
        let Outline { mut functions, definitions, focused, test_modules, .. } =
            Outline::of(&tokens, language, is_test_code);
        functions.retain(|function| is_test_code || function.is_test || function.scope.contains("test"));
        functions.retain(|function| language != Language::Go || !function.name.starts_with("Benchmark"));
        let has_tests = functions.iter().any(|function| function.is_test);
        let exits = |code| exits::count(code, &functions, language);
        let exits = match role {
            Role::Source => functions.iter().map(|function| exits(function.body)).sum(),
            Role::Tests if has_tests || exits::is_setup(path) => exits(&tokens),
            Role::Tests | Role::Script => 0,
        };
        self.exits.extend(std::iter::repeat_n(path, exits));
        if is_test_code && matches!(language, Language::Python | Language::JavaScript) {
            let start = if has_tests { tokens.seek(0, "__name__").unwrap_or(tokens.len()) } else { 0 };
            functions.push(Function { body: &tokens[start..], ..Function::default() });
        }
        let mut file = File { source, language, is_script: role == Role::Script, definitions, helpers: HashSet::new() };
        let helpers = functions.iter().filter(|function| !function.is_test || language == Language::Python);
        let called: HashSet<_> = (0..tokens.len())
            .filter(|&at| among(tokens.at(at + 1), "( !") && !among(tokens.before(at), "def fn func void"))
            .map(|at| tokens.at(at))
            .collect();
        let asserts = |function: &&Function| {
            // A constructor that checks for errors is set-up, whose arguments are no expectations.
            let claims = || Body::read(&file, function).claims;
            called.contains(function.name)
                && function.body.seek(0, "return").is_none_or(|at| function.body.at(at + 1) == ";")
                && !claims().is_empty()
        };
        file.helpers = helpers.filter(asserts).map(|function| function.name).collect();

        let (first, unrun) = (self.units.len(), why_unrun(path, source, language));
        for function in &functions {
            let body = Body::read(&file, function);
            let skips =
                function.skips.iter().cloned().chain(body.skips).chain(unrun.clone().filter(|_| function.is_test));
            let (scope, name, is_test) = (function.scope.clone(), function.name.to_owned(), function.is_test);
            self.units.push(Unit {
                path,
                source,
                scope,
                name,
                is_test,
                skips: skips.collect(),
                claims: body.claims,
                words: function.body.words().collect(),
            });
            if function.name == "TestMain" && !passes_status_on(function) {
                self.hazards.push((path, "`TestMain` does not pass on the tests' result".to_owned()));
            }
        }
        let mut later = HashSet::new();
        for unit in self.units[first..].iter_mut().rev().filter(|unit| unit.is_test && language == Language::Python) {
            if !later.insert((unit.scope.clone(), unit.name.clone())) {
                unit.skips.push("a later test of the same name".to_owned());
            }
        }
        self.hazards.extend(
            focused
                .iter()
                .map(|title| (path, format!("`{title}` is marked to run alone, which skips the other tests"))),
        );
        self.modules.extend(test_modules.into_iter().map(|(name, skips)| (path, name.to_owned(), skips)));
    }
}

fn passes_status_on(main: &Function) -> bool {
    let body = main.body;
    let exits_with_zero =
        body.level(0).any(|at| body.at(at) == "Exit" && matches!(body.inside(at + 1), [zero] if zero.text == "0"));
    let mut after_run = (0..body.len()).skip_while(|&at| body.at(at) != "Run");
    let resets = after_run.any(|at| body.at(at) == "=" && body.get(at + 1).is_some_and(|to| to.text == "0"));
    body.mentions("m Run") && !exits_with_zero && !resets
}

/// Why the usual runner would pass over the file.
fn why_unrun(path: &str, source: &str, language: Language) -> Option<String> {
    let name = base_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_collected = match language {
        Language::Python => stem.starts_with("test") || stem.ends_with("_test"),
        Language::JavaScript => stem.ends_with("test") || stem.ends_with("spec") || path.contains("__tests__/"),
        Language::Java => {
            stem.starts_with("Test") || ["Test", "Tests", "TestCase", "IT"].iter().any(|end| stem.ends_with(end))
        }
        Language::Go => stem.ends_with("_test") && !name.starts_with(['_', '.']) && !path.contains("testdata/"),
        Language::Rust => true,
    };
    let header = source.lines().take_while(|line| !line.starts_with("package ")).filter(|_| language == Language::Go);
    // The old and the new way to write a build constraint say the same with the same tags.
    let constraint =
        header.into_iter().find_map(|line| line.strip_prefix("//go:build").or(line.strip_prefix("// +build")));
    let constraint = constraint.map(|line| {
        let tags: Vec<_> = line.split([' ', ',', '&', '|', '(', ')']).filter(|tag| !tag.is_empty()).collect();
        format!("build tags {}", tags.join(" "))
    });
    constraint.or_else(|| (!is_collected).then(|| "a file name that the runner does not collect".to_owned()))
}
