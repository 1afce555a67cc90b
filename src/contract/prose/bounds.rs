//! Bounds in prose. A bound is a part of a sentence made of nothing but amounts and `bound_words`, so any subject
//! of its own ("the cookie expires after 30 minutes") rules it out, in every language.

use super::{
    amounts::{Amount, Unit, amount, unit},
    bound_words::{AFTER, AFTERWORD, FILLER, IF, LIMIT, OTHER_COUNT, SPENT, STALLED, STOP, UNMET},
    grammar::{Joint, NEGATION, is_break, joint},
    layout::Mood,
    phrases::{Phrases, phrases},
    tokens::{Kind, Token, stands_alone},
};
use crate::contract::{Bounds, quantity};

const MOST_WORDS: usize = 40;
/// Only an agent has turns, so an order to stop after some may hold a few words that no table knows.
const MOST_UNKNOWN: f32 = 3.0;
/// "Max 200 tokens" on its own is about a model's reply, not about the goal.
const FEWEST_TOKENS: f64 = 2000.0;
const GAMES: &str = "game~|player~|battle~|游戏|ゲーム|게임";

phrases! {
    /// Topics that have limits of their own.
    pub TOPIC = "retry~|lock~|password~|session~|cache~|ttl|video~|audio|clip~|price~|retries|reconnect~|timeout|\
        timeouts|expir~|poll~|backoff|recording~|timer~|exam|quiz|countdown|bill|speed up|{GAMES}|\
        重试|超时|リトライ|재시도";
    /// Topics that have sizes of their own, but that nobody tells to stop.
    HAS_SIZES = "upload~|quota~|meeting~|booking~|context|prompt~|card|cards|tip|tips|fee|fees|order|orders|refund~|\
        discount~|coupon~|payment~|shipping|solver|converg~|training|login|otp|faster|latency|duration|\
        (user|users|customers|people) (can|may)";
    /// Topics that have turns of their own.
    HAS_TURNS = "{GAMES}|bot|chat~|conversation~|dialog~|history";
    /// At the start of a limit, these as often describe how long a command takes.
    SPEED = "(finish|be done)? (within|in (under|less than))|up to";
    /// "It" may be the product.
    KEEP_IT = "(keep|keeping) (it|this)";
    /// "Finish it within 8 turns" is about the work, but "fix the bot so that it wins within 8 turns" is not.
    WORK = "please? (finish|complete|fix|implement|refactor|migrate|resolve|do|upgrade|update|port|convert|move|\
        rename|remove|replace|translate|rewrite|clean|document|debug|execute|carry out|work through)|\
        behebe|corrige|corrija|arregla|termine|termina|исправь|заверши";
    /// A bare verb cannot share a singular subject, so in "the site builds, and stop after an hour" it is an order.
    ORDER = "please? (stop|give up|abort|spend|do not|don't)";
    SINGULAR = "is|has|builds|passes|works|runs|compiles|exists|succeeds";
    SUBCLAUSE = "so|that|which|until|where";
    /// After these, "to" leads to a place and not to a verb.
    MOVES = "migrat~|upgrad~|port|ported|move~|convert~|switch~|translat~|bump~|renam~";
    /// Lets a bare verb after "or" share the subject before it.
    MODAL = "should|must|can|will|shall|(has|have|needs) to|make";
    AUXILIARY = "is|are|has|have|should|must|to|does|do|may|shall|take|use|run|exit|end|terminate";
    /// "Add voicemail, max 15 minutes" gives the size of what is added.
    NEW_FEATURE = "please? (add|create|build|write|allow|support|enable|offer|record|generate)";
    /// After prose, these two as often describe the product.
    TIMEOUT = "(goal|overall|total)? (timeout|time-out) (:|=)?";
    COSTING = "costing|at a cost of";
    MEANS = "with|within|without";
    ARTICLE = "the|a|an|my|our|your";
    THIRD_PERSON = "the|it|we";
    CONDITIONAL = "when|whenever|once|if|until";
}

/// Where in its statement a would-be bound stands.
pub struct Place<'t, 'a> {
    pub before: &'t [Token<'a>],
    pub joint: Joint,
    pub mood: Mood,
    /// Under a lead-in that may be its subject.
    pub has_lead: bool,
    /// An earlier sentence spoke of something that has limits of its own.
    pub follows_topic: bool,
    /// Straight after a check or another bound, where no prose can be its subject.
    pub follows_terms: bool,
    /// The statement before this one ended in prose.
    pub follows_prose: bool,
}

#[derive(Clone, Default)]
pub struct Stated {
    amounts: Vec<Amount>,
    stop: bool,
    limit: bool,
    spent: bool,
    /// Has words that only an "if" allows.
    is_case: bool,
    /// It may also limit the product, or has words that no table knows, so the judge gets its words too.
    pub is_ambiguous: bool,
    pub end: usize,
}

/// The bound that starts at `at`, if the user surely meant one.
pub fn stated(tokens: &[Token], at: usize, place: &Place) -> Option<Stated> {
    // "`make test` is capped at 5 minutes" goes on about the command.
    let is_predicate = at > 0 && place.before.len() == at && AUXILIARY.at(tokens, at).is_some();
    let mut found =
        phrase(tokens, at, place.mood).or_else(|| beside_terms(tokens, at, place)).filter(|_| !is_predicate)?;
    (!found.measures_something_else(tokens, at, place.joint)).then_some(())?;
    if !found.is_meant(&tokens[at..], place) {
        let is_last = tokens[found.end..].iter().all(|token| token.is(")"));
        let is_size = place.joint.bracket && SPEED.at(tokens, at).is_some();
        found.is_ambiguous = is_last && !is_size && found.is_afterthought(place);
        found.is_ambiguous.then_some(())?;
    }
    if AFTERWORD.at(tokens, found.end).is_some() {
        found.end =
            (found.end..tokens.len()).find(|&at| tokens[at].is(")") || tokens[at].is(";")).unwrap_or(tokens.len());
    }
    Some(found)
}

/// "Timeout: 30 minutes" or ", costing at most $2", where no prose is near for them to describe.
fn beside_terms(tokens: &[Token], at: usize, place: &Place) -> Option<Stated> {
    let found = if at == 0 {
        let rest =
            TIMEOUT.at(tokens, at).filter(|&rest| !place.follows_prose && AUXILIARY.at(tokens, rest).is_none())?;
        Stated { limit: true, ..phrase(tokens, rest, place.mood).filter(|found| found.end == tokens.len())? }
    } else {
        phrase(tokens, COSTING.at(tokens, at).filter(|_| place.follows_terms)?, place.mood)?
    };
    found.amounts.iter().all(suits).then_some(found)
}

/// Whether it is of a size that suits a goal better than a feature.
fn suits(amount: &Amount) -> bool {
    match amount.unit {
        Unit::Tokens => amount.number >= 20_000.0,
        Unit::Dollars => amount.number <= 20.0,
        Unit::Rounds => (6.0..=50.0).contains(&amount.number),
        _ => amount.seconds() >= 600.0,
    }
}

/// Whether `words` hold a second subject or verb, to which a bound after them could belong.
fn has_subclause(words: &[Token]) -> bool {
    let infinitives = words.iter().filter(|token| token.is("to")).count();
    SUBCLAUSE.occurs(words) || infinitives > usize::from(MOVES.occurs(words))
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Stop,
    Limit,
    Spent,
    Filler,
    Unmet,
}

/// The longest known words at `at`, and their end.
fn word(tokens: &[Token], at: usize, follows_if: bool) -> Option<(Word, usize)> {
    let tables: [(&Phrases, Word); 6] = [
        (&UNMET, Word::Unmet),
        (&IF, Word::Filler),
        (&FILLER, Word::Filler),
        (&SPENT, Word::Spent),
        (&LIMIT, Word::Limit),
        (&STOP, Word::Stop),
    ];
    let found =
        tables[usize::from(!follows_if)..].iter().filter_map(|(words, word)| Some((*word, words.at(tokens, at)?)));
    found.max_by_key(|&(_, end)| end)
}

fn phrase(tokens: &[Token], start: usize, mood: Mood) -> Option<Stated> {
    let mut so_far = Stated { stop: matches!(mood, Mood::Budget | Mood::StopIf), end: start, ..Stated::default() };
    let (mut best, mut named) = (None, None);
    // Words beyond a comma belong to the bound only if they add to it.
    let mut adds = false;
    let mut follows_if = false;
    // How many more unknown words may come. None may come first, where a subject would stand.
    let mut may_be_unknown = 0.0;
    for _ in 0..MOST_WORDS {
        let at = so_far.end;
        let next = joint(tokens, at);
        let has_amount = !so_far.amounts.is_empty();
        if let Some(amount) = amount(tokens, at, named) {
            so_far.amounts.push(amount);
            (so_far.end, adds, named) = (amount.end, true, None);
        } else if let Some((word, end)) = word(tokens, at, follows_if) {
            let just_before = &tokens[at.saturating_sub(2).max(start)..at];
            if word == Word::Stop && NEGATION.occurs(just_before) && !is_break(tokens, at - 1) {
                break;
            }
            so_far.stop |= word == Word::Stop;
            so_far.limit |= word == Word::Limit;
            so_far.spent |= word == Word::Spent;
            so_far.is_case |= word == Word::Unmet;
            follows_if |= IF.at(tokens, at).is_some();
            named = unit(tokens, at).map(|(unit, _)| unit).or(named);
            adds |= matches!(word, Word::Stop | Word::Limit)
                || word == Word::Spent && has_amount
                || so_far.stop && (end > at + 1 || tokens[at].is("regardless"));
            so_far.end = end;
        } else if let Some((unit, end)) = unit(tokens, at) {
            (named, so_far.end) = (Some(unit), end);
        } else if next.end > at {
            // In "stop when the tests pass, or after 9 turns", the first half is the goal.
            let is_the_goal =
                (follows_if || so_far.is_ambiguous) && !has_amount && (so_far.stop || next.or || next.and);
            if is_the_goal || !(adds || named.is_some() || follows_if || tokens[start].is("after")) {
                break;
            }
            may_be_unknown = if best.is_some() { 0.0 } else { may_be_unknown };
            (so_far.end, adds) = (next.end, false);
            continue;
        } else {
            let Some(token) = tokens.get(at).filter(|token| token.kind == Kind::Word) else { break };
            may_be_unknown -= if token.key.starts_with(stands_alone) { 0.5 } else { 1.0 };
            if may_be_unknown < 0.0 || !follows_if && (!adds || ARTICLE.at(tokens, at - 1).is_some()) {
                break;
            }
            (so_far.end, so_far.is_ambiguous) = (at + 1, true);
            if !follows_if {
                continue;
            }
        }
        if at == start && THIRD_PERSON.at(tokens, at).is_none() {
            may_be_unknown = MOST_UNKNOWN;
        }
        let ends = is_break(tokens, so_far.end) || AFTERWORD.at(tokens, so_far.end).is_some();
        let is_sure = || !so_far.is_ambiguous || so_far.orders_turns(&tokens[start..so_far.end]);
        if adds && ends && !so_far.amounts.is_empty() && is_sure() {
            best = Some(so_far.clone());
        }
    }
    best
}

impl Stated {
    fn counts_turns(&self) -> bool {
        self.amounts.iter().any(|amount| amount.unit == Unit::Turns)
    }

    fn orders_turns(&self, words: &[Token]) -> bool {
        let is_one_count = matches!(self.amounts[..], [only] if only.unit == Unit::Turns);
        self.stop && is_one_count && AFTER.occurs(words) && !OTHER_COUNT.occurs(words) && !HAS_TURNS.occurs(words)
    }

    /// Whether its own words, which start at `at`, show that it is not about the whole goal.
    fn measures_something_else(&self, tokens: &[Token], at: usize, joint: Joint) -> bool {
        let words = &tokens[at..self.end];
        // "The time limit is 30 seconds" has a subject after all.
        let has_subject = THIRD_PERSON.starts(words)
            && !(self.spent && joint.or || self.counts_turns() || words.iter().any(|token| token.is("budget")));
        let is_usage = |amount: &Amount| amount.unit == Unit::Turns || amount.unit == Unit::Tokens && suits(amount);
        let is_size = KEEP_IT.starts(words) && !self.amounts.iter().any(is_usage);
        let is_short = |amount: &Amount| amount.seconds() > 0.0 && (!suits(amount) || joint.and && !self.stop);
        let is_speed = (self.is_case || !self.stop && SPEED.starts(words)) && self.amounts.iter().any(is_short);
        // "Spend 10 minutes on it, then move on" is a step of the work.
        let is_step = words[0].is("spend") && !self.limit && self.end + 1 < tokens.len();
        has_subject || is_size || is_speed || is_step || STALLED.occurs(words)
    }

    fn is_meant(&self, words: &[Token], place: &Place) -> bool {
        let Place { before, joint, .. } = place;
        let counts_turns = self.counts_turns();
        let is_race = counts_turns && words.iter().take(MOST_WORDS).any(|token| token.is("whichever"));
        let has_cue = self.stop || self.limit || self.spent && joint.or || is_race;
        let near = &before[before.len().saturating_sub(MOST_WORDS)..];
        if matches!(place.mood, Mood::Aside | Mood::Forbidden) || joint.colon && !place.follows_terms {
            return false;
        }
        if place.follows_terms && !before.is_empty() {
            // "passes within 5 minutes" is about the command's speed.
            let is_joined = joint.or || joint.and || joint.pause;
            return if counts_turns { has_cue || joint.or } else { self.stop || has_cue && is_joined };
        }
        if before.is_empty() {
            let is_small = |amount: &Amount| amount.unit == Unit::Tokens && amount.number < FEWEST_TOKENS;
            let counts_rounds = self.amounts.iter().any(|amount| amount.unit == Unit::Rounds);
            let may_be_the_topics = place.follows_topic && place.mood != Mood::Budget && (counts_rounds || !self.stop);
            let is_about_the_goal =
                !place.has_lead && !may_be_the_topics && (self.stop || !self.amounts.iter().any(is_small));
            return has_cue && (counts_turns || is_about_the_goal || place.mood == Mood::StopIf);
        }
        if joint.or {
            // "the lock is freed when the job ends or 30 minutes have passed" is about the lock.
            let is_about_the_product = CONDITIONAL.find(near).is_some_and(|word| word.start > 2);
            let may_share_subject =
                !joint.pause && MODAL.occurs(near) && (TOPIC.occurs(near) || !self.amounts.iter().any(suits));
            return counts_turns
                && (has_cue || !HAS_TURNS.occurs(near) && !is_about_the_product && words[0].is("after"))
                || self.stop && !may_share_subject
                || self.spent && !is_about_the_product;
        }
        let has_no_other_subject = WORK.starts(before) || before[0].is("get") || SINGULAR.occurs(near);
        let is_set_off =
            joint.pause && (!joint.and || ORDER.starts(words) && has_no_other_subject && !has_subclause(near));
        let is_joined = joint.pause || joint.and || WORK.starts(before) && !has_subclause(near);
        // "Carry out the plan with a budget of $5" gives the means for the work.
        let is_means = MEANS.starts(words) && self.amounts.iter().all(suits) && !has_subclause(near);
        let is_contrast = joint.but && ORDER.starts(words) && !has_subclause(near);
        let is_set_off = is_set_off || (is_means || is_contrast) && WORK.starts(before);
        counts_turns && has_cue && is_joined && !HAS_TURNS.occurs(near)
            || self.stop && is_set_off && !TOPIC.occurs(near)
    }

    /// "All links work, max 2 hours": after a comma, and of a size that suits a goal.
    fn is_afterthought(&self, place: &Place) -> bool {
        let Place { before, joint, mood, .. } = place;
        let follows_comma =
            joint.pause && !(joint.and || joint.colon) && matches!(mood, Mood::Demand | Mood::Done | Mood::Scope);
        let near = &before[before.len().saturating_sub(MOST_WORDS)..];
        let has_topic = place.has_lead || place.follows_topic || TOPIC.occurs(near) || HAS_SIZES.occurs(near);
        self.limit && follows_comma && !has_topic && !NEW_FEATURE.starts(before) && self.amounts.iter().all(suits)
    }

    /// Its values, or why one cannot be used.
    pub fn bounds(&self) -> Result<Bounds, String> {
        let mut bounds = Bounds::default();
        let mut amounts = self.amounts.iter().peekable();
        while let Some(&Amount { number, unit, end }) = amounts.next() {
            let mut one = Bounds::default();
            match unit {
                Unit::Turns | Unit::Rounds => one.turns = Some(quantity::turns(number)?),
                Unit::Tokens => one.tokens = Some(quantity::tokens(number)?),
                Unit::Dollars => one.cost_usd = Some(quantity::dollars(number)?),
                Unit::OtherMoney => return Err("cost is counted in US dollars; write it like $3".to_owned()),
                Unit::Seconds(length) => {
                    // "1 hour and 30 minutes" is one time.
                    let is_rest = |next: &&Amount| {
                        matches!(next.unit, Unit::Seconds(smaller) if next.number * smaller < length && smaller < length)
                            && next.end <= end + 3
                    };
                    let rest = amounts.next_if(is_rest).map_or(0.0, Amount::seconds);
                    one.seconds = Some(quantity::whole_seconds(quantity::time(number * length + rest)?));
                }
            }
            bounds = bounds.tightest(one);
        }
        Ok(bounds)
    }
}
