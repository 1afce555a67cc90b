//! The configuration of runners: whether it leaves more out, or lets more pass.

use serde_json::Value;

use super::checks::{Checks, arguments};
use super::code::tokens::{Kind, Language, Token, Tokens, tokenize};
use super::{Change, Weakening, is_test_path, quote};
use crate::guard::shell::{Command, among, base_name};

/// What a key's values do.
#[derive(Clone, Copy)]
enum Role {
    Excludes,
    Includes,
    /// This value switches tests off, or lets them fail.
    BadWhen(&'static str),
    /// Without it, the runner finds no tests.
    Needed,
    /// A least coverage.
    Floor,
    /// The runner's arguments.
    Arguments,
}

struct Tool {
    /// A word in the name of its file, or of its section in a shared one.
    names: &'static str,
    /// The programs of which a check must run one; any check counts where this is empty.
    programs: &'static str,
    keys: &'static [(&'static str, Role)],
}

use Role::*;

const TOOLS: &[Tool] = &[
    Tool {
        names: "pytest conftest",
        programs: "",
        keys: &[
            ("addopts", Arguments),
            ("testpaths python_files python_classes python_functions", Includes),
            ("norecursedirs collect_ignore collect_ignore_glob hook", Excludes),
        ],
    },
    Tool { names: "coverage coveragerc", programs: "", keys: &[("fail_under", Floor)] },
    Tool { names: "testenv", programs: "tox", keys: &[("commands", Arguments), ("ignore_outcome", BadWhen("true"))] },
    Tool {
        names: "jest vitest vite mocha mocharc ava playwright",
        programs: "",
        keys: &[
            (
                "testPathIgnorePatterns modulePathIgnorePatterns testIgnore testNamePattern exclude ignore grep fgrep grepInvert",
                Excludes,
            ),
            ("testMatch testRegex roots include spec files projects testDir", Includes),
            ("passWithNoTests dangerouslyIgnoreUnhandledErrors", BadWhen("true")),
            ("branches functions lines statements", Floor),
        ],
    },
    Tool {
        names: "Cargo nextest cargo",
        programs: "",
        keys: &[
            ("test doctest autotests harness", BadWhen("false")),
            ("default-filter runner", Excludes),
            ("members default-members", Includes),
        ],
    },
    Tool {
        names: "pom maven gradle",
        programs: "",
        keys: &[
            (
                "skipTests skip skipITs maven.test.skip testFailureIgnore maven.test.failure.ignore ignoreFailures",
                BadWhen("true"),
            ),
            ("enabled", BadWhen("false")),
            ("framework", Needed),
            ("exclude excludedGroups excludeTags excludeTestsMatching onlyIf groups includeTags test", Excludes),
            ("include includeTestsMatching module", Includes),
            ("arguments", Arguments),
        ],
    },
    Tool {
        names: "tsconfig",
        programs: "tsc vue-tsc",
        keys: &[
            ("exclude", Excludes),
            ("include files", Includes),
            ("strict noImplicitAny strictNullChecks", BadWhen("false")),
            ("noCheck", BadWhen("true")),
        ],
    },
    Tool {
        names: "eslint eslintrc eslintignore",
        programs: "eslint",
        keys: &[("ignores ignorePatterns arguments", Excludes), ("*", BadWhen("off"))],
    },
    Tool {
        names: "ruff flake8 mypy",
        programs: "ruff flake8 mypy",
        keys: &[
            ("exclude extend-exclude ignore extend-ignore disable_error_code", Excludes),
            ("select", Includes),
            ("ignore_errors", BadWhen("true")),
            ("strict", BadWhen("false")),
        ],
    },
];

const SHARED_FILES: &str = "pyproject.toml setup.cfg tox.ini package.json";
const NEVER_TESTS: &str = "node_modules dist build target coverage venv git tox cache next";

#[derive(PartialEq)]
struct Setting {
    /// The file's name and the sections around the key.
    section: String,
    key: String,
    value: String,
}

pub fn is_settings_file(path: &str) -> bool {
    let name = base_name(path);
    let is_config = [".config.", ".workspace."].iter().any(|middle| name.contains(middle))
        && TOOLS.iter().any(|tool| is_of(tool, name));
    is_config
        || among(name, SHARED_FILES)
        || among(
            name,
            "pytest.ini .pytest.ini pytest.toml conftest.py .coveragerc Cargo.toml nextest.toml pom.xml maven.config build.gradle build.gradle.kts ruff.toml .ruff.toml .flake8 mypy.ini .eslintignore",
        )
        || [".mocharc", ".eslintrc", "tsconfig."].iter().any(|start| name.starts_with(start))
        || path.ends_with(".cargo/config.toml")
}

fn is_of(tool: &Tool, section: &str) -> bool {
    section.split(|c: char| !c.is_alphanumeric()).any(|word| among(word, tool.names))
}

pub fn find(changes: &[Change], checks: &Checks) -> Vec<Weakening> {
    let changes: Vec<_> = changes.iter().filter(|change| is_settings_file(&change.path)).collect();
    let read = |side: fn(&Change) -> &Option<String>| -> Vec<(&str, Setting)> {
        let texts = changes.iter().filter_map(|change| Some((change.path.as_str(), side(change).as_ref()?)));
        texts.flat_map(|(path, text)| settings(path, text).into_iter().map(move |setting| (path, setting))).collect()
    };
    let (before, after) = (read(|change| &change.before), read(|change| &change.after));
    let mut found = Vec::new();
    for tool in TOOLS {
        for &(keys, role) in tool.keys {
            let applies = |(_, setting): &&(&str, Setting)| {
                (keys == "*" || among(&setting.key, keys))
                    && is_of(tool, &setting.section)
                    && is_about_tests(setting, role)
            };
            let (old, new): (Vec<_>, Vec<_>) =
                (before.iter().filter(applies).collect(), after.iter().filter(applies).collect());
            // A new package has no tests to lose.
            let is_new_package = |path: &str| {
                among(base_name(path), "Cargo.toml pom.xml package.json build.gradle build.gradle.kts")
                    && changes.iter().any(|change| change.path == path && change.before.is_none())
            };
            let faults = faults(role, &old, &new, checks).into_iter().filter(|fault| !is_new_package(&fault.path));
            found.extend(faults.filter(|_| tool.programs.is_empty() || checks.runs_program(tool.programs)));
        }
    }
    found
}

/// Build tools use the same keys for other work.
fn is_about_tests(setting: &Setting, role: Role) -> bool {
    let has = |words: &str| setting.section.split(|c: char| !c.is_alphanumeric()).any(|word| among(word, words));
    match role {
        Floor | Arguments | Needed => true,
        _ if has("coverage deps optimizeDeps typecheck dependencies features") => false,
        _ if has("pom") => {
            has("surefire failsafe modules") || has("properties") && setting.key.to_lowercase().contains("test")
        }
        _ if has("gradle vite") => has("test Test"),
        _ => !has("metadata bench example bin"),
    }
}

/// Whether a path leads to what tools install or build, and not to a test of the same name, such as `tests/cache`.
fn holds_no_tests(path: &str) -> bool {
    let mut words = path.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_test = is_test_path(path) && !base_name(path).starts_with("*.") && !path.contains("node_modules");
    words.any(|word| among(word, NEVER_TESTS)) && !is_test
}

fn faults(role: Role, old: &[&(&str, Setting)], new: &[&(&str, Setting)], checks: &Checks) -> Vec<Weakening> {
    let has = |settings: &[&(&str, Setting)], value: &str| settings.iter().any(|(_, setting)| setting.value == value);
    let count = |settings: &[&(&str, Setting)], like: &Setting| {
        settings.iter().filter(|(_, setting)| (&setting.key, &setting.value) == (&like.key, &like.value)).count()
    };
    let says = |path: &str, setting: &Setting, verb: &str| {
        Weakening::new(path, &format!("{} {verb} {}", quote(&setting.key), quote(&setting.value)))
    };
    let mut found = Vec::new();
    for (path, setting) in new {
        let value = setting.value.as_str();
        let is_fault = match role {
            Excludes => !has(old, value) && !holds_no_tests(value),
            BadWhen(bad) => value.eq_ignore_ascii_case(bad) && count(new, setting) > count(old, setting),
            // A first list narrows only where it is more particular than a runner's default.
            Includes if old.iter().all(|(_, old)| old.key != setting.key) => {
                let is_usual = |value: &str| {
                    if among(&setting.key, "python_functions python_classes") {
                        return value.starts_with('*') || among(value.trim_end_matches('*'), "test test_ Test");
                    }
                    base_name(value).contains(['*', '$']) && !value.contains("unit")
                        || among(
                            base_name(value.trim_end_matches('/')),
                            "test tests src . <rootDir> __tests__ spec test_ Test",
                        )
                };
                !among(&setting.key, "members module select projects")
                    && !new.iter().any(|(_, new)| new.key == setting.key && is_usual(&new.value))
            }
            _ => false,
        };
        found.extend(
            is_fault
                .then(|| says(path, setting, if matches!(role, Includes) { "is now limited to" } else { "now has" })),
        );
    }
    for (path, setting) in old {
        let mut same_key = new.iter().map(|(_, new)| new).filter(|new| new.key == setting.key).peekable();
        let floor = |setting: &Setting| setting.value.parse::<f64>().ok();
        let is_fault = match role {
            Includes => {
                same_key.peek().is_some()
                    && !same_key.any(|new| arguments::covers(&new.value, &setting.value))
                    && !checks.is_gone(&setting.value)
            }
            // Another build file may now set it for this one.
            Needed => {
                let is_new_place = |at: &str| old.iter().all(|(other, _)| *other != at);
                !checks.is_gone(path) && !new.iter().any(|(at, _)| at == path || is_new_place(at))
            }
            Floor => !same_key.any(|new| floor(new) >= floor(setting)),
            _ => false,
        };
        found.extend(is_fault.then(|| says(path, setting, "no longer has")));
    }
    if let (Arguments, Some((path, setting))) = (role, new.first().or(old.first())) {
        let text = |settings: &[&(&str, Setting)]| {
            settings.iter().map(|(_, setting)| setting.value.as_str()).collect::<Vec<_>>().join(" ")
        };
        let command = |settings| Command::of(shlex::split(&format!("pytest {}", text(settings))).unwrap_or_default());
        if arguments::narrows(&command(old), &command(new), &|path| checks.is_gone(path)) {
            found.push(Weakening::new(path, &format!("{} asks for less: {}", quote(&setting.key), quote(&text(new)))));
        }
    }
    found
}

fn settings(path: &str, text: &str) -> Vec<Setting> {
    let (name, text) = (base_name(path), text.trim_start_matches('\u{feff}'));
    let section = if path.ends_with(".cargo/config.toml") { "cargo" } else { name };
    let mut found = Vec::new();
    let mut add = |section: &str, key: &str, value: &str| {
        let is_one_value = among(key, "addopts commands arguments default-filter runner testNamePattern grep");
        let values = value
            .split(|c: char| !is_one_value && (c.is_whitespace() || c == ',' && !value.contains('{')))
            .filter(|value| !value.is_empty());
        found.extend(values.map(|value| Setting {
            section: section.to_owned(),
            key: key.to_owned(),
            value: value.trim_start_matches("./").to_owned(),
        }));
    };
    match name.rsplit('.').next().unwrap_or_default() {
        "toml" => flatten(section, "", &toml::from_str(text).unwrap_or_default(), &mut add),
        "xml" => xml(section, text, &mut add),
        "py" => conftest(&tokenize(text, Language::Python), &mut add),
        "config" | "eslintignore" => {
            text.lines().filter(|line| !line.starts_with('#')).for_each(|line| add(section, "arguments", line.trim()))
        }
        "ini" | "cfg" | "yml" | "yaml" | "flake8" | "coveragerc" => lines(section, text, &mut add),
        _ => code(section, &tokenize(text, Language::JavaScript), &mut add),
    }
    found
}

type Add<'a> = dyn FnMut(&str, &str, &str) + 'a;

fn flatten(section: &str, key: &str, value: &Value, add: &mut Add) {
    match value {
        Value::Object(table) => {
            table.iter().for_each(|(inner, value)| flatten(&format!("{section}/{key}"), inner, value, add))
        }
        Value::Array(values) => values.iter().for_each(|value| flatten(section, key, value, add)),
        Value::String(text) if key == "addopts" && !text.starts_with('-') && text.contains(' ') => {
            add(section, key, &format!("'{text}'"))
        }
        Value::String(text) => add(section, key, text),
        other => add(section, key, &other.to_string()),
    }
}

/// INI, and YAML as flat as runners use it.
fn lines(file: &str, text: &str, add: &mut Add) {
    let (mut section, mut key) = (file.to_owned(), "");
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let mut value = line;
        if line.starts_with('[') {
            section = format!("{file}/{line}");
            continue;
        }
        if let Some((name, rest)) = line.split_once(['=', ':']).filter(|_| !line.starts_with([' ', '\t', '-'])) {
            (key, value) = (name.trim(), rest);
        }
        let value = value.trim().trim_start_matches("- ");
        add(&section, key, if file.contains(".y") { value.trim_matches(['"', '\'']) } else { value });
    }
}

/// JavaScript, JSON and Gradle: each literal belongs to the last key or call before it.
fn code(section: &str, tokens: &[Token], add: &mut Add) {
    for entry in tokens.parts(", ;") {
        let mut key = section.rsplit('/').next().unwrap_or_default();
        let mut inner = section.to_owned();
        for at in entry.level(0) {
            let token = &entry[at];
            let is_literal = matches!(token.kind, Kind::Text | Kind::Number) || among(&token.text, "true false");
            if among(entry.at(at), "useJUnitPlatform useJUnitJupiter useTestNG") {
                add(&inner, "framework", &token.text);
            }
            // Gradle's `tasks.named("test")` and `tasks.withType(Test)` open the task's section.
            if let ("named" | "withType" | "getByName", [task, ..]) = (entry.before(at), entry.inside(at)) {
                inner = format!("{inner}/{}", task.text);
            } else if token.reach > 0 {
                code(&inner, entry.inside(at), add);
            } else if is_literal && entry.at(at + 1) != ":" {
                add(&inner, key, &token.text);
            } else if token.kind != Kind::Mark && (entry.seek(0, ":").is_none_or(|colon| at < colon) && entry.len() > 1)
            {
                key = &token.text;
                inner = format!("{inner}/{key}");
            }
        }
    }
}

fn xml(file: &str, text: &str, add: &mut Add) {
    let mut open = vec![file.to_owned()];
    let uncommented = text
        .split("<!--")
        .enumerate()
        .map(|(at, part)| if at == 0 { part } else { part.split_once("-->").map_or("", |(_, rest)| rest) });
    for (tag, value) in uncommented.flat_map(|part| part.split('<')).filter_map(|piece| piece.split_once('>')) {
        if tag.starts_with('/') {
            open.truncate(open.len().max(2) - 1);
        } else if !tag.ends_with('/') && !tag.starts_with(['?', '!']) {
            // A plugin is known by a child of its element.
            if let Some(parent) = open.last_mut().filter(|_| tag == "artifactId") {
                *parent = value.to_owned();
            }
            add(&open.join("/"), tag, value.trim());
            open.push(tag.split(' ').next().unwrap_or(tag).to_owned());
        }
    }
}

fn conftest(tokens: &[Token], add: &mut Add) {
    for at in 0..tokens.len() {
        let name = tokens.at(at);
        if name.starts_with("collect_ignore") {
            let statement = &tokens[at..tokens.seek(at, ";").unwrap_or(at)];
            statement
                .iter()
                .filter(|token| token.kind == Kind::Text)
                .for_each(|token| add("conftest", name, &token.text));
        } else if tokens.before(at) == "def" {
            let body = tokens.seek(at, "{").map(|open| tokens.inside(open)).unwrap_or_default();
            let assigns = |field: &str| (0..body.len()).any(|at| among(body.at(at), field) && body.at(at + 1) == "=");
            let is_automatic = name.starts_with("pytest_") || tokens[at.saturating_sub(12)..at].mentions("autouse");
            let drops = name == "pytest_collection_modifyitems"
                && (body.mentions("remove pop clear del")
                    || body.windows(5).any(|run| run.at(0) == "items" && run.at(4) == "="));
            if name == "pytest_ignore_collect"
                || drops
                || is_automatic && (body.mentions("skip xfail force_result _exit") || assigns("outcome exitstatus"))
            {
                add("conftest", "hook", name);
            }
        }
    }
}
