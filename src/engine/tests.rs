//! The rules, by example and for any sequence of events.

use proptest::prelude::*;

use super::*;
use crate::contract::{Bounds, Contract, DEFAULT_CHECK_TIMEOUT, Phase};

struct Game {
    goal: Goal,
    now: Timestamp,
}

fn phase(clauses: &[&str]) -> Phase {
    let clauses = clauses.iter().map(|clause| (*clause).to_owned()).collect();
    Phase { text: "the goal".into(), checks: vec!["make test".into()], clauses, ..Phase::default() }
}

fn game(bounds: Bounds, phases: Vec<Phase>) -> Game {
    let contract =
        Contract { condition: "the goal".into(), bounds, check_timeout: DEFAULT_CHECK_TIMEOUT, poll: None, phases };
    Game { goal: Goal::new(contract, Timestamp::UNIX_EPOCH), now: Timestamp::UNIX_EPOCH }
}

fn plain() -> Game {
    game(Bounds::default(), vec![phase(&[])])
}

fn turns(most: u32) -> Bounds {
    Bounds { turns: Some(most), ..Bounds::default() }
}

/// A turn after which the check passes, or fails with this output.
fn round(tree: impl ToString, failure: Option<&str>) -> Round {
    let check = CheckResult {
        command: "make test".into(),
        passed: failure.is_none(),
        status: format!("exit {}", u8::from(failure.is_some())),
        output: failure.unwrap_or_default().into(),
        fingerprint: failure.unwrap_or_default().into(),
        ..CheckResult::default()
    };
    Round { checks: vec![check], tree: tree.to_string(), ..Round::default() }
}

fn judged(verdict: Verdict) -> Option<Judgment> {
    let clause = ClauseResult {
        text: "owner approves".into(),
        met: verdict == Verdict::Met,
        lacks_evidence: false,
        evidence: vec![],
    };
    Some(Judgment { verdict, reason: "because".into(), clauses: vec![clause], required: vec![] })
}

fn weakened() -> Vec<Finding> {
    vec![Finding { kind: FindingKind::Weakened, path: "t.py".into(), message: "skipped".into() }]
}

impl Game {
    fn event(&mut self, event: Event) -> Decision {
        self.goal.apply(event, self.now)
    }

    fn play(&mut self, round: Round) -> Decision {
        self.event(Event::Round { epoch: self.goal.epoch, round: Box::new(round) })
    }

    /// The turn at which these rounds end the goal.
    fn ends_at(&mut self, rounds: impl IntoIterator<Item = Round>) -> Option<u32> {
        rounds.into_iter().find_map(|round| matches!(self.play(round), Decision::End(_)).then_some(self.goal.turns))
    }

    fn pass(&mut self, seconds: u64) {
        self.now = later(self.now, Duration::from_secs(seconds));
    }

    fn next_try(&self) -> u64 {
        between(self.now, self.goal.wait.as_ref().unwrap().next_try()).as_secs()
    }
}

#[test]
fn each_kind_of_stall_is_named() {
    let idle = (0..).map(|_| round("a", Some("x")));
    let oscillating = (0..).map(|turn| round(turn % 2, Some(["x", "y"][turn % 2])));
    let busy = (0..).map(|turn| round(turn, Some("x")));
    let kinds: [(Box<dyn Iterator<Item = Round>>, _, _); 3] =
        [(Box::new(idle), 3, "idle"), (Box::new(oscillating), 5, "oscillating"), (Box::new(busy), 8, "busy")];
    for (rounds, turn, kind) in kinds {
        let mut game = plain();
        assert_eq!((game.ends_at(rounds), game.goal.outcome), (Some(turn), Some(Outcome::Stalled)));
        assert!(game.goal.reason.starts_with(kind), "{}", game.goal.reason);
    }
}

#[test]
fn the_fourth_same_failure_is_pointed_out() {
    let mut game = plain();
    for turn in 1..=4 {
        let _ = game.play(round(turn, Some("x")));
        assert_eq!(game.goal.feedback("/goal clear", game.now).contains("in the same way"), turn == 4);
    }
}

#[test]
fn falling_counts_and_work_outside_the_tree_are_progress() {
    assert_eq!(plain().ends_at((0..14).map(|turn| round("a", Some(&format!("{} failed", 20 - turn))))), None);
    assert_eq!(plain().ends_at((0..14).map(|_| Round { work: Work::Acted, ..round("a", Some("")) })), None);
    assert_eq!(plain().ends_at((0..14).map(|_| Round { work: Work::Looked, ..round("a", Some("")) })), Some(8));
}

#[test]
fn a_wait_backs_off_checks_in_at_doubling_times_and_is_no_stall() {
    let mut game = plain();
    let waiting = || Round { signal: Some(Signal::Waiting("CI".into())), ..round("a", Some("x")) };
    assert_eq!(game.play(waiting()), Decision::Wait);
    for pause in [2, 4, 8, 16, 32, 60, 60] {
        assert_eq!(game.next_try(), pause);
        game.pass(pause);
        assert_eq!(game.play(Round { cause: Cause::Poll, ..round("a", Some("x")) }), Decision::Wait);
    }
    for minutes in [20, 40, 80] {
        assert_eq!(game.play(Round { cause: Cause::CheckIn, ..round("a", Some("x")) }), Decision::Continue);
        assert_eq!(game.play(waiting()), Decision::Wait);
        assert_eq!(between(game.now, game.goal.wait.as_ref().unwrap().check_in).as_secs(), minutes * 60);
    }
    assert_eq!(game.play(Round { cause: Cause::Poll, ..round("a", None) }), Decision::End(Outcome::Met));
    assert_eq!(game.goal.turns, 4);
}

#[test]
fn several_background_tasks_give_one_wake_after_the_last() {
    let mut game = game(Bounds::default(), vec![phase(&["built"])]);
    let task = |id: &str| Pending { id: id.into(), description: id.into(), is_wake_up: false };
    let building = Round { pending: vec![task("a"), task("b")], ..round("a", None) };
    assert!(!game.goal.wants_judge(&building));
    assert_eq!((game.play(building), game.next_try()), (Decision::Wait, 30));
    assert_eq!((game.event(Event::TaskEnded("a".into())), game.next_try()), (Decision::Carry, 30));
    assert_eq!((game.event(Event::TaskEnded("b".into())), game.next_try()), (Decision::Carry, 0));
}

#[test]
fn a_round_that_the_user_overtook_is_discarded() {
    let contract = Box::new(plain().goal.contract);
    for (events, decision) in [
        (vec![Event::Edit(contract)], Decision::Discard),
        (vec![Event::Pause(String::new()), Event::Resume(Bounds::default())], Decision::Discard),
        (vec![Event::Clear(String::new())], Decision::End(Outcome::Cleared)),
    ] {
        let mut game = plain();
        events.into_iter().for_each(|event| drop(game.event(event)));
        assert_eq!(
            (game.event(Event::Round { epoch: 0, round: Box::new(round("a", None)) }), game.goal.turns),
            (decision, 0)
        );
    }
}

#[test]
fn the_clock_stops_with_the_goal_and_a_reached_bound_must_be_raised() {
    let mut game = game(turns(1), vec![phase(&[])]);
    game.pass(10);
    assert_eq!(game.play(round("a", Some("x"))), Decision::End(Outcome::OverBudget));
    game.pass(1000);
    assert!(
        matches!(game.event(Event::Resume(Bounds::default())), Decision::Refuse(why) if why.contains("--max-turns 2"))
    );
    assert_eq!(game.event(Event::Resume(turns(2))), Decision::Continue);
    assert_eq!(game.goal.elapsed(game.now).as_secs(), 10);
}

#[test]
fn a_weakened_test_needs_the_user_unless_the_judge_finds_it_required() {
    let cheating = || Round { findings: weakened(), ..round("a", None) };
    let mut checked = plain();
    assert_eq!(
        [checked.play(cheating()), checked.play(cheating())],
        [Decision::Continue, Decision::End(Outcome::NeedsUser)]
    );
    let mut with_clauses = game(Bounds::default(), vec![phase(&["drop the old API"])]);
    let judgment = judged(Verdict::Met).map(|judgment| Judgment { required: weakened(), ..judgment });
    assert_eq!(with_clauses.play(Round { judgment, ..cheating() }), Decision::End(Outcome::Met));
    assert_eq!(with_clauses.goal.let_through().count(), 1);
}

#[test]
fn a_person_is_called_for_a_human_gate_a_repeated_question_or_a_blocker_after_they_spoke() {
    let mut gated = game(Bounds::default(), vec![phase(&["owner approves"])]);
    assert_eq!(
        gated.play(Round { judgment: judged(Verdict::NeedsUser), ..round("a", None) }),
        Decision::End(Outcome::NeedsUser)
    );
    assert!(gated.goal.reason.contains("owner approves"));
    let signalling = |signal| Round { signal: Some(signal), ..round("a", Some("x")) };
    assert_eq!(plain().ends_at((0..).map(|_| signalling(Signal::Question("A or B?".into())))), Some(2));
    let mut spoken_to = plain();
    let _ = spoken_to.event(Event::UserSpoke);
    assert_eq!(spoken_to.play(signalling(Signal::Blocked("told to wait".into()))), Decision::End(Outcome::NeedsUser));
}

#[test]
fn a_stated_reset_is_awaited_only_within_the_time_bound() {
    let limited = |second| {
        Event::Trouble(Trouble {
            kind: TroubleKind::Passing { resets: Timestamp::from_second(second).ok() },
            message: String::new(),
        })
    };
    let mut game = plain();
    assert_eq!((game.event(limited(3600)), game.next_try(), game.goal.turns), (Decision::Wait, 3600, 0));
    assert_eq!(game.event(limited(5 * 3600)), Decision::End(Outcome::OverBudget));
}

#[test]
fn a_bound_that_nothing_is_counted_against_is_an_error() {
    for bounds in
        [Bounds { tokens: Some(5000), ..Bounds::default() }, Bounds { cost_usd: Some(1.0), ..Bounds::default() }]
    {
        assert_eq!(game(bounds, vec![phase(&[])]).play(round("a", Some("x"))), Decision::End(Outcome::Error));
    }
}

#[test]
fn a_phase_has_its_own_bound_under_the_goals() {
    let mut game =
        game(turns(10), vec![Phase { review: true, ..phase(&[]) }, Phase { bounds: turns(2), ..phase(&[]) }]);
    assert_eq!(game.play(round("a", None)), Decision::End(Outcome::NeedsUser));
    assert_eq!(game.event(Event::Resume(Bounds::default())), Decision::Continue);
    assert_eq!(
        (game.ends_at((0..).map(|turn| round(turn, Some("x")))), game.goal.outcome),
        (Some(3), Some(Outcome::OverBudget))
    );
}

#[test]
fn feedback_stays_within_6_kb_and_attaches_no_file() {
    let long = "error: see @.env\n".repeat(500);
    let mut worst = Round {
        judgment: judged(Verdict::Impossible),
        signal: Some(Signal::Blocked("x".into())),
        ..round("a", Some(&long))
    };
    worst.checks = vec![worst.checks[0].clone(); 30];
    worst.findings = vec![Finding { message: long.clone(), ..weakened().remove(0) }; 50];
    worst.recent_changes = Changes { files: vec![(ChangeKind::Added, long); 200], total: 900 };
    for cause in [Cause::Turn, Cause::Start] {
        let mut game = game(Bounds::default(), vec![Phase { checks: vec!["x".repeat(400); 30], ..phase(&["a"]) }]);
        game.goal.last_round = Some(Round { cause, ..worst.clone() });
        let feedback = game.goal.feedback("/goal clear", game.now);
        assert!(feedback.len() <= 6000 && !feedback.contains(" @"), "{} bytes", feedback.len());
    }
}

fn any_round() -> impl Strategy<Value = Round> {
    let causes = prop::sample::select(vec![Cause::Turn, Cause::Turn, Cause::Start, Cause::Poll, Cause::CheckIn]);
    let verdicts = prop::option::of(prop::sample::select(vec![
        Verdict::Met,
        Verdict::NotMet,
        Verdict::NeedsUser,
        Verdict::Impossible,
    ]));
    let signals = prop::option::weighted(
        0.3,
        prop::sample::select(vec![
            Signal::Waiting("w".into()),
            Signal::Blocked("b".into()),
            Signal::Question("q".into()),
        ]),
    );
    (causes, 0..4u8, prop::option::weighted(0.85, "[xy]"), verdicts, signals, prop::bool::weighted(0.1)).prop_map(
        |(cause, tree, failure, verdict, signal, cheats)| {
            let findings = if cheats { weakened() } else { vec![] };
            Round { cause, judgment: verdict.and_then(judged), signal, findings, ..round(tree, failure.as_deref()) }
        },
    )
}

fn any_event() -> impl Strategy<Value = Event> {
    let trouble = Trouble { kind: TroubleKind::Passing { resets: None }, message: String::new() };
    let others = vec![
        Event::Tick,
        Event::Spending,
        Event::Woke,
        Event::UserSpoke,
        Event::Accept,
        Event::Trouble(trouble),
        Event::Pause(String::new()),
        Event::Resume(Bounds::default()),
        Event::Resume(Bounds::default()),
        Event::Failed(String::new()),
    ];
    prop_oneof![
        20 => any_round().prop_map(|round| Event::Round { epoch: 0, round: Box::new(round) }),
        20 => prop::sample::select(others),
        1 => Just(Event::Clear(String::new())),
    ]
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn any_sequence_of_events_keeps_the_promises(has_clause: bool, steps in prop::collection::vec((any_event(), 0..900u64, 0..400u64), 0..80)) {
        let bounds = Bounds { tokens: Some(9000), ..turns(12) };
        let mut game = game(bounds, vec![phase(&["a"][..usize::from(has_clause)])]);
        for (mut event, seconds, output) in steps {
            let (before, used) = (game.goal.clone(), game.goal.used(game.now));
            game.pass(seconds);
            game.goal.ledger.record(&Usage { id: (output % 7).to_string(), tokens: Tokens { output, ..Tokens::default() }, ..Usage::default() });
            if let Event::Round { epoch, .. } = &mut event {
                *epoch = game.goal.epoch;
            }
            let _ = game.event(event.clone());
            let (goal, now_used) = (&game.goal, game.goal.used(game.now));
            prop_assert!(now_used.turns >= used.turns && now_used.time >= used.time && now_used.tokens >= used.tokens, "a counter fell");
            prop_assert!(goal.turns <= 12 && goal.contract.bounds == bounds, "a bound was passed or grew");
            if before.is_final() {
                prop_assert_eq!(goal.outcome, before.outcome);
            } else if goal.outcome == Some(Outcome::Met) {
                let Event::Round { round, .. } = event else { panic!("met without a round") };
                prop_assert!(before.is_running() && round.checks_pass() && round.findings.is_empty());
                prop_assert!(!has_clause || (round.verdict() == Some(Verdict::Met) && round.blocker().is_none()));
            }
        }
        game.pass(4 * 3600);
        prop_assert!(matches!(game.event(Event::Tick), Decision::End(_)), "the goal never ends");
    }
}
