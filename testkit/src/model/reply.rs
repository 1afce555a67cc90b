//! Turns a step into what one agent understands: its own tools, or a harmless answer to a side request.

use std::path::Path;

use serde_json::{Value, json};

use super::request::{Request, Wire};
use super::script::{Step, say};

/// What the model says, before it is put on a wire.
pub(super) enum Content {
    Text(String),
    Calls(Vec<Call>),
}

pub(super) struct Call {
    pub name: String,
    pub input: Value,
}

pub(super) fn call(name: &str, input: Value) -> Content {
    Content::Calls(vec![Call { name: name.to_owned(), input }])
}

pub(super) fn shell(wire: Wire, command: &str) -> Content {
    let described = json!({"command": command, "description": "A scripted command"});
    match wire {
        Wire::Anthropic => call("Bash", described),
        // Codex hands back a command that is still running after this long; 30 s is its maximum.
        Wire::Responses => call("exec_command", json!({"cmd": command, "yield_time_ms": 30_000})),
        Wire::Chat => call("bash", described),
        Wire::Gemini => call("run_shell_command", described),
    }
}

pub(super) fn write(wire: Wire, path: &Path, content: &str) -> Content {
    match wire {
        Wire::Anthropic => {
            // Claude Code overwrites only a file that it has read.
            let read = path.exists().then(|| Call { name: "Read".into(), input: json!({"file_path": path}) });
            let write = Call { name: "Write".into(), input: json!({"file_path": path, "content": content}) };
            Content::Calls(read.into_iter().chain([write]).collect())
        }
        Wire::Responses => {
            // Codex takes this command for its patch tool, whichever tools the model was offered.
            let lines: String = content.lines().flat_map(|line| ["+", line, "\n"]).collect();
            let patch = format!("*** Begin Patch\n*** Add File: {}\n{lines}*** End Patch", path.display());
            shell(wire, &format!("apply_patch <<'END_OF_PATCH'\n{patch}\nEND_OF_PATCH"))
        }
        Wire::Chat => call("write", json!({"filePath": path, "content": content})),
        Wire::Gemini => call("write_file", json!({"file_path": path, "content": content})),
    }
}

/// An answer that changes nothing: a short text, or the blandest value that fits the schema asked for.
pub(super) fn harmless(request: &Request) -> Step {
    say(request.schema().map_or_else(|| "Scripted side answer".to_owned(), |schema| blandest(schema).to_string()))
}

fn blandest(schema: &Value) -> Value {
    if let Some(first) = schema["enum"].get(0) {
        return first.clone();
    }
    match schema["type"].as_str().unwrap_or_default().to_lowercase().as_str() {
        "object" => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            fields.map(|(name, field)| (name.clone(), blandest(field))).collect()
        }
        "array" => json!([]),
        "boolean" => json!(false),
        "number" | "integer" => schema.get("minimum").cloned().unwrap_or(json!(0)),
        _ => json!("Scripted"),
    }
}
