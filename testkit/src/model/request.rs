//! A request as the server saw it, and who sent it.

use std::collections::BTreeMap;
use std::time::Instant;

use serde_json::Value;

/// Words that every prompt of Finishline's judge has.
const JUDGE_MARK: &str = "You are the referee of a goal";
/// Words in OpenCode's request for a session title, which quotes the prompt, and so may quote the judge's.
const TITLE_MARK: &str = "You are a title generator";
/// Words in the last message of a request for a summary, where that request also offers tools.
const COMPACTION_MARKS: [&str; 3] =
    ["create a detailed summary of", "CONTEXT CHECKPOINT COMPACTION", "<state_snapshot>"];

/// The API that a request speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    /// Anthropic Messages: Claude Code.
    Anthropic,
    /// OpenAI Responses: Codex.
    Responses,
    /// OpenAI chat completions: OpenCode.
    Chat,
    /// Gemini `generateContent`: Gemini CLI.
    Gemini,
}

/// Who is asking, which decides the script that answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The agent at work, or one of its subagents.
    Worker,
    /// Finishline's judge.
    Judge,
    /// The evaluator of Claude Code's own `/goal`.
    Evaluator,
    /// Titles, loop detection, compaction, probes and whatever is no model call.
    Side,
}

/// One request. It is on record from the moment that it is received.
#[derive(Clone, Debug)]
pub struct Request {
    pub kind: Kind,
    /// `None` for what is no model call, such as counting tokens.
    pub wire: Option<Wire>,
    /// How many requests of this kind came before.
    pub index: usize,
    pub received: Instant,
    /// When the last byte of the answer was sent.
    pub answered: Option<Instant>,
    /// The size of the body.
    pub bytes: usize,
    pub path: String,
    pub model: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

impl Request {
    pub(super) fn new(path: String, headers: BTreeMap<String, String>, raw: &[u8]) -> Self {
        let received = Instant::now();
        let body: Value = serde_json::from_slice(raw).unwrap_or_default();
        let route = path.split('?').next().unwrap_or_default();
        let wire = [
            ("/messages", Wire::Anthropic),
            ("/responses", Wire::Responses),
            ("/chat/completions", Wire::Chat),
            (":generateContent", Wire::Gemini),
            (":streamGenerateContent", Wire::Gemini),
        ]
        .into_iter()
        .find_map(|(end, wire)| (route.ends_with(end) && body.is_object()).then_some(wire));
        let model_in_path = route.split_once("/models/").and_then(|(_, rest)| rest.split(':').next());
        let model = body["model"].as_str().or(model_in_path).unwrap_or_default().to_owned();
        let bytes = raw.len();
        let mut request =
            Self { kind: Kind::Side, wire, index: 0, received, answered: None, bytes, path, model, headers, body };
        request.kind = request.classify();
        request
    }

    fn classify(&self) -> Kind {
        let text = self.text();
        if self.wire.is_none() || text.contains(TITLE_MARK) {
            return Kind::Side;
        }
        if text.contains(JUDGE_MARK) {
            return Kind::Judge;
        }
        match self.schema().map(|schema| &schema["properties"]) {
            Some(fields) if fields["ok"].is_object() => return Kind::Evaluator,
            // Codex offers tools along with its requests for a title and for the review of an approval.
            Some(fields) if fields["title"].is_object() || fields["risk_level"].is_object() => return Kind::Side,
            _ => {}
        }
        let last = self.last_message();
        if self.tools().is_empty() || COMPACTION_MARKS.iter().any(|mark| last.contains(mark)) {
            Kind::Side
        } else {
            Kind::Worker
        }
    }

    /// All that the model is told: instructions, messages and tool results, each starting a line.
    pub fn text(&self) -> String {
        let instructions = ["system", "instructions", "systemInstruction"].map(|key| &self.body[key]);
        text_of(instructions.into_iter().chain(self.messages()))
    }

    /// Whether [`Self::text`] has `needle`.
    pub fn contains(&self, needle: &str) -> bool {
        self.text().contains(needle)
    }

    /// What is new since the model last spoke: prompts, feedback or tool results.
    pub fn last_message(&self) -> String {
        let by_model = |message: &Value| {
            matches!(message["role"].as_str(), Some("assistant" | "model"))
                || matches!(message["type"].as_str(), Some("function_call" | "custom_tool_call"))
        };
        let messages = self.messages();
        text_of(&messages[messages.iter().rposition(by_model).map_or(0, |at| at + 1)..])
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<String> {
        let declared = |tool: &'_ Value| match tool["functionDeclarations"].as_array() {
            Some(functions) => functions.iter().map(|function| function["name"].clone()).collect(),
            None => vec![tool.get("function").unwrap_or(tool).get("name").unwrap_or(&tool["type"]).clone()],
        };
        // With the models of its own catalogue, Codex lists them in a message.
        let holders = [&self.body].into_iter().chain(self.messages());
        let tools = holders.filter_map(|holder| holder["tools"].as_array()).flatten();
        tools.flat_map(declared).filter_map(|name| name.as_str().map(str::to_owned)).collect()
    }

    pub(super) fn streams(&self) -> bool {
        self.body["stream"] == true || self.path.contains(":streamGenerateContent")
    }

    /// The JSON schema that the answer is asked to follow.
    pub(super) fn schema(&self) -> Option<&Value> {
        [
            "/output_config/format/schema",
            "/text/format/schema",
            "/response_format/json_schema/schema",
            "/generationConfig/responseJsonSchema",
            "/generationConfig/responseSchema",
        ]
        .iter()
        .find_map(|pointer| self.body.pointer(pointer))
    }

    fn messages(&self) -> &[Value] {
        match ["messages", "input", "contents"].iter().find_map(|key| self.body.get(key)) {
            Some(Value::Array(messages)) => messages,
            Some(single) => std::slice::from_ref(single),
            None => &[],
        }
    }
}

fn text_of<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    fn gather(value: &Value, text: &mut String) {
        match value {
            Value::String(string) => text.extend([string, "\n"]),
            Value::Array(items) => items.iter().for_each(|item| gather(item, text)),
            Value::Object(fields) => {
                let said = fields.iter().filter(|(key, _)| !matches!(key.as_str(), "type" | "role" | "id"));
                said.for_each(|(_, field)| gather(field, text));
            }
            _ => {}
        }
    }
    let mut text = String::new();
    values.into_iter().for_each(|value| gather(value, &mut text));
    text
}
