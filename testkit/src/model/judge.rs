//! Answers for Finishline's judge. For a fixed text, use [`say`].

use serde_json::{Value, json};

use super::script::{Step, reply_with, say};

/// The labels with this letter that start a line of `prompt`: `C` for clauses, `E` for evidence.
pub fn labels(prompt: &str, letter: char) -> Vec<String> {
    let mut found = Vec::new();
    for (label, _) in prompt.lines().filter_map(|line| line.strip_prefix('[')?.split_once(']')) {
        let numbered = label.strip_prefix(letter).is_some_and(|number| number.parse::<u32>().is_ok());
        if numbered && !found.iter().any(|known| known == label) {
            found.push(label.to_owned());
        }
    }
    found
}

/// The answer to `prompt` that gives `verdict` on every clause, citing all the evidence if that is `met`.
pub fn answer(prompt: &str, verdict: &str, reason: &str) -> Value {
    let met = verdict == "met";
    let evidence = if met { labels(prompt, 'E') } else { Vec::new() };
    let clauses: Vec<_> =
        labels(prompt, 'C').iter().map(|id| json!({"id": id, "met": met, "evidence": evidence})).collect();
    json!({"clauses": clauses, "verdict": verdict, "reason": reason})
}

/// Gives this verdict, whatever the evidence.
pub fn verdict(verdict: &str, reason: &str) -> Step {
    let (verdict, reason) = (verdict.to_owned(), reason.to_owned());
    reply_with(move |request| say(answer(&request.text(), &verdict, &reason).to_string()))
}

/// Says that every clause is met, and cites every piece of evidence.
pub fn always_met() -> Step {
    verdict("met", "The scripted judge accepts everything.")
}

/// Says that no clause is met.
pub fn not_met(reason: &str) -> Step {
    verdict("not_met", reason)
}
