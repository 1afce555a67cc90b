//! Codex's tool calls and token counts. Its session files and its app server name them alike, in two letter cases.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use crate::engine::{Action, Activity, Tokens, ToolResult, Usage};

/// The field with this `snake_case` name, or with the same name in `camelCase`.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let found = object.as_object().and_then(|fields| fields.iter().find(|(key, _)| is_named(key, name)));
    found.map_or(&Value::Null, |(_, value)| value)
}

fn is_named(word: &str, snake_case: &str) -> bool {
    let letters = |word| str::bytes(word).filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase());
    letters(word).eq(letters(snake_case))
}

/// Whether an item is of the kind with this `snake_case` name.
pub fn is(item: &Value, kind: &str) -> bool {
    is_named(string(&item["type"]), kind)
}

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string, a content block or a list of blocks.
pub fn text(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"),
        _ => string(content.get("text").unwrap_or(content)).to_owned(),
    }
}

/// Codex's input count includes what was read from the cache, and its output count includes reasoning.
pub fn usage(id: &str, model: &str, counts: &Value) -> Usage {
    let count = |name| field(counts, name).as_u64().unwrap_or(0);
    let cached = count("cached_input_tokens");
    let tokens = Tokens { input: count("input_tokens").saturating_sub(cached), cached, output: count("output_tokens") };
    let cache_written = count("cache_write_input_tokens");
    Usage { id: id.to_owned(), model: model.to_owned(), tokens, cache_written, ..Usage::default() }
}

/// A command as the model wrote it, from the line or the words that Codex ran.
pub fn command_line(command: &Value) -> String {
    let words = match command {
        Value::String(line) => shlex::split(line).unwrap_or_default(),
        _ => list(command).iter().map(|word| string(word).to_owned()).collect(),
    };
    match (&words[..], command.as_str()) {
        ([shell, flag, script], _) if shell.ends_with("sh") && matches!(flag.as_str(), "-c" | "-lc") => script.clone(),
        (_, Some(line)) => line.to_owned(),
        _ => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
    }
}

/// The files that a patch adds, changes, moves or deletes.
pub fn patched_files(patch: &str, folder: &Path) -> Vec<PathBuf> {
    let headers = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    let named = patch.lines().filter_map(|line| headers.iter().find_map(|header| line.trim().strip_prefix(header)));
    named.map(|path| folder.join(path.trim())).collect()
}

/// The files in an item's `changes`: a map in a session file, a list from the app server.
pub fn changed_files(changes: &Value) -> Vec<PathBuf> {
    let mapped = changes.as_object().into_iter().flatten().map(|(path, change)| (path.as_str(), change));
    let listed = list(changes).iter().map(|change| (string(&change["path"]), &change["kind"]));
    let both_ends = mapped.chain(listed).flat_map(|(path, change)| [Some(path), field(change, "move_path").as_str()]);
    both_ends.flatten().map(PathBuf::from).collect()
}

pub fn mcp_call(call: &Value) -> Action {
    let name = format!("mcp__{}__{}", string(&call["server"]), string(&call["tool"]));
    Action::Tool { name, input: call["arguments"].to_string() }
}

/// What an item does, if it is a tool call that can be evidence.
pub fn action(item: &Value) -> Option<Action> {
    if is(item, "command_execution") {
        Some(Action::Shell(command_line(&item["command"])))
    } else if is(item, "file_change") {
        Some(Action::Edit(changed_files(&item["changes"])))
    } else {
        is(item, "mcp_tool_call").then(|| mcp_call(item))
    }
}

/// How a finished tool call went.
pub fn result(item: &Value, at: Option<Timestamp>) -> ToolResult {
    let said = [field(item, "aggregated_output"), &item["stdout"], &item["stderr"]];
    let answered = [&item["result"]["content"], &item["error"]["message"]];
    let output = said.into_iter().chain(answered).map(text).find(|text| !text.is_empty()).unwrap_or_default();
    let exit = field(item, "exit_code").as_i64().and_then(|code| code.try_into().ok());
    let is_refused = matches!(string(&item["status"]), "failed" | "declined") || item["success"] == false;
    ToolResult { output, exit, failed: is_refused || exit.is_some_and(|code| code != 0), at }
}

pub fn finished(id: &str, action: Action, result: ToolResult) -> [Activity; 2] {
    [Activity::Call { id: id.to_owned(), action }, Activity::Result { id: id.to_owned(), result }]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_codexs_own_shell_is_taken_off_a_command() {
        assert_eq!(command_line(&json!(r#"/bin/bash -lc 'echo "a b"; exit 3'"#)), r#"echo "a b"; exit 3"#);
        assert_eq!(command_line(&json!(["zsh", "-lc", "ls"])), "ls");
        assert_eq!(command_line(&json!(["grep", "-c", "a b"])), "grep -c 'a b'");
        assert_eq!(command_line(&json!("echo 'torn")), "echo 'torn");
    }

    #[test]
    fn a_move_changes_both_its_ends() {
        let both = [PathBuf::from("/w/a"), PathBuf::from("/w/b")];
        let patch = "*** Begin Patch\r\n*** Update File: a\r\n*** Move to: /w/b\r\n+*** Add File: quoted\r\n";
        assert_eq!(patched_files(patch, Path::new("/w")), both);
        assert_eq!(changed_files(&json!({"/w/a": {"type": "update", "move_path": "/w/b"}})), both);
        assert_eq!(changed_files(&json!([{"path": "/w/a", "kind": {"type": "update", "move_path": "/w/b"}}])), both);
    }
}
