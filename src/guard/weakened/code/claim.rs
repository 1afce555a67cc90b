//! What one assertion demands, whichever library spells it.

use std::collections::{BTreeSet, HashMap};

use super::spelling::{BLURRED, BLURRING, Sense, http_constant, idiom, is_matcher, is_unary, predicate, sense};
use super::tokens::{Kind, Language, Token, Tokens};
use crate::guard::shell::among;
use crate::guard::words_of;

/// How many variables deep, and up to how many tokens, a value is followed to its definition.
const MAX_HOPS: usize = 2;
const MAX_DEFINITION: usize = 1000;

/// The values that variables are given, in the order of the file.
#[derive(Default)]
pub struct Definitions<'t>(HashMap<&'t str, Vec<&'t [Token<'t>]>>);

impl<'t> Definitions<'t> {
    pub fn add(&mut self, definition: Option<(&'t str, &'t [Token<'t>])>) {
        if let Some((name, value)) = definition.filter(|(_, value)| !value.is_empty()) {
            self.0.entry(name).or_default().push(value);
        }
    }

    /// The value that was given last before the name is used, or else first.
    pub fn of(&self, name: &Token) -> Option<&'t [Token<'t>]> {
        let values = self.0.get(&*name.text).filter(|_| name.kind == Kind::Name)?;
        let earlier = values.partition_point(|value| value[value.len() - 1].source.end <= name.source.start);
        Some(values[earlier.saturating_sub(1)])
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Shape {
    #[default]
    Assertion,
    /// A call of a function that asserts.
    Call,
    /// A case in a table.
    Row,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Demand {
    pub shape: Shape,
    pub negated: bool,
    pub equates: bool,
    /// Every relation besides equality, such as `<`, `contains` and `throws`.
    pub relations: BTreeSet<&'static str>,
    /// The literals that a result is compared with.
    pub expected: Vec<String>,
    /// The literals that the code under test is given.
    pub inputs: Vec<String>,
    /// The comparisons among those inputs, such as the `>` of `all(n > 0 for n in sizes)`.
    pub predicates: Vec<String>,
    /// Capitalized names that stand as values, such as an enum's variant or an exception's class.
    pub constants: Vec<String>,
    /// All other names.
    pub names: Vec<String>,
    /// How many cells a row has, or arguments a call.
    pub width: usize,
    /// It compares a thing with itself, or names nothing.
    pub vacuous: bool,
}

#[derive(Debug, Clone)]
pub struct Claim {
    pub demand: Demand,
    /// Where it stands in the file.
    pub source: std::ops::Range<usize>,
    /// How many conditions, early exits and handlers can keep it from failing the test.
    pub escapes: usize,
    /// Where it only reports an error that was caught, the words of the code that was tried.
    pub tried: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Position {
    /// Among the arguments of the code under test.
    input: bool,
    /// Within a collection or a constructor, where `true` is a value like any other.
    nested: bool,
    hops: usize,
}

pub struct Reader<'r, 't> {
    language: Language,
    definitions: [&'r Definitions<'t>; 2],
    demand: Demand,
    /// The names and literals in order, to see whether both sides are the same.
    operands: Vec<&'t str>,
    has_boolean: bool,
    /// It is about what a callback does, whose names are not read.
    calls_back: bool,
    /// Where in the expected values one side of the comparison ends.
    sides: Vec<usize>,
}

impl<'r, 't> Reader<'r, 't> {
    pub fn new(language: Language, definitions: [&'r Definitions<'t>; 2]) -> Self {
        Self {
            language,
            definitions,
            demand: Demand::default(),
            operands: Vec::new(),
            has_boolean: false,
            calls_back: false,
            sides: Vec::new(),
        }
    }

    pub fn helper_call(mut self) -> Self {
        self.demand.shape = Shape::Call;
        self
    }

    /// A condition that must hold, or that must not.
    pub fn condition(mut self, tokens: &'t [Token<'t>], holds: bool) -> Demand {
        match self.diffed(tokens) {
            Some(arguments) => {
                for side in arguments.iter().take(2) {
                    self.expression(side, Position::default());
                    self.operator(tokens, 1);
                }
                self.demand.negated = tokens.at(1) == "!=";
                self.demand.relations.extend((arguments.len() > 2).then_some(BLURRED));
            }
            None => self.expression(tokens, Position::default()),
        }
        self.demand.negated ^= !holds;
        if !holds && tokens.seek(0, "&& and").is_some() {
            self.demand.relations.insert("any");
        }
        self.finish()
    }

    /// The arguments of Go's `cmp.Diff`, where the condition asks whether its result is empty.
    fn diffed(&self, tokens: &[Token]) -> Option<Vec<&'t [Token<'t>]>> {
        let [name, _, empty] = tokens else { return None };
        let call = self.definitions[0].of(name).filter(|call| call.at(2) == "Diff" && empty.text.is_empty())?;
        Some(call.inside(3).parts(","))
    }

    pub fn row(mut self, tokens: &'t [Token<'t>]) -> Demand {
        self.demand.shape = Shape::Row;
        self.demand.width = tokens.level(0).last().map_or(0, |last| tokens.inside(last).parts(",").len());
        self.expression(tokens, Position { nested: true, ..Position::default() });
        self.demand.expected.extend(tokens.mentions("skip skipif xfail").then(|| "skip".to_owned()));
        self.finish()
    }

    /// A chain such as `expect(a).not.toBe(b)` or `assert.Equal(t, a, b)`, without the links in `skipped`.
    pub fn chain(mut self, tokens: &'t [Token<'t>], skipped: std::ops::Range<usize>) -> Demand {
        let mut words = Vec::new();
        // With no matcher it is either Supertest's, or no assertion at all.
        let takes_subject =
            tokens.at(0) == "expect" || tokens.at(0) == "assertThat" && tokens.inside(1).parts(",").len() == 1;
        if takes_subject && tokens.after(1) == tokens.len() {
            (self.demand.shape, self.demand.vacuous) = (Shape::Call, true);
        }
        for at in tokens.level(0).filter(|at| !skipped.contains(at)) {
            if tokens[at].kind == Kind::Name {
                let name = match (self.language, tokens.at(at)) {
                    (Language::Go, "Len" | "Exactly") => "Equal",
                    (Language::JavaScript, "t") if at == 0 => "assert",
                    (Language::JavaScript, "is") if tokens.at(at + 1) == "(" => "equal",
                    (Language::JavaScript, "not") if tokens.at(at + 1) == "(" => "not_equal",
                    (_, name) => name,
                };
                words = words_of(name);
                if at == 0 && !is_matcher(name) && !among(name, "verify assertThatThrownBy assertWithMessage") {
                    self.demand.shape = Shape::Call;
                }
                self.matcher(name);
            } else if tokens[at].reach > 0
                && !among(tokens.before(at), "assertWithMessage as describedAs withFailMessage")
            {
                let is_known = words.iter().all(|word| sense(word).is_some() || word == "error");
                let mut arguments = tokens.inside(at).parts(",");
                if self.language == Language::Go && arguments.first().is_some_and(|first| among(first.at(0), "t b tb"))
                {
                    arguments.remove(0);
                }
                if is_known && self.demand.shape == Shape::Assertion {
                    self.drop_message(
                        &mut arguments,
                        &words,
                        tokens.after(at) == tokens.len() && tokens.seek(0, "(") == Some(at),
                    );
                }
                if tokens.before(at) == "expect" && tokens.after(at) < tokens.len() {
                    arguments.truncate(1);
                }
                let nested = self.demand.shape == Shape::Call;
                self.demand.width += if nested { arguments.len() } else { 0 };
                for argument in arguments {
                    self.expression(argument, Position { nested, ..Position::default() });
                    self.sides.push(self.demand.expected.len());
                }
            }
        }
        self.finish()
    }

    /// `is_whole` says that the call takes the result as well as what is expected of it.
    fn drop_message(&mut self, arguments: &mut Vec<&'t [Token<'t>]>, words: &[String], is_whole: bool) {
        let has = |list: &str| words.iter().any(|word| among(word, list));
        let arity = if is_unary(words) { 1 } else { 2 };
        let is_message = |argument: &[Token]| {
            argument[0].kind == Kind::Text || among(argument.at(0), "msg String") || argument.at(2) == "->"
        };
        if !is_whole || arguments.len() <= arity || has("raises regex warns throws expect") {
            return;
        }
        match arguments[arity..].iter().position(|argument| is_message(argument)) {
            Some(message) => arguments.truncate(arity + message),
            None if self.language == Language::Java && is_message(arguments[0]) => drop(arguments.remove(0)),
            None if arity == 1 && self.language != Language::Java => arguments.truncate(1),
            None => {}
        }
    }

    fn matcher(&mut self, name: &str) {
        let name = match name {
            "is_some" | "isPresent" | "toBeDefined" => "not_nil",
            "Error" if self.language == Language::Go => "not_nil",
            "NoError" => "nil",
            "success" if self.language == Language::Rust => "zero",
            "assert_ne" | "assertIsNot" | "isNotSameInstanceAs" => "not_equal",
            "assertCountEqual" | "ElementsMatch" => "equal_ignoring",
            "assertIs" | "matches" | "isSameInstanceAs" => "equal",
            name => name,
        };
        let words = words_of(name);
        for word in &words {
            match sense(word) {
                Some(Sense::Equal) => self.demand.equates |= word != "be" || name == "toBe",
                Some(Sense::Not) => self.demand.negated ^= true,
                Some(Sense::Value(value)) => self.demand.expected.push(value.to_owned()),
                Some(Sense::Relation(relation)) => drop(self.demand.relations.insert(relation)),
                Some(Sense::Filler) | None => {}
            }
        }
    }

    fn expression(&mut self, tokens: &'t [Token<'t>], position: Position) {
        let mut position = position;
        let mut inner = position;
        for at in tokens.level(0) {
            let token = &tokens[at];
            self.demand.predicates.extend(predicate(tokens, at, position.input).map(str::to_owned));
            let is_label = at >= 2
                && among(tokens.before(at), ": =")
                && among(&tokens.at(at - 2).to_lowercase(), "name desc description doc label scenario title id reason");
            match token.kind {
                Kind::Text if is_label && self.demand.shape == Shape::Row => {}
                // Formatters quote and unquote the keys of JavaScript's objects.
                Kind::Text
                    if self.language == Language::JavaScript
                        && tokens.at(at + 1) == ":"
                        && tokens.before(at) != "?"
                        && token.text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$') => {}
                Kind::Text | Kind::Number => {
                    self.operands.push(&token.text);
                    // The separator in `result = "".join(parts)` is no expectation.
                    let position = Position {
                        input: position.input || position.hops > 0 && tokens.at(at + 2) == "join",
                        ..position
                    };
                    let quote = if token.kind == Kind::Text { "\"" } else { "" };
                    self.value(
                        if token.text.is_empty() { "0".into() } else { format!("{quote}{}", token.text) },
                        position,
                    );
                }
                Kind::Name => {
                    if let Some(matcher) = idiom(tokens, at).filter(|_| !position.input && position.hops == 0) {
                        self.matcher(matcher);
                        return self.expression(tokens.inside(at + 1), position);
                    }
                    inner = self.name(tokens, at, position);
                }
                // The assertions in a callback are claims of their own.
                Kind::Mark
                    if token.text == "{"
                        && (among(tokens.before(at), "=> -> | ||") || among(tokens.at(0), "function func async")) =>
                {
                    self.calls_back |= tokens.inside(at).mentions("(") && !tokens.inside(at).mentions("throw");
                }
                Kind::Mark if token.reach > 0 => {
                    let follows_value = at > 0
                        && (tokens[at - 1].kind == Kind::Name && !among(tokens.before(at), "in not and or is")
                            || among(tokens.before(at), ") ]"));
                    let is_call = token.text == "(" && follows_value || tokens.before(at) == "!" && at >= 2;
                    let within = match &*token.text {
                        _ if is_call => inner,
                        "(" => position,
                        "[" if follows_value => Position { input: true, ..position },
                        _ => Position { nested: true, ..position },
                    };
                    self.expression(tokens.inside(at), within);
                }
                Kind::Mark if among(&token.text, "=> ->") => position.input = true,
                Kind::Mark if position.input || position.nested || position.hops > 0 => {}
                Kind::Mark => self.operator(tokens, at),
            }
        }
    }

    fn value(&mut self, value: String, position: Position) {
        let is_input = position.input && self.demand.shape != Shape::Row;
        if is_input { &mut self.demand.inputs } else { &mut self.demand.expected }.push(value);
    }

    fn operator(&mut self, tokens: &[Token], at: usize) {
        let (before, after) = (tokens.before(at), tokens.at(at + 1));
        let opens_generics = before == "::"
            || before.starts_with(char::is_uppercase)
                && before.contains(char::is_lowercase)
                && self.language != Language::Go;
        let relation = match tokens.at(at) {
            mark @ ("==" | "===" | "!=" | "!==" | "is") => {
                self.demand.equates = true;
                self.sides.push(self.demand.expected.len());
                self.demand.negated ^= mark.starts_with('!');
                return;
            }
            "!" | "not" => {
                // After a value, `!` calls a macro or rules out null.
                let is_prefix =
                    tokens.at(at) == "not" || at == 0 || tokens[at - 1].kind == Kind::Mark && !among(before, ") ]");
                self.demand.negated ^= is_prefix;
                return;
            }
            "<" if !opens_generics => "<",
            ">" if !among(after, "( :: > { [") && before != ">" => ">",
            "<=" => "<=",
            ">=" => ">=",
            "in" if tokens.seek(0, "for").is_none() => "contains",
            "or" | "||" | "|" | "?" | "if"
                if after != "." && at + 1 < tokens.len() && self.language != Language::Rust
                    || tokens.at(at) == "||" && at > 0 =>
            {
                "any"
            }
            _ => return,
        };
        self.demand.relations.insert(relation);
    }

    /// Reads a name, and says where the arguments stand if it is called.
    fn name(&mut self, tokens: &'t [Token<'t>], at: usize, position: Position) -> Position {
        let (before, name, after) = (tokens.before(at), tokens.at(at), tokens.at(at + 1));
        let is_plain = !position.input && !position.nested;
        let is_called = after == "(" || after == "!" && tokens.get(at + 2).is_some_and(|next| next.reach > 0);
        let is_capital = name.starts_with(char::is_uppercase);
        if is_called && !position.input && self.demand.shape == Shape::Assertion && among(name, BLURRING) {
            self.demand.relations.insert(BLURRED);
        }
        if let Some(literal) = http_constant(tokens, at) {
            self.operands.push(name);
            self.value(literal, position);
            return position;
        }
        match name {
            "Boolean" if after == "." => {}
            "true" | "True" | "TRUE" | "false" | "False" | "FALSE" if is_plain && position.hops == 0 => {
                self.has_boolean = true;
                self.demand.negated ^= name.len() == 5;
            }
            "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => self.value(name.to_lowercase(), position),
            "None" | "null" | "nil" | "undefined" => self.value("nil".into(), position),
            "is" | "not" | "in" | "or" | "if" if !is_called || before != "." => {
                if is_plain && position.hops == 0 {
                    self.operator(tokens, at);
                }
            }
            "instanceof" if !position.input => self.matcher("instance"),
            "await" | "new" | "async" | "as" | "mut" | "self" | "this" => {}
            _ if is_called && !position.input && position.hops == 0 && is_matcher(name) => {
                self.matcher(name);
                self.sides.push(self.demand.expected.len());
                return position;
            }
            _ => {
                let is_whole = !is_called
                    && before != "."
                    && (!among(after, ". [ = : ::") || among(tokens.at(at + 2), "equals clone to_owned"));
                let definition = self.definitions.iter().find_map(|definitions| definitions.of(&tokens[at]));
                // Code, and an input that is itself computed, belong to the test's set-up.
                let definition =
                    definition.filter(|value| !value.mentions(if position.input { "(" } else { "; function func" }));
                match definition.filter(|value| is_whole && position.hops < MAX_HOPS && value.len() <= MAX_DEFINITION) {
                    Some(value) => self.expression(value, Position { hops: position.hops + 1, ..position }),
                    None => {
                        let is_value = !is_called && !among(after, ". :: { < :")
                            || tokens.at(at + 2) == "class"
                            || among(name, "Ok Err");
                        let list = if is_capital && is_value && !position.input {
                            &mut self.demand.constants
                        } else {
                            &mut self.demand.names
                        };
                        list.push(name.to_owned());
                        self.operands.push(name);
                    }
                }
            }
        }
        let builds_value = is_capital && self.language != Language::Go || among(name, "vec json format of asList from");
        Position { input: position.input || !builds_value, nested: true, ..position }
    }

    fn finish(mut self) -> Demand {
        let (left, right) = self.operands.split_at(self.operands.len() / 2);
        self.demand.equates &= !self.has_boolean;
        // Either side of an equation may come first.
        let ends = self
            .sides
            .iter()
            .copied()
            .find(|&end| end > 0)
            .filter(|_| self.demand.equates && self.demand.shape == Shape::Assertion);
        if let Some(end) = ends.filter(|&end| self.demand.expected[..end] > self.demand.expected[end..]) {
            self.demand.expected.rotate_left(end);
        }
        self.demand.vacuous |= self.demand.shape == Shape::Assertion
            && !self.calls_back
            && (left == right || self.demand.names.is_empty() && self.demand.constants.is_empty());
        self.demand
    }
}
