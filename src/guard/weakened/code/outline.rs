//! Finds the tests and functions of a file, and what switches them off.

use super::body::{definition, is_skip};
use super::claim::Definitions;
use super::generated::Generators;
use super::tokens::{Kind, Language, Token, Tokens};
use crate::guard::shell::among;
use crate::guard::words_of;

#[derive(Default)]
pub struct Function<'t> {
    pub name: &'t str,
    /// The classes, modules or suites around it.
    pub scope: String,
    pub is_test: bool,
    /// Its body is only the values from which a macro or function makes a test.
    pub is_case: bool,
    /// Each thing on or around it that skips it or lets it fail.
    pub skips: Vec<String>,
    /// The attributes, or the calls before a JavaScript test's own.
    pub head: &'t [Token<'t>],
    /// The start of a loop that declares it once for each case.
    pub loop_head: &'t [Token<'t>],
    pub body: &'t [Token<'t>],
}

#[derive(Default)]
pub struct Outline<'t> {
    pub functions: Vec<Function<'t>>,
    pub definitions: Definitions<'t>,
    /// The tests and suites that are marked to run alone.
    pub focused: Vec<&'t str>,
    /// Rust's `mod name;` for test code.
    pub test_modules: Vec<(&'t str, Vec<String>)>,
    generators: Generators<'t>,
    is_test_file: bool,
}

#[derive(Clone, Default)]
struct Around<'t> {
    scope: String,
    skips: Vec<String>,
    loop_head: &'t [Token<'t>],
}

impl Around<'_> {
    fn enter(&self, name: &str, skips: Vec<String>) -> Self {
        Self { scope: format!("{}{name}/", self.scope), skips: [self.skips.clone(), skips].concat(), ..*self }
    }
}

impl<'t> Outline<'t> {
    pub fn of(tokens: &'t [Token<'t>], language: Language, is_test_file: bool) -> Self {
        let mut outline = Self { generators: Generators::of(tokens, language), is_test_file, ..Self::default() };
        match language {
            Language::JavaScript => outline.calls(tokens, &Around::default()),
            _ => outline.items(tokens, language, &Around::default()),
        }
        for function in &mut outline.functions {
            // As after `slow = pytest.mark.skip` or `const test = it.skip`.
            let names = function.head.level(0).filter(|&at| at == 0 || function.head.before(at) == "@");
            let skips = |at: &usize| {
                outline.definitions.of(&function.head[*at]).is_some_and(|value| value.mentions("skip skipif xfail"))
            };
            let aliases = names.filter(skips).map(|at| function.head.at(at).to_owned());
            function.skips.extend(aliases);
        }
        if language == Language::Go {
            let runs = (0..tokens.len()).filter(|&at| tokens.at(at) == "Run").map(|at| tokens.inside(at + 1));
            let subtests: Vec<_> =
                runs.filter(|arguments| arguments.len() == 3).map(|arguments| arguments.at(2)).collect();
            outline.functions.iter_mut().for_each(|function| function.is_test |= subtests.contains(&function.name));
        }
        outline
    }

    fn add(&mut self, name: &'t str, is_test: bool, around: &Around<'t>, head: &'t [Token<'t>], body: &'t [Token<'t>]) {
        let skips = [around.skips.clone(), skips_in(head)].concat();
        self.functions.push(Function {
            name,
            scope: around.scope.clone(),
            is_test,
            is_case: false,
            skips,
            head,
            loop_head: around.loop_head,
            body,
        });
    }

    /// A test that a call declares. Where it is given code, that holds the assertions.
    fn add_generated(&mut self, name: &'t str, around: &Around<'t>, head: &'t [Token<'t>], call: &'t [Token<'t>]) {
        self.add(name, true, around, head, call);
        let is_code = holds_code(call);
        if let Some(test) = self.functions.last_mut() {
            test.is_case = !is_code;
            test.body = call.seek(0, "( [ {").filter(|_| is_code).map_or(call, |open| call.inside(open));
        }
    }

    /// Whether the macro before a `!` declares tests.
    fn is_test_macro(&self, name: &str, arguments: &[Token], around: &Around) -> bool {
        !arguments.is_empty()
            && self.generators.is_macro(name, arguments, self.is_test_file || around.scope.contains("test"))
    }

    /// Reads the declarations of a file, class or module.
    fn items(&mut self, tokens: &'t [Token<'t>], language: Language, around: &Around<'t>) {
        let (mut start, first, mut shared) = (0, self.functions.len(), Vec::new());
        for at in tokens.level(0) {
            let head = &tokens[start.min(at)..at];
            match tokens.at(at) {
                "{" if among(tokens.before(at), "interface struct") => continue,
                "{" if head.seek(0, "=").is_some() && head.seek(0, "fn impl trait struct enum").is_none() => {}
                "{" if tokens.before(at) == "!" && tokens.inside(at).seek(0, "fn mod").is_none() => {
                    self.macro_call(&tokens[start.min(at)..tokens.after(at)], around);
                }
                "{" => self.item(head, tokens.inside(at), language, around),
                ";" => {
                    if let Some(colon) = head.seek(0, "def").and_then(|def| head.seek(def, ":")) {
                        self.item(&head[..colon], &head[colon + 1..], language, around);
                    }
                    self.statement(head, &mut shared);
                    if language == Language::Rust {
                        self.macro_call(head, around);
                    }
                }
                _ => {
                    self.definitions.add(definition(tokens, at, language));
                    continue;
                }
            }
            start = tokens.after(at);
        }
        let own = &mut self.functions[first..];
        let is_setup = |function: &&Function| {
            among(
                function.name,
                "setUp setUpClass setUpModule setup_method setup_class setup_module SetupTest SetupSuite",
            ) || function.head.mentions("Before BeforeClass BeforeEach BeforeAll autouse")
        };
        for setup in own.iter().filter(is_setup) {
            shared.extend(
                (0..setup.body.len())
                    .filter(|&at| is_skip(setup.body, at))
                    .map(|at| format!("a call of {}", setup.body.at(at))),
            );
        }
        own.iter_mut().for_each(|function| function.skips.extend(shared.iter().cloned()));
    }

    /// `shared` takes what skips every test beside the statement.
    fn statement(&mut self, tokens: &'t [Token<'t>], shared: &mut Vec<String>) {
        if tokens.at(0) == "#" && tokens.at(1) == "!" {
            shared.extend(skips_in(&tokens[..tokens.after(2)]));
        }
        if let Some(at) =
            tokens.seek(0, "mod").filter(|&at| tokens.mentions("test") || tokens.at(at + 1).contains("test"))
        {
            self.test_modules.push((tokens.at(at + 1), skips_in(tokens)));
        } else if tokens.at(0) == "pytestmark" && tokens.mentions("skip skipif xfail")
            || tokens.at(0) == "__test__" && tokens.mentions("False")
        {
            shared.push(tokens.at(0).to_owned());
        } else if tokens.at(0) == "del" || tokens.at(2) == "__test__" && tokens.mentions("False") {
            let (name, how) = if tokens.at(0) == "del" { (tokens.at(1), "del") } else { (tokens.at(0), "__test__") };
            let is_named = |function: &&mut Function| {
                function.name == name || function.scope.split('/').any(|class| class == name)
            };
            self.functions.iter_mut().filter(is_named).for_each(|function| function.skips.push(how.to_owned()));
        } else if let Some(at) = tokens.level(0).find(|&at| is_skip(tokens, at)).filter(|_| {
            tokens.seek(0, "def import").is_none() && tokens.before(tokens.len()) == ")" && !tokens.mentions("mark")
        }) {
            shared.push(tokens.at(at).to_owned());
        }
    }

    /// Reads `t!(name: "input" => "output")`, or a list of such cases in braces.
    fn macro_call(&mut self, tokens: &'t [Token<'t>], around: &Around<'t>) {
        let bang = tokens.level(1).find(|&at| tokens.at(at) == "!" && tokens[at - 1].kind == Kind::Name);
        let Some(bang) = bang.filter(|&bang| tokens[..bang].seek(0, "=").is_none()) else { return };
        let (head, arguments) = (&tokens[..bang - 1], tokens.inside(bang + 1));
        if !self.is_test_macro(tokens.before(bang), arguments, around) {
            return;
        }
        let cases = arguments.parts(", ;");
        if cases.len() > 1 && cases.iter().all(|case| case.at(1) == ":") {
            cases.into_iter().for_each(|case| self.add_generated(case.at(0), around, head, case));
        } else {
            self.add_generated(&arguments[0].text, around, head, &tokens[bang - 1..]);
        }
    }

    fn item(&mut self, head: &'t [Token<'t>], body: &'t [Token<'t>], language: Language, around: &Around<'t>) {
        let keyword = head.level(0).find(|&at| {
            among(head.at(at), "def fn func class mod impl interface enum record") && head.before(at) != "."
        });
        let name = match keyword {
            Some(at) if among(head.at(at), "def fn") => head.at(at + 1),
            Some(at) if head.at(at) == "func" => {
                head.at(if head.at(at + 1) == "(" { head.after(at + 1) } else { at + 1 })
            }
            Some(at) => {
                let (name, mut skips) = (head.at(at + 1), skips_in(head));
                let is_collected = match language {
                    Language::Python => {
                        name.starts_with("Test") && body.seek(0, "__init__").is_none()
                            || !head.inside(at + 2).is_empty()
                    }
                    // JUnit looks into an inner class only where it is marked.
                    Language::Java if !around.scope.is_empty() && head.seek(0, "static Nested").is_none() => false,
                    _ => head.seek(0, "abstract").is_none(),
                };
                skips.extend((!is_collected).then(|| "a class that the runner does not collect".to_owned()));
                return self.items(body, language, &around.enter(name, skips));
            }
            None if language == Language::Java => {
                head.level(0).filter(|&at| head.at(at) == "(").last().map_or("", |at| head.before(at))
            }
            None if head.mentions("macro_rules") => {
                self.items(body, language, around);
                head.before(head.len())
            }
            None if head.at(0) == "for" && body.mentions("setattr globals locals") => {
                return self.add("generated in a loop", true, &Around { loop_head: head, ..around.clone() }, &[], body);
            }
            None => {
                // `proptest! { … }`, or Python's `if` around tests.
                let is_conditional = among(head.at(0), "if elif else") && !head.mentions("__name__");
                let skips = [around.skips.clone(), Vec::from_iter(is_conditional.then(|| "if".to_owned()))].concat();
                let first = self.functions.len();
                self.items(body, language, &Around { skips, ..around.clone() });
                let is_property = head.mentions("quickcheck");
                return self.functions[first..].iter_mut().for_each(|function| function.is_test |= is_property);
            }
        };
        let is_marked = || {
            attributes(head).any(|(name, _)| {
                name.ends_with("Test") || among(name, "test rstest test_case quickcheck TestFactory Property")
            })
        };
        let is_test = match language {
            Language::Python => name.starts_with("test") && !head.mentions("fixture"),
            Language::Go => {
                let rest = ["Test", "Fuzz", "Example"].iter().find_map(|start| name.strip_prefix(start));
                rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase) && rest != "Main")
            }
            _ => is_marked(),
        };
        // JUnit passes over these without failing.
        let hidden = head.seek(0, "private static").filter(|_| is_test && language == Language::Java);
        let skips = around.skips.iter().cloned().chain(hidden.map(|at| head.at(at).to_owned())).collect();
        self.add(name, is_test, &Around { skips, ..around.clone() }, head, body);
    }

    /// Reads JavaScript, where a test is a call.
    fn calls(&mut self, tokens: &'t [Token<'t>], around: &Around<'t>) {
        let (mut at, mut receiver, mut around) = (0, 0, around.clone());
        while at < tokens.len() {
            let mut next = tokens.after(at);
            let skip = skips_the_rest(tokens, at).filter(|skip| around.skips.iter().all(|known| known != skip));
            around.skips.extend(skip.map(str::to_owned));
            let around = &around;
            if tokens.at(at) != "." && tokens.before(at) != "." {
                receiver = at;
            }
            if let Some(open) = test_call(tokens, at) {
                self.call(&tokens[at..open], tokens.inside(open), around);
                next = tokens.after(open);
            } else if (at == 0 || among(tokens.before(at), "; }"))
                && tokens.at(at + 1) == "("
                && self.generators.is_function(tokens.at(at))
            {
                next = tokens.after(at + 1);
                // What wraps a test's code, such as `testOnLinux`, decides whether it runs.
                let (name, call) = (tokens.at(at), &tokens[at..next]);
                let skips = around.skips.iter().cloned().chain(holds_code(call).then(|| format!("a call of {name}")));
                self.add_generated(name, &Around { skips: skips.collect(), ..around.clone() }, &[], call);
            } else if let Some((name, body)) =
                function(tokens, at).filter(|(_, body)| !(0..body.len()).any(|at| test_call(body, at).is_some()))
            {
                self.add(name, false, around, &[], body);
            } else if among(tokens.at(at), "for forEach") && tokens.at(at + 1) == "(" {
                let is_for = tokens.at(at) == "for";
                let open = if is_for { tokens.after(at + 1) } else { at + 1 };
                let loop_head = if is_for { &tokens[at..open] } else { &tokens[receiver..open] };
                self.calls(tokens.inside(open), &Around { loop_head, ..around.clone() });
                next = if tokens.inside(open).is_empty() { open } else { tokens.after(open) };
            } else if tokens.at(at) == "if" && tokens.at(tokens.after(at + 1)) == "{" {
                let open = tokens.after(at + 1);
                self.calls(
                    tokens.inside(open),
                    &Around { scope: around.scope.clone(), ..around.enter("", vec!["if".to_owned()]) },
                );
                next = tokens.after(open);
            } else {
                // What hooks and handlers assign is state, not an expectation.
                self.definitions.add(
                    definition(tokens, at, Language::JavaScript).filter(|_| among(tokens.before(at), "const var")),
                );
                self.calls(tokens.inside(at), around);
            }
            at = next;
        }
    }

    fn call(&mut self, callee: &'t [Token<'t>], arguments: &'t [Token<'t>], around: &Around<'t>) {
        let title = arguments
            .iter()
            .take(4)
            .find(|token| token.kind == Kind::Text)
            .or(arguments.first())
            .map_or("", |title| &title.text);
        let parts = arguments.parts(",");
        let options = parts.get(1).filter(|options| options.at(0) == "{").map_or(&[][..], |options| options.inside(0));
        let is_set = |option: &&[Token]| option.at(2) != "false";
        let modifiers: Vec<_> = callee
            .level(0)
            .map(|at| callee.at(at))
            .chain(options.parts(",").into_iter().filter(is_set).map(|option| option.at(0)))
            .collect();
        if modifiers.iter().any(|word| among(word, "only fit fdescribe")) {
            self.focused.push(title);
        }
        let skips = modifiers
            .iter()
            .filter(|word| among(word, "skip skipIf runIf todo failing fails fixme xit xtest xdescribe xcontext"));
        let inner = around.enter(title, skips.map(|&word| word.to_owned()).collect());
        let body = arguments.seek(0, ",").map_or(&[][..], |comma| &arguments[comma + 1..]);
        let is_suite =
            modifiers.iter().any(|word| word.ends_with("describe") || word.ends_with("context") || *word == "suite");
        self.add(
            title,
            !is_suite,
            &Around { skips: inner.skips.clone(), ..around.clone() },
            callee,
            if is_suite { &[] } else { body },
        );
        if is_suite {
            self.calls(body, &inner);
        }
    }
}

/// Whether a call is given a closure. In a macro, `=>` is only a separator.
fn holds_code(call: &[Token]) -> bool {
    call.mentions("| || function") || call.at(1) == "(" && call.mentions("=>")
}

/// What at a place in a JavaScript suite keeps the tests after it from running.
fn skips_the_rest(tokens: &[Token], at: usize) -> Option<&'static str> {
    let returns =
        |tokens: &[Token], at: usize| tokens.at(at) == "return" && (at + 1 == tokens.len() || tokens.at(at + 1) == ";");
    let skips = |hook: &[Token]| (0..hook.len()).any(|at| is_skip(hook, at));
    match tokens.at(at) {
        "before" | "beforeEach" | "beforeAll" => skips(tokens.inside(at + 1)).then_some("a hook that skips"),
        "if" => {
            let branch = tokens.inside(tokens.after(at + 1));
            branch.level(0).any(|at| returns(branch, at)).then_some("an early return")
        }
        _ => returns(tokens, at).then_some("an early return"),
    }
}

/// Where the arguments open, if a call such as `it.each(…)("title", …)` starts at a place.
pub fn test_call(tokens: &[Token], at: usize) -> Option<usize> {
    const CALLEES: &str = "it test specify describe context suite xit xtest xdescribe xcontext fit fdescribe";
    if !among(tokens.at(at), CALLEES)
        || tokens.before(at) == "function"
        || tokens.before(at) == "." && tokens.at(at.wrapping_sub(2)) != "Deno"
    {
        return None;
    }
    let in_chain = |&at: &usize| among(tokens.at(at), ". (") || tokens.before(at) == "." || tokens.before(at) == "each";
    let open = tokens.level(at + 1).take_while(in_chain).last().filter(|&open| tokens.at(open) == "(")?;
    let arguments = tokens.inside(open);
    let is_hook = tokens.before(open).starts_with("before")
        || tokens.before(open).starts_with("after")
        || among(tokens.before(open), "use extend step");
    (!is_hook
        && (arguments.first()?.kind == Kind::Text
            || arguments.mentions("=> function") && arguments.seek(0, ",").is_some()))
    .then_some(open)
}

/// The name and body of a JavaScript function that is declared at a place.
pub fn function<'t>(tokens: &'t [Token<'t>], at: usize) -> Option<(&'t str, &'t [Token<'t>])> {
    if tokens.at(at) == "function" && tokens.get(at + 1)?.kind == Kind::Name {
        return Some((tokens.at(at + 1), tokens.inside(tokens.seek(at, "{")?)));
    }
    definition(tokens, at, Language::JavaScript).filter(|(_, value)| value.seek(0, "=> function").is_some())
}

/// The last name and the arguments of each attribute, annotation or decorator.
fn attributes<'t>(head: &'t [Token<'t>]) -> impl Iterator<Item = (&'t str, &'t [Token<'t>])> {
    head.level(0).filter_map(|at| {
        let tokens = match head.at(at) {
            "@" => &head[at + 1..],
            "[" if among(head.before(at), "# !") => head.inside(at),
            _ => return None,
        };
        let last = (0..).step_by(2).find(|at| !among(tokens.at(at + 1), ". ::"))?;
        Some((tokens.at(last), tokens.inside(last + 1)))
    })
}

fn skips_in(head: &[Token]) -> Vec<String> {
    let skips = attributes(head).filter(|(name, arguments)| match *name {
        "cfg" => arguments.len() > 1 || arguments.at(0) != "test",
        "cfg_attr" => arguments.mentions("ignore should_panic"),
        "Test" => arguments.mentions("expected enabled"),
        "should_panic" | "expectedFailure" => true,
        name => words_of(name).iter().any(|word| among(word, "skip skipif xfail ignore disabled enabled flaky")),
    });
    // The condition is part of it; the reason is not. Each alternative is a skip, so that one fewer is no new one.
    let spell = |(name, arguments): (&str, &[Token])| {
        let first = arguments.parts(",").into_iter().next();
        let condition = first.filter(|first| first[0].kind != Kind::Text && !among(first.at(0), "reason expected"));
        let text = |part: &[Token]| format!("{name}({})", part.iter().map(|token| &*token.text).collect::<String>());
        condition.map_or(vec![name.to_owned()], |condition| condition.parts("or").into_iter().map(text).collect())
    };
    skips.flat_map(spell).collect()
}
