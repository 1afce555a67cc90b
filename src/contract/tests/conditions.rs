//! Whole conditions against their model-labelled readings.

use serde::Deserialize;

use super::*;

/// `checks` must all be taken, `may_also` may be, and nothing else. What is `None` is not compared.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Labelled {
    text: String,
    checks: Vec<String>,
    may_also: Vec<String>,
    bounds: Bounds,
    needs_judge: Option<bool>,
    has_finding: bool,
    stop_before: Option<Vec<String>>,
    allow: Option<Vec<String>>,
    only: Option<Vec<String>>,
    protect: Option<Vec<String>>,
    clauses: Option<Vec<String>>,
}

fn misreadings(lines: &str) -> Vec<String> {
    let files = [
        "src/pay/a.ts",
        "lib/a.ts",
        "docs/a.md",
        "tests/a.py",
        "migrations/1.sql",
        "yarn.lock",
        "scripts/check.sh",
        "verify.sh",
    ];
    let folder = Folder::with(&files.map(|path| (path, "")));
    let misread = |line: &str| {
        let label: Labelled = serde_json::from_str(line).unwrap_or_else(|error| panic!("{line}: {error}"));
        let contract = folder.contract(&label.text);
        let Phase { checks, clauses, scope, doors, .. } = &contract.phases[0];
        let lists = [
            (&label.stop_before, &doors.stop_before),
            (&label.allow, &doors.allow),
            (&label.only, &scope.only),
            (&label.protect, &scope.protect),
            (&label.clauses, clauses),
        ];
        let is_right = checks.iter().filter(|check| !label.may_also.contains(check)).eq(&label.checks)
            && contract.bounds == label.bounds
            && label.needs_judge.is_none_or(|needed| needed == contract.needs_judge())
            && lists.iter().all(|(wanted, found)| wanted.as_ref().is_none_or(|wanted| wanted == *found))
            && (!label.has_finding || lint(&contract, &folder).iter().any(|finding| finding.rule != "no-bound"));
        let rows = describe(&contract).into_iter().filter(|(label, _)| *label != "doors");
        (!is_right).then(|| format!("{line}\n    {:?}", rows.collect::<Vec<_>>()))
    };
    lines.lines().filter_map(misread).collect()
}

fn assert_all_read(lines: &str) {
    let wrong = misreadings(lines);
    assert!(wrong.is_empty(), "{} of {} misread:\n{}", wrong.len(), lines.lines().count(), wrong.join("\n"));
}

#[test]
fn conditions_are_read_as_labelled() {
    // CONDITIONS names one more file in the same form.
    let extra = std::env::var_os("CONDITIONS").map(|path| std::fs::read_to_string(path).unwrap());
    assert_all_read(&(include_str!("conditions.jsonl").to_owned() + &extra.unwrap_or_default()));
}
