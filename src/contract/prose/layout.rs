//! Cuts text into statements, and finds what the heading or lead-in above each makes of it.

use std::ops::Range;

use super::{
    grammar::{DONT, OR, RESTRICTS},
    phrases::{Phrases, phrases},
    tokens::{Kind, Token, span, tokens, uncoloured},
};

/// An unfinished line this long was wrapped by an editor.
const WRAPPED: usize = 60;
/// Lead-ins rank below the six levels of headings.
const LEAD_IN: usize = 7;
const THESE: &str = "(all|each|both)? of? (these|the following|this) (commands|command|checks)?";

/// What the statements under a heading or lead-in are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mood {
    Demand,
    /// Under "Done when": a bare test command must pass.
    Done,
    /// Under "These must pass": any bare command must.
    Passing,
    Budget,
    /// Under "Scope": "src/pay only" is about edits.
    Scope,
    Forbidden,
    /// Cases in which to give up.
    StopIf,
    /// Background, examples and alternatives: nothing is taken from them.
    Aside,
}

phrases! {
    PLAIN = "the? (goal|goals|outcome|objective|task|condition|conditions|\
        end state|requirements|constraints|rules|guardrails|goal condition|note|important)|\
        目标|目標|목표|ziel|objectif|objetivo|цель";
    pub DONE = "(it is|it's|you are|you're|we are|we're|the (goal|task|\
        work) is)? (done|finished|complete|met) (when|means|if|once)|done|definition of done|dod|\
        acceptance (criteria|tests)?|(success|exit|completion|done) criteria|success|stop when|\
        success (means|looks like)|verif~ (with|by|using)?|validat~ (with|by)?|proof|evidence|checks|check|完成条件|\
        完成标准|验收标准|完了条件|\
        완료 조건|\
        fertig ,? wenn|terminé quand|(hecho|listo|terminado) cuando|(pronto|concluído) quando|готово ,? когда";
    PASSING = "((make sure|ensure|until|make|done when) that?)? {THESE} (must|\
        should)? all? (pass|passes|succeed|succeeds|exit 0|are green)|(must|should) (pass|succeed|exit 0)";
    BUDGET = "budget|budgets|bound|bounds|limit|limits|stop after|预算|上限|予算|예산|presupuesto|orçamento|бюджет|\
        лимит";
    SCOPE = "the? scope";
    FORBIDDEN = "you? {DONT} do?|forbidden|not allowed|don'ts";
    STOP_IF = "(stop|abort|halt|pause|give up|escalate|bail out?) (early|and ask me?|and report)? if|\
        stop (conditions|rules)|blocked if";
    ASIDE = "context|background|notes|why|motivation|examples|example|for example|non-goals|non goals|out of scope|\
        not (required|needed|in scope)|optional|nice to have|hints|hint|tips|current (state|status|behaviour|behavior)|\
        currently|today|status|known issues|to reproduce|steps to reproduce|repro|later|future work";
    /// In any other lead-in, these show that the items below do not simply have to hold.
    HEDGE = "{DONT}|not|no|avoid|if|unless|when|either|(any|one|some|two) of|(for|in) (each|every)|example~|e.g|\
        such as|optional~|ignore~|skip|except|say~|said|claim~|contain~|mention~|document~|explain~|print~|show~|text|\
        fail~|before";
    CONTINUES = ",|and|the|a|an|that|to|of|in|with|if|when|unless|not|never|until|after|than|is|are|must|should";
}

pub struct Statement<'a> {
    pub tokens: Vec<Token<'a>>,
    pub mood: Mood,
    /// The heading or lead-in without which the statement would mean something else.
    pub lead: Option<Range<usize>>,
    /// Its lead-in may be what it is about, as in "The recorder should:".
    pub has_subject: bool,
    /// A heading or lead-in that is no mere label, and so is a statement too.
    pub is_lead: bool,
}

struct Lead {
    rank: usize,
    mood: Mood,
    words: Option<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Heading(usize),
    Item,
    Plain,
    Fenced,
    Blank,
}

pub struct Line {
    pub shape: Shape,
    pub start: usize,
    indent: usize,
    /// Without its bullet or hashes. A fenced block is one line, without its fences.
    pub body: Range<usize>,
}

pub fn lines(text: &str, within: Range<usize>) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut fence = None;
    let mut next = within.start;
    for whole in text[within].split_inclusive('\n') {
        let start = next;
        next += whole.len();
        let line = whole.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let indent = whole.trim_start_matches('\u{feff}').len().saturating_sub(line.len());
        if let (Some(open), Some(block)) = (fence, lines.last_mut()) {
            if line.starts_with(open) {
                fence = None;
            } else {
                block.body.end = next;
            }
            continue;
        }
        fence =
            ["```", "~~~"].into_iter().find(|open| line.strip_prefix(open).is_some_and(|rest| !rest.contains("``")));
        let (shape, body) = if fence.is_some() { (Shape::Fenced, "") } else { shape(uncoloured(line)) };
        let from = next - body.len();
        lines.push(Line { shape, start, indent, body: from..from + body.trim_end().len() });
    }
    lines
}

fn shape(line: &str) -> (Shape, &str) {
    let spaced = |rest: &&str| rest.starts_with(char::is_whitespace);
    let unhashed = line.trim_start_matches('#');
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let numbered =
        unnumbered.strip_prefix(['.', ')', '、']).filter(|_| (1..4).contains(&(line.len() - unnumbered.len())));
    if line.trim_end().chars().all(|c| "-=*_".contains(c)) {
        (Shape::Blank, "")
    } else if (1..LEAD_IN).contains(&(line.len() - unhashed.len())) && spaced(&unhashed) {
        (Shape::Heading(line.len() - unhashed.len()), unhashed.trim_start())
    } else if let Some(item) = line.strip_prefix(['-', '*', '+', '•', '–']).or(numbered).filter(spaced) {
        let item = item.trim_start();
        (Shape::Item, ["[ ]", "[x]", "[X]"].iter().find_map(|tick| item.strip_prefix(tick)).unwrap_or(item))
    } else {
        (Shape::Plain, line)
    }
}

/// Joins wrapped lines and alternatives, each of which would be misread alone.
fn paragraphs(text: &str, within: Range<usize>) -> Vec<(Line, Vec<Token<'_>>)> {
    let mut paragraphs: Vec<(Line, Vec<Token>)> = Vec::new();
    for line in lines(text, within) {
        let raw = &text[line.body.clone()];
        let new = match line.shape {
            Shape::Fenced => vec![Token { kind: Kind::Code, raw, key: String::new(), span: line.body.clone() }],
            _ => tokens(text, line.body.clone()),
        };
        if let Some((above, old)) = paragraphs.last_mut()
            && matches!((above.shape, line.shape), (Shape::Item | Shape::Plain, Shape::Item | Shape::Plain))
        {
            let is_open = old.last().is_some_and(|last| last.kind != Kind::Mark || last.is(","));
            let was_wrapped = above.body.len() >= WRAPPED && !raw.starts_with(char::is_uppercase);
            let goes_on = was_wrapped || line.indent > above.indent || CONTINUES.ends(old) || RESTRICTS.starts(&new);
            if line.shape == Shape::Plain && is_open && goes_on || OR.ends(old) || OR.starts(&new) {
                above.body = line.body;
                old.extend(new);
                continue;
            }
        }
        paragraphs.push((line, new));
    }
    paragraphs
}

pub fn statements(text: &str, within: Range<usize>) -> Vec<Statement<'_>> {
    let mut statements = Vec::new();
    let mut leads: Vec<Lead> = Vec::new();
    let mut above = Shape::Blank;
    let mut has_items = false;
    for (line, tokens) in paragraphs(text, within) {
        // "Done when" needs no colon, but a list item "validation" is no label.
        let is_titled = line.shape == Shape::Plain
            && !tokens.first().is_some_and(|first| first.raw.starts_with(char::is_lowercase));
        let opens = tokens.last().is_some_and(|last| last.is(":"))
            || (is_titled || tokens.len() > 1 && line.shape == Shape::Plain) && label(&tokens).is_some();
        let ends_list = above == Shape::Blank && has_items || above == Shape::Item && line.indent == 0;
        let rank = match line.shape {
            Shape::Heading(level) => level,
            Shape::Plain if opens || ends_list || inline_label(&tokens).is_some() => LEAD_IN,
            Shape::Item | Shape::Plain => LEAD_IN + 1 + line.indent,
            Shape::Fenced | Shape::Blank => usize::MAX,
        };
        leads.truncate(leads.partition_point(|lead| lead.rank < rank));
        above = line.shape;
        has_items = if line.shape == Shape::Blank { has_items } else { !opens };
        let mut inline: Option<Lead> = None;
        let sentences = sentences(&tokens);
        let last = sentences.len().saturating_sub(1);
        for (at, (mut words, ends_sentence)) in sentences.into_iter().enumerate() {
            let is_lead = at == last && (opens || rank < LEAD_IN);
            if let Some((mood, end)) = inline_label(words).filter(|&(_, end)| !is_lead || end < words.len()) {
                inline = Some(under(leads.last(), rank, mood, span(&words[..end - 1]), true));
                words = &words[end..];
            }
            let over = inline.as_ref().or(leads.last());
            let (mood, lead) = over.map_or((Mood::Demand, None), |lead| (lead.mood, lead.words.clone()));
            if words.last().is_some_and(|last| last.is(":")) {
                words = &words[..words.len() - 1];
            }
            let label = label(words).filter(|_| is_lead);
            if !words.is_empty() && label.is_none() {
                let has_subject =
                    lead.is_some() && (line.shape == Shape::Item || over.is_some_and(|over| over.rank >= LEAD_IN));
                statements.push(Statement { tokens: words.to_vec(), mood, lead, has_subject, is_lead });
            }
            if is_lead && !words.is_empty() {
                let mood = label.unwrap_or_else(|| mood_of_lead(words, rank));
                leads.push(under(over, rank, mood, span(words), label.is_some()));
            }
            inline = inline.filter(|_| !ends_sentence);
        }
    }
    statements
}

/// A lead-in below `outer`, whose doubt it inherits.
fn under(outer: Option<&Lead>, rank: usize, mood: Mood, words: Range<usize>, is_label: bool) -> Lead {
    let is_guarded = |mood| matches!(mood, Mood::Forbidden | Mood::StopIf | Mood::Aside);
    match outer.filter(|outer| is_guarded(outer.mood)) {
        Some(outer) => Lead { rank, mood: outer.mood, words: outer.words.clone() },
        None => Lead { rank, mood, words: (!is_label && rank > 1 || is_guarded(mood)).then_some(words) },
    }
}

fn mood_of_lead(words: &[Token], rank: usize) -> Mood {
    let is_place = matches!(words, [only] if only.kind == Kind::Code || only.raw.contains('/'));
    if rank == 1 {
        Mood::Demand
    } else if is_place || RESTRICTS.starts(words) || HEDGE.occurs(words) && !DONE.ends(words) {
        Mood::Aside
    } else if PASSING.ends(words) {
        Mood::Passing
    } else {
        Mood::Demand
    }
}

fn label(words: &[Token]) -> Option<Mood> {
    let labels: [(&Phrases, Mood); 8] = [
        (&PLAIN, Mood::Demand),
        (&DONE, Mood::Done),
        (&PASSING, Mood::Passing),
        (&BUDGET, Mood::Budget),
        (&SCOPE, Mood::Scope),
        (&FORBIDDEN, Mood::Forbidden),
        (&STOP_IF, Mood::StopIf),
        (&ASIDE, Mood::Aside),
    ];
    labels.into_iter().find(|(label, _)| label.is_all(words)).map(|(_, mood)| mood)
}

/// A label and its colon at the start of `words`, and where they end.
fn inline_label(words: &[Token]) -> Option<(Mood, usize)> {
    let colon = words.iter().take(10).position(|token| token.is(":"))?;
    Some((label(&words[..colon])?, colon + 1))
}

/// Cuts at full stops, semicolons and numbers such as `2)`, and tells which pieces end a sentence.
fn sentences<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<(&'t [Token<'a>], bool)> {
    let mut pieces = Vec::new();
    let (mut start, mut at, mut depth, mut number) = (0, 0, 0_usize, 1);
    while let Some(token) = tokens.get(at) {
        let may_count = number > 1 || at == start || tokens[at - 1].is(":");
        if let Some(end) = enumerator(tokens, at, number).filter(|_| depth == 0 && may_count) {
            if !OR.ends(&tokens[start..at]) {
                pieces.push((&tokens[start..at], false));
                start = end;
            }
            (at, number) = (end, number + 1);
            continue;
        }
        at += 1;
        depth = (depth + usize::from(token.is("("))).saturating_sub(usize::from(token.is(")")));
        let is_stop = token.kind == Kind::Mark && [".", ";", "?"].contains(&token.key.as_str());
        if is_stop && depth == 0 && OR.at(tokens, at).is_none() {
            // A question keeps its mark: it demands nothing.
            let end = if token.is("?") { at } else { at - 1 };
            pieces.push((&tokens[start..end], !token.is(";") && enumerator(tokens, at, number).is_none()));
            start = at;
        }
    }
    pieces.push((&tokens[start..], true));
    pieces.retain(|(piece, _)| !piece.is_empty());
    pieces
}

fn enumerator(tokens: &[Token], at: usize, number: usize) -> Option<usize> {
    let at = at + usize::from(tokens.get(at)?.is("("));
    let [digits, mark, _, ..] = &tokens[at..] else { return None };
    (digits.key.parse() == Ok(number) && (mark.is(")") || mark.is("."))).then_some(at + 2)
}
