//! Finds the weaknesses of a condition, and offers better words.

use std::{collections::HashSet, ops::Range};

use serde::Serialize;

use super::{
    Bounds, Contract, DEFAULT_TIME, DEFAULT_TURNS, DoorKind, Phase, Project, commands,
    error::shown,
    phases, placeholders,
    prose::{
        Reader, Reading,
        grammar::{FINITE, IMPERATIVE, NEGATION, OR, WAY_OUT, is_edge},
        layout::Mood,
        phrases::{Phrases, phrases},
        tokens::{Kind, Token, span},
    },
    usual::Job,
};
use crate::text;

/// More of one kind teach nothing new.
const MOST_PER_RULE: usize = 3;
/// Bounds the look-ups of paths, and of near names for each.
const MOST_PATHS: usize = 64;
const READY: &str = "ready (to|for) be?";
const DATA: &str =
    "(database|databases|table|tables|bucket|buckets|cluster|accounts|records|backups|volumes|infrastructure)";

phrases! {
    VAGUE = "cleaner|clean up|(is|are|looks) clean code?|faster|quicker|quickly|better|nicer|simpler|smoother|clearer|\
        easier|safer|lighter|snappier|tidier|smaller|prettier|robust|readable|maintainable|elegant|efficient|\
        performant|best practices|scalable|polished|intuitive|easy to|sufficient~|adequate~|decent|thorough~|\
        (good|great|proper|solid|enough) (test|error)? (coverage|tests|docs|documentation|performance|handling|ux)|\
        (reduce|lower|increase|boost) the? _? (usage|latency|coverage|size|performance|complexity|duplication)|\
        idiomatic|user-friendly|production-ready|production ready|high quality|high-quality|\
        well (tested|documented|structured|organi~|designed|written|named)|\
        well-tested|well-documented|well-structured|well-organi~|reasonable|acceptable|snappy|tidy|\
        (more|less) (secure|stable|reliable|responsive|flaky|complex|\
        consistent|modular|accessible|confusing|noisy)|improve|improved|improves|enhance|simplify|modernize|\
        optimize|optimise|optimized|optimised|speed up|\
        更好|更快|优化|きれいに|改善|개선|besser|schneller|sauberer|plus (rapide|propre)|más (rápid~|limpi~)|mejor~|\
        melhor~|быстрее|лучше";
    /// Vague only at the end of a part: "the fast path" names something.
    VAGUE_ALONE = "(fast|quick|nice|good|great|modern|solid|smooth|professional|beautiful|pretty) enough?|\
        (is|are|more) (higher|lower|high|low|reduced|simple|secure|helpful|useful|comprehensive|clear)";
    THRESHOLD = "#|factor|twice|half";
    /// A tool decides these.
    CLEAN_BY_TOOL = "status|tree|lint~|clippy|build|diff|checkout|scan|audit|output|log|logs|console|run|ci|typecheck";
    PERSON = "(i|we|i'm|we're) (am|are|have)? (happy|satisfied|approve~|like|agree|confirm~|say|sign off|reviewed|\
        try it)|(pm|qa|legal|client|customer|designer|owner|maintainer|reviewer|manager|team|the user) (has|\
        have)? (accept~|approved|agree~|confirms|okays)|go-ahead|green light|(has|gets) _ (approval|approvals)|\
        (approves|approved by|signs off|signed off|sign-off|signoff|lgtm)|(is|are|gets|get) approved|\
        (my|owner|owner's|human|manual|stakeholder) (approval|review)|\
        (reviewed|accepted|confirmed|tested) by (a|the|our)? (human|\
        person|team|qa|me|owner|maintainer|designer|customer|client|legal)|(looks|feels) (good|right|nice|great)|\
        (passed|passes) (code|design|legal|security) review|(users|customers|client|team|stakeholders) (is|\
        are)? (love|like|happy|satisfied)|manually (tested|verified)";
    OPEN_ENDED = "(all|every|any) the? (bugs|bug|problems|tech debt|technical debt|security? vulnerabilit~)|\
        (a clone of|keep adding)|\
        (fix|improve|refactor|optimi~|rewrite) (everything|the (whole|entire) (codebase|app|project))|\
        as (much|many|fast|good|small|far) as (possible|you can)|keep improving|forever|indefinitely|perfect|bug-free|\
        no bugs|whatever (you|else|needs)|anything (you find|else you)|\
        (finish|complete|build) (the|my|an|a) (whole|entire)? (app|project|product)|\
        (build|create|make|write) (a|an) (complete|full|whole|entire|full-featured) _? _? (app|application|platform|\
        network|system|website|game|clone|product)";
    SMALL = "please? ((fix|correct) (a|the|this|that) typo|add a (comment|\
        newline|blank line)|bump the version|say|print|tell me|\
        explain|what|why|how|which|rename (a|the|this) variable|(delete|remove) (the|this) (line|comment)|\
        run the (tests|linter|build))";
    /// Makes a clause something that could turn out false.
    CONCRETE = "every|each|all|no|none|nothing|zero|under|least|most|exists|exist|returns|prints|contains|lists|shows|\
        matches|pass|passes|exits|merged|closed|open|green|empty|gone|removed|published|deployed|when|if|:";
    HOLLOW = "works|work|working|(is|are) (done|finished|complete|ready|fixed|resolved|solved|fine|ok|correct|right|\
        handled)|properly|correctly|as (expected|intended|it should|they should)|you (are|feel) (confident|sure|\
        satisfied)|you have (thought|tried)|(do|try) your best|makes sense|done|finished";
    END_STATE = "until|so that?|such that|when|every|each|all|no|without";
    PER_ITEM = "each|every|all|any|per|either way";
    FOR_EACH = "for (each|every)";
    /// An easier outcome that has no subject of its own.
    EXCUSE = "you? (explain|document|say|report) why|skipped|disabled|removed|deleted|documented";
    MERGES = "(merge|merging|land) (it|to|into|the? (pr|branch|pull))|(merged|landed) (to|into)|\
        (pr|branch|request) _? (is|gets)? (merged|landed)|{READY} (merge|merging|merged)";
    /// Counts only as the last words of a clause.
    BARE_ACTION = "(and|then) (merge|publish)";
    PUBLISHES = "(publish|published|release|released) (it|the? (package|crate|version|library)|#|v1~|v2~|v0~)|\
        (cut|make|do) (a|the) release|release to|(version|package|it|#) _? (is|gets) released|ship it|shipped|\
        {READY} (publish~|release~|ship)";
    DEPLOYS = "deploy|deployed|roll out|rolled out|go live|goes live|is live|\
        (migration|migrations) (on|in|against) the? (production|prod)";
    REWRITES = "force-push~|force push~|(rewrite|squash) the? git? history";
    DESTROYS = "(drop|delete|wipe|truncate|purge|destroy|tear down) (the|all)? _? _? {DATA}|\
        (old|legacy|unused|production|prod) _? {DATA} (is|are) (dropped|deleted|wiped|purged|destroyed)";
    REHEARSAL = "staging|preview|local~|dry run|script|how to|(the|a|each|every) deploy|docs|test|button|workflow|\
        pipeline";
    UNFILLED = "tbd|xxx|fill in|todo :|(migrate|from|rename) x to y";
}

/// One weakness of a condition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub message: String,
    /// Bytes of the condition.
    pub span: Option<Range<usize>>,
    pub suggestion: Option<String>,
}

struct Linter<'a> {
    contract: &'a Contract,
    project: &'a dyn Project,
    /// A sentence with one of the project's real commands.
    proof: String,
    has_checks: bool,
    findings: Vec<Finding>,
}

/// The weaknesses of a contract, in the order of their words. A good one has none.
pub fn lint(contract: &Contract, project: &dyn Project) -> Vec<Finding> {
    let text = &contract.condition;
    let checks = || contract.phases.iter().flat_map(|phase| &phase.checks);
    let has_checks = checks().next().is_some() || contract.phases.iter().any(|phase| !phase.checklists.is_empty());
    let command =
        checks().next().cloned().or_else(|| [Job::Test, Job::Build].iter().find_map(|job| job.command(project)));
    let proof = format!("`{}` passes", shown(command.as_deref().unwrap_or("<your test command>")));
    let mut linter = Linter { contract, project, proof, has_checks, findings: Vec::new() };
    let outline = phases::outline(text);
    let sections = match contract.phases.len() {
        1 => vec![Range { start: 0, end: text.len() }],
        _ => outline.shared.into_iter().chain(outline.sections.iter().map(|section| section.body.clone())).collect(),
    };
    let equipped = Equipped(project);
    let [Reading { left, terms, .. }, wished] = [project, &equipped].map(|project| {
        Reader::new(text, project, &[], false).read(&sections, contract.phases.len() > 1).unwrap_or_default()
    });
    let demands: Vec<&[Token]> = (left.iter())
        .filter(|(mood, _)| !matches!(mood, Mood::Forbidden | Mood::StopIf | Mood::Aside))
        .map(|(_, words)| &words[..])
        .collect();
    for words in &demands {
        linter.placeholders(words);
        linter.wording(words);
        linter.alternatives(words);
        linter.irreversible(words);
    }
    linter.unchecked_commands(wished, &terms.checks);
    linter.end_state(&demands);
    if let ([_], [first, _, ..]) = (&contract.phases[..], &outline.sections[..]) {
        let message = "this is read as one goal, because not every phase says when it is done";
        linter.add(
            "not-phased",
            message,
            Some(first.heading.clone()),
            "to run them in order, give each a \"Done when:\" line",
        );
    }
    linter.scope();
    if contract.bounds == Bounds::default() && contract.phases.iter().any(|phase| phase.bounds == Bounds::default()) {
        let message =
            format!("no bound is stated, so it stops after {DEFAULT_TURNS} turns or {}", text::duration(DEFAULT_TIME));
        linter.add("no-bound", &message, None, "end with \", or stop after 20 turns\", or give --max-cost");
    }
    linter.findings.sort_by_key(|finding| finding.span.as_ref().map_or(usize::MAX, |span| span.start));
    linter.findings
}

fn is_concrete(token: &Token) -> bool {
    matches!(token.kind, Kind::Number | Kind::Code | Kind::Quote)
        || token.kind == Kind::Word && token.raw.contains(['/', '.', '%', '_', '#'])
}

impl Linter<'_> {
    fn add(&mut self, rule: &'static str, message: &str, span: Option<Range<usize>>, suggestion: &str) {
        if self.findings.iter().filter(|finding| finding.rule == rule).count() < MOST_PER_RULE {
            self.findings.push(Finding {
                rule,
                message: message.to_owned(),
                span,
                suggestion: Some(suggestion.to_owned()),
            });
        }
    }

    /// Where `phrases` occur in `words` with no negation close before, and those words for a message.
    fn affirmed(&self, phrases: &Phrases, words: &[Token]) -> Option<(Range<usize>, String)> {
        self.affirmed_up_to(phrases, words, |_| true)
    }

    fn affirmed_up_to(
        &self,
        phrases: &Phrases,
        words: &[Token],
        may_end: impl Fn(usize) -> bool,
    ) -> Option<(Range<usize>, String)> {
        let found = (0..words.len()).find_map(|at| Some(at..phrases.ending(words, at, &may_end)?))?;
        let before = &words[found.start.saturating_sub(3)..found.start];
        // "An invoice that is approved" picks out a case.
        let is_relative = words[found.start].is("is") && before.last().is_some_and(|last| last.is("that"));
        (!NEGATION.occurs(before) && !is_relative).then_some(())?;
        let span = span(&words[found]);
        Some((span.clone(), shown(&self.contract.condition[span])))
    }

    fn placeholders(&mut self, words: &[Token]) {
        let whole = span(words);
        let text = &self.contract.condition[whole.clone()];
        let is_in_code = |found: &Range<usize>| {
            let token = &words[words.partition_point(|token| token.span.end <= found.start).min(words.len() - 1)];
            token.kind == Kind::Code && placeholders::in_code(token.raw).is_none()
        };
        let blanks = placeholders::in_prose(text).map(|found| whole.start + found.start..whole.start + found.end);
        let unfilled = self.affirmed(&UNFILLED, words).map(|(span, _)| span);
        for blank in blanks.take(20).filter(|found| !is_in_code(found)).chain(unfilled).collect::<Vec<_>>() {
            let message = format!(
                "{} looks like a blank that was never filled in",
                shown(&self.contract.condition[blank.clone()])
            );
            self.add("placeholder", &message, Some(blank), "replace it with the real words");
        }
    }

    fn wording(&mut self, words: &[Token]) {
        let proof = self.proof.clone();
        let has_threshold = THRESHOLD.occurs(words) || words.iter().any(|token| token.raw.contains('%'));
        let is_tool =
            |said: &str| said.ends_with("clean") && (CLEAN_BY_TOOL.occurs(words) || words.iter().any(is_concrete));
        if let Some((span, said)) = self.affirmed(&PERSON, words) {
            let message = format!("only a person can meet \"{said}\", so the goal will stop and wait there");
            self.add(
                "needs-person",
                &message,
                Some(span),
                &format!("end before that step: \"{proof} and the change is ready for review\""),
            );
        } else if let Some((span, said)) = self.affirmed(&OPEN_ENDED, words).filter(|_| !words.iter().any(is_concrete))
        {
            let suggestion = format!("list the work in a file: \"every item in PLAN.md is done and {proof}\"");
            self.add("too-open", &format!("\"{said}\" has no end"), Some(span), &suggestion);
        } else if let Some((span, said)) = self
            .affirmed(&VAGUE, words)
            .or_else(|| self.affirmed_up_to(&VAGUE_ALONE, words, |end| is_edge(words, end)))
            .filter(|(_, said)| !has_threshold && !is_tool(said))
        {
            let suggestion = format!("give a number, such as \"no function is over 40 lines\", and add \"{proof}\"");
            self.add(
                "vague",
                &format!("\"{said}\" has no threshold, so any change or none could count"),
                Some(span),
                &suggestion,
            );
        }
    }

    fn alternatives(&mut self, words: &[Token]) {
        let Some(or) = OR.find(words).filter(|or| words[or.start].raw.len() > 1) else { return };
        let (before, after) = (&words[..or.start], &words[or.end..]);
        let is_outcome = |side: &[Token]| FINITE.occurs(side) || IMPERATIVE.starts(side) || EXCUSE.starts(side);
        // In "the value is 3 or 4 and the page loads", the second verb belongs to another statement.
        let after = after.split(|token| token.is("and") || token.kind == Kind::Mark).next().unwrap_or(after);
        let is_case = before.iter().any(|token| ["if", "when", "whether"].contains(&token.key.as_str()));
        let is_per_item = PER_ITEM.occurs(before) || FOR_EACH.occurs(words);
        if is_outcome(before)
            && is_outcome(after)
            && !(is_case || is_per_item || NEGATION.starts(before) || WAY_OUT.starts(after))
        {
            let message = "either outcome would do, so the agent will take the easier one";
            let suggestion = "keep the outcome that you want; if it cannot be reached, the goal stops and says why";
            self.add("either-or", message, Some(span(&words[or])), suggestion);
        }
    }

    fn irreversible(&mut self, words: &[Token]) {
        let actions: [(&Phrases, DoorKind); 5] = [
            (&MERGES, DoorKind::Merge),
            (&PUBLISHES, DoorKind::Publish),
            (&DEPLOYS, DoorKind::Deploy),
            (&REWRITES, DoorKind::ForcePush),
            (&DESTROYS, DoorKind::Destroy),
        ];
        for (phrases, kind) in actions {
            let at_end =
                || self.affirmed_up_to(&BARE_ACTION, words, |end| end == words.len() && words[end - 1].is(kind.name()));
            let Some((span, said)) = self.affirmed(phrases, words).or_else(at_end).filter(|_| !REHEARSAL.occurs(words))
            else {
                continue;
            };
            let mut ruled =
                self.contract.phases.iter().flat_map(|phase| phase.doors.allow.iter().chain(&phase.doors.stop_before));
            let name = kind.name();
            if !ruled.any(|door| door.contains(name)) {
                let message = format!(
                    "\"{said}\" leads to a step that cannot be undone, which the goal neither allows nor forbids"
                );
                self.add("irreversible", &message, Some(span), &format!("give --allow {name} or --stop-before {name}"));
            }
        }
    }

    /// `wished` is the reading that the text would have if every program were installed.
    fn unchecked_commands(&mut self, wished: Reading, taken: &[String]) {
        for (command, words) in wished.terms.checks.iter().zip(wished.check_words) {
            // `test_leap` may be a test's name, and `pytest` stands in for `uv run pytest`.
            let is_command = command.contains([' ', '/']) && commands::is_test(command) || commands::is_runner(command);
            let missing = commands::missing_program(command, self.project).filter(|program| {
                is_command && !self.project.exists(program) && !taken.iter().any(|check| command.ends_with(check))
            });
            if let Some(program) = missing {
                let (program, command) = (shown(&program), shown(command));
                let message = format!("`{program}` was not found, so this is left to the judge instead of being run");
                self.add(
                    "unchecked",
                    &message,
                    Some(words),
                    &format!("install it to run `{command}`, or name another command"),
                );
            }
        }
    }

    /// Faults of the goal as a whole, which any check or one sound clause removes.
    fn end_state(&mut self, demands: &[&[Token]]) {
        let (Some(first), false) = (demands.first(), self.has_checks) else { return };
        let proof = self.proof.clone();
        let is_action =
            |words: &&[Token]| IMPERATIVE.starts(words) && !FINITE.occurs(&words[1..]) && !END_STATE.occurs(words);
        let is_hollow =
            |words: &&[Token]| HOLLOW.occurs(words) && !CONCRETE.occurs(words) && !words.iter().any(is_concrete);
        if demands.len() == 1 && (SMALL.starts(first) || first.last().is_some_and(|last| last.is("?"))) {
            self.add(
                "too-small",
                "one reply would settle this, so a goal adds only cost",
                Some(span(first)),
                "send it as an ordinary prompt",
            );
        } else if !self.findings.is_empty() {
            // A finding on its words already says more than these would.
        } else if demands.iter().all(is_action) {
            let suggestion = format!(
                "say what is true afterwards: \"{}, until {proof}\"",
                shown(&self.contract.condition[span(first)])
            );
            self.add("action", "this says what to do, not when it is done", Some(span(first)), &suggestion);
        } else if demands.iter().all(|words| is_hollow(words) || is_action(words)) {
            let suggestion =
                format!("name what would show it: \"{}, and {proof}\"", shown(&self.contract.condition[span(first)]));
            self.add("unprovable", "nothing here could show that the goal is not met", Some(span(first)), &suggestion);
        }
    }

    fn scope(&mut self) {
        let Self { contract, project, .. } = *self;
        let mut seen = HashSet::new();
        let paths = contract.phases.iter().flat_map(|Phase { scope, .. }| {
            scope.only.iter().map(|path| (path, true)).chain(scope.protect.iter().map(|path| (path, false)))
        });
        for (path, is_only) in paths.filter(|path| seen.insert(*path)).take(MOST_PATHS) {
            let plain = path.trim_end_matches("/**").trim_end_matches("/*").trim_matches('/');
            if plain.contains(['*', '?', '[', '{']) || project.exists(plain) {
                continue;
            }
            let suggestion = match near_names(plain).find(|name| project.exists(name)) {
                Some(near) => format!("did you mean {}?", shown(&path.replacen(plain, &near, 1))),
                None if is_only && path.contains('/') && !path.contains('*') => {
                    "correct the path, unless the agent is to create it".to_owned()
                }
                // It may be for files to come, or match at a greater depth.
                None => continue,
            };
            let span = contract.condition.find(path.as_str()).map(|at| at..at + path.len());
            let verb = if is_only { "limited to" } else { "forbidden in" };
            self.add(
                "missing-path",
                &format!("changes are {verb} {}, which does not exist", shown(path)),
                span,
                &suggestion,
            );
        }
    }
}

/// `path` with one slip undone: a plural, two swapped letters, capitals, a dash for an underscore, or .yml for .yaml.
fn near_names(path: &str) -> impl Iterator<Item = String> {
    let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
    let plurals = ends.map(|end| match path.split_at(end) {
        (name, rest) if name.ends_with('s') && !name.ends_with("/s") && name != "s" => {
            format!("{}{rest}", &name[..end - 1])
        }
        (name, rest) => format!("{name}s{rest}"),
    });
    let swaps = (1..path.len()).filter_map(|at| {
        let pair = path.get(at - 1..=at).filter(|pair| pair.bytes().all(|byte| byte.is_ascii_alphabetic()))?;
        Some(format!("{}{}{}{}", &path[..at - 1], &pair[1..], &pair[..1], &path[at + 1..]))
    });
    let respelt =
        [("-", "_"), ("_", "-"), (".yml", ".yaml"), (".yaml", ".yml")].map(|(old, new)| path.replace(old, new));
    respelt.into_iter().chain([path.to_lowercase()]).chain(plurals).chain(swaps).take(MOST_PATHS)
}

/// The project as it would be with every program installed.
struct Equipped<'a>(&'a dyn Project);

impl Project for Equipped<'_> {
    fn is_installed(&self, _: &str) -> bool {
        true
    }

    fn exists(&self, path: &str) -> bool {
        self.0.exists(path)
    }

    fn read(&self, path: &str) -> Option<String> {
        self.0.read(path)
    }
}
