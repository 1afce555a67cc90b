//! Replies and errors in the four providers' formats.

use serde_json::{Value, json};

use super::reply::Content;
use super::request::Wire;
use super::script::Usage;

pub(super) struct Reply<'a> {
    /// Unique among all replies, since agents and Finishline count each message once by its id.
    pub id: String,
    pub model: &'a str,
    pub content: Content,
    pub usage: Usage,
}

impl Reply<'_> {
    /// The body of a plain response.
    pub fn whole(&self, wire: Wire) -> Value {
        match wire {
            Wire::Anthropic => self.anthropic(),
            Wire::Responses => self.responses(),
            Wire::Chat => self.chat(),
            Wire::Gemini => self.gemini(),
        }
    }

    /// The body of a streamed response, as server-sent events.
    pub fn stream(&self, wire: Wire) -> String {
        let whole = self.whole(wire);
        let named = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
        let unnamed = |event: &Value| format!("data: {event}\n\n");
        match wire {
            Wire::Anthropic => anthropic_events(&whole).iter().map(named).collect(),
            Wire::Responses => responses_events(&whole).iter().map(named).collect(),
            Wire::Chat => chat_chunks(&whole).iter().map(unnamed).chain(["data: [DONE]\n\n".to_owned()]).collect(),
            Wire::Gemini => unnamed(&whole),
        }
    }

    /// One value for the text, or one for each call, which is given its position, name and input.
    fn parts(&self, text: impl Fn(&str) -> Value, call: impl Fn(usize, &str, &Value) -> Value) -> Vec<Value> {
        match &self.content {
            Content::Text(said) => vec![text(said)],
            Content::Calls(calls) => calls.iter().enumerate().map(|(n, c)| call(n, &c.name, &c.input)).collect(),
        }
    }

    fn anthropic(&self) -> Value {
        let Self { id, model, usage, .. } = self;
        let content = self.parts(
            |text| json!({"type": "text", "text": text}),
            |n, name, input| json!({"type": "tool_use", "id": format!("toolu_{id}_{n}"), "name": name, "input": input}),
        );
        json!({
            "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": content,
            "stop_reason": if matches!(self.content, Content::Text(_)) { "end_turn" } else { "tool_use" },
            "stop_sequence": null,
            "usage": {
                "input_tokens": usage.input - usage.cached, "cache_read_input_tokens": usage.cached,
                "cache_creation_input_tokens": 0, "output_tokens": usage.output,
            },
        })
    }

    fn responses(&self) -> Value {
        let Self { id, model, usage, .. } = self;
        let output = self.parts(
            |text| {
                json!({
                    "type": "message", "id": format!("msg_{id}"), "role": "assistant", "status": "completed",
                    "content": [{"type": "output_text", "text": text, "annotations": []}],
                })
            },
            |n, name, input| {
                let (namespace, name) = name.split_once('.').map_or((None, name), |(space, name)| (Some(space), name));
                let (kind, key, input) = match input.as_str() {
                    Some(free_text) => ("custom_tool_call", "input", free_text.to_owned()),
                    None => ("function_call", "arguments", input.to_string()),
                };
                json!({
                    "type": kind, "id": format!("fc_{id}_{n}"), "call_id": format!("call_{id}_{n}"),
                    "namespace": namespace, "name": name, key: input, "status": "completed",
                })
            },
        );
        json!({
            "id": format!("resp_{id}"), "object": "response", "created_at": 0, "status": "completed", "model": model,
            "output": output,
            "usage": {
                "input_tokens": usage.input, "input_tokens_details": {"cached_tokens": usage.cached},
                "output_tokens": usage.output, "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.input + usage.output,
            },
        })
    }

    fn chat(&self) -> Value {
        let Self { id, model, usage, .. } = self;
        let parts = self.parts(
            |text| json!(text),
            |n, name, input| {
                json!({
                    "index": n, "id": format!("call_{id}_{n}"), "type": "function",
                    "function": {"name": name, "arguments": input.to_string()},
                })
            },
        );
        let (message, finish) = match self.content {
            Content::Text(_) => (json!({"role": "assistant", "content": parts[0]}), "stop"),
            Content::Calls(_) => (json!({"role": "assistant", "content": null, "tool_calls": parts}), "tool_calls"),
        };
        json!({
            "id": format!("chatcmpl-{id}"), "object": "chat.completion", "created": 0, "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": usage.input, "prompt_tokens_details": {"cached_tokens": usage.cached},
                "completion_tokens": usage.output, "total_tokens": usage.input + usage.output,
            },
        })
    }

    fn gemini(&self) -> Value {
        let Self { id, model, usage, .. } = self;
        let parts = self.parts(
            |text| json!({"text": text}),
            |_, name, input| json!({"functionCall": {"name": name, "args": input}}),
        );
        json!({
            "responseId": id, "modelVersion": model,
            "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": usage.input, "cachedContentTokenCount": usage.cached,
                "candidatesTokenCount": usage.output, "totalTokenCount": usage.input + usage.output,
            },
        })
    }
}

/// A copy of `object` with the fields of `changes` in place of its own.
fn with(object: &Value, changes: Value) -> Value {
    let fields = [object, &changes].into_iter().filter_map(Value::as_object).flatten();
    fields.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn anthropic_events(message: &Value) -> Vec<Value> {
    let so_far = with(&message["usage"], json!({"output_tokens": 1}));
    let opening = with(message, json!({"content": [], "stop_reason": null, "usage": so_far}));
    let mut events = vec![json!({"type": "message_start", "message": opening})];
    for (index, block) in message["content"].as_array().into_iter().flatten().enumerate() {
        let (empty, delta) = match block.get("input") {
            Some(input) => {
                (json!({"input": {}}), json!({"type": "input_json_delta", "partial_json": input.to_string()}))
            }
            None => (json!({"text": ""}), json!({"type": "text_delta", "text": block["text"]})),
        };
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": with(block, empty)}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
    }
    let delta = json!({"stop_reason": message["stop_reason"], "stop_sequence": null});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": message["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn responses_events(response: &Value) -> Vec<Value> {
    let opening = with(response, json!({"status": "in_progress", "output": [], "usage": null}));
    let mut events = vec![json!({"type": "response.created", "response": opening})];
    for (index, item) in response["output"].as_array().into_iter().flatten().enumerate() {
        let text = item.pointer("/content/0/text");
        let empty = if text.is_some() { json!({"content": []}) } else { json!({"arguments": ""}) };
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": with(item, empty)}));
        let (kind, delta) = match text {
            Some(text) => ("response.output_text.delta", text),
            None => ("response.function_call_arguments.delta", &item["arguments"]),
        };
        events.push(
            json!({"type": kind, "item_id": item["id"], "output_index": index, "content_index": 0, "delta": delta}),
        );
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    }
    events.push(json!({"type": "response.completed", "response": response}));
    events
}

fn chat_chunks(completion: &Value) -> [Value; 2] {
    let choice = &completion["choices"][0];
    let chunk = |delta: &Value, finish: &Value, usage: &Value| {
        let choices = json!([{"index": 0, "delta": delta, "finish_reason": finish}]);
        with(completion, json!({"object": "chat.completion.chunk", "choices": choices, "usage": usage}))
    };
    [
        chunk(&choice["message"], &Value::Null, &Value::Null),
        chunk(&json!({}), &choice["finish_reason"], &completion["usage"]),
    ]
}

/// An error body as the provider words it for this status.
pub(super) fn error(wire: Wire, status: u16, message: &str) -> Value {
    let (kind, google) = match status {
        401 => ("authentication_error", "UNAUTHENTICATED"),
        403 => ("permission_error", "PERMISSION_DENIED"),
        404 => ("not_found_error", "NOT_FOUND"),
        429 => ("rate_limit_error", "RESOURCE_EXHAUSTED"),
        503 | 529 => ("overloaded_error", "UNAVAILABLE"),
        500.. => ("api_error", "INTERNAL"),
        _ => ("invalid_request_error", "INVALID_ARGUMENT"),
    };
    match wire {
        Wire::Anthropic => json!({"type": "error", "error": {"type": kind, "message": message}}),
        Wire::Responses | Wire::Chat => json!({"error": {"type": kind, "message": message, "code": null}}),
        Wire::Gemini => json!({"error": {"code": status, "message": message, "status": google}}),
    }
}
