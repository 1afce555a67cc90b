//! A judge behind a provider's HTTP API.

mod endpoint;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use genai::chat::{ChatRequest, ChatResponse, StopReason};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget, webc};
use jiff::Timestamp;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::redirect::Policy;
use serde_json::Value;

use self::endpoint::Target;
use super::{Answer, Judge, Question};
use crate::engine::{Tokens, Trouble, TroubleKind, Usage, later};
use crate::text::Secrets;

const CANCEL_POLL: Duration = Duration::from_millis(50);
/// The wire formats all carry a key. A server that needs none ignores this one.
const NO_KEY: &str = "none";

pub struct ApiJudge {
    target: Target,
}

impl ApiJudge {
    /// `spec` is `PROVIDER:MODEL`. The key comes from the provider's usual variable. Nothing is sent yet.
    pub fn new(spec: &str, url: Option<&str>) -> Result<Self, String> {
        Target::read(spec, url, &|name| std::env::var(name).ok()).map(|target| Self { target })
    }

    fn client(&self) -> Result<Client, Trouble> {
        // A redirect would carry the key's header to a host that the user did not name.
        let mut http = reqwest::Client::builder().redirect(Policy::none());
        if self.target.is_on_this_machine() {
            http = http.no_proxy();
        }
        if self.target.url.scheme() == "http" {
            // Loading the system's certificates is slow, and fails where there are none.
            http = http.tls_certs_only([]);
        }
        let http = http.build().map_err(|error| Trouble::other(format!("cannot set up HTTPS: {}", causes(&error))))?;
        Client::builder().with_reqwest(http).build().map_err(|error| Trouble::other(error.to_string()))
    }

    async fn chat(&self, prompt: &str) -> Result<Answer, Trouble> {
        let Target { wire, model, url, key } = &self.target;
        let service = ServiceTarget {
            endpoint: Endpoint::from_owned(url.as_str()),
            auth: AuthData::from_single(key.as_deref().unwrap_or(NO_KEY)),
            model: ModelIden::new(*wire, model.as_str()),
        };
        match self.client()?.exec_chat(service, ChatRequest::from_user(prompt), None).await {
            Ok(response) if matches!(response.stop_reason, Some(StopReason::MaxTokens(_))) => Err(Trouble::other(
                "its answer was cut off at the model's limit; give it more context, or choose another",
            )),
            Ok(response) if response.texts().concat().is_empty() => {
                Err(Trouble::other("the server's reply holds no text; check the judge's model and URL"))
            }
            Ok(response) => Ok(Answer { text: response.texts().concat(), usage: self.usage(&response) }),
            Err(error) => Err(self.trouble(error)),
        }
    }

    /// genai counts cached input, and cache writes, within `prompt_tokens` for every provider.
    fn usage(&self, response: &ChatResponse) -> Option<Usage> {
        let count = |tokens: Option<i32>| tokens.and_then(|tokens| u64::try_from(tokens).ok()).unwrap_or(0);
        let details = response.usage.prompt_tokens_details.clone().unwrap_or_default();
        let cached = count(details.cached_tokens);
        let input = count(response.usage.prompt_tokens).saturating_sub(cached);
        let tokens = Tokens { input, cached, output: count(response.usage.completion_tokens) };
        (tokens != Tokens::default()).then(|| Usage {
            model: self.target.model.clone(),
            tokens,
            cache_written: count(details.cache_creation_tokens),
            ..Usage::default()
        })
    }

    fn trouble(&self, error: genai::Error) -> Trouble {
        let server = self.target.url.origin().ascii_serialization();
        let not_an_answer = |cause: &str| {
            Trouble::other(format!("{server} sent no model's answer ({cause}); check the judge's provider and URL"))
        };
        let mut trouble = match error {
            genai::Error::WebModelCall { webc_error, .. } => match webc_error {
                webc::Error::ResponseFailedStatus { status, .. } if status.is_redirection() => Trouble::other(format!(
                    "{server} redirects (HTTP {}), and the key is never sent on; give the final address as --judge-url",
                    status.as_u16()
                )),
                webc::Error::ResponseFailedStatus { status, body, headers } => {
                    refusal(&server, status.as_u16(), &body, &headers)
                }
                webc::Error::Reqwest(error) => Trouble {
                    kind: TroubleKind::Passing { resets: None },
                    message: format!("cannot reach {server}: {}", causes(&error.without_url())),
                },
                webc::Error::ResponseFailedNotJson { content_type, .. } => not_an_answer(&content_type),
                _ => not_an_answer("invalid JSON"),
            },
            // Its own text would repeat the whole prompt.
            genai::Error::ChatResponseGeneration { cause, .. } => not_an_answer(&cause),
            other => Trouble::other(other.to_string()),
        };
        // Some servers quote the key that they reject.
        let key = self.target.key.clone().map(|key| ("KEY".to_owned(), key));
        trouble.message = Secrets::among(key).scrub(&trouble.message);
        trouble
    }
}

impl Judge for ApiJudge {
    fn ask(&self, question: &Question) -> Result<Answer, Trouble> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Trouble::other(format!("cannot start the HTTP client: {error}")))?;
        let given_up = async {
            let started = Instant::now();
            while started.elapsed() < question.timeout && !(question.cancel)() {
                tokio::time::sleep(CANCEL_POLL).await;
            }
        };
        let answer = runtime.block_on(async {
            tokio::select! {
                answer = self.chat(question.prompt) => answer,
                () = given_up => Err(question.unanswered()),
            }
        });
        // Dropping the runtime would wait for a name lookup that hangs.
        runtime.shutdown_background();
        answer
    }
}

fn refusal(server: &str, status: u16, body: &str, headers: &HeaderMap) -> Trouble {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let said = json["error"]["message"].as_str().or(json["error"].as_str()).unwrap_or(body);
    // The whole body decides the kind: OpenAI tells a spent quota from a rate limit only in `code`.
    // Gemini answers a wrong key with a 400, which the wording gives away.
    let kind = match Trouble::from_provider(Some(status), body).kind {
        TroubleKind::Passing { .. } => TroubleKind::Passing { resets: retry_after(headers) },
        kind => kind,
    };
    let remedy = if status == 404 { "; check the judge's model and URL" } else { "" };
    Trouble { kind, message: format!("HTTP {status} from {server}: {said}{remedy}") }
}

/// The header holds either seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Timestamp> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match value.parse() {
        Ok(seconds) => Some(later(Timestamp::now(), Duration::try_from_secs_f64(seconds).ok()?)),
        Err(_) => jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok(),
    }
}

/// reqwest's own message is general; the cause is at the end of the chain.
fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
