//! Reads one statement from left to right, and decides which of its parts the judge still needs.

use std::ops::Range;

use super::{
    LONGEST_LEAD, Reader, Reading,
    bounds::{self, Place},
    checks::PREAMBLE,
    grammar::{ATTACHES, DONT, FINITE, IMPERATIVE, Joint, OR, WAY_OUT, is_break, joint, next_edge},
    layout::{Mood, Statement},
    limits::{FORBIDS, Limit},
    phrases::phrases,
    requests::{OF_SOMETHING, requested},
    tokens::{self, Token, span},
};
use crate::contract::{ContractError, Phase, commands, error::shown};

const IF: &str = "if|unless|when~|whether|either|neither|wenn|falls|si|se|если|如果|若|もし|만약";

phrases! {
    /// Puts the rest of the sentence in doubt.
    DOUBT = "{IF}|{DONT}|no need|not (necessary|required|needed|true)|avoid|->|=>|e.g|example|\
        says|say|said|claim~|assum~|pretend~|(state~|note~|mention~|document~|explain~|show~) that|wait~|不要";
    /// At the start of a sentence, says where or when the rest holds.
    SETS_SCENE = "{IF}|in|inside|from|for|on|under|using|with|cd|once|before|currently|today|right now|at the moment|\
        im|dans|en|em|в|在";
    /// Before a colon, says that the rest is what goes wrong today.
    COMPLAINT = "the? (bug|problem|symptom)";
    WITHIN = "in|within|en|em|за|максимум";
    /// "Block the merge until the tests pass" describes a gate to build.
    GATES = "block|blocks|blocked|prevent~|disabled|hidden|locked";
    LEANS = "it|its|they|their|them|this|these|which|both|that|including|even|each time|as|not";
    /// Demands nothing of the result.
    IDLE = "please|thanks|thank you|keep (going|working|iterating)|{DONT} (stop|give up)|\
        until (then|done|it is done|it's done)|that's (it|all)|run (it|both|them)|\
        (show|paste|print) me? (the|its)? output|for now|(in|for) this (task|goal)|in any case|at the end|in the end|\
        when (you are|you're)? done|before you (stop|finish)|before finishing|\
        if (you're|you are|you get)? (blocked|stuck) ,? (stop|ask me?|say so|tell me) (and (report|explain|ask|say|\
        tell) _? _? _?)?";
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Prose,
    Check,
    Limit,
    Bound,
    Idle,
}

pub struct Part {
    role: Role,
    joint: Joint,
    /// Positions in the statement's tokens.
    pub words: Range<usize>,
    pub commands: Vec<String>,
    /// The judge gets these words.
    pub is_kept: bool,
}

struct Scan<'s, 'a> {
    reader: &'s Reader<'a>,
    statement: &'s Statement<'a>,
    /// The first part said where or when the whole sentence holds.
    has_scene: bool,
    /// Lasts until the next ", and".
    is_doubted: bool,
    /// An earlier "do not" covers this item of its list.
    is_negated: bool,
    /// No prose comes straight before this part.
    follows_terms: bool,
}

/// The parts of `statement`. Its bounds, limits and requests go straight into `reading`.
pub fn read<'a>(
    reader: &Reader<'a>,
    statement: &Statement<'a>,
    reading: &mut Reading,
) -> Result<Vec<Part>, ContractError> {
    let tokens = &statement.tokens;
    let last_or = (0..tokens.len()).rfind(|&at| OR.at(tokens, at).is_some());
    let is_question = tokens.last().is_some_and(|last| last.is("?"));
    let mut scan =
        Scan { reader, statement, has_scene: is_question, is_doubted: false, is_negated: false, follows_terms: true };
    let mut parts: Vec<Part> = Vec::new();
    let mut is_first = true;
    loop {
        let at = parts.last().map_or(0, |last| last.words.end);
        let joint = joint(tokens, at);
        let start = joint.end;
        if start >= tokens.len() {
            break;
        }
        scan.is_doubted &= !(joint.pause && joint.and);
        scan.is_negated &=
            joint.or || !joint.and && last_or > Some(start) || scan.follows_terms && is_break(tokens, start + 1);
        let part = scan.part(at, joint, reading)?;
        if part.role == Role::Prose {
            let words = &tokens[PREAMBLE.skip(tokens, start).min(part.words.end)..part.words.end];
            let is_label = tokens.get(part.words.end).is_some_and(|next| next.is(":"));
            let is_place = is_label && matches!(words, [only] if only.raw.contains('/'));
            scan.has_scene |= is_first && (SETS_SCENE.starts(&tokens[start..]) || SETS_SCENE.starts(words) || is_place);
            scan.is_doubted |= DOUBT.occurs(words) || is_label && COMPLAINT.is_all(words);
        }
        scan.is_negated |= FORBIDS.at(tokens, start).is_some()
            && (part.role == Role::Limit || part.role == Role::Prose && DOUBT.at(tokens, start).is_some());
        scan.follows_terms = part.role != Role::Prose;
        is_first &= part.role == Role::Idle;
        parts.push(part);
    }
    drop_alternatives(&mut parts, tokens);
    keep_context(&mut parts, tokens);
    // A conjunction with nothing beyond it is a word of the clause: "404 otherwise".
    if let Some(last) = parts.last_mut().filter(|last| last.is_kept) {
        last.words.end = tokens.iter().rposition(|token| !token.is(",")).map_or(last.words.end, |at| at + 1);
    }
    if let Some(first) = parts.first_mut().filter(|first| first.is_kept) {
        first.words.start = 0;
    }
    Ok(parts)
}

impl Scan<'_, '_> {
    /// The part after `joint`, which starts at `at`.
    fn part(&self, at: usize, joint: Joint, reading: &mut Reading) -> Result<Part, ContractError> {
        let Self { reader, statement, follows_terms, .. } = *self;
        let (tokens, start) = (&statement.tokens[..], joint.end);
        let part = |role, end, is_kept| Part { role, joint, words: start..end, commands: Vec::new(), is_kept };
        let (mood, has_lead, follows_topic) = (statement.mood, statement.has_subject, reading.has_topic);
        let follows_prose = reading.ends_in_prose;
        let place = Place { before: &tokens[..at], joint, mood, has_lead, follows_topic, follows_terms, follows_prose };
        if let Some(stated) = bounds::stated(tokens, start, &place) {
            let words = shown(&reader.text[span(&tokens[start..stated.end])]);
            let bounds = stated.bounds().map_err(|problem| ContractError::Bound { words, problem })?;
            reading.terms.bounds = reading.terms.bounds.tightest(bounds);
            return Ok(part(Role::Bound, stated.end, stated.is_ambiguous));
        }
        if self.may_demand()
            && let Some(found) = reader.checks(statement, start, !reading.left.is_empty() || !follows_terms)
            && (follows_terms || is_about_the_goal(tokens, start, &found.commands))
        {
            return Ok(Part { commands: found.commands, ..part(Role::Check, found.end, !found.is_whole) });
        }
        if let Some(limit) = self.limit(joint) {
            let Phase { scope, doors, .. } = &mut reading.terms;
            scope.only.extend(limit.only);
            scope.protect.extend(limit.protect);
            scope.may_edit.extend(limit.may_edit);
            doors.stop_before.extend(limit.stop_before);
            return Ok(part(Role::Limit, limit.end, limit.is_partial));
        }
        if let Some(end) = IDLE.ending(tokens, start, |end| is_break(tokens, end)).filter(|_| follows_terms) {
            return Ok(part(Role::Idle, end, false));
        }
        // "Sleep until PR 41 is merged" waits for somebody else.
        let is_awaited = !follows_terms && ATTACHES.at(tokens, start).is_some() && !IMPERATIVE.starts(tokens);
        if self.may_demand() && !self.is_negated && !is_awaited {
            reading
                .terms
                .doors
                .allow
                .extend(requested(tokens, start).into_iter().filter(|_| !self.is_described(start)));
            reading.terms.checklists.extend(reader.checklist(tokens, start));
        }
        let edge = next_edge(tokens, start);
        let starts_bound = |&at: &usize| {
            let place = Place { before: &tokens[..at], joint: Joint::default(), follows_terms: false, ..place };
            WITHIN.at(tokens, at).is_some() && bounds::stated(tokens, at, &place).is_some()
        };
        Ok(part(Role::Prose, (start + 1..edge).find(starts_bound).unwrap_or(edge), true))
    }

    /// Whether the words before `at`, or the lead-in, make the action there a feature to build.
    fn is_described(&self, at: usize) -> bool {
        let Statement { tokens, lead, has_subject, .. } = self.statement;
        let before = &tokens[PREAMBLE.skip(tokens, 0).clamp(at.saturating_sub(20), at)..at];
        let describes = |lead: &Range<usize>| {
            lead.len() > LONGEST_LEAD || OF_SOMETHING.occurs(&tokens::tokens(self.reader.text, lead.clone()))
        };
        OF_SOMETHING.occurs(before) || *has_subject && lead.as_ref().is_some_and(describes)
    }

    fn may_demand(&self) -> bool {
        !self.has_scene
            && !self.is_doubted
            && !matches!(self.statement.mood, Mood::Forbidden | Mood::StopIf | Mood::Aside)
    }

    fn limit(&self, joint: Joint) -> Option<Limit> {
        let Statement { tokens, mood, .. } = self.statement;
        (!self.has_scene && *mood != Mood::StopIf).then_some(())?;
        // "The transaction rolls back without committing" is about the transaction.
        let is_described = tokens[joint.end].is("without") && !self.follows_terms && !IMPERATIVE.starts(tokens);
        let stated = self.reader.prohibition(tokens, joint.end, self.is_negated || *mood == Mood::Forbidden);
        let stated = stated.filter(|limit| !is_described || limit.stop_before.is_empty());
        let scope = || self.reader.scope(tokens).filter(|_| *mood == Mood::Scope && joint.end == 0);
        stated
            .or_else(|| self.reader.limit(tokens, joint.end).or_else(scope).filter(|_| self.may_demand() && !joint.or))
    }
}

/// "The script waits until `curl localhost` succeeds" describes the script.
fn is_about_the_goal(tokens: &[Token], start: usize, found: &[String]) -> bool {
    let is_relative = tokens[start.saturating_sub(12)..start].iter().any(|token| token.is("that") || token.is("which"));
    if tokens[start].is("until") && GATES.occurs(&tokens[start.saturating_sub(12)..start]) {
        return false;
    }
    let is_purpose = ATTACHES.at(tokens, start).is_some();
    !is_purpose || found.iter().all(|command| commands::is_test(command)) || IMPERATIVE.starts(tokens) && !is_relative
}

/// A check on one side of an "or" need not pass.
fn drop_alternatives(parts: &mut [Part], tokens: &[Token]) {
    // "Or stop if the API must change" is a way out, not another way to succeed.
    let is_way_out = |part: &Part| WAY_OUT.at(tokens, part.words.start).is_some();
    let offers = |part: &Part| part.joint.or && matches!(part.role, Role::Prose | Role::Check) && !is_way_out(part);
    let splits_sentence = parts
        .windows(2)
        .any(|pair| offers(&pair[1]) && pair[1].joint.pause && !matches!(pair[0].role, Role::Limit | Role::Bound));
    let mut next_offers = false;
    for run in parts.chunk_by_mut(|a, b| a.role == Role::Check && b.role == Role::Check).rev() {
        let is_alternative = splits_sentence || next_offers || run.iter().any(offers);
        next_offers = offers(&run[0]);
        for part in run.iter_mut().filter(|part| is_alternative && part.role == Role::Check) {
            (part.role, part.is_kept) = (Role::Prose, true);
            part.commands.clear();
        }
    }
}

/// Keeps a part that is enforced where a clause beside it would make no sense alone.
fn keep_context(parts: &mut [Part], tokens: &[Token]) {
    let words = |part: &Part| &tokens[part.words.clone()];
    let is_fragment =
        |part: &Part| part.role == Role::Prose && !FINITE.occurs(words(part)) && !IMPERATIVE.starts(words(part));
    let leans = |part: &Part| {
        let Joint { or, and, pause, colon, bracket, .. } = part.joint;
        !(and || pause) || or || bracket || colon || ATTACHES.starts(words(part)) || LEANS.occurs(words(part))
    };
    for at in (1..parts.len()).rev() {
        let (part, before) = (&parts[at], &parts[at - 1]);
        let needs_negation = before.role == Role::Limit && !FORBIDS.starts(words(part)) && !FINITE.occurs(words(part));
        if part.is_kept
            && (before.role != Role::Bound || part.joint.or)
            && (leans(part) || needs_negation || is_fragment(part) || part.role == Role::Idle)
        {
            parts[at - 1].is_kept = true;
        }
    }
    for at in 1..parts.len() {
        let (part, before) = (&parts[at], &parts[at - 1]);
        parts[at].is_kept |= match part.role {
            Role::Check => before.is_kept && (leans(part) || is_fragment(before)),
            // With no comma between, the clause's subject may be this part's too.
            Role::Limit => before.is_kept && !part.joint.pause,
            _ => false,
        };
    }
}
