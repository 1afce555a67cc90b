//! Text from users, agents and commands, made safe and small. Pure.

mod excerpt;
mod secrets;

use std::time::Duration;

pub use excerpt::{deciding_lines, fingerprint};
pub use secrets::Secrets;

/// Decodes a file as people save it: UTF-8, or UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Drops terminal escapes and control characters, so that the text cannot act on a terminal.
pub fn printable(text: &str) -> String {
    anstream::adapter::strip_str(text)
        .to_string()
        .replace("\r\n", "\n")
        .chars()
        .filter_map(|c| match c {
            '\n' | '\t' => Some(c),
            '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
            _ => (!c.is_control()).then_some(c),
        })
        .collect()
}

/// The start of `text`, at most `max` bytes long, with an ellipsis where it was cut.
pub fn clip(text: &str, max: usize) -> String {
    if text.len() <= max {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(max.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// The end of `text`, at most `max` bytes long, with an ellipsis where it was cut.
pub fn clip_start(text: &str, max: usize) -> String {
    if text.len() <= max {
        return text.to_owned();
    }
    let start = text.ceil_char_boundary(text.len() - max.saturating_sub('…'.len_utf8()));
    format!("…{}", &text[start..])
}

/// One printable line of at most `max` bytes.
pub fn one_line(text: &str, max: usize) -> String {
    let words = printable(text);
    clip(&words.split_whitespace().collect::<Vec<_>>().join(" "), max)
}

/// Indents every line, so that quoted text cannot pass for ours.
pub fn indent(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

/// A short name for `bytes`, to tell whether they changed.
pub fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..24].to_owned()
}

/// `1 turn`, `2 turns`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// `45s`, `3m 20s`, `4h`.
pub fn duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, s) => format!("{s}s"),
        (0, m, 0) => format!("{m}m"),
        (0, m, s) => format!("{m}m {s}s"),
        (h, 0, _) => format!("{h}h"),
        (h, m, _) => format!("{h}h {m}m"),
    }
}

/// `950`, `12.4k`, `1.2M`.
pub fn tokens(tokens: u64) -> String {
    match tokens {
        0..10_000 => tokens.to_string(),
        10_000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}

/// `$1.25`, with more digits below ten cents.
pub fn dollars(usd: f64) -> String {
    let digits = if usd > 0.0 && usd < 0.1 { 4 } else { 2 };
    format!("${usd:.digits$}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escapes_and_direction_overrides_are_dropped() {
        assert_eq!(printable("\x1b[31mred\x1b[0m\x07\u{202e}\r\nnext\rline"), "red\nnext\nline");
    }

    #[test]
    fn byte_order_marks_choose_the_encoding() {
        assert_eq!(decode(b"\xef\xbb\xbfok"), "ok");
        assert_eq!(decode(b"\xff\xfeo\0k\0"), "ok");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn clipping_keeps_to_its_limit(text in ".*", max in 3..40usize) {
            prop_assert!(clip(&text, max).len() <= max);
            prop_assert!(clip_start(&text, max).len() <= max);
        }
    }
}
