//! Templates and `goal.toml`.

use proptest::prelude::*;

use super::*;
use crate::contract::{scope::seen_from, settings::Settings};

const TEAM: &str = r#"
protect = ["migrations/"]

[templates.flaky]
condition = "`pytest {{test}}` passes; {{test}} has no sleep; publish the crate; stop after 9 turns"
checks = ["grep -q -e {{ test }} log"]
params.test = { description = "its name" }
"#;

fn fill(folder: &Folder, name: &str, args: &[&str]) -> Result<Contract, ContractError> {
    let args = args.iter().map(|&arg| arg.to_owned()).collect();
    read(&Source::Template { name: name.to_owned(), args }, &Flags::default(), folder)
}

#[test]
fn built_in_templates_are_good_goals() {
    let folder = Folder::with(&[("Cargo.toml", ""), ("PLAN.md", "- [ ] a")]);
    let listed = templates(&folder).unwrap();
    assert_eq!(listed.len(), 8);
    for template in listed {
        let required = template.params.iter().filter(|param| param.default.is_none());
        let args: Vec<String> = required.map(|param| format!("{}=value", param.name)).collect();
        let contract = fill(&folder, &template.name, &args.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
        assert_eq!(lint(&contract, &folder), [], "{}", template.name);
        assert!(template.built_in && !format!("{contract:?}").contains("{{"), "{contract:?}");
    }
}

#[test]
fn built_in_checks_tell_done_from_not_done() {
    let tree = tempfile::tempdir().unwrap();
    std::fs::create_dir(tree.path().join("my src")).unwrap();
    for (path, text) in
        [("my src/a.js", "getCart()\nloadCartV2()\n"), (".gitignore", "*.log\n"), ("my src/a.log", "loadCart\n\n\n")]
    {
        std::fs::write(tree.path().join(path), text).unwrap();
    }
    for (name, args, passes) in [
        ("migration", &["old=getCart", "new=x"][..], false),
        ("migration", &["old=loadCart", "new=x"], true),
        ("migration", &["old=getCart", "new=x", "path=typo"], false),
        ("size-budget", &["path=my src", "lines=2"], true),
        ("size-budget", &["path=my src", "lines=1"], false),
        ("size-budget", &["path=typo"], false),
    ] {
        let check = fill(&Folder::default(), name, args).unwrap().phases.remove(0).checks.remove(0);
        let ran = std::process::Command::new("sh").args(["-c", &check]).current_dir(tree.path()).output().unwrap();
        assert_eq!(ran.status.success(), passes, "{check}: {ran:?}");
    }
}

#[test]
fn a_teams_template_restricts_but_grants_nothing() {
    let saved = format!("\u{feff}{}", TEAM.replace('\n', "\r\n").replace("= \"", "= “").replace('"', "”"));
    for file in [TEAM, &saved] {
        let phase = fill(&Folder::with(&[("goal.toml", file)]), "flaky", &["test=a b"]).unwrap().phases.remove(0);
        assert_eq!(phase.checks, ["pytest 'a b'", "grep -q -e 'a b' log"]);
        assert_eq!(phase.clauses, ["“a b” has no sleep", "publish the crate"]);
        assert_eq!((phase.scope.protect, phase.doors), (vec!["migrations/".to_owned()], Doors::default()));
    }
}

#[test]
fn mistakes_in_goal_toml_are_named_with_their_line() {
    for (file, wanted) in [
        ("protect = []\njudge = \"x\"", "line 2: unknown field `judge`"),
        ("[templates.a]\ncondition = \"x\"\nallow = []", "line 3: unknown field `allow`"),
        ("\nprotect = [\n\"[a\"]", "line 3: cannot use the glob"),
        ("\n[templates.tests-green]\ncondition = \"x\"", "line 2: the name tests-green belongs to a built-in"),
        ("[templates.a]\ncondition = \"{{b}}\"", "line 1: the template a uses {{b}}"),
        ("protect = [", "line 1"),
    ] {
        let message = Folder::with(&[("goal.toml", file)]).with_flags("done", "").unwrap_err().to_string();
        assert!(message.contains(wanted), "{message}");
    }
}

#[test]
fn bad_arguments_are_refused_with_the_usage() {
    for args in
        [&["old=a"][..], &["old"], &["old=a", "new=b", "odl=c"], &["old=a", "old=b", "new=c"], &["old=a\nb", "new=c"]]
    {
        let message = fill(&Folder::default(), "migration", args).unwrap_err().to_string();
        assert!(message.ends_with("--template migration new=… old=… [path=…]"), "{message}");
    }
    assert!(fill(&Folder::default(), "size-budget", &["lines=many"]).is_err());
    assert!(fill(&Folder::default(), "tests", &[]).unwrap_err().to_string().contains("tests-green"));
    assert_eq!(fill(&Folder::default(), "checklist", &[]), Err(ContractError::MissingChecklist("PLAN.md".to_owned())));
}

#[test]
fn a_placeholder_where_quoting_would_not_hold_is_refused() {
    for check in [
        "grep \"{{a}}\" f",
        "grep 'x {{a}}' f",
        "echo `echo {{a}}`",
        "echo $(( {{a}} ))",
        "echo \\{{a}}",
        "echo \"$(echo \"a\") {{a}}\"",
    ] {
        let file = format!("[templates.t]\ncondition = 'x'\nchecks = ['''{check} ''']\nparams.a = {{}}");
        let refusal = fill(&Folder::with(&[("goal.toml", &file)]), "t", &["a=1"]);
        assert!(matches!(refusal, Err(ContractError::QuotedPlaceholder(_))), "{check}: {refusal:?}");
    }
}

#[test]
fn protected_paths_keep_their_meaning_in_a_subfolder() {
    for (pattern, matched, unmatched) in [
        ("apps/web/gen", "gen/a", "src/gen/a"),
        ("apps/*/gen", "../api/gen/a", "../gen/a"),
        ("db/schema.sql", "../../db/schema.sql", "db/schema.sql"),
        ("*.lock", "../../x/yarn.lock", "yarn.txt"),
        ("*.lock", "x/yarn.lock", "../yarn.txt"),
        ("**/web/gen", "gen/a", "src/a"),
        ("apps/", "src/a", "../../b"),
        ("/apps/web", "src/a", "../api/a"),
    ] {
        let globs = globs(&seen_from("apps/web", pattern)).unwrap();
        assert!(globs.matches(matched) && !globs.matches(unmatched), "{pattern}: {:?}", seen_from("apps/web", pattern));
    }
}

#[test]
fn the_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/schema/goal.schema.json");
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Settings)).unwrap() + "\n";
    if std::env::var_os("UPDATE").is_some_and(|value| value == "1") {
        std::fs::write(path, &schema).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), schema, "run this test with UPDATE=1");
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_value_is_one_word_in_a_check_and_adds_no_terms(
        value in r#"x(; `make x` passes|\. stop after 2 turns|; do not push|\{\{test\}\}|\$\(id\)|[ -~]|”){0,8}"#
    ) {
        let contract = fill(&Folder::with(&[("goal.toml", TEAM)]), "flaky", &[&format!("test={value}")]).unwrap();
        let phase = &contract.phases[0];
        prop_assert_eq!(shlex::split(&phase.checks[0]), Some(vec!["pytest".to_owned(), value]));
        prop_assert_eq!((phase.checks.len(), contract.bounds.turns, &phase.doors), (2, Some(9), &Doors::default()));
    }
}
