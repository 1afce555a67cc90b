//! Calls that declare tests: Rust's macros, and JavaScript's functions around `it`.

use std::collections::HashMap;

use super::tokens::{Kind, Language, Token, Tokens};
use crate::guard::shell::among;
use crate::guard::words_of;

/// Whether each macro or function that a file defines declares tests.
#[derive(Default)]
pub struct Generators<'t>(HashMap<&'t str, bool>);

impl<'t> Generators<'t> {
    pub fn of(tokens: &'t [Token<'t>], language: Language) -> Self {
        let mut known = Self::default();
        for at in 0..tokens.len() {
            let defined = match language {
                Language::Rust if tokens.at(at) == "macro_rules" => Some((tokens.at(at + 2), tokens.inside(at + 3))),
                Language::JavaScript => super::outline::function(tokens, at),
                _ => None,
            };
            if let Some((name, body)) = defined {
                let declares = |at: usize| match language {
                    Language::Rust => body.at(at) == "test",
                    _ => super::outline::test_call(body, at).is_some(),
                };
                let declares = (0..body.len()).any(|at| declares(at) || known.0.get(body.at(at)) == Some(&true));
                known.0.insert(name, declares);
            }
        }
        known
    }

    /// Whether a macro that stands among items declares tests. Of one from elsewhere, only its use can tell.
    pub fn is_macro(&self, name: &str, arguments: &[Token], among_tests: bool) -> bool {
        let looks_like_case = arguments.first().is_some_and(|first| first.text.starts_with(char::is_lowercase))
            && !among(arguments.at(0), "pub static const struct enum impl if use type mod")
            && arguments.iter().any(|token| matches!(token.kind, Kind::Text | Kind::Number));
        name.contains("test") || self.0.get(name).copied().unwrap_or(among_tests && looks_like_case)
    }

    /// Whether a JavaScript function that a suite calls declares tests.
    pub fn is_function(&self, name: &str) -> bool {
        let is_named_so = || matches!(&words_of(name)[..], [first, _, ..] if among(first, "test it should"));
        self.0.get(name).copied().unwrap_or_else(is_named_so)
    }
}
