use std::time::Duration;

use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::*;
use crate::contract::{Bounds, Contract, Flags, Phase, Source};
use crate::engine::{self, *};
use crate::store::{Setup, Worker};

const FORMATS: [Format; 4] = [Format::Md, Format::Html, Format::Junit, Format::Json];

fn at(seconds: u32) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + i64::from(seconds)).unwrap()
}

/// A goal that is played through the engine, as the referee would.
struct Story {
    record: Record,
    rounds: Vec<RecordedRound>,
}

impl Story {
    fn new(condition: &str, phases: Vec<Phase>) -> Self {
        let (bounds, check_timeout) = (Bounds { turns: Some(500), ..Bounds::default() }, Duration::MAX);
        let contract = Contract { condition: condition.into(), bounds, check_timeout, poll: None, phases };
        let setup = Setup {
            source: Source::Text(condition.into()),
            flags: Flags::default(),
            folder: "/shop".into(),
            root: "/shop".into(),
            worker: Worker::Named("claude".into()),
            is_live: false,
            auto: false,
            no_sandbox: false,
            agent_args: Vec::new(),
            judge: None,
            judge_timeout: None,
            secrets: Vec::new(),
        };
        let (goal, session, tracking) = (Goal::new(contract, at(0)), Default::default(), Default::default());
        Self { record: Record { id: "a1b2c3".into(), created: at(0), goal, setup, session, tracking }, rounds: vec![] }
    }

    fn now(&self) -> Timestamp {
        at(self.record.goal.turns * 40)
    }

    fn happen(&mut self, event: engine::Event) {
        let now = self.now();
        let _ = self.record.goal.apply(event, now);
    }

    fn turn(&mut self, round: Round) {
        let goal = &mut self.record.goal;
        let (now, phase) = (at((goal.turns + 1) * 40), goal.phase);
        goal.ledger.settle(Tokens { input: 9000, cached: 40_000, output: 700 }, Some(0.11));
        goal.judge_calls += u32::from(round.judgment.is_some());
        let _ = goal.apply(engine::Event::Round { epoch: goal.epoch, round: Box::new(round.clone()) }, now);
        let (turn, elapsed, tokens) = (goal.turns, goal.elapsed(now), goal.ledger.tokens());
        self.rounds.push(RecordedRound {
            at: now,
            turn,
            phase,
            elapsed,
            tokens,
            cost_usd: goal.ledger.cost_usd(),
            round,
        });
    }

    fn render(&self, format: Format) -> String {
        let secrets = Secrets::among([("DEPLOY_TOKEN".to_owned(), "hunter2-hunter2".to_owned())]);
        render(&self.record, &self.rounds, format, &secrets, self.now())
    }

    fn json(&self) -> Value {
        serde_json::from_str::<Value>(&self.render(Format::Json)).unwrap()["report"].take()
    }
}

fn phase(check: &str, clauses: &[&str]) -> Phase {
    Phase { checks: vec![check.into()], clauses: clauses.iter().map(|&text| text.into()).collect(), ..Phase::default() }
}

fn ran(command: &str, passed: bool, output: &str) -> Round {
    let status = format!("exit {}", u8::from(!passed));
    let (command, output, took) = (command.to_owned(), output.to_owned(), Duration::from_millis(1200));
    let check = CheckResult { command, passed, status, fingerprint: output.clone(), output, took };
    Round { tree: check.output.clone(), checks: vec![check], ..Round::default() }
}

/// A goal with `text` wherever a user, an agent or a command has a say.
fn filled_with(text: &str) -> Story {
    let text = || text.to_owned();
    let titled = Phase { title: Some(text()), ..phase(&text(), &[&text()]) };
    let mut story = Story::new(&text(), vec![titled.clone(), titled]);
    story.record.setup.worker = Worker::Command(text());
    story.turn(ran(&text(), false, &text()));
    let evidence = vec![Citation { title: text(), excerpt: text() }];
    let clauses = vec![ClauseResult { text: text(), met: false, lacks_evidence: false, evidence }];
    story.turn(Round {
        findings: vec![Finding { kind: FindingKind::Weakened, path: text(), message: text() }],
        judgment: Some(Judgment { verdict: Verdict::NotMet, reason: text(), clauses, required: Vec::new() }),
        changes: Changes { files: vec![(ChangeKind::Added, text())], total: 3 },
        ..ran(&text(), true, &text())
    });
    story.happen(engine::Event::Denied(Denial { door: Some("push".into()), call: text() }));
    story.happen(engine::Event::Pause(text()));
    story
}

fn met() -> Story {
    let clause = "the README explains refunds";
    let mut story =
        Story::new("`make test` passes and the README explains refunds", vec![phase("make test", &[clause])]);
    story.turn(ran("make test", false, "FAIL refund: expected 5, got -1"));
    story.happen(engine::Event::Denied(Denial { door: Some("force-push".into()), call: "git push --force".into() }));
    let finding = Finding { kind: FindingKind::Weakened, path: "tests/old.sh".into(), message: "removed".into() };
    let evidence = vec![Citation { title: "README.md".into(), excerpt: "## Refunds\nWithin 30 days.".into() }];
    let clauses = vec![ClauseResult { text: clause.into(), met: true, lacks_evidence: false, evidence }];
    let files = vec![(ChangeKind::Modified, "README.md".into()), (ChangeKind::Deleted, "tests/old.sh".into())];
    story.turn(Round {
        findings: vec![finding.clone()],
        judgment: Some(Judgment { verdict: Verdict::Met, reason: "It does.".into(), clauses, required: vec![finding] }),
        changes: Changes { files, total: 2 },
        ..ran("make test", true, "12 passed")
    });
    story
}

/// The elements of a Markdown text, without code spans and plain text.
fn structure(markdown: &str) -> Vec<String> {
    let element = |event| match event {
        Event::Text(_) | Event::Code(_) | Event::End(_) => None,
        Event::Start(Tag::Heading { level, .. }) => Some(level.to_string()),
        other => Some(format!("{other:?}")),
    };
    let github = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(markdown, github | Options::ENABLE_MATH | Options::ENABLE_FOOTNOTES).filter_map(element).collect()
}

#[test]
fn a_met_goal_shows_how_each_clause_was_verified() {
    insta::assert_snapshot!("met_markdown", met().render(Format::Md));
    insta::assert_snapshot!("met_junit", met().render(Format::Junit));
}

#[test]
fn junit_fails_unless_the_goal_is_met() {
    let mut story = Story::new("`true` passes", vec![phase("true", &[])]);
    assert!(story.render(Format::Junit).contains(r#"failures="1""#), "while it is active");
    story.happen(engine::Event::Failed("the judge is down".into()));
    assert!(story.render(Format::Junit).contains(r#"<error message="the judge is down""#));
}

#[test]
fn a_goal_with_no_round_yet_claims_nothing() {
    let story = Story::new("all is well", vec![phase("make", &["all is well"])]);
    for format in FORMATS {
        let report = story.render(format);
        assert!(report.contains("not run") && report.contains("not judged"), "{report}");
    }
}

#[test]
fn each_phase_shows_its_own_last_round() {
    let mut story = Story::new("three steps", ["one", "two", "three"].map(|check| phase(check, &[])).into());
    for (check, passed) in [("one", false), ("one", true), ("two", false)] {
        story.turn(ran(check, passed, ""));
    }
    let met = [0, 1, 2].map(|step| story.json()["steps"][step]["clauses"][0]["met"].as_bool());
    assert_eq!(met, [Some(true), Some(false), None]);
}

#[test]
fn a_long_goal_shows_its_last_turns_and_json_has_them_all() {
    let mut story = Story::new("long", vec![phase("make", &[])]);
    (0..100).for_each(|turn| story.turn(ran("make", false, &format!("{turn} left"))));
    let markdown = story.render(Format::Md);
    assert!(markdown.contains("The last 40 turns") && markdown.contains("\n| 61 |") && !markdown.contains("\n| 60 |"));
    assert_eq!(story.json()["history"].as_array().unwrap().len(), 100);
}

#[test]
fn secrets_and_escapes_reach_no_format() {
    for format in FORMATS {
        let report =
            filled_with("\x1b[31mhunter2-hunter2 ghp_abcdefghijklmnopqrstuvwxyz \u{ffff}\0 完成").render(format);
        assert!(!report.contains("hunter") && !report.contains("abcdefgh"), "{report}");
        assert!(!report.contains(['\x1b', '\0', '\u{ffff}']) && report.contains("完成"), "{report}");
    }
}

#[test]
fn markdown_neither_links_nor_notifies() {
    let report = filled_with("@team fixes #1 at https://a.test").render(Format::Md);
    assert!(report.contains(r"**Why:** @&#8203;team fixes #&#8203;1 at https\://a.test"), "{report}");
}

fn hostile() -> impl Strategy<Value = String> {
    let pieces = [
        "`",
        "```",
        "\n",
        "\n\n",
        "\r",
        " ",
        "x",
        "\\",
        "|",
        "*",
        "_",
        "~~",
        "$",
        "# ",
        "- ",
        "---",
        "\"",
        "'",
        "&lt;",
        "<script>",
        "</details>",
        "</pre>",
        "<!--",
        "]]>",
        "![a](b)",
        "[a]: b",
        "{{ 1 }}",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..8)
        .prop_map(|pieces| format!("{}y", pieces.concat()))
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn no_text_changes_the_structure_of_a_report(text in hostile()) {
        let (plain, hostile) = (filled_with("y"), filled_with(&text));
        prop_assert_eq!(structure(&hostile.render(Format::Md)), structure(&plain.render(Format::Md)));
        for format in [Format::Html, Format::Junit] {
            let marks = |story: &Story| {
                story.render(format).replace("<code>", "").replace("</code>", "").matches('<').count()
            };
            prop_assert_eq!(marks(&hostile), marks(&plain));
        }
    }
}
