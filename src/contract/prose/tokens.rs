//! Splits text into words, numbers, marks and quoted spans, in any script.

use std::ops::Range;

/// A quote that does not close this soon is a stray mark. The limit also keeps the search linear.
const LONGEST_QUOTE: usize = 600;
const QUOTES: [(&str, &str); 5] = [("\"“„", "\"”“"), ("'‘", "'’"), ("«", "»"), ("「", "」"), ("『", "』")];
/// Marks that end a word, each with the one that stands for it.
const MARKS: [(&str, &str); 10] = [
    (",，、", ","),
    (";；", ";"),
    ("(（", "("),
    (")）", ")"),
    ("。！…", "."),
    ("？", "?"),
    ("：", ":"),
    ("—–", "-"),
    ("→⇒", "->"),
    ("✅✓✔", ""),
];
const ACCENTS: [(&str, char); 9] = [
    ("àáâãä", 'a'),
    ("èéêë", 'e'),
    ("ìíîï", 'i'),
    ("òóôõö", 'o'),
    ("ùúûü", 'u'),
    ("ç", 'c'),
    ("ё", 'е'),
    ("й", 'и'),
    ("’‘", '\''),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    Mark,
    /// Between backticks. Like a quote, it is one token that no phrase matches.
    Code,
    Quote,
}

#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub kind: Kind,
    /// As written, without its backticks or quotes.
    pub raw: &'a str,
    /// What phrases are compared with: lower case, no accents.
    pub key: String,
    pub span: Range<usize>,
}

impl Token<'_> {
    pub fn is(&self, key: &str) -> bool {
        self.key == key
    }
}

/// The bytes that `tokens` cover.
pub fn span(tokens: &[Token]) -> Range<usize> {
    tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.span.start..last.span.end)
}

/// Chinese, Japanese and Korean words have no reliable edges, so each character is a token.
pub fn stands_alone(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

pub fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let letters = word.chars().flat_map(char::to_lowercase).filter(|c| !matches!(c, '\u{300}'..='\u{36f}'));
    letters
        .map(|c| match c {
            '！'..='～' => char::from((c as u32 - 0xfee0) as u8).to_ascii_lowercase(),
            _ => ACCENTS.iter().find(|(accented, _)| accented.contains(c)).map_or(c, |&(_, plain)| plain),
        })
        .collect()
}

/// Undoes what word processors do to quotes and spaces.
pub fn straighten(text: &str) -> String {
    text.replace(['“', '”', '„'], "\"").replace(['‘', '’'], "'").replace('\u{a0}', " ")
}

/// The tokens of one line of `text`.
pub fn tokens(text: &str, line: Range<usize>) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut at = line.start;
    while let Some(c) = text[at..line.end].chars().next() {
        let rest = &text[at..line.end];
        let mut push = |kind, raw: Range<usize>, key: String, span: Range<usize>| {
            tokens.push(Token { kind, raw: &rest[raw], key, span: at + span.start..at + span.end });
        };
        let mut length = c.len_utf8();
        if let Some((kind, inner, end)) = quoted(rest, c) {
            push(kind, inner, String::new(), 0..end);
            length = end;
        } else if uncoloured(rest).len() < rest.len() {
            length = rest.len() - uncoloured(rest).len();
        } else if c == '`' {
            length = rest.len() - rest.trim_start_matches('`').len();
        } else if let Some(key) = mark(c) {
            if !key.is_empty() {
                push(Kind::Mark, 0..length, key.to_owned(), 0..length);
            }
        } else if stands_alone(c) {
            push(Kind::Word, 0..length, c.to_string(), 0..length);
        } else if !is_blank(c) {
            length = run(rest);
            let is_spaced = text[..at].ends_with(' ');
            for (kind, part) in parts(&rest[..length], is_spaced, &rest[length..]) {
                push(kind, part.clone(), fold(&rest[part.clone()]).replace('!', "."), part);
            }
        }
        at += length;
    }
    tokens
}

/// `text` after the terminal colour code that it starts with, if any.
pub fn uncoloured(text: &str) -> &str {
    let code = text.strip_prefix("\x1b[").map(|code| code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';'));
    code.and_then(|code| code.strip_prefix('m')).unwrap_or(text)
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{fe0f}')
}

fn mark(c: char) -> Option<&'static str> {
    MARKS.iter().find(|(marks, _)| marks.contains(c)).map(|&(_, key)| key)
}

/// The kind, inside and length of the code or quote that `rest` starts with.
fn quoted(rest: &str, first: char) -> Option<(Kind, Range<usize>, usize)> {
    if first == '`' {
        let fence = &rest[..rest.len() - rest.trim_start_matches('`').len()];
        let end = fence.len() + rest[fence.len()..].find(fence)?;
        return Some((Kind::Code, fence.len()..end, end + fence.len()));
    }
    let (_, closers) = QUOTES.iter().find(|(openers, _)| openers.contains(first))?;
    let near = &rest[..rest.floor_char_boundary(LONGEST_QUOTE)];
    let (end, closer) = near.char_indices().skip(1).find(|&(at, c)| {
        closers.contains(c) && !rest[at + c.len_utf8()..].starts_with(|next: char| next.is_ascii_alphanumeric())
    })?;
    Some((Kind::Quote, first.len_utf8()..end, end + closer.len_utf8()))
}

/// The length of the unbroken characters that `rest` starts with. `1,000` and `load()` are unbroken.
fn run(rest: &str) -> usize {
    let is_digit = |c: char| c.is_ascii_digit();
    let ends = |&(at, c): &(usize, char)| match c {
        ',' => !(rest[..at].ends_with(is_digit) && rest[at + 1..].starts_with(is_digit)),
        '(' => !rest[at..].starts_with("()"),
        ')' => !rest[..at].ends_with('('),
        _ => is_blank(c) || matches!(c, '`' | '\x1b') || stands_alone(c) || mark(c).is_some(),
    };
    rest.char_indices().skip(1).find(ends).map_or(rest.len(), |(at, _)| at)
}

/// Takes emphasis and closing punctuation off a run, and a unit off its number.
fn parts(run: &str, is_spaced: bool, after: &str) -> Vec<(Kind, Range<usize>)> {
    // The folders in `eslint .` and `go test ./...` end no sentence.
    if run == "." && is_spaced || run.ends_with("/...") {
        return vec![(Kind::Word, 0..run.len())];
    }
    let is_about = run.strip_prefix('~').is_some_and(|rest| rest.starts_with(char::is_numeric));
    let start = if run.starts_with("**") && !run.starts_with("**/") { 2 } else { usize::from(is_about) };
    let mut word = run[start..].trim_end_matches(['.', ':', '!', '?']);
    if !word.ends_with("/**") {
        word = word.trim_suffix("**").trim_end_matches(['.', ':', '!', '?']);
    }
    let end = start + word.len();
    let mut parts = amount_parts(word, start).unwrap_or_else(|| vec![(Kind::Word, start..end)]);
    parts.retain(|(_, part)| !part.is_empty());
    let is_abbreviation = match fold(word).as_str() {
        "e.g" | "i.e" | "vs" | "cf" | "approx" | "z.b" => true,
        "max" | "макс" => after.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '$'),
        _ => false,
    };
    if let Some(at) = run[end..].find(['.', ':', '!', '?']).filter(|_| !is_abbreviation) {
        parts.push((Kind::Mark, end + at..end + at + 1));
    }
    parts
}

/// Splits `$3`, `150k`, `1h30m` and `20-turn`, but not `404.html`.
fn amount_parts(word: &str, offset: usize) -> Option<Vec<(Kind, Range<usize>)>> {
    let mut rest = word.trim_start_matches("US").trim_start_matches(['$', '€', '£', '¥']);
    rest.trim_prefix('-').starts_with(char::is_numeric).then_some(())?;
    let at = |rest: &str| offset + word.len() - rest.len();
    let mut parts = vec![(Kind::Word, offset..at(rest))];
    while !rest.is_empty() {
        let unsigned = rest.trim_prefix('-');
        let after = unsigned.trim_start_matches(|c: char| c.is_numeric() || ".,".contains(c));
        rest[..rest.len() - after.len()].ends_with(char::is_numeric).then_some(())?;
        let unit = after.trim_prefix('-');
        let next = unit.trim_start_matches(|c: char| c.is_alphabetic() || "$€".contains(c));
        (next.len() < unit.len() || after.is_empty()).then_some(())?;
        parts.extend([(Kind::Number, at(rest)..at(after)), (Kind::Word, at(unit)..at(next))]);
        rest = next.trim_prefix('-');
    }
    Some(parts)
}
