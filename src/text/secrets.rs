//! Keeps secrets out of the judge's prompt, the store and reports.

use super::printable;

const MASK: &str = "[redacted]";
const SECRET_NAMES: [&str; 9] =
    ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASS", "CREDENTIALS", "PAT"];
/// Shorter values, such as `true` or `4096`, are settings and would blank out ordinary output.
const SHORTEST_VALUE: usize = 8;
/// Well-known key formats: a prefix, and the least number of key characters after it.
/// Scanned without a regex, whose compilation would cost a hook more than all its other work.
const FORMATS: [(&str, usize); 24] = [
    ("sk-", 20),
    ("sk_live_", 16),
    ("sk_test_", 16),
    ("rk_live_", 16),
    ("ghp_", 20),
    ("gho_", 20),
    ("ghu_", 20),
    ("ghs_", 20),
    ("ghr_", 20),
    ("github_pat_", 20),
    ("glpat-", 16),
    ("xoxb-", 10),
    ("xoxp-", 10),
    ("xoxa-", 10),
    ("xapp-", 10),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 30),
    ("ya29.", 20),
    ("npm_", 30),
    ("pypi-", 40),
    ("hf_", 30),
    ("eyJ", 40),
    ("Bearer ", 20),
];

/// The values to hide, beside the well-known key formats.
#[derive(Debug, Clone, Default)]
pub struct Secrets {
    values: Vec<String>,
}

impl Secrets {
    /// Takes the values of the variables whose names look secret.
    pub fn among(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let values: Vec<String> = variables
            .into_iter()
            .filter(|(name, value)| is_secret_name(name) && value.len() >= SHORTEST_VALUE && !names_a_file(name, value))
            .map(|(_, value)| value)
            .collect();
        Self::default().and(&values)
    }

    pub fn and(&self, more: &[String]) -> Self {
        let mut values = [&self.values, more].concat();
        // The longest go first, since one may hold another.
        values.sort_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
        values.dedup();
        Self { values }
    }

    /// The values that stand in the strings of `json`.
    pub fn values_in(&self, json: &str) -> Vec<String> {
        let stands = |value: &&String| json.contains(serde_json::json!(value).to_string().trim_matches('"'));
        self.values.iter().filter(stands).cloned().collect()
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.scrub(text).contains(MASK)
    }

    /// Strips escapes, then hides secrets. Cut the text only afterwards, or half a key gets through.
    pub fn scrub(&self, text: &str) -> String {
        let mut text = printable(text);
        for value in &self.values {
            text = text.replace(value, MASK);
        }
        for (prefix, least) in FORMATS {
            text = mask_after(text, prefix, |before, rest| {
                let key = &rest
                    [..rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(rest.len())];
                let starts_a_word = !before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '-');
                let is_words = prefix == "npm_" && key.contains('_');
                (starts_a_word && key.len() >= least && !is_words).then_some(0..key.trim_end_matches('.').len())
            });
        }
        let text = mask_after(text, "PRIVATE KEY-----", |before, rest| {
            let opens = before.rsplit("-----").next().is_some_and(|label| label.starts_with("BEGIN"));
            opens.then(|| 0..rest.find("-----END").unwrap_or(rest.len()))
        });
        mask_after(text, "://", |_, rest| {
            let authority = &rest[..rest.find(|c: char| c == '/' || c.is_whitespace()).unwrap_or(rest.len())];
            let at = authority.rfind('@')?;
            Some(authority[..at].find(':')? + 1..at)
        })
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    !name.starts_with("GIT_CONFIG_KEY")
        && (name.split('_').any(|part| SECRET_NAMES.contains(&part))
            || ["PASSWORD", "SECRET", "TOKEN"].iter().any(|end| name.ends_with(end)))
}

fn names_a_file(name: &str, value: &str) -> bool {
    value.starts_with('/') && ["_FILE", "_PATH", "_DIR", "_CREDENTIALS"].iter().any(|end| name.ends_with(end))
}

/// Masks the range that `secret` finds in the text after each `marker`.
fn mask_after(text: String, marker: &str, secret: impl Fn(&str, &str) -> Option<std::ops::Range<usize>>) -> String {
    let mut masked = String::new();
    let mut done = 0;
    for at in memchr::memmem::find_iter(text.as_bytes(), marker) {
        let rest = at + marker.len();
        if at >= done
            && let Some(range) = secret(&text[..at], &text[rest..])
        {
            masked.push_str(&text[done..rest + range.start]);
            masked.push_str(MASK);
            done = rest + range.end;
        }
    }
    if done == 0 { text } else { masked + &text[done..] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets() -> Secrets {
        let variables = [("DEPLOY_TOKEN", "hunter2-hunter2"), ("MAX_TOKENS", "40960000"), ("HOME", "/home/someone")];
        Secrets::among(variables.map(|(name, value)| (name.to_owned(), value.to_owned())))
    }

    #[test]
    fn values_are_hidden_even_when_coloured() {
        assert_eq!(secrets().scrub("a hunter2\x1b[1m-hunter2 b"), "a [redacted] b");
    }

    #[test]
    fn known_formats_are_hidden() {
        let tail = "A1b2C3d4".repeat(5);
        for text in [
            format!("key=sk-ant-{tail}"),
            format!("ghp_{tail}"),
            format!("Authorization: Bearer {tail}"),
            format!("postgres://app:{tail}@db/app"),
            format!("-----BEGIN RSA PRIVATE KEY-----\n{tail}\n-----END RSA PRIVATE KEY-----"),
        ] {
            assert!(!secrets().scrub(&text).contains("A1b2"), "{text}");
        }
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        let text = "task-scheduler-integration-tests in /home/someone took 40960000 at http://localhost:80/a@b";
        assert_eq!(secrets().scrub(text), text);
    }
}
