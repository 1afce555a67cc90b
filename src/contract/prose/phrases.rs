//! Tables of phrases, matched against tokens. Unlike a regex, one costs microseconds to compile.
//!
//! `a b|c` is "a b" or "c", parentheses group, `?` makes the word or group before it optional, `stem~` is any word
//! that starts so, `#` a number, `_` any token but a mark, and `[` and `]` are the text's own parentheses.
//! Nothing repeats, so a match takes constant time.

use std::{iter::Peekable, str::Chars};

use super::tokens::{Kind, Token, fold, stands_alone};

/// Declares tables. `{NAME}` in one stands for a string constant.
macro_rules! phrases {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $table:literal;)*) => {$(
        $(#[$doc])*
        $visibility static $name: std::sync::LazyLock<$crate::contract::prose::phrases::Phrases> =
            std::sync::LazyLock::new(|| $crate::contract::prose::phrases::Phrases::new(format_args!($table)));
    )*};
}
pub(crate) use phrases;

const MOST_REPEATS: usize = 6;

pub struct Phrases {
    /// Each with the [`initial`]s that it can start with, which rule most phrases out at once.
    phrases: Vec<(u128, Vec<Node>)>,
    initials: u128,
}

enum Node {
    Word(String),
    Stem(String),
    Number,
    Any,
    OneOf(Vec<Vec<Node>>),
}

impl Phrases {
    pub fn new(table: impl ToString) -> Self {
        let parsed = parse(&mut table.to_string().chars().peekable());
        let phrases: Vec<_> = parsed.into_iter().map(|phrase| (initials(&phrase, 0), phrase)).collect();
        Self { initials: phrases.iter().fold(0, |all, (initials, _)| all | initials), phrases }
    }

    /// The end of the longest phrase that starts at `at` and whose end is `wanted`.
    pub fn ending(&self, tokens: &[Token], at: usize, wanted: impl Fn(usize) -> bool) -> Option<usize> {
        let first = Some(initial(&tokens.get(at)?.key)).filter(|first| first & self.initials != 0)?;
        let mut longest = None;
        for (_, phrase) in self.phrases.iter().filter(|(initials, _)| initials & first != 0) {
            walk(phrase, tokens, at, &mut |end| {
                if end > at && Some(end) > longest && wanted(end) {
                    longest = Some(end);
                }
            });
        }
        longest
    }

    /// The end of the longest phrase that starts at `at`.
    pub fn at(&self, tokens: &[Token], at: usize) -> Option<usize> {
        self.ending(tokens, at, |_| true)
    }

    pub fn starts(&self, tokens: &[Token]) -> bool {
        self.at(tokens, 0).is_some()
    }

    pub fn is_all(&self, tokens: &[Token]) -> bool {
        self.at(tokens, 0) == Some(tokens.len())
    }

    /// `at`, then the end of each of a few phrases in a row.
    pub fn steps(&self, tokens: &[Token], at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(at), |&at| self.at(tokens, at)).take(MOST_REPEATS + 1)
    }

    /// The position after the phrases that start at `at`, if any do.
    pub fn skip(&self, tokens: &[Token], at: usize) -> usize {
        self.steps(tokens, at).last().unwrap_or(at)
    }

    /// The first phrase anywhere in `tokens`.
    pub fn find(&self, tokens: &[Token]) -> Option<std::ops::Range<usize>> {
        (0..tokens.len()).find_map(|at| Some(at..self.at(tokens, at)?))
    }

    pub fn occurs(&self, tokens: &[Token]) -> bool {
        self.find(tokens).is_some()
    }

    /// Whether a short phrase ends `tokens`.
    pub fn ends(&self, tokens: &[Token]) -> bool {
        (tokens.len().saturating_sub(10)..tokens.len()).any(|at| self.at(tokens, at) == Some(tokens.len()))
    }
}

/// One bit for a word's first character.
fn initial(word: &str) -> u128 {
    1 << (word.chars().next().map_or(0, u32::from) % 128)
}

/// The initials of `nodes`, where `after` are those of what follows them.
fn initials(nodes: &[Node], after: u128) -> u128 {
    nodes.iter().rev().fold(after, |after, node| match node {
        Node::Word(word) | Node::Stem(word) => initial(word),
        Node::Number | Node::Any => u128::MAX,
        Node::OneOf(phrases) => phrases.iter().fold(0, |all, phrase| all | initials(phrase, after)),
    })
}

fn parse(table: &mut Peekable<Chars>) -> Vec<Vec<Node>> {
    let (mut phrases, mut phrase) = (Vec::new(), Vec::new());
    while let Some(c) = table.next().filter(|&c| c != ')') {
        match c {
            '|' => phrases.push(std::mem::take(&mut phrase)),
            '(' => phrase.push(Node::OneOf(parse(table))),
            '?' => {
                let optional = Vec::from_iter(phrase.pop());
                phrase.push(Node::OneOf(vec![optional, Vec::new()]));
            }
            '#' => phrase.push(Node::Number),
            '_' => phrase.push(Node::Any),
            '[' => phrase.push(Node::Word("(".to_owned())),
            ']' => phrase.push(Node::Word(")".to_owned())),
            c if c.is_whitespace() => {}
            c => {
                let mut word = c.to_string();
                word.extend(std::iter::from_fn(|| table.next_if(|&c| !c.is_whitespace() && !"|()?".contains(c))));
                phrase.push(match word.strip_suffix('~') {
                    Some(stem) => Node::Stem(fold(stem)),
                    None if stands_alone(c) => Node::OneOf(vec![word.chars().map(|c| Node::Word(c.into())).collect()]),
                    None => Node::Word(fold(&word)),
                });
            }
        }
    }
    phrases.push(phrase);
    phrases
}

fn walk(nodes: &[Node], tokens: &[Token], at: usize, reached: &mut dyn FnMut(usize)) {
    let Some((node, rest)) = nodes.split_first() else { return reached(at) };
    let fits = match (node, tokens.get(at)) {
        (Node::OneOf(phrases), _) => {
            return phrases
                .iter()
                .for_each(|nodes| walk(nodes, tokens, at, &mut |end| walk(rest, tokens, end, reached)));
        }
        (_, None) => false,
        (Node::Word(word), Some(token)) => token.key == *word,
        (Node::Stem(stem), Some(token)) => token.key.starts_with(stem),
        (Node::Number, Some(token)) => token.kind == Kind::Number,
        (Node::Any, Some(token)) => token.kind != Kind::Mark,
    };
    if fits {
        walk(rest, tokens, at + 1, reached);
    }
}
