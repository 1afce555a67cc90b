//! The many ways in which libraries spell the same assertion or value.

use super::tokens::{Kind, Token, Tokens};
use crate::guard::shell::among;
use crate::guard::words_of;

/// The relation of values that are compared without their order, sign, case or margins.
pub const BLURRED: &str = "blurred";
pub const BLURRING: &str = "sorted sort toSorted abs Abs lower upper casefold toLowerCase toUpperCase ToLower ToUpper \
    to_lowercase to_uppercase eq_ignore_ascii_case equalsIgnoreCase EqualFold strip rstrip trim trim_end TrimSpace";

/// What a word in the name of a matcher says.
pub enum Sense {
    Filler,
    Equal,
    Not,
    Value(&'static str),
    Relation(&'static str),
}

pub fn sense(word: &str) -> Option<Sense> {
    Some(match word {
        "assert" | "expect" | "require" | "should" | "debug" | "prop" | "to" | "is" | "has" | "have" | "been"
        | "that" | "deep" | "strict" | "with" | "of" | "true" | "truthy" | "ok" | "t" | "pytest" | "than" | "array"
        | "list" | "dict" | "exactly" | "vec" | "self" | "value" | "values" | "key" | "does" => Sense::Filler,
        "equal" | "equals" | "eq" | "eql" | "be" | "same" => Sense::Equal,
        "not" | "no" | "ne" | "false" | "falsy" | "never" | "err" | "failure" | "rejects" => Sense::Not,
        "null" | "nil" | "none" | "undefined" => Sense::Value("nil"),
        "empty" | "zero" => Sense::Value("0"),
        "greater" | "gt" | "above" | "least" => Sense::Relation(">"),
        "less" | "lt" | "below" | "most" => Sense::Relation("<"),
        "in" | "contain" | "contains" | "containing" | "include" | "includes" | "match" | "starts" | "startswith"
        | "ends" | "endswith" | "prefix" | "suffix" | "subset" | "object" | "regex" | "like" => {
            Sense::Relation("contains")
        }
        "raises" | "throw" | "throws" | "thrown" | "panics" | "warns" | "fail" => Sense::Relation("throws"),
        "approx" | "almost" | "close" | "isclose" | "allclose" | "delta" | "within" | "round" => {
            Sense::Relation("about")
        }
        "any" | "anything" | "defined" | "or" => Sense::Relation("any"),
        "ignoring" => Sense::Relation(BLURRED),
        "instance" | "isinstance" => Sense::Relation("instance"),
        _ => return None,
    })
}

pub fn is_matcher(name: &str) -> bool {
    let words = words_of(name);
    words.iter().all(|word| sense(word).is_some())
        && !among(name, "list dict array values value object close t key regex like")
        || among(name, "is_some matches")
}

/// Whether an assertion takes one value, so that what follows is a message. In doubt it does not.
pub fn is_unary(words: &[String]) -> bool {
    let is_plain = |word: &String| matches!(sense(word), None | Some(Sense::Filler | Sense::Not | Sense::Value(_)));
    let ends_it = |word: &String| {
        among(word, "assert expect require true truthy ok false falsy err error")
            || matches!(sense(word), Some(Sense::Value(_)))
    };
    words.iter().all(is_plain) && words.last().is_some_and(ends_it)
}

/// The matcher that the call at a place stands for, where it ends a condition as in `a.indexOf(b) != -1`.
pub fn idiom(tokens: &[Token], at: usize) -> Option<&'static str> {
    let [operator, number] = &tokens[tokens.after(at + 1)..] else { return None };
    let searches = among(tokens.at(at), "indexOf Index");
    match (&*operator.text, &*number.text) {
        _ if tokens.at(at + 1) != "(" || number.kind != Kind::Number => None,
        ("==", "0") if tokens.at(at) == "Compare" => Some("equal"),
        ("!=", "0") if tokens.at(at) == "Compare" => Some("not_equal"),
        ("!=" | "!==" | ">", "-1") | (">=", "0") if searches => Some("contains"),
        ("==" | "===", "-1") | ("<", "0") if searches => Some("not_contains"),
        _ => None,
    }
}

/// The literal that the name at a place stands for, where it is a well-known library's HTTP status or method.
pub fn http_constant(tokens: &[Token], at: usize) -> Option<String> {
    const OWNERS: &str = "http fiber status codes HTTPStatus HttpStatus HttpURLConnection StatusCode StatusCodes";
    if !among(tokens.before(at), ". ::") || !among(tokens.at(at.wrapping_sub(2)), OWNERS) {
        return None;
    }
    let name = Some(tokens.at(at)).filter(|name| name.starts_with(char::is_uppercase))?;
    if let Some(method) = name.strip_prefix("Method") {
        return Some(format!("\"{}", method.to_uppercase()));
    }
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_lowercase();
    let name = letters(name);
    let name = ["status", "http"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
    let reason = |code: u16| http::StatusCode::from_u16(code).ok()?.canonical_reason();
    (100..600).find(|&code| reason(code).is_some_and(|reason| letters(reason) == name)).map(|code| code.to_string())
}

/// The comparison or quantifier at a place. Outside of an input, a comparison is the assertion's own.
pub fn predicate<'t>(tokens: &'t [Token], at: usize, in_input: bool) -> Option<&'t str> {
    let is_type = |name: &str| name.starts_with(char::is_uppercase) || name == "::";
    let precedes_value = tokens.get(at + 1).is_some_and(|next| next.kind != Kind::Mark && !is_type(&next.text));
    match tokens.at(at) {
        "some" | "anyMatch" if tokens.before(at) == "." => Some("some"),
        _ if !in_input => None,
        "==" | "===" => Some("=="),
        "!=" | "!==" => Some("!="),
        "or" | "||" if at > 0 && tokens.before(at) != "," => Some("or"),
        mark @ ("<=" | ">=") => Some(mark),
        mark @ ("<" | ">") if precedes_value && !is_type(tokens.before(at)) && !among(tokens.at(at + 2), "> , [") => {
            Some(mark)
        }
        _ => None,
    }
}
