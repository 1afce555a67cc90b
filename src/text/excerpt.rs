//! Finds what matters in a command's output.

use std::collections::BTreeSet;

use super::{clip, clip_start, count};

const LONGEST_LINE: usize = 400;
/// Room for a line break and the marker that may follow a kept line.
const MARKER: usize = 28;
const TROUBLE: [&str; 12] =
    ["error", "fail", "panic", "assert", "exception", "not ok", "expected", "fatal", "✗", "✕", "×", "●"];
/// Marks the line that says why a test failed, as opposed to which one did.
const CAUSES: [&str; 3] = ["assert", "panicked", "expected"];
const TOTALS: [&str; 7] = ["passed", "test result", "tests run", "tests:", "passing", "build succ", "# pass"];

/// At most `max` bytes of `output`: its last lines, its totals, one failure in full, further failures, then its start.
pub fn deciding_lines(output: &str, max: usize) -> String {
    let output = output.trim_end();
    if output.len() <= max {
        return output.to_owned();
    }
    let lines: Vec<&str> = output.lines().collect();
    let lowered = output.to_ascii_lowercase();
    let (mut trouble, mut totals, mut cause) = (Vec::new(), Vec::new(), None);
    for (at, line) in lowered.lines().enumerate() {
        if TOTALS.iter().any(|word| line.contains(word)) && !line.contains("::") {
            totals.push(at);
        } else if TROUBLE.iter().any(|word| line.contains(word)) && !reports_a_pass(line) {
            trouble.push(at);
            cause = cause.or(CAUSES.iter().any(|word| line.contains(word)).then_some(at));
        }
    }
    let end = lines.len();
    let wanted = (end.saturating_sub(3)..end)
        .rev()
        .chain(totals.iter().rev().take(2).copied())
        .chain(trouble.first().copied())
        // The values follow a cause, the test's name stands above it, and its place in the file comes last.
        .chain(cause.into_iter().flat_map(|at| (at..end.min(at + 4)).chain((at.saturating_sub(4)..at).rev())))
        .chain(trouble.iter().take(3).flat_map(|&at| at..end.min(at + 4)))
        .chain(cause.into_iter().flat_map(|at| at..end.min(at + 9)))
        .chain(trouble.iter().rev().take(12).copied())
        .chain(totals.iter().rev().take(8).copied())
        .chain(0..end.min(2))
        .chain(trouble.iter().take(12).flat_map(|&at| at..end.min(at + 3)))
        .chain((0..end).rev());
    let longest = LONGEST_LINE.min(max / 2);
    let mut kept = BTreeSet::new();
    let mut room = max.saturating_sub(MARKER);
    for at in wanted {
        let joins = kept.contains(&(at + 1)) || at.checked_sub(1).is_some_and(|up| kept.contains(&up));
        let cost = lines[at].len().min(longest) + if joins { 1 } else { MARKER };
        if kept.contains(&at) {
            continue;
        }
        let Some(left) = room.checked_sub(cost) else { break };
        room = left;
        kept.insert(at);
    }
    let mut excerpt = Vec::new();
    let mut next = 0;
    for at in kept {
        let marker = format!("[… {} cut]", count(at - next, "line"));
        if lines[next..at].iter().map(|line| line.len() + 1).sum::<usize>() > marker.len() {
            excerpt.push(marker);
        } else {
            excerpt.extend(lines[next..at].iter().map(|&line| line.to_owned()));
        }
        excerpt.push(shorten(lines[at], longest));
        next = at + 1;
    }
    excerpt.join("\n")
}

fn reports_a_pass(line: &str) -> bool {
    let line = line.trim();
    line.ends_with("... ok")
        || line.contains(" passed")
        || ["ok ", "✓", "✔", "--- pass", "=== run"].iter().any(|mark| line.starts_with(mark))
}

fn shorten(line: &str, max: usize) -> String {
    if line.len() <= max {
        return line.to_owned();
    }
    clip(line, max / 2) + &clip_start(line, max / 2)
}

/// A digest of `output` that ignores timings, addresses, temporary names and the order of lines.
pub fn fingerprint(output: &str) -> String {
    let mut lines: Vec<String> = output.lines().map(steady_words).collect();
    lines.sort_unstable();
    super::digest(lines.join("\n").as_bytes())
}

fn steady_words(line: &str) -> String {
    const UNITS: [&str; 13] =
        ["s", "ms", "us", "µs", "ns", "sec", "secs", "second", "seconds", "min", "minutes", "milliseconds", "m"];
    const NAMES: [&str; 8] = ["pid", "seed", "duration_ms", "duration", "time", "elapsed", "port", "took"];
    let words: Vec<&str> = line
        .split(|c: char| c.is_whitespace() || "()[]{}<>,;='\"`".contains(c))
        .map(|word| word.trim_end_matches(['.', ':']))
        .filter(|word| !word.is_empty())
        .collect();
    let is_one_of = |list: &[&str], at: Option<usize>| {
        at.and_then(|at| words.get(at)).is_some_and(|word| list.iter().any(|known| known.eq_ignore_ascii_case(word)))
    };
    let mut steady = String::new();
    for (at, word) in words.iter().enumerate() {
        let unit = word.trim_start_matches(|c: char| c.is_ascii_digit() || ".mh".contains(c));
        let is_number = word.starts_with(|c: char| c.is_ascii_digit());
        let measured = is_number
            && (UNITS.contains(&unit)
                || is_one_of(&UNITS, Some(at + 1))
                || is_one_of(&NAMES, at.checked_sub(1))
                || is_one_of(&["panicked"], Some(at + 1)));
        if !measured && !varies_by_run(word) {
            steady.push_str(word);
            steady.push(' ');
        }
    }
    steady
}

fn varies_by_run(word: &str) -> bool {
    let is_clock = word.starts_with(|c: char| c.is_ascii_digit())
        && word.contains(':')
        && word.chars().all(|c| c.is_ascii_digit() || ":.-+TZ".contains(c));
    // Shorter decimal numbers are sizes and counts; longer ones are times.
    let is_id = word.split(|c: char| !c.is_ascii_alphanumeric()).any(|part| {
        let digits = part.chars().filter(char::is_ascii_digit).count();
        part.chars().all(|c| c.is_ascii_hexdigit())
            && (digits >= 10 || (part.len() >= 7 && (1..part.len()).contains(&digits)))
    });
    is_clock || is_id || ["0x", "/tmp/", "/var/folders/", "tmp.", "localhost:"].iter().any(|mark| word.contains(mark))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_failure_in_the_middle_and_the_totals_survive() {
        let passes = "test handles_error ... ok\n".repeat(2000);
        let output = format!("{passes}assertion failed: left 3, right 4\n{passes}test result: FAILED. 1 failed\n");
        let excerpt = deciding_lines(&output, 600);
        assert!(excerpt.contains("left 3, right 4") && excerpt.contains("1 failed"), "{excerpt}");
    }

    #[test]
    fn one_of_many_failures_keeps_its_name_values_and_place() {
        let each = |form: &str| (0..40).map(|n| form.replace('#', &n.to_string())).collect::<String>();
        let cargo = each("test a::t# ... FAILED\n")
            + &each(
                "\n---- a::t# stdout ----\n\nthread 'a' panicked at a.rs:#:5:\nassertion failed\n  left: #\n right: -#\n",
            )
            + "test result: FAILED. 0 passed; 40 failed";
        let mocha = "  40 failing\n\n".to_owned()
            + &each(
                "  #) Sizes\n    parse #kb:\n\n  AssertionError: #\n  + expected - actual\n\n  -#\n  +1#\n\n  at a.js:#:1\n\n",
            );
        for (output, wanted) in
            [(cargo, ["a::t0 stdout", "right: -0", "a.rs:0:5"]), (mocha, ["parse 0kb", "+10\n", "a.js:0:1"])]
        {
            let excerpt = deciding_lines(&output, 600);
            assert!(wanted.iter().all(|part| excerpt.contains(part)), "{excerpt}");
        }
    }

    #[test]
    fn a_gap_shorter_than_its_marker_is_not_cut() {
        let output =
            format!("{}error: a\n1\n2\n3\n4\nerror: b\n5\n6\n7\n{0}", "a long and dull line of output\n".repeat(50));
        assert!(deciding_lines(&output, 400).contains("3\n4\nerror: b"));
    }

    #[test]
    fn timings_addresses_and_temporary_names_are_no_difference() {
        let run = |n: u32| {
            format!(
                "1 failed in 0.{n}s ({n} ms) at 0x7f{n} in /tmp/t{n}/x 12:00:0{n}\nthread 'a' ({n}) panicked\nreal 0m{n}.1s"
            )
        };
        assert_eq!(fingerprint(&run(1)), fingerprint(&run(2)));
    }

    #[test]
    fn a_falling_count_is_a_difference() {
        assert_ne!(fingerprint("bundle is 1900000 bytes"), fingerprint("bundle is 1800000 bytes"));
        assert_ne!(fingerprint("3 failed in 1s"), fingerprint("2 failed in 1s"));
        assert_ne!(fingerprint("FAILED (failures=3)"), fingerprint("FAILED (failures=2)"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn excerpts_keep_to_their_limit(lines in prop::collection::vec("(error )?.{0,300}", 0..40), max in 80..2000usize) {
            prop_assert!(deciding_lines(&lines.join("\n"), max).len() <= max);
        }
    }
}
