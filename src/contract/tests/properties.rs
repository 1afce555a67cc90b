//! What holds for any text.

use proptest::{prelude::*, sample::select};

use super::*;

const PIECES: &str = "`make test`|npm test| passes| and | or |, |. |; |: |\n|\r\n|- |1) |2. |## |# Phase 1\n|# Phase 2 (review)\n|\
    Done when|Stop if|Must not|do not |push|only edit |src/|stop after |20| turns|$|1,5|k|```\n|`|\"|'|(|)|**|[x]|{{|}}|<|\
    轮后停止|十|é|\u{301}|\u{feff}|\x1b[|?| |without |the tests|faster|deploy|every item in |--|...";

fn texts() -> impl Strategy<Value = String> {
    let piece = prop_oneof![9 => select(PIECES.split('|').collect::<Vec<_>>()).prop_map(str::to_owned), 1 => ".{1,3}"];
    prop::collection::vec(piece, 1..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn any_text_is_refused_or_gets_something_to_verify(text in texts()) {
        let folder = Folder::with(&[("Cargo.toml", ""), ("src/a.rs", "")]);
        if let Ok(contract) = folder.with_flags(&text, "") {
            prop_assert_eq!(&contract.condition, &text);
            prop_assert!(contract.phases.iter().all(|phase| phase.checks.len() + phase.clauses.len() > 0));
            let findings = lint(&contract, &folder);
            prop_assert!(findings.iter().flat_map(|finding| finding.span.clone()).all(|span| text.get(span).is_some()));
            prop_assert_eq!(annotate(&text, &findings).is_empty(), findings.is_empty());
            prop_assert!(describe(&contract).iter().all(|(_, row)| !row.contains(['\x1b', '\n'])));
        }
    }

    #[test]
    fn no_demand_vanishes(before in texts(), after in texts()) {
        // Only the words after a bound ("and report …") and a phased file's titles are dropped.
        let text = format!("{before} zebras graze {after}").replace("Phase", "Part");
        if let Ok(contract) = Folder::default().with_flags(&text, "") {
            let Phase { checks, clauses, doors, .. } = &contract.phases[0];
            let mut terms = checks.iter().chain(clauses).chain(&doors.stop_before);
            prop_assert!(terms.any(|words| words.contains("zebras graze")), "{:?}", contract);
        }
    }

    #[test]
    fn no_command_comes_from_a_negated_clause(
        before in select(&["", "the page loads; ", "the page loads and ", "Done when:\n- ", "Fix it. "][..]),
        negated in select(&[
            "do not make @ pass", "never run @", "@ must not pass", "@ no longer passes", "@ doesn't succeed", "@ never exits 0",
            "don't claim that @ passes", "no need for @ to pass", "it is not true that lint is clean and @ passes", "not @ passes",
            "neither `make a` nor @ passes", "stop if @ passes", "unless @ passes", "Must not: get @ green", "don't get `make a` and @ to pass",
            "@ 不通过", "@ не проходит", "@ が通らない", "@ no pasa", "@ passes: not required", "without @ passing",
        ][..]),
        command in select(&["`make test`", "npm test", "`cargo test -p api`", "the tests"][..]),
        after in select(&["", ".", ", or stop after 3 turns", "; do not push"][..]),
    ) {
        let text = format!("{before}{}{after}", negated.replace('@', command));
        prop_assert_eq!(Folder::with(&[("go.mod", "")]).phase(&text).checks, [""; 0], "{}", text);
    }
}
