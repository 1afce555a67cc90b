//! Session files: one message a line, repeated whenever it changes. Early versions wrote one JSON document.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::engine::{Action, Activity, Tokens, ToolResult, Usage};

/// How far from the end the last reply is looked for.
const TAIL: u64 = 128 * 1024;
/// What Gemini CLI and hooks add to the conversation in the user's name.
const NOT_THE_USERS: [&str; 3] = ["<session_context>", "<hook_context>", "<state_snapshot>"];

pub fn is_ours(start: &[u8]) -> bool {
    let start: String = String::from_utf8_lossy(start).split_whitespace().collect();
    let first_fields = start.split("\"content\"").next().unwrap_or_default();
    first_fields.contains("\"projectHash\":") || start.contains("\"type\":\"gemini\"")
}

pub fn read_whole(file: &mut dyn Read, sink: &mut dyn FnMut(Activity)) -> std::io::Result<()> {
    let mut file = BufReader::new(file);
    if file.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        file.consume(3);
    }
    let mut activity = Vec::new();
    if file.fill_buf()?.split(|byte| *byte == b'\n').next().is_some_and(|line| line.trim_ascii() == b"{") {
        read_record(&serde_json::from_reader(file)?, &mut activity);
        activity.into_iter().for_each(sink);
        return Ok(());
    }
    crate::evidence::for_each_line(&mut file, true, &mut |line| {
        read_line(line, &mut activity);
        activity.drain(..).for_each(&mut *sink);
    })
    .map(drop)
}

pub fn read_line(line: &[u8], activity: &mut Vec<Activity>) {
    if let Ok(record) = serde_json::from_slice(line) {
        read_record(&record, activity);
    }
}

fn read_record(record: &Value, activity: &mut Vec<Activity>) {
    match record["type"].as_str() {
        Some("gemini") => {
            activity.extend(usage(record).map(Activity::Usage));
            activity.extend(said(&record["content"]).map(Activity::Reply));
            list(&record["toolCalls"]).for_each(|call| read_call(call, activity));
        }
        Some("user") => {
            let typed = said(&record["displayContent"]).or_else(|| said(&record["content"]));
            activity.extend(typed.map(Activity::UserMessage));
        }
        Some("info") if record["content"] == "Request cancelled." => {
            activity.extend(time(record).map(Activity::Interrupted));
        }
        Some(_) => {}
        None => list(&record["messages"]).for_each(|message| read_record(message, activity)),
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn time(record: &Value) -> Option<jiff::Timestamp> {
    record["timestamp"].as_str()?.parse().ok()
}

/// Content is a string or a list of parts.
fn said(content: &Value) -> Option<String> {
    let parts = list(content).filter(|part| part["thought"] != true).filter_map(|part| part["text"].as_str());
    let is_spoken = |text: &&str| !NOT_THE_USERS.iter().any(|tag| text.starts_with(tag));
    let text: String = content.as_str().into_iter().chain(parts).filter(is_spoken).collect();
    (!text.trim().is_empty()).then_some(text)
}

fn usage(message: &Value) -> Option<Usage> {
    let told = message["tokens"].as_object()?;
    let count = |kind: &str| told.get(kind).and_then(Value::as_u64).unwrap_or(0);
    let tokens = Tokens {
        input: count("input").saturating_sub(count("cached")).saturating_add(count("tool")),
        cached: count("cached"),
        output: count("output").saturating_add(count("thoughts")),
    };
    let [id, model] = ["id", "model"].map(|key| message[key].as_str().unwrap_or_default().to_owned());
    Some(Usage { id, model, tokens, ..Usage::default() })
}

fn read_call(call: &Value, activity: &mut Vec<Activity>) {
    let (Some(id), Some(name)) = (call["id"].as_str(), call["name"].as_str()) else { return };
    let action = action(name, &call["args"]);
    let is_shell = matches!(action, Action::Shell(_));
    activity.push(Activity::Call { id: id.into(), action });
    activity.extend((call["args"]["is_background"] == true).then_some(Activity::Detached));
    let Some(status @ ("success" | "error" | "cancelled")) = call["status"].as_str() else { return };
    // A later rewrite of the history may put the responses to other calls beside this one's.
    let mut responses = list(&call["result"]).map(|part| &part["functionResponse"]);
    let response = responses.find(|response| response["id"] == id).unwrap_or(&call["result"][0]["functionResponse"]);
    let told = ["output", "error"].iter().find_map(|key| response["response"][key].as_str()).unwrap_or_default();
    let told = told.trim_start_matches("<untrusted_context>\n").trim_end_matches("\n</untrusted_context>");
    let (output, exit) = if is_shell { shell_result(told) } else { (told, None) };
    let failed = status != "success" || exit.is_some_and(|code| code != 0);
    let exit = exit.filter(|code| *code != 0 || !failed);
    activity.push(Activity::Result {
        id: id.into(),
        result: ToolResult { output: output.into(), exit, failed, at: time(call) },
    });
}

/// A finished command reads `Output: …`, then lines about its process. An exit code of 0 has no line.
fn shell_result(told: &str) -> (&str, Option<i32>) {
    let Some(mut output) = told.strip_prefix("Output: ") else { return (told, None) };
    let mut take = |label: &str| {
        let (rest, last) = output.rsplit_once('\n')?;
        let value = last.strip_prefix(label)?;
        output = rest;
        Some(value)
    };
    let [group, _, signal, code] =
        ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "].map(&mut take);
    let exit = match (code, signal) {
        (Some(code), _) => code.parse().ok(),
        (None, Some(signal)) => Some(signal.parse::<u8>().map_or(128, |signal| 128 + i32::from(signal))),
        // Without the last line the text was cut, and the code may be lost with it.
        (None, None) => group.map(|_| 0),
    };
    (if output == "(empty)" { "" } else { output }, exit)
}

pub fn action(tool: &str, args: &Value) -> Action {
    let path = ["file_path", "absolute_path"].iter().find_map(|key| args[key].as_str()).map(PathBuf::from);
    match (tool, path) {
        ("run_shell_command", _) => Action::Shell(args["command"].as_str().unwrap_or_default().into()),
        ("write_file" | "replace", Some(path)) => Action::Edit(vec![path]),
        ("read_file", Some(path)) => Action::Read(path),
        ("glob" | "grep_search" | "search_file_content" | "list_directory" | "read_many_files", _) => {
            Action::Search(format!("{tool} {args}"))
        }
        (
            "write_todos" | "invoke_agent" | "complete_task" | "activate_skill" | "update_topic" | "save_memory"
            | "enter_plan_mode" | "exit_plan_mode",
            _,
        ) => Action::Talk(tool.into()),
        _ if tool.starts_with("tracker_") => Action::Talk(tool.into()),
        _ => Action::Tool { name: tool.into(), input: args.to_string() },
    }
}

/// How the conversation stands at the end of a session file.
#[derive(Debug, PartialEq)]
pub enum LastWord {
    Reply(String),
    Error(String),
    /// A prompt or a tool's result has no answer.
    Unanswered,
}

pub fn last_word(transcript: &Path) -> Option<LastWord> {
    let mut file = File::open(transcript).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL))).ok()?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail).ok()?;
    let mut records = tail.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    records.find_map(|record| {
        let text = said(&record["content"]).unwrap_or_default();
        match record["type"].as_str()? {
            "gemini" if list(&record["toolCalls"]).next().is_none() => Some(LastWord::Reply(text)),
            "error" if text.starts_with("[API Error") => Some(LastWord::Error(text)),
            "gemini" | "user" => Some(LastWord::Unanswered),
            _ => None,
        }
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn session_of(transcript: &Path) -> Option<String> {
    let mut header = String::new();
    BufReader::new(File::open(transcript).ok()?.take(TAIL)).read_line(&mut header).ok()?;
    Some(serde_json::from_str::<Value>(&header).ok()?["sessionId"].as_str()?.to_owned())
}

/// They lie beside it, in a folder named after its session.
pub fn of_subagents(transcript: &Path) -> Vec<PathBuf> {
    let files = session_of(transcript).into_iter().flat_map(|session| entries(&transcript.with_file_name(session)));
    files.filter(|path| path.extension().is_some_and(|ending| ending == "jsonl")).collect()
}

/// The files of a session, whose names hold the start of its id. Resuming it can leave an empty one behind.
pub fn of_session(session: &str) -> Vec<PathBuf> {
    let short: String = session.chars().take(8).collect();
    let files = entries(&super::folder().join("tmp")).flat_map(|project| entries(&project.join("chats")));
    let is_named = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().contains(&short));
    files.filter(is_named).filter(|path| session_of(path).is_some_and(|id| id == session)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::Ledger;

    #[test]
    fn the_exit_code_is_read_from_the_lines_after_the_output() {
        assert_eq!(shell_result("Output: a\nb\nExit Code: 3\nProcess Group PGID: 9"), ("a\nb", Some(3)));
        assert_eq!(shell_result("Output: (empty)\nProcess Group PGID: 9"), ("", Some(0)));
        assert_eq!(shell_result("Output: Exit Code: 0\nExit Code: 1\nProcess Group PGID: 9").1, Some(1));
        assert_eq!(shell_result("Output: a\nSignal: 9\nProcess Group PGID: 9").1, Some(137));
        assert_eq!(shell_result("Command moved to background (PID: 9).").1, None);
    }

    #[test]
    fn every_format_gives_the_same_usage() {
        let tokens = json!({"input": 1000, "cached": 400, "output": 50, "thoughts": 7});
        let message = json!({"id": "a", "type": "gemini", "content": "Hi", "tokens": tokens});
        let document = json!({"sessionId": "s", "projectHash": "p", "messages": [message]});
        let formats = [
            format!("{message}\nnot json\n{message}\n{{\"id\":"),
            format!("{document}"),
            format!("\u{feff}{document:#}").replace('\n', "\r\n"),
        ];
        for file in formats {
            let mut ledger = Ledger::default();
            let mut book = |activity| {
                if let Activity::Usage(usage) = activity {
                    ledger.record(&usage);
                }
            };
            read_whole(&mut file.as_bytes(), &mut book).unwrap();
            assert!(is_ours(file.as_bytes()), "{file}");
            assert_eq!(ledger.tokens(), Tokens { input: 600, cached: 400, output: 57 }, "{file}");
        }
    }

    #[test]
    fn only_what_the_user_typed_is_a_user_message() {
        let content =
            json!([{"text": "Fix it"}, {"text": "<hook_context>goal</hook_context>"}, {"functionResponse": {}}]);
        let mut activity = Vec::new();
        read_record(&json!({"type": "user", "content": content}), &mut activity);
        assert_eq!(activity, [Activity::UserMessage("Fix it".into())]);
    }
}
