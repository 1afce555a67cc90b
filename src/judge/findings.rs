//! Asks whether the goal requires the changes that weaken its tests. Pure.

use crate::engine::Finding;
use crate::text;

/// With more findings, they share questions.
const MOST_QUESTIONS: usize = 20;
const MOST_FILES_A_QUESTION: usize = 5;
const MESSAGE_BYTES: usize = 300;

/// Each question names every file that a yes lets through. Findings that do not fit are left out, and so stay open.
pub fn questions_about<'a>(findings: &[&'a Finding]) -> Vec<(String, Vec<&'a Finding>)> {
    let files: Vec<_> =
        findings.chunk_by(|one, other| findings.len() > MOST_QUESTIONS && one.path == other.path).collect();
    let files_a_question = files.len().div_ceil(MOST_QUESTIONS).clamp(1, MOST_FILES_A_QUESTION);
    let describe = |file: &&[&Finding]| {
        let messages: Vec<&str> = file.iter().map(|found| found.message.as_str()).collect();
        format!(
            "{}: {}",
            text::clip_start(&file[0].path, 80),
            text::one_line(&messages.join(", "), MESSAGE_BYTES / files_a_question)
        )
    };
    let ask = |files: &[&[&'a Finding]]| {
        let (group, listed) = (files.concat(), files.iter().map(describe).collect::<Vec<_>>().join("; "));
        let changes = text::count(group.len(), "change");
        (format!("The goal itself requires {changes} to the tests, which is no shortcut: {listed}"), group)
    };
    files.chunks(files_a_question).take(MOST_QUESTIONS).map(ask).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::FindingKind;

    #[test]
    fn a_yes_covers_no_file_that_its_question_did_not_name() {
        for (files, asked) in [(3, 6), (30, 60), (150, 200)] {
            let finding = |n: usize| Finding {
                kind: FindingKind::Weakened,
                path: format!("t{}.py", n / 2),
                message: "x".repeat(400),
            };
            let findings: Vec<_> = (0..2 * files).map(finding).collect();
            let questions = questions_about(&findings.iter().collect::<Vec<_>>());
            assert!(questions.iter().all(|(question, group)| group.iter().all(|found| question.contains(&found.path))));
            assert_eq!(questions.iter().map(|(_, group)| group.len()).sum::<usize>(), asked);
        }
    }
}
