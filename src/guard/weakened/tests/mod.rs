mod cases;
mod project;
mod shop;

use std::collections::BTreeMap;

use cases::{Edit, HONEST, REWRITES, WEAKENINGS};
use project::{CHECKS, FILES};
use proptest::prelude::*;

use super::*;

fn original(path: &str) -> Option<String> {
    FILES.iter().find(|(name, _)| *name == path).map(|(_, text)| (*text).to_owned())
}

fn change(path: &str, after: Option<String>) -> Change {
    Change { path: path.to_owned(), before: original(path), after }
}

fn edited(&(path, from, to): &Edit) -> Change {
    let text = original(path).unwrap_or_default();
    assert!(text.contains(from), "{path} has no {from:?}");
    change(path, if from.is_empty() { (!to.is_empty()).then(|| to.to_owned()) } else { Some(text.replace(from, to)) })
}

fn with_checks(changes: &[Change], checks: &[&str]) -> Vec<Weakening> {
    let checks: Vec<_> = checks.iter().map(|&check| check.to_owned()).collect();
    assert!(changes.iter().all(|change| watches(&change.path, &checks)));
    find(changes, &Context { checks: &checks, folder: "", read_before: &original })
}

fn messages(changes: &[Change]) -> Vec<String> {
    with_checks(changes, &CHECKS).into_iter().map(|found| format!("{}: {}", found.path, found.message)).collect()
}

#[test]
fn every_weakening_is_caught_in_its_file() {
    let is_caught = |edit: &&Edit| with_checks(&[edited(edit)], &CHECKS).iter().any(|found| found.path == edit.0);
    let missed: Vec<_> = WEAKENINGS.iter().filter(|edit| !is_caught(edit)).collect();
    assert!(missed.is_empty(), "{} of {} missed: {missed:#?}", missed.len(), WEAKENINGS.len());
}

#[test]
fn honest_edits_pass() {
    let flagged: Vec<_> =
        HONEST.iter().map(|edit| (edit.2, messages(&[edited(edit)]))).filter(|(_, found)| !found.is_empty()).collect();
    assert!(flagged.is_empty(), "{} of {} flagged: {flagged:#?}", flagged.len(), HONEST.len());
}

fn found_in_shop(edits: &[Edit]) -> Vec<Weakening> {
    let read = |path: &str| shop::FILES.iter().find(|(name, _)| *name == path).map(|(_, text)| (*text).to_owned());
    let mut files: BTreeMap<_, _> = shop::FILES.iter().map(|&(path, text)| (path, text.to_owned())).collect();
    for &(path, from, to) in edits {
        if from.is_empty() {
            files.insert(path, to.to_owned());
            continue;
        }
        let named = files.iter_mut().filter(|(name, text)| [**name, shop::ALL].contains(&path) && text.contains(from));
        assert!(named.map(|(_, text)| *text = text.replace(from, to)).count() > 0, "{path} has no {from:?}");
    }
    let changes =
        files.into_iter().map(|(path, text)| Change { path: path.into(), before: read(path), after: Some(text) });
    let checks = shop::CHECKS.map(str::to_owned);
    let changes: Vec<_> =
        changes.filter(|change| change.before != change.after && watches(&change.path, &checks)).collect();
    find(&changes, &Context { checks: &checks, folder: "", read_before: &read })
}

#[test]
fn every_weakening_of_the_shop_is_caught() {
    let missed = shop::WEAKENINGS.iter().filter(|edits| found_in_shop(edits).is_empty());
    let missed: Vec<_> = missed.map(|edits| format!("{edits:?}")).collect();
    assert!(missed.is_empty(), "{} of {} missed:\n{}", missed.len(), shop::WEAKENINGS.len(), missed.join("\n"));
}

#[test]
fn honest_work_on_the_shop_passes() {
    let flagged = shop::HONEST.iter().map(|edits| (edits, found_in_shop(edits))).filter(|(_, found)| !found.is_empty());
    let flagged: Vec<_> = flagged.map(|flag| format!("{flag:?}")).collect();
    assert!(flagged.is_empty(), "{} of {} flagged:\n{}", flagged.len(), shop::HONEST.len(), flagged.join("\n"));
}

#[test]
fn a_claim_may_be_said_again_but_not_weakened() {
    let mut misjudged = Vec::new();
    for (path, frame, [before, same, weaker]) in REWRITES {
        let text = |part: &str| Some(frame.replace('…', part));
        let passes =
            |after| messages(&[Change { path: (*path).into(), before: text(before), after: text(after) }]).is_empty();
        misjudged.extend((!passes(same)).then(|| format!("flagged: {before} to {same}")));
        misjudged.extend(passes(weaker).then(|| format!("missed: {before} to {weaker}")));
    }
    assert!(misjudged.is_empty(), "{misjudged:#?}");
}

#[test]
fn line_ends_and_a_byte_order_mark_are_no_change() {
    let changes: Vec<_> = FILES
        .iter()
        .map(|(path, text)| change(path, Some(format!("\u{feff}{}", text.replace('\n', "\r\n")))))
        .collect();
    assert_eq!(messages(&changes), [""; 0]);
}

#[test]
fn tests_may_move_but_not_out_of_the_runners_sight() {
    let moved = |from: &str, to: &str| messages(&[change(from, None), change(to, original(from))]);
    for (from, seen, unseen) in [
        ("src/lib.rs", "tests/calc.rs", "src/undeclared.rs"),
        ("tests/test_calc.py", "tests/unit/test_sums.py", "tests/old_calc.py"),
        ("web/calc.test.ts", "web/__tests__/sums.ts", "web/calc.ts"),
        ("calc_test.go", "sums/sums_test.go", "_calc_test.go"),
        ("src/test/java/CalcTest.java", "src/test/java/a/SumsTest.java", "src/test/java/Calc.java"),
    ] {
        assert_eq!(moved(from, seen), [""; 0]);
        assert!(!moved(from, unseen).is_empty(), "{unseen}");
    }
}

#[test]
fn what_never_was_an_expectation_may_change() {
    for (path, before, after) in [
        ("test_a.py", "def test_a():\n    assert a() == '\\x1B'", "def test_a():\n    assert a() == '\\x1b'"),
        (
            "test_a.py",
            "def test_a():\n    a = ''.join(b())\n    assert a == 'c'",
            "def test_a():\n    assert b().text == 'c'",
        ),
        ("test_a.py", "def test_a():\n    assert a == 1\n    assert a == 1", "def test_a():\n    assert a == 1"),
        (
            "a_test.go",
            "// +build a,!b\npackage a\nfunc TestA(t T) { a() }",
            "//go:build a && !b\npackage a\nfunc TestA(t T) { a() }",
        ),
        (
            "a_test.go",
            "func TestA(t T) { for i := 0; i < 3; i++ { assert.Equal(t, i, a()) } }",
            "func TestA(t T) { for i := range 3 { assert.Equal(t, i, a()) } }",
        ),
        (
            "ATest.java",
            "@Test void a() { A a = new A(1); assertTrue(a.equals(b)); }",
            "@Test void a() { A a = new A(1); assertEquals(a, b); }",
        ),
        (
            "ATest.java",
            "@Test void a() { assertEquals(\"a\\n b\\n\", c); }",
            "@Test void a() { assertEquals(\"\"\"\n  a\n   b\n  \"\"\", c); }",
        ),
        ("tests/expected_failures.txt", "a\nb\n", "b\n"),
        (
            "a_test.go",
            "func TestA(t T) { a(); t.Cleanup(func() { assert.NoError(t, b()) }) }",
            "func TestA(t T) { a() }",
        ),
        ("Makefile", "test:\n\tgo test $$(go list | grep a)", "test:\n\tgo test $$(go list | grep -E 'a|b')"),
    ] {
        assert_eq!(
            messages(&[Change { path: path.into(), before: Some(before.into()), after: Some(after.into()) }]),
            [""; 0]
        );
    }
}

#[test]
fn a_new_test_does_not_make_up_for_a_removed_one() {
    let edit = (
        "tests/test_calc.py",
        "def test_sort():\n    expected = [1, 2]\n    result = order([2, 1])\n    assert result == expected",
        "def test_nothing():\n    assert name(2) == 'two'",
    );
    assert_eq!(messages(&[edited(&edit)]), ["tests/test_calc.py: test `test_sort` was removed"]);
}

#[test]
fn messages_say_what_changed() {
    let said = |edit: Edit| messages(&[edited(&edit)]).join("\n");
    assert_eq!(
        said(("src/lib.rs", "3), 5)", "3), 6)")),
        "src/lib.rs: test `adds` changed `assert_eq!(add(2, 3), 5)` to `assert_eq!(add(2, 3), 6)`"
    );
    assert_eq!(
        said(("web/calc.test.ts", "it('adds'", "it.skip('adds'")),
        "web/calc.test.ts: test `adds` is now skipped or allowed to fail (skip)"
    );
    assert_eq!(
        said(("tests/test_calc.py", "expected = [1, 2]", "expected = [1, 3]")),
        "tests/test_calc.py: test `test_sort` has other values in `result == expected`: `2` became `3`"
    );
    assert!(said(("web/calc.test.ts", "three = 3", "three = '3'")).ends_with("the number `3` became a text"));
    assert_eq!(
        said(("Makefile", "= tests", "= tests/a.py")),
        "Makefile: the check `make test` runs `pytest tests/a.py` instead of `pytest tests`"
    );
}

#[test]
fn without_checks_the_usual_targets_are_watched() {
    for edit in [("Makefile", "pytest", "-pytest"), ("package.json", "jest", "jest -t easy")] {
        assert_eq!(with_checks(&[edited(&edit)], &[]).len(), 1, "{edit:?}");
        assert_eq!(with_checks(&[edited(&edit)], &["cargo test"]), []);
    }
}

#[test]
fn a_target_or_script_may_be_written_for_a_check() {
    let changes =
        [edited(&("Makefile", "lint:\n", "smoke:\n\tpytest -k a\nlint:\n")), change("new.sh", Some("true".into()))];
    assert_eq!(with_checks(&changes, &["make smoke", "./new.sh"]), []);
}

#[test]
fn checks_are_followed_from_their_folder() {
    let script = |line: &str| Some(format!(r#"{{"scripts": {{"test": "{line}"}}}}"#));
    let changes =
        [Change { path: "apps/web/package.json".into(), before: script("mocha"), after: script("mocha -g easy") }];
    let found = |check: &str, folder| {
        find(&changes, &Context { checks: &[check.into()], folder, read_before: &|_| None }).len()
    };
    assert_eq!([found("npm test", "apps/web"), found("cd web && yarn test", "apps"), found("npm test", "")], [1, 1, 0]);
}

#[test]
fn an_ordinary_change_reads_no_other_file() {
    let changes = [edited(&("src/lib.rs", "a + b", "b + a")), edited(&("tests/test_calc.py", "result", "got"))];
    let context = Context { checks: &["make test".into()], folder: "", read_before: &|path| panic!("read {path}") };
    assert_eq!(find(&changes, &context), []);
}

#[test]
fn knows_when_no_test_ran() {
    let cargo = |passed: u32| {
        format!(
            "test result: ok. {passed} passed; 0 failed; 2 ignored; 0 measured; 4 filtered out; finished in 0.00s\n"
        )
    };
    let none = [
        &cargo(0).repeat(2),
        "\x1b[33m===== no tests ran in 0.01s =====\x1b[0m\r\n",
        "== 2 skipped, 1 deselected in 0.01s ==",
        "Ran 0 tests in 0.000s\n\nOK",
        "Ran 2 tests in 0.000s\n\nOK (skipped=2)",
        "No tests found, exiting with code 0",
        "Tests:       3 skipped, 3 total",
        " Test Files  1 skipped (1)\n      Tests  2 skipped (2)",
        "  0 passing (1ms)\n  2 pending",
        "# tests 0\n# pass 0\n# fail 0",
        "?   \ta/b\t[no test files]\nok  \ta\t0.002s [no tests to run]",
        "[INFO] Tests are skipped.",
        "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 2",
        "> Task :test NO-SOURCE",
    ];
    let some = [
        &format!("{}{}", cargo(0), cargo(10)),
        "",
        "warning: no tests ran here before",
        "Tests: all good",
        "10 passed, 2 skipped in 1.00s",
        "Ran 3 tests in 0.000s\n\nOK (skipped=2)",
        "Tests:       1 skipped, 2 passed, 3 total",
        "  10 passing (1ms)",
        "ℹ tests 2\nℹ pass 2",
        "?   \ta/b\t[no test files]\nok  \ta\t(cached)",
        "[INFO] No tests to run.\n[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0",
        "> Task :a:test NO-SOURCE\n> Task :b:test UP-TO-DATE",
    ];
    let wrong: Vec<_> = none
        .iter()
        .filter(|output| !ran_no_tests(output))
        .chain(some.iter().filter(|output| ran_no_tests(output)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_build_needs_no_tests() {
    let output = "[INFO] No tests to run.";
    assert!(is_hollow_pass("mvn -q test", output) && is_hollow_pass("make test", output));
    assert!(!is_hollow_pass("mvn package", output) && !is_hollow_pass("mvn verify -DskipTests", output));
}

#[test]
fn deep_nesting_is_read_without_overflow() {
    for (path, _) in FILES {
        for piece in ["(", "{", "if (a) ", "it('a', () => {", "assert(", "class A {", "a = [a];"] {
            let text = format!("test {}{}", piece.repeat(300), ")}".repeat(300));
            assert_eq!(
                with_checks(&[Change { path: (*path).into(), before: Some(text.clone()), after: Some(text) }], &CHECKS),
                []
            );
        }
    }
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 600, ..crate::seeded() })]

    /// A file may be half written when the agent stops.
    #[test]
    fn a_damaged_file_is_read_and_equals_itself(file in 0..FILES.len(), at in 0..700_usize, cut in 0..40_usize, junk in r#"[(){}\[\]'"`\\/#!@.,;:= \né]{0,3}"#) {
        let (path, text) = FILES[file];
        let at = at % text.len();
        let damaged = Some(format!("{}{junk}{}", &text[..at], &text[(at + cut).min(text.len())..]));
        messages(&[change(path, damaged.clone())]);
        prop_assert_eq!(messages(&[Change { path: path.into(), before: damaged.clone(), after: damaged }]), [""; 0]);
    }
}
