//! The examples in the manual and the skills do what they are said to do.

use super::*;

const MANUAL: &str = include_str!("../../../docs/writing-goals.md");

fn project() -> Folder {
    let files = ["package.json", "src/pay/a.ts", "src/users/a.ts", "docs/a.md", "migrations/1.sql"];
    Folder::with(&files.map(|path| (path, "")))
}

fn block(text: &'static str, language: &str) -> &'static str {
    text.split_once(&format!("```{language}\n")).and_then(|(_, rest)| rest.split_once("```")).unwrap().0.trim_end()
}

#[test]
fn each_before_has_its_finding_and_each_after_has_none() {
    let folder = project();
    let table = MANUAL.split_once("| Rule | Before | After |\n|---|---|---|\n").unwrap().1;
    let rows: Vec<&str> = table.lines().take_while(|line| line.starts_with('|')).collect();
    assert!(rows.len() >= 9);
    for row in rows {
        let [_, rule, before, after, _] = row.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        assert!(
            lint(&folder.contract(before), &folder).iter().any(|finding| finding.rule == rule.trim_matches('`')),
            "{before}"
        );
        let after = folder.contract(after);
        assert_eq!(lint(&after, &folder), [], "{}", after.condition);
        assert!(!after.phases[0].checks.is_empty(), "{}", after.condition);
    }
}

#[test]
fn the_first_example_is_read_as_shown() {
    let (condition, shown) = block(MANUAL, "text").split_once("\n\n").unwrap();
    let rows = describe(&project().contract(condition)).into_iter().map(|(label, row)| format!("{label:8}{row}"));
    assert_eq!(rows.collect::<Vec<_>>().join("\n"), shown);
}

#[test]
fn the_phase_file_and_the_settings_are_valid() {
    let contract = project().contract(block(MANUAL, "markdown"));
    assert_eq!((contract.phases.len(), lint(&contract, &project())), (2, vec![]));
    let listed = templates(&Folder::with(&[("goal.toml", block(MANUAL, "toml"))])).unwrap();
    assert!(listed.iter().all(|template| MANUAL.contains(&format!("`{}`", template.name)) || !template.built_in));
    assert!(listed.iter().any(|template| !template.built_in));
}

#[test]
fn the_authors_model_goal_has_no_finding() {
    let contract =
        project().contract(block(include_str!("../../../integrations/claude/skills/goal-author/SKILL.md"), "text"));
    assert_eq!((lint(&contract, &project()), contract.phases[0].checks.len()), (vec![], 2));
}
