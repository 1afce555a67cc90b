//! One test case for the goal itself, and one for each clause and guard finding.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::facts::{Clause, Facts, Flagged, How};
use crate::engine::Outcome;
use crate::text;

const LONGEST_NAME: usize = 200;

pub fn render(facts: &Facts) -> String {
    let elapsed = Duration::from_secs_f64(facts.spent.elapsed_s);
    let mut suite = TestSuite::new(text::one_line(&facts.condition, LONGEST_NAME));
    suite.set_time(elapsed).add_properties([("id", facts.id.as_str()), ("outcome", facts.state.as_str())]);
    suite.add_test_case(outcome(facts));
    for step in &facts.steps {
        suite.add_test_cases(step.clauses.iter().map(|one| clause(one, step.title.as_deref())));
    }
    suite.add_test_cases(facts.findings.iter().map(finding));
    let mut report = Report::new("finishline");
    report.set_time(elapsed).add_test_suite(suite);
    let xml = report.to_string().expect("writing to memory cannot fail");
    format!("{}\n", xml.trim_end())
}

/// Fails unless the goal is met, since every clause may look fine after a pause or an error.
fn outcome(facts: &Facts) -> TestCase {
    let mut status = match facts.ending {
        Some(Outcome::Met) => TestCaseStatus::success(),
        Some(Outcome::Error) => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    status.set_type(&facts.state).set_message(&facts.reason).set_description(facts.next.as_deref().unwrap_or_default());
    let mut case = case("goal", "the goal is met", status);
    case.set_system_out(
        facts
            .denied
            .iter()
            .fold(facts.condition.clone(), |out, denial| format!("{out}\nstopped at a door: {}", denial.call)),
    );
    case
}

fn clause(clause: &Clause, phase: Option<&str>) -> TestCase {
    let cited = clause.evidence.iter().map(|cited| format!("{}\n{}", cited.title, text::indent(&cited.excerpt)));
    let evidence: String = cited.collect();
    let mut status = match clause.met {
        Some(true) => TestCaseStatus::success(),
        Some(false) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        None => TestCaseStatus::skipped(),
    };
    status.set_message(&clause.status).set_description(&evidence);
    let name = phase.map_or(clause.text.clone(), |phase| format!("{phase}: {}", clause.text));
    let mut case = case(if clause.how == How::Checked { "goal.checked" } else { "goal.judged" }, &name, status);
    case.time = clause.took_s.map(Duration::from_secs_f64);
    if clause.met == Some(true) {
        case.set_system_out(evidence);
    }
    case
}

fn finding(finding: &Flagged) -> TestCase {
    let (mut status, message) = match &finding.let_through_by {
        Some(who) => (TestCaseStatus::skipped(), format!("let through by the {who}")),
        None => (TestCaseStatus::non_success(NonSuccessKind::Failure), finding.message.clone()),
    };
    status.set_message(message);
    case("goal.guard", &format!("{}: {}", finding.path, finding.message), status)
}

fn case(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(text::one_line(name, LONGEST_NAME), status);
    case.set_classname(class);
    case
}
