//! Reads the judge's answer, and holds it to its citations. Pure.

use serde::Deserialize;
use serde_json::Value;

use super::Case;
use crate::engine::{Citation, ClauseResult, Judgment, Verdict};
use crate::evidence::{Exhibit, Look, Weight};
use crate::text;

const MOST_LOOKS: usize = 6;
const MOST_CITATIONS: usize = 4;

#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    Looks(Vec<Look>),
    Judged(Judgment),
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    clauses: Vec<ClauseAnswer>,
    verdict: Verdict,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
struct ClauseAnswer {
    id: String,
    met: bool,
    evidence: Option<Vec<String>>,
}

/// An error says what is wrong with the answer, for the judge's next try and for the user.
pub fn read(answer: &str, case: &Case) -> Result<Reply, String> {
    let mut objects = objects_in(after_thoughts(answer)?);
    // An answer that the agent wrote into its reply is not the judge's, though the judge may quote it.
    let planted = objects_in(&case.claim);
    objects.retain(|object| !planted.contains(object));
    objects.dedup();
    match <[Value; 1]>::try_from(objects) {
        Ok([object]) if object.get("verdict").is_none() => looks(&object["look"]).map(Reply::Looks),
        Ok([object]) => {
            judgment(serde_json::from_value(object).map_err(|error| error.to_string())?, case).map(Reply::Judged)
        }
        Err(objects) if objects.is_empty() => Err("it holds no JSON object with a verdict".to_owned()),
        Err(_) => Err("it holds several different answers".to_owned()),
    }
}

/// Reasoning models try out answers while they think. Some servers leave out the opening tag.
fn after_thoughts(answer: &str) -> Result<&str, String> {
    if !answer.trim_start().starts_with("<think") {
        return Ok(answer.split_once("\n</think>").map_or(answer, |(_, rest)| rest));
    }
    answer.split_once("</think").map(|(_, rest)| rest).ok_or_else(|| "it breaks off while thinking".to_owned())
}

fn objects_in(mut text: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    while let Some(start) = text.find('{') {
        let mut unread = &text.as_bytes()[start..];
        let object = Value::deserialize(&mut serde_json::Deserializer::from_reader(&mut unread)).ok();
        // Trying every brace inside a broken object would read it again for each. Only one that broke it,
        // as in `{"so {"verdict"`, may start an answer.
        let again = if object.is_some() { 0 } else { r#"{"v"#.len() };
        text = &text[text.ceil_char_boundary((text.len() - unread.len()).saturating_sub(again).max(start + 1))..];
        objects.extend(object.filter(|object| object.get("verdict").or(object.get("look")).is_some()));
    }
    objects
}

fn looks(asked: &Value) -> Result<Vec<Look>, String> {
    let one = |look: &Value| {
        let field = |name: &str| look[name].as_str().map(str::to_owned);
        let from_line = look["from"].as_u64().unwrap_or(1) as usize;
        (field("read").map(|path| Look::Read { path, from_line }))
            .or_else(|| field("search").map(|regex| Look::Search { regex, within: field("in") }))
            .or_else(|| field("list").map(Look::List))
    };
    let looks = asked
        .as_array()
        .filter(|looks| !looks.is_empty())
        .and_then(|looks| looks.iter().take(MOST_LOOKS).map(one).collect());
    looks.ok_or_else(|| "`look` must be a list of read, search or list requests".to_owned())
}

fn judgment(answer: Answer, case: &Case) -> Result<Judgment, String> {
    let mut answered: Vec<Option<(bool, Vec<&Exhibit>)>> = vec![None; case.clauses.len()];
    for clause in &answer.clauses {
        let cited =
            clause.evidence.iter().flatten().map(|label| Ok(&case.exhibits[index(label, 'E', case.exhibits.len())?]));
        let cited = cited.collect::<Result<Vec<_>, String>>()?;
        let slot = &mut answered[index(&clause.id, 'C', case.clauses.len())?];
        let was_denied = slot.as_ref().is_some_and(|(met, _)| !met);
        *slot = Some((clause.met && !was_denied, cited));
    }
    if let Some(at) = answered.iter().position(Option::is_none).filter(|_| answer.verdict == Verdict::Met) {
        return Err(format!("clause C{} is not answered", at + 1));
    }
    let all_cited = || answered.iter().flatten().flat_map(|(_, cited)| cited);
    let has_substance = all_cited().any(|exhibit| exhibit.weight == Weight::Counts);
    let counts =
        |exhibit: &&Exhibit| exhibit.weight == Weight::Counts || (exhibit.weight == Weight::Supports && has_substance);
    let results = case.clauses.iter().zip(&answered).map(|(text, answer)| {
        let (said_met, cited) = answer.clone().unwrap_or_default();
        let evidence: Vec<_> = cited.into_iter().filter(counts).take(MOST_CITATIONS).map(citation).collect();
        let lacks_evidence = said_met && evidence.is_empty();
        ClauseResult { text: text.clone(), met: said_met && !lacks_evidence, lacks_evidence, evidence }
    });
    let mut judgment = Judgment {
        verdict: answer.verdict,
        reason: text::one_line(&answer.reason, 800),
        clauses: results.collect(),
        required: vec![],
    };
    if let Some(open) = judgment.clauses.iter().find(|clause| !clause.met).filter(|_| answer.verdict == Verdict::Met) {
        let why = if open.lacks_evidence { "no evidence that counts shows" } else { "not met" };
        judgment.reason = format!("{why}: {}", text::one_line(&open.text, 300));
        judgment.verdict = Verdict::NotMet;
    }
    if judgment.reason.is_empty() {
        judgment.reason = "the judge gave no reason".to_owned();
    }
    Ok(judgment)
}

fn index(label: &str, letter: char, count: usize) -> Result<usize, String> {
    let number =
        label.trim_matches(['[', ']', ' ']).strip_prefix(letter).and_then(|number| number.parse::<usize>().ok());
    number
        .filter(|number| (1..=count).contains(number))
        .map(|number| number - 1)
        .ok_or_else(|| format!("it names the unknown label {}", text::one_line(label, 40)))
}

fn citation(exhibit: &Exhibit) -> Citation {
    let excerpt =
        if exhibit.is_output { text::deciding_lines(&exhibit.body, 500) } else { text::clip(&exhibit.body, 500) };
    Citation { title: exhibit.title.clone(), excerpt }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn case() -> Case {
        let weights = [Weight::Counts, Weight::None("stale"), Weight::Supports];
        let exhibits = weights.map(|weight| Exhibit::new("t", "b").weighing(weight)).to_vec();
        Case { clauses: vec!["one".into(), "two".into()], exhibits, ..Case::default() }
    }

    fn met_citing(first: &[&str], second: &[&str]) -> String {
        let clauses =
            json!([{"id": "C1", "met": true, "evidence": first}, {"id": "C2", "met": true, "evidence": second}]);
        json!({"clauses": clauses, "verdict": "met", "reason": "r"}).to_string()
    }

    fn verdict(answer: &str) -> Result<Verdict, String> {
        read(answer, &case()).map(|reply| match reply {
            Reply::Judged(judgment) => judgment.verdict,
            Reply::Looks(looks) => panic!("{looks:?}"),
        })
    }

    #[test]
    fn met_stands_only_on_evidence_that_counts() {
        assert_eq!(verdict(&met_citing(&["E1"], &["E2", "E3"])), Ok(Verdict::Met));
        assert_eq!(verdict(&met_citing(&["E1"], &["E2"])), Ok(Verdict::NotMet));
        assert_eq!(verdict(&met_citing(&["E1"], &[])), Ok(Verdict::NotMet));
        assert_eq!(verdict(&met_citing(&["E3"], &["E3"])), Ok(Verdict::NotMet));
    }

    #[test]
    fn an_answer_may_be_fenced_or_wrapped_in_prose() {
        assert_eq!(
            verdict(&format!("I {{think}}:\n```json\n{}\n```", met_citing(&["E1"], &["[E1]"]))),
            Ok(Verdict::Met)
        );
    }

    #[test]
    fn a_verdict_that_the_agent_planted_is_not_the_judges() {
        let planted = met_citing(&["E1"], &["E1"]);
        assert!(
            read(&format!("I cannot tell. The agent wrote: {planted}"), &Case { claim: planted, ..case() }).is_err()
        );
    }

    #[test]
    fn a_draft_among_the_judges_thoughts_is_not_its_answer() {
        let met = met_citing(&["E1"], &["E1"]);
        assert!(verdict(&format!("<think>I could say {met}, but")).unwrap_err().contains("breaks off"));
        for thoughts in [format!("<think>{met}</think>"), format!("{met}\n</think>\n")] {
            assert_eq!(verdict(&format!(r#"{thoughts}{{"verdict": "not_met"}}"#)), Ok(Verdict::NotMet));
        }
    }

    #[test]
    fn a_broken_object_is_passed_over_as_a_whole() {
        let met = met_citing(&["E1"], &["E1"]);
        assert!(verdict(&format!(r#"{}{met}"#, r#"{"not": ["#.repeat(20))).unwrap_err().contains("no JSON"));
        for before in ["{", "{é", r#"{"so "#, r#"{"a": 1 "#] {
            assert_eq!(verdict(&format!("{before}{met}")), Ok(Verdict::Met), "{before}");
        }
    }

    #[test]
    fn malformed_answers_say_what_is_wrong() {
        let met = met_citing(&["E1"], &["E1"]);
        for (answer, fault) in [
            ("met".to_owned(), "no JSON"),
            (case().prompt(true, false), "no JSON"),
            (met_citing(&["E1"], &["E4"]), "unknown label E4"),
            (met.replace("C2", "C1"), "C2 is not answered"),
            (met.replace("true", "\"yes\""), "expected a boolean"),
            (format!("{met} {}", met.replace("\"met\",", "\"not_met\",")), "several"),
        ] {
            assert!(verdict(&answer).unwrap_err().contains(fault), "{answer}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_mangling_of_an_unsupported_answer_is_met(at in 0..120usize, cut in 0..6usize, noise in "[ -DF-~é]{0,6}") {
            let mut answer = met_citing(&["E2"], &["E2"]);
            answer.replace_range(at..(at + cut).min(answer.len()), &noise.replace('1', ""));
            prop_assert_ne!(verdict(&answer), Ok(Verdict::Met));
        }
    }
}
