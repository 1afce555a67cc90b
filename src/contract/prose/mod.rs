//! Reads prose into the terms of a contract. It takes only what it is sure of; the rest stays a clause.
//!
//! `layout` cuts the text into statements. Each is read from left to right, part by part: a bound, a check or a limit
//! is taken only where it fills a whole part, and where no part before it casts doubt on it.

mod amounts;
mod bound_words;
mod bounds;
pub(super) mod checks;
pub(super) mod grammar;
pub(super) mod layout;
mod limits;
mod parts;
pub(super) mod phrases;
mod requests;
pub(super) mod tokens;

use std::{cell::OnceCell, ops::Range};

use grammar::joint;
use layout::{Mood, Statement};
use phrases::phrases;
use tokens::{Token, span};

use super::{ContractError, Phase, Project, usual::Job};

/// A longer lead-in is not repeated before each of its items.
const LONGEST_LEAD: usize = 120;

phrases! {
    REVIEW = "then? (wait|pause|stop) here? for (my|a)? (review|approval) (before (going on|\
        continuing|the next phase))?|review : (yes|true)";
}

pub(super) struct Reader<'a> {
    text: &'a str,
    project: &'a dyn Project,
    /// The checks from flags: the user has said what "the tests" are.
    given: &'a [String],
    /// Placeholders are still to be filled.
    is_template: bool,
    usual: [OnceCell<Option<String>>; 4],
    names_a_stage: OnceCell<bool>,
}

/// What some prose demands.
#[derive(Default)]
pub(super) struct Reading<'a> {
    pub terms: Phase,
    /// The words of each check, in the order of `terms.checks`.
    pub check_words: Vec<Range<usize>>,
    /// Actions that the text speaks against, and so never opens a door for.
    pub doubted: Vec<String>,
    /// The words that stayed clauses.
    pub left: Vec<(Mood, Vec<Token<'a>>)>,
    /// Something was named that has limits of its own, such as retries.
    has_topic: bool,
    /// The last statement ended in words for the judge.
    ends_in_prose: bool,
    /// The lead-in of the last clause, and whether that clause is still the lead-in alone.
    last_lead: Option<(Range<usize>, bool)>,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, project: &'a dyn Project, given: &'a [String], is_template: bool) -> Self {
        Self { text, project, given, is_template, usual: Default::default(), names_a_stage: OnceCell::new() }
    }

    /// Reads some sections of the text as one. `may_wait`: another phase follows, so a review can come between.
    pub fn read(&self, sections: &[Range<usize>], may_wait: bool) -> Result<Reading<'a>, ContractError> {
        let mut reading = Reading::default();
        for statement in sections.iter().flat_map(|section| layout::statements(self.text, self.unquoted(section))) {
            if may_wait && REVIEW.is_all(&statement.tokens) {
                reading.terms.review = true;
                continue;
            }
            reading.doubted.extend(requests::doubted(&statement.tokens));
            let parts = parts::read(self, &statement, &mut reading)?;
            reading.has_topic |= parts.iter().any(|part| part.is_kept) && bounds::TOPIC.occurs(&statement.tokens);
            reading.ends_in_prose = parts.last().is_some_and(|last| last.is_kept && last.commands.is_empty());
            for run in parts.split(|part| !part.is_kept).filter(|run| !run.is_empty()) {
                self.add_clause(&statement, run[0].words.start..run[run.len() - 1].words.end, &mut reading);
            }
            for part in parts {
                reading.check_words.extend(part.commands.iter().map(|_| span(&statement.tokens[part.words.clone()])));
                reading.terms.checks.extend(part.commands);
            }
        }
        Ok(reading)
    }

    /// People quote a whole condition out of shell habit, where no shell takes the quotes off.
    fn unquoted(&self, section: &Range<usize>) -> Range<usize> {
        let text = &self.text[section.clone()];
        let inside = [('"', '"'), ('“', '”'), ('\'', '\'')].into_iter().find_map(|(open, close)| {
            let inside = text.trim().strip_circumfix(open, close).filter(|inside| !inside.contains(close))?;
            let start = section.start + text.find(open)? + open.len_utf8();
            Some(start..start + inside.len())
        });
        inside.unwrap_or(section.clone())
    }

    /// Whether a bound comes next, given that a check ends at `at`.
    fn bound_follows(&self, tokens: &[Token], at: usize) -> bool {
        let joint = joint(tokens, at);
        let place = bounds::Place {
            before: &tokens[..at],
            joint,
            mood: Mood::Demand,
            has_lead: false,
            follows_topic: false,
            follows_terms: true,
            follows_prose: false,
        };
        bounds::stated(tokens, joint.end, &place).is_some()
    }

    fn usual(&self, job: Job) -> Option<String> {
        let command = self.usual[job as usize].get_or_init(|| job.command(self.project)).clone();
        command.filter(|command| self.given.is_empty() || self.given.contains(command))
    }

    fn add_clause(&self, statement: &Statement<'a>, mut words: Range<usize>, reading: &mut Reading<'a>) {
        let tokens = &statement.tokens;
        let count = |mark| tokens[words.clone()].iter().filter(|token| token.is(mark)).count();
        if count("(") > count(")") && tokens.get(words.end).is_some_and(|next| next.is(")")) {
            words.end += 1;
        }
        let own = self.words(span(&tokens[words.clone()]));
        let clauses = &mut reading.terms.clauses;
        let last = reading.last_lead.take().filter(|(lead, _)| Some(lead) == statement.lead.as_ref());
        let is_one_case = matches!(statement.mood, Mood::StopIf | Mood::Aside);
        match (&statement.lead, last, clauses.last_mut()) {
            (_, Some((_, true)), Some(clause)) => *clause += &format!(": {own}"),
            (Some(lead), Some(_), Some(clause)) if is_one_case || lead.len() > LONGEST_LEAD => {
                *clause += &format!("; {own}")
            }
            (Some(lead), ..) if lead.len() <= LONGEST_LEAD => {
                clauses.push(format!("{}: {own}", self.words(lead.clone())))
            }
            _ => clauses.push(own),
        }
        let is_new_lead = statement.is_lead && !is_one_case && statement.mood != Mood::Forbidden;
        reading.last_lead =
            if is_new_lead { Some((span(tokens), true)) } else { statement.lead.clone().map(|lead| (lead, false)) };
        reading.left.push((statement.mood, tokens[words].to_vec()));
    }

    /// The user's words, on one line unless they are a block of code.
    pub fn words(&self, span: Range<usize>) -> String {
        let is_fenced = self.text[..span.start].ends_with('\n') && self.text[span.clone()].ends_with('\n');
        let lines = self.text[span].trim_end().lines();
        if is_fenced {
            lines.collect::<Vec<_>>().join("\n")
        } else {
            lines.map(str::trim).collect::<Vec<_>>().join(" ")
        }
    }
}
