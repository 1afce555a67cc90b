//! How many tests a runner says that it ran.

use crate::guard::shell::{self, Command, among};

/// Whether a known runner reports that it ran no test at all, and none reports otherwise.
pub fn ran_no_tests(output: &str) -> bool {
    let output = crate::text::printable(output);
    let mut reports = output.lines().filter_map(|line| ran_any(line.trim())).peekable();
    reports.peek().is_some() && reports.all(|ran| !ran) || all_skipped_in_unittest(&output)
}

/// Whether a check that is meant to run tests ran none. A build such as `mvn package` may well have none.
pub fn is_hollow_pass(check: &str, output: &str) -> bool {
    let is_build = |command: &Command| {
        let is_build_tool = among(command.name(), "mvn mvnw gradle gradlew");
        let skips_on_purpose = command.has("--no-run --collect-only -DskipTests -Dmaven.test.skip -bench");
        skips_on_purpose || is_build_tool && !command.operands().any(|task| task.ends_with("test") || task == "verify")
    };
    ran_no_tests(output) && !shell::parse(check).commands.iter().any(is_build)
}

/// Make takes a file or folder that is named like the target for its result, and runs nothing.
pub fn is_idle_make(line: &str) -> bool {
    let words: Vec<_> = line.split(['\'', '`']).collect();
    let is_test = |target| among(target, "test tests check spec lint");
    matches!(words[..], ["make: ", target, " is up to date."] | ["make: Nothing to be done for ", target, "."] if is_test(target))
}

/// The number before a word, as in `3 passed`.
fn count_of(line: &str, words: &str) -> u64 {
    let all: Vec<_> = line.split([' ', ',', ';', '|']).filter(|word| !word.is_empty()).collect();
    all.windows(2)
        .filter(|pair| among(pair[1], words))
        .filter_map(|pair| pair[0].parse::<u32>().ok())
        .map(u64::from)
        .sum()
}

/// The number after a label, as in `Tests run: 3`.
fn number_after(line: &str, label: &str) -> Option<u64> {
    line.split_once(label)?.1.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// What the line says, if it is a runner's summary.
fn ran_any(line: &str) -> Option<bool> {
    let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
    let ran = || count_of(line, "passed failed passing failing measured xpassed xfailed error errors") > 0;
    let bare = line.trim_matches(['=', ' ']);
    let is_timed = bare
        .rsplit_once(" in ")
        .is_some_and(|(_, time)| time.starts_with(|c: char| c.is_ascii_digit()) && time.contains('s'));
    let counts_tests = bare
        .split(' ')
        .nth(1)
        .is_some_and(|word| among(word.trim_end_matches(','), "passed failed skipped deselected xfailed passing"));
    match () {
        // Cargo, Jest and Vitest.
        () if starts(&["test result: "]) && line.contains(" passed; ") => Some(ran()),
        () if starts(&["Tests: "]) && line.ends_with(" total") => Some(ran()),
        () if starts(&["Tests  "]) && (line.ends_with(')') || line.ends_with("no tests")) => Some(ran()),
        () if starts(&["Summary ["]) && line.contains(" run: ") => Some(ran()),
        () if starts(&[
            "No tests found",
            "No test files found",
            "[INFO] No tests to run",
            "[INFO] Tests are skipped",
            "No tests were found",
        ]) =>
        {
            Some(false)
        }
        // Pytest and Mocha.
        () if bare.starts_with("no tests ran") && is_timed => Some(false),
        () if counts_tests
            && (is_timed || line.contains(" passing ("))
            && bare.starts_with(|c: char| c.is_ascii_digit()) =>
        {
            Some(ran())
        }
        () if starts(&["Ran "]) && line.contains(" test") => number_after(line, "Ran ").map(|count| count > 0),
        // Node's own runner.
        () if starts(&["# pass ", "ℹ pass "]) => number_after(line, "pass ").map(|count| count > 0),
        () if is_idle_make(line) => Some(false),
        // Go.
        () if starts(&["ok  \t", "?   \t"]) => Some(!line.contains("[no test")),
        // Maven and Gradle.
        () if line.contains("Tests run: ") => {
            number_after(line, "Tests run: ").map(|count| count > number_after(line, "Skipped: ").unwrap_or(0))
        }
        () if starts(&["> Task :"]) && line.split(' ').nth(2).is_some_and(|task| task.ends_with(":test")) => {
            Some(!line.ends_with("NO-SOURCE") && !line.ends_with("SKIPPED"))
        }
        () => None,
    }
}

/// Python's unittest counts skipped tests among those that it ran.
fn all_skipped_in_unittest(output: &str) -> bool {
    let total = |start: &str| {
        output
            .lines()
            .filter(|line| line.starts_with(start))
            .filter_map(|line| number_after(line, start))
            .fold(0, u64::saturating_add)
    };
    let others_ran = output.lines().any(|line| !line.starts_with("Ran ") && ran_any(line.trim()) == Some(true));
    total("OK (skipped=") > 0 && total("OK (skipped=") == total("Ran ") && !others_ran
}
