use std::path::Path;

use genai::adapter::AdapterKind;
use testkit::{Kind, Model, Step, Wire, hang, http_error, say};

use super::*;

const PROMPT: &str = "You are the referee of a goal. 完成了吗?";
const KEY: &str = "dummy-key-for-tests";

fn target(spec: &str, url: Option<&str>) -> Result<Target, String> {
    Target::read(spec, url, &|name| (name != "OLLAMA_API_KEY").then(|| format!("{KEY}\r\n")))
}

fn serving(step: Step) -> Model {
    let model = Model::start(Path::new("."));
    model.judge(step);
    model
}

fn ask(target: Target) -> Result<Answer, Trouble> {
    ApiJudge { target }.ask(&Question { prompt: PROMPT, timeout: testkit::PATIENCE, cancel: &|| false })
}

fn failure(spec: &str, step: Step) -> Trouble {
    let model = serving(step);
    let trouble = ask(target(spec, Some(&model.url())).unwrap()).unwrap_err();
    assert_eq!(model.count(Kind::Judge), 1, "one try");
    trouble
}

#[test]
fn every_wire_format_gives_the_same_answer_and_usage() {
    let bearer = format!("Bearer {KEY}");
    for (spec, wire, path, header, key) in [
        ("anthropic:m", Wire::Anthropic, "/v1/messages", "x-api-key", KEY),
        ("openai:m", Wire::Chat, "/v1/chat/completions", "authorization", &bearer),
        ("openai:m", Wire::Responses, "/v1/responses", "authorization", &bearer),
        ("gemini:m", Wire::Gemini, "/v1beta/models/m:generateContent", "x-goog-api-key", KEY),
        ("ollama:qwen3:8b", Wire::Chat, "/v1/chat/completions", "authorization", "Bearer none"),
    ] {
        let model = serving(say("是").usage(1000, 400, 50));
        let mut target = target(spec, Some(&model.url())).unwrap();
        if wire == Wire::Responses {
            target.wire = AdapterKind::OpenAIResp;
        }

        let answer = ask(target).unwrap();

        let (request, name) = (model.wait_for(Kind::Judge, 1), spec.split_once(':').unwrap().1);
        assert_eq!((request.wire, request.path.as_str(), request.model.as_str()), (Some(wire), path, name));
        assert_eq!((request.headers[header].as_str(), request.text().trim()), (key, PROMPT));
        let tokens = Tokens { input: 600, cached: 400, output: 50 };
        let usage = Usage { model: name.into(), tokens, ..Usage::default() };
        assert_eq!(answer, Answer { text: "是".into(), usage: Some(usage) }, "{wire:?}");
    }
}

#[test]
fn a_url_works_however_much_of_it_is_given() {
    for (spec, given, base) in [
        ("openai:m", "http://h:1", "http://h:1/v1/"),
        ("openai:m", "http://h:1/", "http://h:1/v1/"),
        ("openai:m", "http://h:1/v1", "http://h:1/v1/"),
        ("openai:m", " http://h:1/v1/\n", "http://h:1/v1/"),
        ("openai:m", "http://h:1/v1/chat/completions", "http://h:1/v1/"),
        ("openai:m", "https://h/v1beta/openai", "https://h/v1beta/openai/"),
        ("anthropic:m", "https://h/v1/team/anthropic", "https://h/v1/team/anthropic/v1/"),
        ("gemini:m", "https://h/v1", "https://h/v1/"),
    ] {
        assert_eq!(target(spec, Some(given)).unwrap().url.as_str(), base);
    }
    assert_eq!(target("openai:m", None).unwrap().wire, AdapterKind::OpenAIResp);
}

#[test]
fn a_bad_choice_is_refused_with_its_remedy() {
    let keyless = |spec, url| Target::read(spec, url, &|_| Some(String::new())).err().unwrap_or_default();
    for (spec, url, remedy) in [
        ("haiku", None, "PROVIDER:MODEL"),
        ("openai:", None, "PROVIDER:MODEL"),
        ("claude:haiku", None, "anthropic, openai, gemini, ollama"),
        ("ollama:m", Some("localhost:8080"), "http://"),
        ("ollama:m", Some("http://"), "cannot be read"),
        ("openai:m", Some("http://me:hunter2@h"), "OPENAI_API_KEY"),
        ("anthropic:m", None, "set ANTHROPIC_API_KEY"),
        ("openai:m", None, "set OPENAI_API_KEY"),
        ("gemini:m", Some("http://h"), "set GEMINI_API_KEY"),
    ] {
        let message = keyless(spec, url);
        assert!(message.contains(remedy) && !message.contains("hunter2"), "{spec}: {message}");
    }
    assert_eq!([keyless("ollama:m", None), keyless("openai:m", Some("http://h"))], ["", ""]);
}

#[test]
fn a_rejected_key_is_named_as_authentication_and_never_shown() {
    for spec in ["anthropic:m", "openai:m", "gemini:m"] {
        let trouble = failure(spec, http_error(401, format!("{KEY} is wrong")));
        assert_eq!(trouble.kind, TroubleKind::Credentials);
        assert!(trouble.message.ends_with(": [redacted] is wrong"), "{trouble}");
    }
}

#[test]
fn limits_pass_at_the_time_that_the_provider_names() {
    let kind = |after: &str| failure("anthropic:m", http_error(429, "slow down").header("retry-after", after)).kind;
    let earliest = later(Timestamp::now(), Duration::from_secs(3600));
    assert!(matches!(kind("3600"), TroubleKind::Passing { resets: Some(at) } if at >= earliest));
    let date = "2037-10-21T07:28:00Z".parse().ok();
    assert_eq!(kind("Wed, 21 Oct 2037 07:28:00 GMT"), TroubleKind::Passing { resets: date });
    assert_eq!(kind("-1"), TroubleKind::Passing { resets: None });
    let spent = r#"{"error": {"message": "Quota exceeded.", "code": "insufficient_quota"}}"#;
    assert_eq!(failure("openai:m", http_error(429, spent)).kind, TroubleKind::Credit);
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = serving(say("yes"));
    let moved = http_error(307, "moved").header("location", format!("{}/v1/messages", elsewhere.url()));
    assert!(failure("anthropic:m", moved).message.contains("redirects"));
    assert!(elsewhere.all_requests().is_empty());
}

#[test]
fn a_body_that_is_no_answer_does_not_repeat_the_prompt() {
    let trouble = failure("anthropic:m", http_error(200, "{}"));
    assert!(trouble.message.contains("no model's answer") && !trouble.message.contains("referee"), "{trouble}");
}

#[test]
fn a_hang_ends_at_the_time_out_or_when_cancelled() {
    let model = serving(hang());
    let judge = ApiJudge { target: target("openai:m", Some(&model.url())).unwrap() };
    let cancelled = Question { prompt: PROMPT, timeout: Duration::MAX, cancel: &|| model.count(Kind::Judge) > 0 };
    let timed = Question { prompt: PROMPT, timeout: Duration::from_millis(100), cancel: &|| false };
    for question in [cancelled, timed] {
        assert_eq!(judge.ask(&question), Err(question.unanswered()));
    }
}
