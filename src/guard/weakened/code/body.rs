//! The claims that the body of a test makes, and what can keep them from counting.

use std::collections::HashSet;

use super::claim::{Claim, Definitions, Demand, Reader, Shape};
use super::outline::Function;
use super::spelling::is_matcher;
use super::tokens::{Kind, Language, Token, Tokens};
use crate::guard::shell::among;

/// Further calls of a chain count as one.
const MAX_LINKS: usize = 32;

/// What the bodies of one file share.
pub struct File<'t> {
    pub source: &'t str,
    pub language: Language,
    pub is_script: bool,
    pub definitions: Definitions<'t>,
    /// The functions of the file that assert.
    pub helpers: HashSet<&'t str>,
}

pub struct Body<'f, 't> {
    file: &'f File<'t>,
    locals: Definitions<'t>,
    pub claims: Vec<Claim>,
    /// Calls such as `t.Skip`.
    pub skips: Vec<String>,
}

impl<'f, 't> Body<'f, 't> {
    pub fn read(file: &'f File<'t>, function: &Function<'t>) -> Self {
        let mut body = Self { file, locals: Definitions::default(), claims: Vec::new(), skips: Vec::new() };
        body.cases(function.head);
        body.block(function.loop_head, 0);
        if function.is_case {
            let mut row = body.reader().row(function.body);
            row.names.retain(|name| name != function.name);
            body.add(row, function.body, 0);
        } else {
            body.block(function.body, 0);
        }
        // A helper that loops without asserting prepares or measures something.
        let only_loops =
            body.claims.iter().all(|claim| claim.demand.shape == Shape::Row) && function.body.mentions("for forEach");
        if !function.is_test && only_loops {
            body.claims.clear();
        }
        body
    }

    fn reader(&self) -> Reader<'_, 't> {
        Reader::new(self.file.language, [&self.locals, &self.file.definitions])
    }

    fn add(&mut self, demand: Demand, tokens: &[Token], escapes: usize) {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return };
        let (text, source) = (|range| self.file.source.get(range), first.source.start..last.source.end);
        let is_repeat = |claim: &Claim| {
            let is_adjacent = text(claim.source.end..source.start).is_some_and(|between| !between.contains(['(', '=']));
            is_adjacent && text(claim.source.clone()) == text(source.clone())
        };
        // Saying a thing twice says no more, unless it takes the next value each time.
        if tokens.mentions("next pop read recv poll take skip") || !self.claims.last().is_some_and(is_repeat) {
            self.claims.push(Claim { demand, source, escapes, tried: Vec::new() });
        }
    }

    fn cases(&mut self, head: &'t [Token<'t>]) {
        for at in 0..head.len() {
            // `#[case::name(…)]` has a name before its values.
            let arguments = head.inside(at + if head.at(at) == "case" && head.at(at + 1) == "::" { 3 } else { 1 });
            match head.at(at) {
                "parametrize" => arguments.parts(",").get(1).into_iter().for_each(|table| self.table(table)),
                "each" | "for" | "expand" | "CsvSource" | "ValueSource" if !arguments.is_empty() => {
                    self.table(arguments)
                }
                "each" => self.lines(head.get(at + 1..at + 2).unwrap_or_default()),
                "case" | "test_case" | "example" => self.add(self.reader().row(arguments), arguments, 0),
                name if name == "should_panic" && head.before(at) != "("
                    || name == "expected" && head.at(at + 1) == "=" && self.file.language == Language::Java =>
                {
                    let mut demand = self.reader().condition(
                        if head.at(at) == "expected" { &head[at + 1..(at + 5).min(head.len())] } else { arguments },
                        true,
                    );
                    demand.relations.insert("throws");
                    self.add(demand, &head[at..head.after(at + 1)], 0);
                }
                _ => {}
            }
        }
    }

    /// A table that is written as one text.
    fn lines(&mut self, text: &'t [Token<'t>]) {
        for line in text.iter().flat_map(|text| text.text.lines()).filter(|line| !line.trim().is_empty()) {
            let expected = line.split('|').map(|cell| cell.trim().to_owned()).collect();
            self.add(Demand { shape: Shape::Row, expected, ..Demand::default() }, text, 0);
        }
    }

    /// Takes the elements of a collection, or of the variable that holds it, for cases.
    fn table(&mut self, written: &'t [Token<'t>]) {
        let name = written.get(usize::from(written.at(0) == "&"));
        let tokens = name.and_then(|name| self.locals.of(name).or(self.file.definitions.of(name))).unwrap_or(written);
        let escapes = usize::from(is_cut(written) || is_cut(tokens));
        let is_list = |at: usize| match tokens.at(at) {
            "{" => true,
            "[" => at == 0 || tokens[at - 1].kind == Kind::Mark && !among(tokens.before(at), ") ]"),
            "(" => at == 0 || among(tokens.before(at), "of asList"),
            _ => false,
        };
        let rows = tokens.level(0).filter(|&at| is_list(at)).last().map(|at| tokens.inside(at));
        for row in rows.filter(|rows| rows.seek(0, "for").is_none()).unwrap_or_default().parts(",") {
            self.add(self.reader().row(row), row, escapes);
        }
    }

    /// Reads statements, and says whether they leave the test, or a turn of its loop, early.
    fn block(&mut self, tokens: &'t [Token<'t>], mut escapes: usize) -> bool {
        let (mut at, start, mut tried) = (0, escapes, &tokens[..0]);
        while at < tokens.len() {
            let starts_statement = at == 0 || among(tokens.before(at), "; } else :");
            let end = || tokens.seek(at, ";").unwrap_or(tokens.len());
            let mut next = tokens.after(at);
            match tokens.at(at) {
                _ if tokens[at].reach > 0 => {
                    let leaves = self.block(tokens.inside(at), escapes);
                    let is_match = self.file.language == Language::Rust && tokens.inside(at).seek(0, "=>").is_some();
                    escapes += usize::from(leaves && is_match);
                }
                "#" if tokens.inside(at + 1).at(0) == "cfg" => {
                    next = tokens.after(tokens.seek(at, "; {").unwrap_or(at));
                    self.block(&tokens[(at + 1).min(next)..next], escapes + 1);
                }
                _ if tokens[at].kind != Kind::Name => {}
                "if" | "elif" if starts_statement || tokens.before(at) == "=>" => {
                    next = self.branch(tokens, at, &mut escapes)
                }
                "else" | "try" | "suppress" => {
                    if let Some(open) = tokens.level(at + 1).take(3).find(|&open| tokens.at(open) == "{") {
                        tried = tokens.inside(open);
                        let escapable = tokens.at(at) != "try" || swallows(&tokens[tokens.after(open)..]);
                        escapes += usize::from(self.block(tokens.inside(open), escapes + usize::from(escapable)));
                        next = tokens.after(open);
                    }
                }
                "except" | "catch" if starts_statement => {
                    if let Some(open) = tokens.seek(at, "{ ;").filter(|&open| tokens.at(open) == "{") {
                        let (handler, first) = (tokens.inside(open), self.claims.len());
                        escapes += usize::from(self.block(handler, escapes));
                        if let [only] = &mut self.claims[first..]
                            && handler.level(0).any(|at| fails(handler, at))
                        {
                            only.tried = tried.words().collect();
                        }
                        next = tokens.after(open);
                    }
                }
                _ if hides_failures(tokens, at) => {
                    next = tokens.after(at + 1);
                    self.block(tokens.inside(at + 1), escapes + 1);
                }
                "defer" if recovers(&tokens[at..end()]) => escapes += 1,
                "Cleanup" if tokens.at(at + 1) == "(" => next = tokens.after(at + 1),
                "for" if starts_statement => {
                    self.loop_head(tokens, at);
                    // A counter's first value is not its value.
                    next = if tokens.at(at + 1) == "(" { tokens.after(at + 1) } else { next };
                }
                "forEach" if at >= 2 => {
                    let start = (0..at).rev().find(|&open| tokens.after(open) == at - 1 && tokens[open].reach > 0);
                    self.table(&tokens[start.unwrap_or(at - 2)..at - 1]);
                }
                "arguments" | "Arguments" if self.file.language == Language::Java => {
                    let row = tokens.inside(if tokens.at(at + 1) == "." { at + 3 } else { at + 1 });
                    self.add(self.reader().row(row), row, 0);
                }
                "Stream" if tokens.before(at) == "return" && !tokens[at..end()].mentions("arguments Arguments ->") => {
                    self.table(&tokens[at..end()]);
                }
                "assert" if self.file.language == Language::Python || self.file.language == Language::Java => {
                    next = end();
                    let separator = if self.file.language == Language::Java { ":" } else { "," };
                    let condition = tokens[at + 1..next].parts(separator).first().copied().unwrap_or_default();
                    self.conditions(condition, true, escapes);
                }
                _ if leaves(tokens, at) => escapes += 1,
                name if is_skip(tokens, at) => self.skips.push(format!("a call of {name}")),
                // Unconditional, it is mostly a stub's way to refuse a call.
                "AssertionError" => {}
                _ if fails(tokens, at) => {
                    next = chain_end(tokens, at);
                    self.add(Demand { relations: ["throws"].into(), ..Demand::default() }, &tokens[at..next], escapes);
                }
                _ if self.asserts(tokens, at) => {
                    next = chain_end(tokens, at);
                    let is_unawaited = starts_statement && tokens[at..next].seek(0, "rejects resolves").is_some();
                    let is_optional = is_unawaited || among(tokens.before(at), "&& ?");
                    self.assertion(&tokens[at..next], escapes + usize::from(is_optional));
                    if tokens.at(next) == ":" && tokens.at(next + 1) == "{" && expects_failure(&tokens[at..next]) {
                        self.block(tokens.inside(next + 1), escapes + 1);
                        next = tokens.after(next + 1);
                    }
                }
                _ => self.locals.add(definition(tokens, at, self.file.language)),
            }
            at = next;
        }
        escapes > start
    }

    fn assertion(&mut self, chain: &'t [Token<'t>], escapes: usize) {
        let arguments = chain.seek(0, "(").map(|open| chain.inside(open).parts(",")).unwrap_or_default();
        match arguments.first() {
            Some(condition) if among(chain.at(0), "assert assertTrue") && condition.seek(0, "&& and").is_some() => {
                self.conditions(condition, true, escapes);
            }
            // The file's own helper is no library's matcher, however it is named.
            _ if self.file.helpers.contains(chain.at(0)) && chain.after(1) == chain.len() => {
                self.add(self.reader().helper_call().chain(chain, 0..0), chain, escapes);
            }
            _ => {
                // Each matcher of a fluent chain is a claim about its subject, so that one more changes no other.
                let calls = chain.level(0).filter(|&at| chain.at(at) == "(" && chain.before(at) != "assertWithMessage");
                let ends: Vec<_> = calls.map(|open| chain.after(open)).take(MAX_LINKS).collect();
                for link in ends.windows(2).filter(|link| link[1] < chain.len()) {
                    self.add(self.reader().chain(&chain[..link[1]], ends[0]..link[0]), &chain[..link[1]], escapes);
                }
                let last_start = ends.iter().rfind(|&&end| end < chain.len());
                self.add(self.reader().chain(chain, last_start.map_or(0..0, |&start| ends[0]..start)), chain, escapes);
            }
        }
        let holds_callback = |code: &&[Token]| code.mentions("=> -> function func") || code.seek(0, "| ||").is_some();
        for callback in arguments.into_iter().filter(holds_callback) {
            self.block(callback, escapes + usize::from(expects_failure(chain)));
        }
    }

    /// Each part of a conjunction is a claim, so that one more is no change to the others.
    fn conditions(&mut self, mut tokens: &'t [Token<'t>], mut holds: bool, escapes: usize) {
        if among(tokens.at(0), "! not") && tokens.at(1) == "(" && tokens.after(1) == tokens.len() {
            (tokens, holds) = (&tokens[1..], !holds);
        }
        while tokens.at(0) == "(" && tokens[0].reach + 1 == tokens.len() {
            tokens = tokens.inside(0);
        }
        for part in tokens.parts(if holds { "&& and" } else { "|| or" }) {
            self.add(self.reader().condition(part, holds), part, escapes);
        }
    }

    /// Reads an `if`, and returns the place after its first branch.
    fn branch(&mut self, tokens: &'t [Token<'t>], at: usize, escapes: &mut usize) -> usize {
        let is_type = |open: usize| {
            open >= 2 && tokens.at(open - 2) == "]"
                || among(tokens.at(tokens.after(open)), "{ ; =")
                    && tokens.at(at + 2) == ":="
                    && tokens[at..open].seek(0, ";").is_none()
        };
        let head_end = match self.file.language {
            Language::Python => tokens.seek(at, ":"),
            Language::Java | Language::JavaScript => Some(tokens.after(at + 1)),
            Language::Go | Language::Rust => tokens.level(at).find(|&open| tokens.at(open) == "{" && !is_type(open)),
        };
        let Some(head_end) = head_end else { return at + 1 };
        let start = head_end + usize::from(among(tokens.at(head_end), ": ;"));
        let (body, next) = match tokens.at(start) {
            "{" => (tokens.inside(start), tokens.after(start)),
            // Another `if` is left to the caller, as only brackets may deepen the recursion.
            _ => {
                let end = tokens.seek(start, "; if").unwrap_or(tokens.len());
                (&tokens[start.min(end)..end], end)
            }
        };
        let mut head = tokens[at + 1..head_end].parts(";");
        let condition = head.pop().unwrap_or_default();
        for statement in head {
            self.block(statement, *escapes);
        }
        if body.level(0).any(|at| fails(body, at) || self.file.is_script && gives_up(body, at)) {
            self.conditions(condition, false, *escapes);
        } else {
            self.block(condition, *escapes);
            *escapes += usize::from(self.block(body, *escapes + 1));
        }
        next
    }

    fn loop_head(&mut self, tokens: &'t [Token<'t>], at: usize) {
        let (head, end) = match self.file.language {
            Language::Java | Language::JavaScript => (tokens.inside(at + 1), None),
            Language::Python => (&tokens[at..], tokens[at..].seek(0, ":")),
            _ => {
                let head = &tokens[at..];
                (head, head.level(0).find(|&open| head.at(open) == "{" && head.at(head.after(open)) != "{"))
            }
        };
        let head = &head[..end.unwrap_or(head.len())];
        if let Some(start) = head.seek(0, "in of range :") {
            self.table(&head[start + 1..]);
        }
    }

    fn asserts(&self, tokens: &[Token], at: usize) -> bool {
        let (before, name, after) = (tokens.before(at), tokens.at(at), tokens.at(at + 1));
        let begins = |word: &str| name.strip_prefix(word).is_some_and(|rest| !rest.starts_with(char::is_lowercase));
        if !among(after, "( . !") || among(before, "def fn func function void import") {
            return false;
        }
        match name {
            // The first is read as any other failure, and the second only makes an asserter.
            _ if after == "." && among(tokens.at(at + 2), "fail New") => false,
            "expect" => self.file.language != Language::Rust || after == "!",
            "require" => self.file.language == Language::Go,
            "should" | "assert" => true,
            "raises" | "warns" | "deprecated_call" => after == "(",
            "t" => {
                self.file.language == Language::JavaScript
                    && tokens.at(at + 3) == "("
                    && (is_matcher(tokens.at(at + 2)) || among(tokens.at(at + 2), "like regex throwsAsync"))
            }
            "main" => among(tokens.at(at.wrapping_sub(2)), "unittest pytest"),
            "exit" => after == "(" && tokens.inside(at + 1).iter().any(|token| token.kind == Kind::Name),
            _ if after == "." => false,
            // A macro of the project's own that stands alone in a test is there to check something.
            _ if after == "!"
                && self.file.language == Language::Rust
                && (at == 0 || among(before, "; }"))
                && (tokens.at(tokens.after(at + 2)) == ";" || name.contains("test")) =>
            {
                !name.contains("print")
                    && !among(
                        name,
                        "write writeln dbg todo unimplemented unreachable macro_rules trace debug info warn error log pin pin_mut",
                    )
            }
            _ if begins("assert") || begins("Assert") || name.contains("_assert") => true,
            _ if self.file.helpers.contains(name) => {
                self.file.language == Language::Go || !among(tokens.at(tokens.after(at + 1)), "{ throws")
            }
            // The code under test may be named so too, but then its result is used.
            _ => (at == 0 || among(before, "; }")) && ["check", "verify", "expect"].into_iter().any(begins),
        }
    }
}

/// The variable and value of an assignment that starts at a place.
pub fn definition<'t>(tokens: &'t [Token<'t>], at: usize, language: Language) -> Option<(&'t str, &'t [Token<'t>])> {
    let starts_python = language == Language::Python && (at == 0 || tokens.before(at) == "}");
    let is_typed = tokens.at(at + 1) == ":" && (starts_python || among(tokens.before(at), "let const static mut ;"));
    let equals = if is_typed { tokens.seek(at, "= ;")? } else { at + 1 };
    if !among(tokens.at(equals), "= :=") || tokens[at].kind != Kind::Name || among(tokens.before(at), ". , for") {
        return None;
    }
    let end = match language {
        // In JSX it is an attribute.
        Language::JavaScript if at > 0 && !among(tokens.before(at), "; } const let var") => return None,
        Language::JavaScript | Language::Go => tokens.seek(equals, ";").unwrap_or(tokens.len()),
        // Without an end, it is a named argument.
        _ => tokens.seek(equals, ";")?,
    };
    Some((tokens.at(at), &tokens[equals + 1..end]))
}

fn chain_end(tokens: &[Token], mut at: usize) -> usize {
    loop {
        at += 1 + usize::from(tokens.at(at + 1) == "!");
        if among(tokens.at(at), "( [") || tokens.before(at) == "!" {
            at = tokens.after(at);
        }
        if tokens.at(at) != "." || among(tokens.at(at + 1), "expect end then") {
            return at.min(tokens.len());
        }
        at += 1;
    }
}

/// The status of an `exit(…)` call at a place, where it is written out.
pub fn exit_status<'t>(tokens: &'t [Token], at: usize) -> Option<&'t str> {
    let is_exit = among(tokens.at(at), "exit _exit Exit SystemExit") && tokens.at(at + 1) == "(";
    match is_exit.then(|| tokens.inside(at + 1))? {
        [] => Some("0"),
        [status] if status.kind != Kind::Name => Some(&status.text),
        _ => None,
    }
}

fn fails(tokens: &[Token], at: usize) -> bool {
    let receiver = tokens.at(at.wrapping_sub(2));
    match tokens.at(at) {
        "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail" | "FailNow" => {
            tokens.before(at) == "." && among(receiver, "t b tb f tt")
        }
        "fail" => tokens.at(at + 1) == "(",
        "panic" => tokens.at(at + 1) == "!",
        "AssertionError" => among(tokens.before(at), "raise new"),
        _ => exit_status(tokens, at).is_some_and(|status| status != "0"),
    }
}

/// Whether a script raises an error, or notes one for its end.
fn gives_up(tokens: &[Token], at: usize) -> bool {
    let name = tokens.at(at).to_lowercase();
    let is_tally = ["fail", "err", "problem", "bad", "exitcode"].iter().any(|start| name.starts_with(start));
    among(&name, "raise throw")
        || is_tally && among(tokens.at(at + 1), "= += ++ .")
        || among(&name, "ok passed success") && tokens.at(at + 1) == "="
        || name == "return" && tokens.get(at + 1).is_some_and(|status| among(&status.text, "1 False false"))
}

fn leaves(tokens: &[Token], at: usize) -> bool {
    let gives_nothing = at + 1 == tokens.len() || among(tokens.at(at + 1), "; , Ok None done True null undefined");
    among(tokens.at(at), "return continue break") && gives_nothing || exit_status(tokens, at) == Some("0")
}

pub fn is_skip(tokens: &[Token], at: usize) -> bool {
    match tokens.at(at) {
        "retries" => tokens.at(at.wrapping_sub(2)) == "this" && tokens.at(at + 1) == "(",
        "skip" | "xfail" | "todo" | "fixme" => {
            let is_ours =
                tokens.before(at) != "." || among(tokens.at(at.wrapping_sub(2)), "pytest this t test ctx context");
            is_ours && tokens.at(at + 1) == "("
        }
        "Skip" | "Skipf" | "SkipNow" => among(tokens.at(at.wrapping_sub(2)), "t b tb f tt )"),
        name => among(name, "skipTest SkipTest importorskip assumeTrue assumeFalse assumeThat assumingThat"),
    }
}

/// Whether only a part of a collection is taken.
fn is_cut(tokens: &[Token]) -> bool {
    tokens.level(0).any(|at| match tokens.at(at) {
        "[" => at > 0 && tokens.inside(at).seek(0, ": .").is_some() && !among(tokens.before(at), "! map"),
        name => tokens.before(at) == "." && among(name, "slice filter take skip step_by limit subList"),
    })
}

/// Whether a call starts here whose callback may fail without failing the test.
fn hides_failures(tokens: &[Token], at: usize) -> bool {
    match tokens.at(at) {
        "catch_unwind" => true,
        "setTimeout" | "setImmediate" => !tokens.inside(at + 1).mentions("done resolve end"),
        _ => false,
    }
}

/// Whether an assertion asks that those within it fail.
fn expects_failure(chain: &[Token]) -> bool {
    chain.seek(0, "(").is_some_and(|open| among(chain.inside(open).at(0), "AssertionError AssertionFailedError"))
}

/// Whether Go's deferred call ends a panic and has no opinion on it.
fn recovers(call: &[Token]) -> bool {
    call.mentions("recover") && !call.mentions("Error Errorf Fatal Fatalf Fail FailNow assert require panic")
}

/// Whether one of the handlers at the start of `tokens` catches a failed assertion and carries on.
fn swallows(mut tokens: &[Token]) -> bool {
    loop {
        let start = usize::from(tokens.at(0) == ";");
        let Some(open) = tokens.seek(start, "{ ;").filter(|_| among(tokens.at(start), "except catch")) else {
            return false;
        };
        let caught = &tokens[start + 1..open];
        let is_narrow = caught.iter().any(|token| token.text.starts_with(char::is_uppercase))
            && !caught.mentions("AssertionError Exception BaseException Throwable Error AssertionFailedError");
        if !is_narrow && !tokens[start..tokens.after(open)].mentions("raise throw fail done reject exit") {
            return true;
        }
        tokens = &tokens[tokens.after(open)..];
    }
}
