//! What `goal lint` objects to, and what it lets be.

use super::*;

fn findings(text: &str) -> Vec<Finding> {
    let folder = Folder::with(&[("Cargo.toml", ""), ("src/a.rs", "")]);
    lint(&folder.with_flags(text, "--max-turns 9").unwrap(), &folder)
}

#[test]
fn each_rule_points_at_its_words() {
    for (text, rule, words) in [
        ("make the parser faster", "vague", "faster"),
        ("`cargo test` passes and the code is more readable", "vague", "readable"),
        ("write tests", "action", "write tests"),
        ("`cargo test` passes, or the test is deleted", "either-or", "or"),
        ("fix the flaky test or delete it", "either-or", "or"),
        ("`cargo test` passes or you explain why not", "either-or", "or"),
        ("the error messages are helpful", "vague", "are helpful"),
        ("the startup is quick enough", "vague", "quick enough"),
        ("audit the auth code", "action", "audit the auth code"),
        ("`cargo test` passes and I have reviewed the diff", "needs-person", "I have reviewed"),
        ("`cargo test` passes; then tag and publish", "irreversible", "and publish"),
        ("the importer works", "unprovable", "the importer works"),
        ("`cargo test` passes and Dana signs off", "needs-person", "signs off"),
        ("`cargo test` passes, then deploy it", "irreversible", "deploy"),
        ("the old customer tables are exported; drop the old tables", "irreversible", "drop the old tables"),
        ("`<your command>` passes", "placeholder", "<your command>"),
        ("every page of [site] loads", "placeholder", "[site]"),
        ("fix the typo in README.md", "too-small", "fix the typo in README.md"),
        ("fix all bugs", "too-open", "all bugs"),
        ("`carg test` passes", "unchecked", "`carg test` passes"),
        ("tox passes", "unchecked", "tox passes"),
        ("`cargo test` passes and the crate is ready to publish", "irreversible", "ready to publish"),
        ("build a complete social network", "too-open", "build a complete social network"),
        ("`cargo test` passes; only edit src/pya", "missing-path", "src/pya"),
        ("# Phase 1: a\nx is 1\n# Phase 2: b\ny is 2", "not-phased", "# Phase 1: a"),
    ] {
        let found: Vec<_> =
            findings(text).into_iter().map(|finding| (finding.rule, &text[finding.span.unwrap()])).collect();
        assert_eq!(found, [(rule, words)], "{text}");
    }
}

#[test]
fn good_conditions_get_no_finding() {
    for text in [
        "`cargo test` passes and git status is clean, or stop after 5 turns",
        "`test_leap` passes on 29 February",
        "search is faster: p95 is under 200 ms",
        "each open issue is fixed or is closed with a reason",
        "the endpoint returns 200 or 204 and the log is empty",
        "no TODO is left in src/, and `Vec<T>` replaces [the old list](docs/list.md)",
        "every <img> in app/[id]/page.tsx has an alt text",
        "the fast path has a test, and the optimizer no longer crashes",
        "`cargo test` passes, or stop if the schema has to change",
        "the lock is released when the handler throws",
        "an invoice that is approved moves to the paid queue",
        "the release notes list every merged PR, and how to publish the package",
        "the crate is published to crates.io",
        "the fix is deployed to staging; do not deploy to production",
        "migrate every caller until no use of getCart is left",
        "Refactor the parser. Done when `cargo test` passes. Do not merge.",
    ] {
        assert_eq!(findings(text), [], "{text}");
    }
}

#[test]
fn a_protected_path_that_is_missing_is_reported_only_beside_a_near_name() {
    let folder = Folder::with(&[("tests/a.py", ""), ("src/pay/a.py", ""), ("migrations/1", ""), ("ci.yml", "")]);
    for (glob, near) in [
        ("test/", Some("tests/")),
        ("test/**", Some("tests/**")),
        ("src/pya", Some("src/pay")),
        ("ci.yaml", Some("ci.yml")),
        ("tests/", None),
        ("fixtures/", None),
        ("migrations/10", None),
        ("src/s", None),
        ("*.lock", None),
    ] {
        let contract = folder.with_flags("`pytest` passes", &format!("--max-turns 9 --protect '{glob}'")).unwrap();
        let suggestions: Vec<_> = lint(&contract, &folder).into_iter().filter_map(|found| found.suggestion).collect();
        assert_eq!(suggestions, Vec::from_iter(near.map(|near| format!("did you mean {near}?"))), "{glob}");
    }
}

#[test]
fn the_tests_run_without_a_missing_runner_and_a_missing_tool_is_named() {
    struct Lacking(&'static [&'static str], Folder);
    impl Project for Lacking {
        fn is_installed(&self, program: &str) -> bool {
            !self.0.contains(&program)
        }
        fn exists(&self, path: &str) -> bool {
            self.1.exists(path)
        }
        fn read(&self, path: &str) -> Option<String> {
            self.1.read(path)
        }
    }
    for (missing, check, rule) in [
        (&["pytest"][..], Some("uv run pytest"), None),
        (&["uv"], Some("pytest"), None),
        (&["uv", "pytest"], None, Some("unchecked")),
    ] {
        let project = Lacking(missing, Folder::with(&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")]));
        let text = Source::Text("the tests pass, or stop after 9 turns".to_owned());
        let contract = read(&text, &Flags::default(), &project).unwrap();
        assert_eq!(contract.phases[0].checks, Vec::from_iter(check), "{missing:?}");
        let rules: Vec<_> = lint(&contract, &project).iter().map(|finding| finding.rule).collect();
        assert_eq!(rules, Vec::from_iter(rule), "{missing:?}");
    }
}

#[test]
fn suggestions_use_the_projects_commands() {
    assert!(findings("write docs")[0].suggestion.as_ref().unwrap().contains("`cargo test` passes"));
}

#[test]
fn findings_are_drawn_under_their_words_without_the_users_escapes() {
    let text = "\u{feff}first line is 1\r\n\x1b]0;title\x07页面 loads faster";
    let drawn = annotate(text, &findings(text));
    assert!(!drawn.contains("title") && !drawn.contains('\x07'), "{drawn:?}");
    let plain = anstream::adapter::strip_str(&drawn).to_string();
    assert!(
        plain.starts_with("warning[vague]") && plain.contains("2 | 页面 loads faster\n  |            ^^^^^^"),
        "{plain}"
    );
}
