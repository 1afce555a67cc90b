//! Reads `PROVIDER:MODEL` and an optional URL into where to send, in which format, and with which key.

use std::net::IpAddr;

use genai::adapter::AdapterKind;
use reqwest::Url;

use crate::text::one_line;

struct Provider {
    name: &'static str,
    wire: AdapterKind,
    url: &'static str,
    version: &'static str,
    /// The first that is set holds the key.
    variables: &'static [&'static str],
}

const PROVIDERS: [Provider; 4] = [
    Provider {
        name: "anthropic",
        wire: AdapterKind::Anthropic,
        url: "https://api.anthropic.com",
        version: "v1",
        variables: &["ANTHROPIC_API_KEY"],
    },
    Provider {
        name: "openai",
        wire: AdapterKind::OpenAI,
        url: "https://api.openai.com",
        version: "v1",
        variables: &["OPENAI_API_KEY"],
    },
    Provider {
        name: "gemini",
        wire: AdapterKind::Gemini,
        url: "https://generativelanguage.googleapis.com",
        version: "v1beta",
        variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    },
    Provider {
        name: "ollama",
        wire: AdapterKind::OpenAI,
        url: "http://localhost:11434",
        version: "v1",
        variables: &["OLLAMA_API_KEY"],
    },
];

pub struct Target {
    pub wire: AdapterKind,
    pub model: String,
    /// Holds the API's version, and ends with a slash.
    pub url: Url,
    pub key: Option<String>,
}

impl Target {
    pub fn read(spec: &str, url: Option<&str>, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let parts = spec.split_once(':').map(|(name, model)| (name.trim(), model.trim()));
        let Some((name, model)) = parts.filter(|(_, model)| !model.is_empty()) else {
            let spec = one_line(spec, 80);
            return Err(format!("the judge `{spec}` is not PROVIDER:MODEL; write it like anthropic:claude-haiku-4-5"));
        };
        let Some(provider) = PROVIDERS.iter().find(|provider| provider.name.eq_ignore_ascii_case(name)) else {
            let (name, known) = (one_line(name, 80), PROVIDERS.map(|provider| provider.name).join(", "));
            return Err(format!(
                "unknown judge provider `{name}`; use one of {known}, or openai with --judge-url for a compatible server"
            ));
        };
        let base = provider.base(url.unwrap_or(provider.url))?;
        let is_openai_itself = provider.name == "openai" && base.as_str().starts_with(provider.url);
        let key = provider.key(variable)?;
        if key.is_none() && (is_openai_itself || provider.wire != AdapterKind::OpenAI) {
            let (name, variable) = (provider.name, provider.variables[0]);
            return Err(format!("the {name} judge needs a key; set {variable}, or choose another --judge"));
        }
        // Some of OpenAI's own models answer only on its Responses API; compatible servers have chat completions.
        let wire = if is_openai_itself { AdapterKind::OpenAIResp } else { provider.wire };
        Ok(Self { wire, model: model.to_owned(), url: base, key })
    }

    pub fn is_on_this_machine(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }
}

impl Provider {
    fn key(&self, variable: &dyn Fn(&str) -> Option<String>) -> Result<Option<String>, String> {
        let set = |name| Some((name, variable(name)?.trim().to_owned())).filter(|(_, key)| !key.is_empty());
        match self.variables.iter().copied().find_map(set) {
            Some((name, key)) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(format!("{name} holds characters that no key has; set it to the key alone"))
            }
            found => Ok(found.map(|(_, key)| key)),
        }
    }

    fn base(&self, given: &str) -> Result<Url, String> {
        // The address is not quoted, since it may hold a password.
        let bad = |cause: &str| format!("the judge's URL {cause}; write it like http://localhost:8080/v1");
        let mut url = Url::parse(given.trim()).map_err(|error| bad(&format!("cannot be read ({error})")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(bad("does not start with http:// or https://"));
        }
        let is_chat = self.wire == AdapterKind::OpenAI;
        if !url.username().is_empty() || url.password().is_some() || (url.query().is_some() && !is_chat) {
            return Err(bad(&format!("holds a login or a query (the key belongs in {})", self.variables[0])));
        }
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").trim_end_matches("/messages");
        let is_version =
            |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        // Compatible servers put the version anywhere, as in /v1beta/openai.
        let has_version = path.rsplit('/').take(if is_chat { usize::MAX } else { 1 }).any(is_version);
        let path = if has_version { format!("{path}/") } else { format!("{path}/{}/", self.version) };
        url.set_path(&path);
        url.set_fragment(None);
        Ok(url)
    }
}
