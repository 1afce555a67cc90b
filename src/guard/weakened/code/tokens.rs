//! One tokenizer for five languages. Comments, quoting style and layout do not reach its output.
//!
//! Statements end in `;` and blocks stand in braces, also where the language does without them.

use std::borrow::Cow;
use std::ops::Range;

use crate::guard::shell::among;

/// Brackets that nest deeper count as plain punctuation, which bounds every recursion over tokens.
const MAX_NESTING: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    Go,
    Java,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "rs" => Some(Self::Rust),
            "py" => Some(Self::Python),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(Self::JavaScript),
            "go" => Some(Self::Go),
            "java" => Some(Self::Java),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Name,
    Text,
    Number,
    Mark,
}

#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub kind: Kind,
    /// A text without its quotes, a number without its decoration, anything else as written.
    pub text: Cow<'a, str>,
    pub source: Range<usize>,
    /// For an opening bracket, how many tokens further on it closes.
    pub reach: usize,
}

/// Reading a run of tokens. Places outside it hold nothing.
pub trait Tokens<'a> {
    /// The name or mark at a place; empty for a literal.
    fn at(&self, at: usize) -> &str;
    fn before(&self, at: usize) -> &str {
        self.at(at.wrapping_sub(1))
    }
    /// The place after the token, or after the group that it opens.
    fn after(&self, at: usize) -> usize;
    /// What is between the bracket at a place and its partner.
    fn inside(&self, at: usize) -> &Self;
    /// The places from `start` on that are in no bracket.
    fn level(&self, start: usize) -> impl Iterator<Item = usize>;
    fn seek(&self, start: usize, words: &str) -> Option<usize> {
        self.level(start).find(|&at| among(self.at(at), words))
    }
    /// The parts between separators that are in no bracket, without empty ones.
    fn parts(&self, separators: &str) -> Vec<&Self>;
    /// Whether one of the words stands anywhere.
    fn mentions(&self, words: &str) -> bool;
    /// All names and literals.
    fn words(&self) -> impl Iterator<Item = String>;
}

impl<'a> Tokens<'a> for [Token<'a>] {
    fn at(&self, at: usize) -> &str {
        self.get(at).filter(|token| matches!(token.kind, Kind::Name | Kind::Mark)).map_or("", |token| &token.text)
    }

    fn after(&self, at: usize) -> usize {
        (at + 1 + self.get(at).map_or(0, |token| token.reach)).min(self.len())
    }

    fn inside(&self, at: usize) -> &Self {
        self.get(at).and_then(|token| self.get(at + 1..at + token.reach)).unwrap_or_default()
    }

    fn level(&self, start: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), |&at| Some(self.after(at))).take_while(|&at| at < self.len())
    }

    fn parts(&self, separators: &str) -> Vec<&Self> {
        let mut start = 0;
        let ends = self.level(0).filter(|&at| among(self.at(at), separators)).chain([self.len()]);
        ends.map(|end| &self[std::mem::replace(&mut start, end + 1)..end]).filter(|part| !part.is_empty()).collect()
    }

    fn mentions(&self, words: &str) -> bool {
        (0..self.len()).any(|at| among(self.at(at), words))
    }

    fn words(&self) -> impl Iterator<Item = String> {
        self.iter().filter(|token| token.kind != Kind::Mark).map(|token| token.text.to_string())
    }
}

pub fn tokenize(source: &str, language: Language) -> Vec<Token<'_>> {
    let mut lexer = Lexer { language, tokens: Vec::new(), open: Vec::new(), indents: Vec::new(), generics: 0 };
    let (mut at, mut line_start, mut in_decorator) = (0, Some(0), false);
    while let Some(c) = source[at..].chars().next() {
        let rest = &source[at..];
        if let Some(length) = lexer.blank(rest, c) {
            at += length;
            line_start = if c == '\n' {
                Some(at)
            } else {
                line_start.map(|start| start + if c == '\u{feff}' { length } else { 0 })
            };
            continue;
        }
        if let Some(start) = line_start.take() {
            if language != Language::Python {
                lexer.end_statement(rest, at);
            } else if lexer.open.len() == lexer.indents.len() {
                lexer.indent(at - start, at, in_decorator);
                in_decorator = c == '@';
            }
        }
        let (kind, text, length) = lexer.token(rest, c);
        let is_template = kind == Kind::Text && lexer.opened_macro() == Some("format");
        lexer.push(kind, text, at..at + length);
        at += length;
        // `format!("{a}")` is `format!("{}", a)`.
        for name in captured_names(if is_template { &rest[..length] } else { "" }) {
            lexer.mark(",", at);
            lexer.push(Kind::Name, name.into(), at..at);
        }
    }
    if language == Language::Python {
        lexer.indent(0, at, false);
    }
    lexer.tokens
}

struct Lexer<'a> {
    language: Language,
    tokens: Vec<Token<'a>>,
    /// The places of the brackets that are open.
    open: Vec<usize>,
    /// The widths of Python's open blocks.
    indents: Vec<usize>,
    /// How many of the angle brackets after Rust's `::` are open.
    generics: usize,
}

impl<'a> Lexer<'a> {
    fn last(&self) -> &str {
        self.tokens.before(self.tokens.len())
    }

    /// The Rust macro whose first argument comes next.
    fn opened_macro(&self) -> Option<&str> {
        let [name, bang, open] = self.tokens.last_chunk()?;
        (self.language == Language::Rust && bang.text == "!" && open.text == "(").then_some(&name.text)
    }

    fn follows_value(&self) -> bool {
        let is_keyword = among(self.last(), "return else in of case typeof await assert not and or");
        self.tokens
            .last()
            .is_some_and(|last| last.kind != Kind::Mark && !is_keyword || among(&last.text, ") ] } ++ --"))
    }

    /// The length of the space or comment at the start.
    fn blank(&self, rest: &str, c: char) -> Option<usize> {
        let is_python = self.language == Language::Python;
        let line = || rest.find('\n').unwrap_or(rest.len());
        match c {
            _ if c.is_whitespace() || c == '\u{feff}' => Some(c.len_utf8()),
            '#' if is_python || rest.starts_with("#!/") => Some(line()),
            '\\' if is_python => Some((line() + 1).min(rest.len())),
            '/' if !is_python && rest.starts_with("//") => Some(line()),
            '/' if !is_python && rest.starts_with("/*") => Some(rest[2..].find("*/").map_or(rest.len(), |end| end + 4)),
            _ => None,
        }
    }

    fn mark(&mut self, mark: &'static str, at: usize) {
        self.push(Kind::Mark, mark.into(), at..at);
    }

    fn end_statement(&mut self, rest: &str, at: usize) {
        let in_block = self.open.last().is_none_or(|&open| self.tokens.at(open) == "{");
        let goes_on = rest.starts_with(['.', '?', ':', '+', '-', '*', '&', '|', '=', ',', ')', ']', '}', '{']);
        let may_end = self.follows_value() || self.last() == "return";
        if matches!(self.language, Language::Go | Language::JavaScript) && in_block && may_end && !goes_on {
            self.mark(";", at);
        }
    }

    fn indent(&mut self, width: usize, at: usize, in_decorator: bool) {
        if width > self.indents.last().copied().unwrap_or(0) && self.last() == ":" && self.open.len() < MAX_NESTING {
            self.indents.push(width);
            self.mark("{", at);
        } else if !in_decorator {
            self.mark(";", at);
        }
        while self.indents.pop_if(|indent| *indent > width).is_some() {
            self.mark("}", at);
        }
    }

    fn token(&self, rest: &'a str, c: char) -> (Kind, Cow<'a, str>, usize) {
        let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
        let word_end = |from: usize| rest[from..].find(|c| !is_word(c)).map_or(rest.len(), |end| from + end);
        let digit_at = |at: usize| rest.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        if c.is_ascii_digit() || c == '-' && digit_at(1) && !self.follows_value() {
            let end = word_end(1);
            let end = if rest[end..].starts_with('.') && digit_at(end + 1) { word_end(end + 1) } else { end };
            return (Kind::Number, plain_number(&rest[..end]), end);
        }
        let word = &rest[..word_end(0)];
        let is_prefix = word.len() <= 2 && word.bytes().all(|byte| b"rbfucRBFU".contains(&byte));
        if let Some((text, length)) =
            is_prefix.then(|| self.quoted(&rest[word.len()..], word.contains(['r', 'R']))).flatten()
        {
            let is_format = self.opened_macro().is_some_and(|name| !name.contains("assert"));
            let interpolates = word.contains(['f', 'F']) || is_format || c == '`' && text.contains("${");
            return (Kind::Text, if interpolates { without_code(&text).into() } else { text }, word.len() + length);
        }
        if !word.is_empty() {
            return (Kind::Name, word.into(), word.len());
        }
        const LONG: [&str; 15] =
            ["===", "!==", "==", "!=", "<=", ">=", "&&", "||", "=>", "->", "::", ":=", "++", "--", "+="];
        let length = LONG.iter().find(|mark| rest.starts_with(**mark)).map_or(c.len_utf8(), |mark| mark.len());
        (Kind::Mark, rest[..length].into(), length)
    }

    /// The text and length of the string, character or pattern at the start.
    fn quoted(&self, rest: &'a str, raw: bool) -> Option<(Cow<'a, str>, usize)> {
        use Language::*;
        if raw && self.language == Rust {
            let body = rest.trim_start_matches('#').strip_prefix('"')?;
            let close = format!("\"{}", &rest[..rest.len() - body.len() - 1]);
            let end = body.find(&close)?;
            return Some((plain_text(&body[..end], true), end + 2 * close.len()));
        }
        let (quote, spans_lines) = match (rest.as_bytes(), self.language) {
            ([b'"', b'"', b'"', ..], Python | Java) | ([b'\'', b'\'', b'\'', ..], Python) => (&rest[..3], true),
            ([b'`', ..], JavaScript | Go) | ([b'"', ..], Rust) => (&rest[..1], true),
            // A lifetime, unless one character and a quote follow.
            ([b'\'', next, ..], Rust) if *next != b'\\' && rest.chars().nth(2) != Some('\'') => return None,
            ([b'"' | b'\'', ..], _) => (&rest[..1], false),
            ([b'/', next, ..], JavaScript) if !self.follows_value() && self.last() != "<" && *next != b'>' => {
                ("/", false)
            }
            _ => return None,
        };
        let escapes = !(quote == "`" && self.language == Go);
        let (body, mut end, mut nesting) = (&rest.as_bytes()[quote.len()..], 0, 0_usize);
        while nesting > 0 || !body.get(end..)?.starts_with(quote.as_bytes()) {
            match body.get(end)? {
                b'\\' if escapes => end += 1,
                b'\n' if !spans_lines => return None,
                b'[' if quote == "/" => nesting = 1,
                b']' if quote == "/" => nesting = 0,
                b'{' if quote == "`" && escapes && (nesting > 0 || body[..end].ends_with(b"$")) => nesting += 1,
                b'}' if quote == "`" => nesting = nesting.saturating_sub(1),
                _ => {}
            }
            end += 1;
        }
        let written = &rest[quote.len()..][..end];
        let text = match (self.language, quote.len()) {
            (Java, 3) => plain_text(&text_block(written), false).into_owned().into(),
            _ => plain_text(written, raw || !escapes),
        };
        Some((text, end + 2 * quote.len()))
    }

    fn push(&mut self, kind: Kind, text: Cow<'a, str>, source: Range<usize>) {
        if kind == Kind::Text {
            // A long text may be wrapped as a sum, or in Python side by side.
            let count = self.tokens.len();
            let is_text = |at: usize| self.tokens.get(at).is_some_and(|token| token.kind == Kind::Text);
            if self.last() == "+" && is_text(count.wrapping_sub(2)) {
                self.tokens.pop();
            }
            let joins = self.language == Language::Python || self.tokens.len() < count;
            if let Some(last) = self.tokens.last_mut().filter(|last| joins && last.kind == Kind::Text) {
                last.text.to_mut().push_str(&text);
                last.source.end = source.end;
                return;
            }
        }
        match (kind, &*text) {
            (Kind::Mark, "<") if self.language == Language::Rust && (self.generics > 0 || self.last() == "::") => {
                self.generics += 1
            }
            (Kind::Mark, ">") => self.generics = self.generics.saturating_sub(1),
            // A comma between types must not end an argument.
            (Kind::Mark, ",") if self.generics > 0 => return,
            (Kind::Mark, "(" | "[" | "{") if self.open.len() < MAX_NESTING => self.open.push(self.tokens.len()),
            (Kind::Mark, ")" | "]" | "}") => {
                if let Some(open) = self.open.pop() {
                    self.tokens[open].reach = self.tokens.len() - open;
                }
            }
            _ => {}
        }
        self.tokens.push(Token { kind, text, source, reach: 0 });
    }
}

/// A Java text block without its margin.
fn text_block(written: &str) -> String {
    let lines: Vec<_> = written.split('\n').skip(1).collect();
    let indent = |line: &str| line.bytes().take_while(|byte| b" \t".contains(byte)).count();
    let margin = lines
        .iter()
        .filter(|line| !line.trim().is_empty())
        .chain(lines.last())
        .map(|line| indent(line))
        .min()
        .unwrap_or(0);
    lines
        .iter()
        .map(|line| line[margin.min(indent(line))..].trim_end().replace("\\s", " "))
        .collect::<Vec<_>>()
        .join("\n")
}

fn plain_text(written: &str, raw: bool) -> Cow<'_, str> {
    if !written.contains(['\\', '\r']) {
        return written.into();
    }
    let (mut text, mut chars) = (String::new(), written.chars().filter(|&c| c != '\r').peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && !raw && "\\'\"`n\n".contains(next)) {
            Some('n') => text.push('\n'),
            None if c == '\\' && chars.peek().is_some_and(|next| "xu".contains(*next)) => {
                text.extend([c].into_iter().chain(chars.next()));
                text.extend(
                    std::iter::from_fn(|| chars.next_if(char::is_ascii_hexdigit))
                        .map(|digit| digit.to_ascii_lowercase()),
                );
            }
            Some('\n') => while chars.next_if(|c| c.is_whitespace()).is_some() {},
            escaped => text.push(escaped.unwrap_or(c)),
        }
    }
    text.into()
}

/// A text with only the literals of the expressions in its braces, whose names and layout may change.
fn without_code(template: &str) -> String {
    let (mut text, mut depth, mut in_quotes) = (String::new(), 0_usize, false);
    for piece in template.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        let mark = &piece[word.len()..];
        if depth == 0 || in_quotes || word.starts_with(|c: char| c.is_ascii_digit()) || among(word, "true false") {
            text += word;
        }
        match mark {
            "'" | "\"" if depth > 0 => in_quotes ^= true,
            "{" if !in_quotes => depth += 1,
            "}" if !in_quotes && depth > 0 => depth -= 1,
            _ if depth == 0 || in_quotes => text += mark,
            _ => {}
        }
    }
    text
}

/// The variables that a Rust format string names.
fn captured_names(template: &str) -> impl Iterator<Item = &str> {
    let fields = template.split("{{").flat_map(|text| text.split('{').skip(1));
    let names = fields.filter_map(|field| field.split([':', '}']).next());
    names.filter(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_'))
}

fn plain_number(written: &str) -> Cow<'_, str> {
    if written.bytes().all(|byte| byte.is_ascii_digit()) {
        return written.into();
    }
    let number = written.to_lowercase().replace('_', "");
    let suffixes: &[char] = if number.contains('x') { &['u', 'i', 'l'] } else { &['u', 'i', 'l', 'f', 'd', 'n'] };
    let number = number.split(suffixes).next().unwrap_or_default();
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }.to_owned().into()
}
