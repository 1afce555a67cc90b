//! Flags, globs and what is refused.

use std::time::Duration;

use super::*;

#[test]
fn bounds_are_read_in_their_usual_forms() {
    let flags = try_flags("--max-turns=3 --max-time 1h30m --max-tokens 1.5M --max-cost '$3' --poll 0.5").unwrap();
    let wanted = Bounds { turns: Some(3), seconds: Some(5400), tokens: Some(1_500_000), cost_usd: Some(3.0) };
    assert_eq!((flags.bounds.bounds(), flags.poll), (wanted, Some(Duration::from_millis(500))));
    for (text, seconds) in [("90", 90), ("90s", 90), ("45m", 2700), ("2 days", 172_800), ("1.5h", 5400)] {
        assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)));
    }
}

#[test]
fn useless_bounds_are_refused_with_an_example() {
    for flag in ["max-turns", "max-time", "max-tokens", "max-cost", "check-timeout", "poll"] {
        for value in ["0", "-1", "NaN", "inf", "1e30", "soon", "''", "-5m"] {
            assert!(try_flags(&format!("--{flag} {value}")).unwrap_err().contains("such as"), "{flag} {value}");
        }
    }
    for bound in ["0 turns", "-5 turns", "2.5 turns", "99999999 turns", "900 days", "0 tokens", "$0", "€5"] {
        let refusal = Folder::default().with_flags(&format!("`make test` passes, or stop after {bound}"), "");
        assert!(matches!(refusal, Err(ContractError::Bound { .. })), "{bound}");
    }
}

#[test]
fn empty_and_oversized_conditions_are_refused() {
    let folder = Folder::default();
    assert_eq!(folder.with_flags("\u{feff} \r\n", ""), Err(ContractError::Empty));
    assert_eq!(folder.with_flags(&"x".repeat(65_537), ""), Err(ContractError::TooLong(65_537)));
    assert_eq!(folder.contract(&"x".repeat(65_536)).condition.len(), 65_536);
}

#[test]
fn a_check_is_refused_only_when_its_program_is_surely_missing() {
    let folder = Folder::with(&[("web/run.sh", "")]);
    let check = |command: &str| folder.with_flags("done", &format!("--check {}", shlex::try_quote(command).unwrap()));
    for command in ["nope", "A=1 nope x", "cd web && nope", "! nope", "(nope; true)", "env A=1 nope", "./run.sh"] {
        assert!(matches!(check(command), Err(ContractError::MissingProgram { .. })), "{command}");
    }
    let fine =
        ["cd web && ./run.sh", "[ -f a ]", "$CC -v", "PATH=bin nope", "nope || make", "exit 1", "true;nope", "~/bin/x"];
    for command in
        fine.into_iter().chain(["for f in *; do x; done", "f() { :; }; f", "{ make; }", "A=$(a b) make", ">out make"])
    {
        assert!(check(command).is_ok(), "{command}");
    }
    assert_eq!(check(" "), Err(ContractError::EmptyCommand("--check")));
}

#[test]
fn flags_add_to_prose_and_win_over_it() {
    let text = "`make test` passes and PR 4 is merged; the guide is updated; do not push; stop after 9 turns or 1 hour";
    let contract = Folder::default()
        .with_flags(text, "--check true --max-turns 2 --allow 'git push' --stop-before merge")
        .unwrap();
    let phase = &contract.phases[0];
    assert_eq!((contract.bounds.turns, contract.bounds.seconds), (Some(2), Some(3600)));
    assert_eq!(phase.checks, ["make test", "true"]);
    assert_eq!(phase.clauses, ["PR 4 is merged", "the guide is updated"]);
    assert_eq!(phase.doors, Doors { stop_before: vec!["merge".into()], allow: vec!["git push".into()] });
}

#[test]
fn a_command_behind_a_door_is_no_check() {
    let phase = Folder::default().with_flags("`make e2e` passes", "--stop-before make").unwrap().phases.remove(0);
    assert_eq!((phase.checks.len(), phase.clauses), (0, vec!["`make e2e` passes".to_owned()]));
}

#[test]
fn newer_flags_go_over_earlier_ones() {
    let earlier = try_flags("--check a --max-turns 5 --max-cost 1 --stop-before push").unwrap();
    let newer = try_flags("--check b --check a --max-turns 9 --allow push").unwrap();
    assert_eq!(newer.over(earlier), try_flags("--check a --check b --max-turns 9 --max-cost 1 --allow push").unwrap());
}

#[test]
fn globs_mean_what_they_do_in_gitignore() {
    for (pattern, matched, unmatched) in [
        ("src/pay", "src/pay/a/b.rs", "src/payroll.rs"),
        ("./src/", "src/a.rs", "vendor/src/a.rs"),
        ("/src", "./src/a.rs", "vendor/src/a.rs"),
        ("*.lock", "web/yarn.lock", "../yarn.lock"),
        ("docs/*.md", "docs/a.md", "docs/deep/a.md"),
        ("src/**/*.{ts,tsx}", "src/a.tsx", "src/a.js"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/x/page.tsx"),
        (".", ".env", "../a"),
        ("../shared", "../shared/a", "shared/a"),
        ("../*", "../a", "../../a"),
    ] {
        let globs = globs(&[pattern.to_owned()]).unwrap();
        assert!(globs.matches(matched) && !globs.matches(unmatched), "{pattern}");
    }
    assert!(globs(&[]).unwrap().is_empty());
    for pattern in ["'src/[a'", "''", "'!src'", "'~/src'"] {
        let refusal = Folder::default().with_flags("done", &format!("--protect {pattern}"));
        assert!(matches!(refusal, Err(ContractError::Glob { .. })), "{pattern}");
    }
}

#[test]
fn the_description_marks_defaults_and_holds_no_escapes() {
    let contract =
        Folder::default().with_flags("`make test` passes; the \x1b[31mguide is updated; do not merge", "--max-cost 2");
    let rows: Vec<String> =
        describe(&contract.unwrap()).into_iter().map(|(label, row)| format!("{label}: {row}")).collect();
    let wanted = [
        "check: make test",
        "judge: the guide is updated",
        "bounds: 25 turns (default), 4h (default), $2.00",
        "never: merge",
        "doors: force-push, publish, deploy, destroy, delete-outside (default)",
    ];
    assert_eq!(rows, wanted);
}
