//! What a command line's words say about it, for deciding whether to run it as a check.

use super::Project;

const BUILT_INS: &str = ". : [ [[ alias break case cd command continue declare echo eval exec exit export false for \
    function getopts hash if kill let local popd printf pushd pwd read readonly return select set shift source test \
    trap true type ulimit umask unset until wait while";
/// Programs that are also what people call a job, a function or a feature.
const ORDINARY_WORDS: &str = "test install build lint check sort login import sync time find link split join patch \
    diff date watch script host init more less head tail cut paste expand fold file stat top open print format \
    convert compare display search update upgrade reset clear help info cat yes sum env id users groups who write \
    mount ping dir size touch";
/// Their exit code says whether the code is sound.
const VERIFIERS: &str = "test tests pytest unittest jest vitest mocha rspec phpunit ctest tox nox nextest bats e2e \
    spec smoke check checks verify validate lint clippy vet eslint ruff flake8 pylint mypy pyright tsc typecheck \
    rubocop shellcheck staticcheck stylelint biome hadolint actionlint markdownlint yamllint build compile ci audit \
    bench coverage pre";
/// They fail on every finding, so "is clean" means no more than exit 0.
const STRICT: &str = "tsc typecheck mypy ruff flake8 vet shellcheck warnings check staticcheck golangci";
const NEVER_ENDS: &str = "dev serve server runserver start watch preview storybook uvicorn gunicorn nodemon up";
const HAS_EFFECTS: &str = "push commit merge rebase publish deploy release upload ship apply destroy delete drop \
    reset prune purge uninstall rm rmdir mv dd sudo kill pkill killall shutdown reboot poweroff halt mkfs";
/// The words after these are text or names, never what to do.
const READERS: &str = "grep rg curl wget diff cmp cat ls jq wc echo printf sleep cd [ [[ get status log show describe";
/// Commands that can be told from English without backticks: the programs, then the words that may come second.
/// `-` allows no second word, and `*` any.
const RUNNERS: [(&str, &str); 15] = [
    ("cargo", "test build check clippy fmt nextest bench doc audit deny"),
    ("go", "test build vet"),
    ("npm", "test t ci audit run"),
    ("pnpm yarn bun", "- test lint build typecheck type-check check tsc vitest jest run exec"),
    ("npx bunx uvx make just", "*"),
    ("uv poetry pipenv hatch pdm bundle", "run exec"),
    ("python python3 node bash sh ruby php", "-"),
    ("pytest mypy pyright flake8 pylint tox nox tsc eslint jest mocha rspec rubocop phpunit ctest shellcheck", "-"),
    ("ruff vitest biome prettier black golangci-lint pre-commit playwright", "- check format run test lint"),
    ("mvn gradle ./gradlew ./mvnw sbt", "- clean test verify build check package compile"),
    (
        "dotnet swift mix deno dart flutter zig bazel rake rails composer stack cabal",
        "test build check lint analyze compile",
    ),
    ("terraform tofu", "validate fmt"),
    ("docker", "build"),
    ("git", "diff"),
    ("helm mkdocs", "lint build"),
];
/// After these, a plain word is an argument.
const TAKES_A_WORD: &str =
    "run exec -p -k -m -t -D -W -C -run --package --test --bin --features --filter --project --target";

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The first program that `command` needs, or `None` where only running it could tell.
fn program(command: &str) -> Option<String> {
    let mut words = shlex::split(command)?.into_iter();
    let mut folder = None;
    loop {
        let word = words.next()?;
        let word = word.trim_start_matches(['(', '{', '!']);
        if word.starts_with("PATH=") || word.starts_with('-') || word.ends_with("()") {
            return None;
        }
        if word == "cd" && folder.is_none() {
            folder = words.next();
            if words.next().is_none_or(|word| word != "&&") {
                return Some(word.to_owned());
            }
        } else if word.contains(['$', '`']) {
            return None;
        } else if !(word.is_empty() || word.contains('=') || has("env time", word)) {
            let name = word.split([';', '&', '|', ')']).next()?;
            let path = match folder.filter(|_| name.contains('/') && !name.starts_with('/')) {
                Some(folder) => format!("{folder}/{}", name.trim_start_matches("./")),
                None => name.to_owned(),
            };
            return (!path.is_empty() && !path.contains(['$', '~', '*', '?', '<', '>', '(', '{'])).then_some(path);
        }
    }
}

/// The program that the shell would surely not find.
pub(super) fn missing_program(command: &str, project: &dyn Project) -> Option<String> {
    program(command).filter(|name| !command.contains("||") && !has(BUILT_INS, name) && !project.is_installed(name))
}

/// Whether `code`, which stood between backticks, is a command that the shell would find.
pub(super) fn is_command(code: &str, project: &dyn Project) -> bool {
    let Some(name) = program(code) else { return false };
    let is_bare = name == code;
    let is_word = (has(ORDINARY_WORDS, code) || has(BUILT_INS, code)) && !has("true false", code);
    // `tests/test_cart.py` names tests, even if the file is executable.
    let names_tests = is_bare && name.contains('/') && !is_script(code);
    !is_word && !names_tests && (has(BUILT_INS, &name) || project.is_installed(&name))
}

pub(super) fn is_script(command: &str) -> bool {
    let first = command.split(' ').next().unwrap_or_default();
    first.starts_with("./") && !first.ends_with('/')
        || first.ends_with(".sh")
        || ["bin/", "script/", "scripts/", ".ci/"].iter().any(|folder| first.contains(folder))
}

/// `test:unit` and `./run_tests.sh` as the words in them.
fn stems(word: &str) -> impl Iterator<Item = &str> + Clone {
    word.rsplit('/').next().unwrap_or(word).split([':', '-', '_', '.', '"', '\'', '(', ')'])
}

/// Whether it names a test runner, linter or build.
pub(super) fn is_verifier(command: &str) -> bool {
    let mut words = command.split_whitespace().peekable();
    words.peek().is_some_and(|first| !has(READERS, first) && !has("git test find", first))
        && words.flat_map(stems).any(|stem| has(VERIFIERS, stem))
}

/// Whether its exit code is an answer even where no words say so.
pub(super) fn is_test(command: &str) -> bool {
    is_verifier(command) || is_script(command)
}

pub(super) fn is_strict(command: &str) -> bool {
    command.split_whitespace().flat_map(stems).any(|stem| has(STRICT, stem)) && !command.starts_with("cargo check")
}

/// Whether its output is the answer, so that "returns 0" is no exit code.
pub(super) fn counts(command: &str) -> bool {
    command.split_whitespace().any(|word| has("wc grep rg jq find psql sqlite3 curl", word))
}

pub(super) fn never_ends(command: &str) -> bool {
    let watches =
        command.split_whitespace().any(|word| has("--watch --watchAll --ui", word) || word.ends_with(":watch"));
    watches && !command.starts_with("gh ")
        || acts(command, NEVER_ENDS) && !command.starts_with("gh ")
        || command.starts_with("tail -f")
}

/// Whether running it again and again could do what cannot be undone.
pub(super) fn has_effects(command: &str) -> bool {
    acts(command, HAS_EFFECTS) && !command.contains("--dry-run")
        || command.contains(" -delete")
        || command.contains("-X DELETE")
}

/// Whether a command of the line has one of `verbs` before any word that shows it to be a test or a search.
fn acts(command: &str, verbs: &str) -> bool {
    command.split(['&', '|', ';', '\n']).any(|simple| {
        let mut words =
            simple.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('=')).peekable();
        let runs_every_word = words.peek().is_some_and(|first| has("make just mvn gradle ./gradlew", first));
        for word in words {
            let is_test =
                stems(word).any(|stem| has("test tests check verify lint smoke status health healthy ready", stem));
            if !is_test && stems(word).any(|stem| has(verbs, stem)) && word != "merge-base" {
                return true;
            }
            if has(READERS, word) || !runs_every_word && stems(word).any(|stem| has(VERIFIERS, stem)) {
                break;
            }
        }
        false
    })
}

/// Whether `words`, which stood in prose without backticks, can be nothing but one simple command.
pub(super) fn is_plain_command(words: &[&str], project: &dyn Project) -> bool {
    let is_plain = |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@+,".contains(c));
    let is_argument = |word: &str| word.len() > 1 && word.starts_with('-') || word.contains(['/', '.', ':', '=', '_']);
    let [first, rest @ ..] = words else { return false };
    let seconds = RUNNERS.iter().find(|(programs, _)| has(programs, first)).map(|&(_, seconds)| seconds);
    let Some(seconds) = seconds.or(is_script(first).then_some("-")).filter(|_| words.iter().all(is_plain)) else {
        return false;
    };
    let starts_well = match rest.first() {
        None => seconds.starts_with('-') && !has("pnpm yarn bun python python3 node bash sh ruby php black", first),
        Some(second) if has("make just", first) => {
            has(VERIFIERS, second) || second.contains(['-', '_']) || has_target(project, second)
        }
        Some(second) => seconds == "*" || has(seconds, second) || seconds.starts_with('-') && is_argument(second),
    };
    let goes_on_well = rest.windows(2).all(|pair| {
        let is_value = pair[0].starts_with('-') && pair[1].chars().all(|c| c.is_ascii_digit());
        let is_subcommand = has("run test check build verify install discover", pair[1]);
        let is_folder = has("src lib app", pair[1]);
        is_argument(pair[1])
            || is_value
            || is_subcommand
            || is_folder
            || has(TAKES_A_WORD, pair[0]) && !has("never not no", pair[1])
    });
    let is_unfinished =
        rest.last().is_some_and(|last| has(TAKES_A_WORD, last)) && rest.len() == 1 && !seconds.contains("lint");
    let takes_folder = matches!(rest, [folder] if has("src lib app", folder)) && seconds.starts_with('-');
    (starts_well || takes_folder) && goes_on_well && !is_unfinished
}

/// Whether the project's Makefile has a rule for `target`.
pub(super) fn has_target(project: &dyn Project, target: &str) -> bool {
    let makefile = ["Makefile", "makefile", "GNUmakefile"].iter().find_map(|name| project.read(name));
    makefile.is_some_and(|text| {
        let mut rules =
            text.lines().filter(|line| !line.starts_with(['\t', ' ', '#'])).filter_map(|line| line.split_once(':'));
        rules.any(|(targets, rest)| !rest.starts_with('=') && !targets.contains('=') && has(targets, target))
    })
}

pub(super) fn is_runner(program: &str) -> bool {
    RUNNERS.iter().any(|(programs, _)| has(programs, program))
}

/// Whether later lines of a script could depend on this one.
pub(super) fn changes_the_shell(line: &str) -> bool {
    line.split_whitespace().next().is_some_and(|first| has(BUILT_INS, first) && first != "test" || first.contains('='))
}
