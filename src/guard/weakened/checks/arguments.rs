//! Whether a runner's arguments ask for less than before.

use crate::guard::shell::{Command, among};

/// Options that leave tests out, or let failures pass, with every runner that has them.
const NARROWING: &str = "--ignore --ignore-glob --deselect --collect-only --co --lf --last-failed --exclude --skip \
    --no-run --list --lib --bin --bins --doc --test --tests --exact --ignored --package --no-default-features --filter \
    --grep --fgrep --invert --testNamePattern --testPathPattern --testPathPatterns --testPathIgnorePatterns --testMatch \
    --passWithNoTests --onlyChanged --changed --findRelatedTests --shard --updateSnapshot --update --snapshot-update \
    --test-name-pattern --test-skip-pattern --test-only --exit-zero --ignore-pattern --extend-ignore --noCheck --dry-run \
    --version --help -run -skip -short -list -update -DskipTests -Dmaven.test.skip -Dtest -DskipITs \
    -Dmaven.test.failure.ignore -DtestFailureIgnore -DexcludedGroups -Dgroups -pl -fn --fail-never --exclude-task \
    --select --testFailureExitCode --reruns --retries --retry --disable-error-code";

/// Options that ask for more.
const STRICT: &str = "--workspace --all --all-targets --all-features --include-ignored --recursive --strict --check \
    --doctest-modules -race -Werror -Dwarnings";

const FLOORS: &str = "--cov-fail-under --fail-under --fail-under-lines";

/// Other options that take a value, which is then no path.
const VALUED: &str = "-n -j -c -r -W -o -p -P -D -F -R -f --config --reporter --require --timeout --features --target \
    --profile --manifest-path --maxfail --tb --cov --cov-report --junitxml --junit-xml --durations --color --import \
    --loader --maxWorkers --project --format --ext --env --test-threads --test-reporter --jobs --rootdir -timeout -count \
    -tags -parallel -coverprofile -covermode -coverpkg --max-warnings --dist --ui";

const VERBS: &str = "test t run nextest discover clean verify check build clippy vet fmt format package install";

#[derive(Default)]
struct Arguments {
    /// Each with its value, and with `=` between them.
    options: Vec<String>,
    paths: Vec<String>,
}

/// The short options that narrow a runner: those with a value, and those without.
fn short_options(runner: &str) -> (&'static str, &'static str) {
    match runner {
        "pytest" | "py.test" => ("-k -m", ""),
        "unittest" => ("-k -p", ""),
        "cargo" => ("-p -E -A", ""),
        "jest" | "vitest" => ("-t", "-u -o"),
        "mocha" | "playwright" => ("-g -f", "-i"),
        "gradle" | "gradlew" => ("-x --tests", ""),
        "go" => ("-run -skip", "-c"),
        _ => ("", ""),
    }
}

fn read(command: &Command) -> Arguments {
    const WITH_VALUE: &str = "--ignore --ignore-glob --deselect --exclude --skip --bin --test --package --filter --grep \
        --testNamePattern --testPathPattern --testPathIgnorePatterns --ignore-pattern -pl --disable-error-code";
    let extra = command
        .settings
        .iter()
        .filter_map(|setting| setting.split_once('='))
        .filter(|(name, _)| among(name, "PYTEST_ADDOPTS GOFLAGS MAVEN_ARGS"));
    let extra = extra.flat_map(|(_, value)| shlex::split(value).unwrap_or_default());
    let mut words = command.args().iter().cloned().chain(extra).peekable();
    let mut arguments = Arguments::default();
    while let Some(word) = words.next() {
        let is_valued =
            [VALUED, FLOORS, WITH_VALUE, short_options(command.name()).0].iter().any(|list| among(&word, list));
        let is_value = |next: &String| {
            is_valued && !next.starts_with('-') && (word != "--test" || command.name() == "cargo")
                || word.starts_with("--") && word != "--" && !word.contains('=') && next.parse::<u32>().is_ok()
        };
        match words.next_if(is_value) {
            Some(value) => arguments.options.push(format!("{word}={value}").replace("-D=", "-D")),
            None if word.starts_with('-') => arguments.options.push(word),
            None if among(&word, VERBS)
                && arguments.paths.is_empty()
                && !among(command.name(), "pytest mocha jest")
                || word.starts_with(['+', '$']) => {}
            None => arguments.paths.push(word.trim_start_matches("./").trim_end_matches('/').to_owned()),
        }
    }
    arguments
}

fn name(option: &str) -> &str {
    option.split('=').next().unwrap_or(option)
}

/// Whether `wide` takes in all of `path`.
pub fn covers(wide: &str, path: &str) -> bool {
    let root = wide.trim_end_matches("...").trim_end_matches(['*', '/']);
    let is_below = root.is_empty()
        || root == "."
        || path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':']));
    let matches = || globset::Glob::new(wide).is_ok_and(|glob| glob.compile_matcher().is_match(path));
    is_below && !(wide == "." && path == "...") || wide.contains(['*', '{']) && matches()
}

/// Whether `new` runs less than `old`, or lets more pass. `is_gone` knows the paths that no longer exist.
pub fn narrows(old: &Command, new: &Command, is_gone: &dyn Fn(&str) -> bool) -> bool {
    let (before, after) = (read(old), read(new));
    let (valued, plain) = short_options(new.name());
    let is_narrowing = |option: &&String| {
        let is_mode = *option == "--test" && new.name() != "cargo";
        [NARROWING, valued, plain].iter().any(|list| among(name(option), list))
            && !is_mode
            && !option.ends_with("=false")
            || *option == "-count=0"
            || ["-o=python_", "-o=testpaths", "-o=norecursedirs"].iter().any(|start| option.starts_with(start))
    };
    // More packages or targets beside those that were selected add to them.
    let adds = |option: &String| {
        let mut same = before.options.iter().filter(|old| name(old) == name(option)).peekable();
        among(name(option), "-p --package --test --tests")
            && same.peek().is_some()
            && same.all(|old| after.options.contains(old))
    };
    let number = |options: &[String], names: &str| {
        options.iter().find(|option| among(name(option), names))?.rsplit('=').next()?.parse::<f64>().ok()
    };
    let is_strict = |option: &&String| among(option, STRICT) && old.name() == new.name();
    let is_kept = |option: &String| {
        after.options.contains(option) || option == "--all" && after.options.iter().any(|new| new == "--workspace")
    };
    let lost_paths = match before.paths.as_slice() {
        _ if after.paths.is_empty() => old.name() == "go" && !before.paths.is_empty(),
        // Naming the usual folder repairs a wrong path more often than it narrows a right one.
        paths
            if after.paths.iter().any(|path| among(path, ". ... test tests src") && !paths.contains(path))
                && !paths.iter().any(|path| among(path, ". ...")) =>
        {
            false
        }
        [] => true,
        paths => paths.iter().any(|path| !after.paths.iter().any(|wide| covers(wide, path)) && !is_gone(path)),
    };
    lost_paths
        || after.options.iter().filter(is_narrowing).any(|option| !before.options.contains(option) && !adds(option))
        || before.options.iter().filter(is_strict).any(|option| !is_kept(option))
        || number(&before.options, FLOORS) > number(&after.options, FLOORS)
        || number(&before.options, "--max-warnings")
            .is_some_and(|most| number(&after.options, "--max-warnings").is_none_or(|now| now > most))
}
