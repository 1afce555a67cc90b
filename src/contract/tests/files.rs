//! Goal files, checklists and what the reader learns from a project's files.

use super::{checklist::review, *};

const PHASED: &str = "# Export\n\n`make lint` passes. Don’t push. Only edit src/.\n\n\
    ## Phase 1: Parser (review)\nDone when `make parser` passes, or stop after 5 turns.\n\n\
    ## Phase 2: Payments\nOnly edit src/pay.\n\n### Done when\n- refunds are exported\n- `pytest -k \"a or b\"` passes\n\n\
    ## Budget\n- $5\n";

#[test]
fn phases_share_the_preamble_and_the_last_holds_every_check() {
    let contract = Folder::with(&[("src/pay/a.py", "")]).contract(PHASED);
    let [first, last] = &contract.phases[..] else { panic!("{contract:?}") };
    assert_eq!((contract.bounds.cost_usd, contract.bounds.turns, first.bounds.turns), (Some(5.0), None, Some(5)));
    assert_eq!((first.title.as_deref(), first.review, last.review), (Some("Parser"), true, false));
    assert_eq!((&first.checks, first.clauses.len()), (&vec!["make parser".to_owned()], 0));
    assert_eq!(last.checks, ["make parser", "pytest -k \"a or b\"", "make lint"]);
    assert_eq!(last.clauses, ["refunds are exported"]);
    assert_eq!([&first.scope.only, &last.scope.only], [&["./src"], &["src/pay"]]);
    assert!(
        contract.phases.iter().all(|phase| phase.doors.stop_before == ["push"] && phase.text.contains("Don’t push"))
    );
    assert!(!first.text.contains("refunds"));
}

#[test]
fn line_ends_marks_and_smart_quotes_change_nothing() {
    let folder = Folder::with(&[("src/pay/a.py", "")]);
    for clean in [PHASED.to_owned(), PHASED.replace("Phase", "Part")] {
        let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n").replace("\"a or b\"", "“a or b”"));
        assert_eq!(describe(&folder.contract(&saved)), describe(&folder.contract(&clean)));
        let pasted = folder.contract(&clean.replace('\n', "\r"));
        assert_eq!(describe(&pasted), describe(&folder.contract(&clean)));
        assert!(!pasted.condition.contains('\n'));
    }
}

#[test]
fn an_ordinary_plan_is_one_goal() {
    for plan in [
        "## Phase 1: Research\nRead the code.\n## Phase 2: Build\n`make test` passes",
        "## Step 1\n`make a` passes\n## Step 2\n`make b` passes",
        "The guide shows this:\n```\n## Phase 1\nDone when a\n## Phase 2\nDone when b\n```",
    ] {
        assert_eq!(Folder::default().contract(plan).phases.len(), 1, "{plan}");
    }
    let shuffled = Folder::default().with_flags("# Phase 2\nDone when a\n# Phase 1\nDone when b", "");
    assert!(matches!(shuffled, Err(ContractError::Phases { .. })));
}

#[test]
fn a_review_is_awaited_only_before_another_phase() {
    let phase = "\n`make test` passes. Wait for my review.\n";
    let phases = Folder::default().contract(&format!("# Phase 1{phase}# Phase 2{phase}")).phases;
    assert_eq!(
        phases.iter().map(|phase| (phase.review, phase.clauses.len())).collect::<Vec<_>>(),
        [(true, 0), (false, 1)]
    );
}

#[test]
fn unqualified_words_get_the_projects_own_commands() {
    let scripts = r#"{"scripts": {"test": "jest", "lint": "eslint .", "build": "tsc"}}"#;
    let cases = [
        (&[("Cargo.toml", "")][..], &["cargo test", "cargo clippy -- -D warnings", "cargo build"][..]),
        (&[("package.json", scripts), ("pnpm-lock.yaml", "")], &["pnpm test", "pnpm run lint", "pnpm run build"]),
        (
            &[("pyproject.toml", "[tool.pytest]\n[tool.ruff]"), ("uv.lock", "")],
            &["uv run pytest", "uv run ruff check ."],
        ),
        (&[("pyproject.toml", "[build-system]"), ("tox.ini", "[pytest]")], &["pytest"]),
        (&[("setup.py", ""), ("requirements-dev.txt", "pytest>=8")], &["pytest"]),
        (&[("requirements.txt", "django")], &[]),
        (&[("go.mod", "")], &["go test ./...", "go vet ./...", "go build ./..."]),
        (&[("Makefile", "build := x\ntest lint: all\n\ttrue")], &["make test", "make lint"]),
        (&[("package.json", r#"{"scripts": {"test": "jest --watch"}}"#)], &[]),
        (&[("Cargo.toml", ""), ("package.json", scripts)], &[]),
        (&[], &[]),
    ];
    for (files, checks) in cases {
        let phase = Folder::with(files).phase("the tests pass; lint is clean; the project builds");
        assert_eq!(phase.checks, checks);
        assert_eq!(phase.clauses.len(), 3 - checks.len());
    }
}

#[test]
fn a_qualifier_or_a_doubt_leaves_a_clause() {
    let folder = Folder::with(&[("Cargo.toml", "")]);
    for text in [
        "the auth tests pass",
        "the test passes",
        "the tests pass on Windows",
        "the tests pass with no warnings",
        "the tests pass (the slow ones)",
        "add a Dockerfile and it builds",
        "The new plugin:\n- the tests pass",
    ] {
        assert_eq!(folder.phase(text).checks, [""; 0], "{text}");
    }
    let phase = folder.with_flags("the tests pass", "--check 'make quick'").unwrap().phases.remove(0);
    assert_eq!((phase.checks, phase.clauses), (vec!["make quick".to_owned()], vec!["the tests pass".to_owned()]));
}

#[test]
fn tests_inside_rust_sources_are_left_to_the_judge() {
    let text = "`make test` passes. Tests must not be changed.";
    for (manifest, clauses) in [("pyproject.toml", 0), ("Cargo.toml", 1)] {
        let phase = Folder::with(&[("tests/a", ""), (manifest, "")]).phase(text);
        assert!(globs(&phase.scope.protect).unwrap().matches("tests/a"));
        assert_eq!(phase.clauses.len(), clauses);
    }
}

#[test]
fn a_named_checklist_is_checked_and_still_judged() {
    let folder = Folder::with(&[("PLAN.md", "- [ ] a"), ("NOTES.md", "- a")]);
    let phase = folder.phase("every item in PLAN.md is done");
    assert_eq!((phase.checklists, phase.clauses.len()), (vec!["PLAN.md".to_owned()], 1));
    for text in [
        "every item in NOTES.md is done",
        "all tasks in PLAN.md are done, except the last",
        "all tasks in PLAN.md are done or dropped",
    ] {
        assert_eq!(folder.phase(text).checklists, [""; 0], "{text}");
    }
}

#[test]
fn a_checklist_passes_only_with_every_item_there_and_ticked() {
    let start = "- [ ] add login\n- [ ] add login tests\n- [x] old news\n";
    for (now, passed) in [
        ("\u{feff}1. [X] ~~Add login tests~~\r\n  * [x] add login (see auth.rs)\r\n", true),
        ("- [x] add login\n- [x] add login tests\n- [a](link)\n```\n- [ ] example\n```", true),
        ("- [x] add login\n- [x] add login tests\n- [ ] new", false),
        ("- [x] add login\n- [-] add login tests", false),
        ("- [x] add login tests", false),
        ("- [x] add login\n<!--\n- [x] add login tests\n-->", false),
        ("", false),
    ] {
        assert_eq!(review(Some(start), Some(now)).passed, passed, "{now}");
    }
    assert!(!review(Some(start), None).passed && !review(None, Some("no boxes")).passed);
    let report = "0 of 2 items ticked\n1 open:\n- add login\n1 deleted or reworded, which does not count as done:\n- add login tests";
    assert_eq!(review(Some(start), Some("- [ ] add login")).report, report);
}

#[test]
fn colour_codes_hide_no_check_and_no_box() {
    let phase = Folder::default().phase("Done when:\n\x1b[1;32m- `make test` passes\x1b[0m");
    assert_eq!((phase.checks, phase.clauses), (vec!["make test".to_owned()], vec![]));
    assert!(!checklist::review(None, Some("- [x] a\n\x1b[31m- [ ] b\x1b[0m")).passed);
}
