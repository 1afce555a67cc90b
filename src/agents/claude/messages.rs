//! The shapes that Claude Code's stream, transcript and hooks share.

use serde_json::Value;

use super::{items, text};
use crate::engine::{Action, Activity, Pending, Tokens, ToolResult, Trouble, TroubleKind, TurnEnd, Usage};

pub const TASK_NOTIFICATION: &str = "<task-notification>";

pub fn action(tool: &str, input: &Value) -> Action {
    match tool {
        "Bash" | "PowerShell" | "Monitor" if input["command"].is_string() => Action::Shell(text(&input["command"])),
        "Write" | "Edit" | "MultiEdit" => Action::Edit(vec![text(&input["file_path"]).into()]),
        "NotebookEdit" => Action::Edit(vec![text(&input["notebook_path"]).into()]),
        "Read" => Action::Read(text(&input["file_path"]).into()),
        "Grep" | "Glob" | "LS" | "LSP" | "WebFetch" | "WebSearch" => Action::Search(format!("{tool} {input}")),
        "BashOutput" | "TaskOutput" | "ReadMcpResourceTool" => {
            Action::Tool { name: tool.to_owned(), input: input.to_string() }
        }
        _ if tool.starts_with("mcp__") => Action::Tool { name: tool.to_owned(), input: input.to_string() },
        _ => Action::Talk(tool.to_owned()),
    }
}

pub fn usage(id: &str, model: &str, counts: &Value) -> Usage {
    let count = |name: &str| counts[name].as_u64().unwrap_or(0);
    let cache_written = count("cache_creation_input_tokens");
    let tokens = Tokens {
        input: count("input_tokens").saturating_add(cache_written),
        cached: count("cache_read_input_tokens"),
        output: count("output_tokens"),
    };
    Usage { id: id.to_owned(), model: model.to_owned(), tokens, cache_written, ..Usage::default() }
}

/// Adds up a `modelUsage` table.
pub fn totals(by_model: &Value) -> (Tokens, Option<f64>) {
    let models = || by_model.as_object().into_iter().flat_map(|models| models.values());
    let sum = |name: &str| models().filter_map(|model| model[name].as_u64()).sum::<u64>();
    let tokens = Tokens {
        input: sum("inputTokens") + sum("cacheCreationInputTokens"),
        cached: sum("cacheReadInputTokens"),
        output: sum("outputTokens"),
    };
    (tokens, models().filter_map(|model| model["costUSD"].as_f64()).reduce(|sum, cost| sum + cost))
}

/// A row or event of type `assistant`. Each holds one block of a message, and repeats its usage.
pub fn read_assistant(row: &Value, activity: &mut Vec<Activity>) {
    let message = &row["message"];
    let usage = usage(&text(&message["id"]), &text(&message["model"]), &message["usage"]);
    // Claude Code words its own errors as messages that used nothing.
    if usage.tokens != Tokens::default() {
        activity.push(Activity::Usage(usage));
    }
    for block in items(&message["content"]) {
        match block["type"].as_str() {
            Some("text") => activity.push(Activity::Reply(text(&block["text"]))),
            Some("tool_use") => activity.push(Activity::Call {
                id: text(&block["id"]),
                action: action(&text(&block["name"]), &block["input"]),
            }),
            _ => {}
        }
    }
}

/// The tool results in a row or event of type `user`.
pub fn read_results(row: &Value, activity: &mut Vec<Activity>) {
    let details = row.get("toolUseResult").unwrap_or(&row["tool_use_result"]);
    for block in items(&row["message"]["content"]).filter(|block| block["type"] == "tool_result") {
        let (said, failed) = (content_text(&block["content"]), block["is_error"] == true);
        let stated = said.strip_prefix("Exit code ").filter(|_| failed).and_then(|rest| {
            let (code, output) = rest.split_once('\n').unwrap_or((rest, ""));
            Some((code.trim().parse().ok()?, output.to_owned()))
        });
        let has_ended =
            details["stdout"].is_string() && details["backgroundTaskId"].is_null() && details["interrupted"] != true;
        let (exit, output) = match stated {
            Some((code, output)) => (Some(code), output),
            None if details["exitMeaning"].is_string() => (None, said),
            None => ((has_ended && !failed).then_some(0), persisted_output(details).unwrap_or(said)),
        };
        let result =
            ToolResult { output, exit, failed, at: row["timestamp"].as_str().and_then(|time| time.parse().ok()) };
        activity.push(Activity::Result { id: text(&block["tool_use_id"]), result });
    }
}

/// Of long output the message holds only the start, and the deciding lines are at the end.
fn persisted_output(details: &Value) -> Option<String> {
    use std::io::{Read, Seek, SeekFrom};
    const END: u64 = 64 * 1024;
    let path = std::path::Path::new(details["persistedOutputPath"].as_str()?);
    let size = path.metadata().ok().filter(std::fs::Metadata::is_file)?.len();
    let (mut file, mut end) = (std::fs::File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(size.saturating_sub(END))).and_then(|_| file.take(END).read_to_end(&mut end)).ok()?;
    let cut = if size > END { "[… the start is cut]\n" } else { "" };
    Some(format!("{cut}{}", String::from_utf8_lossy(&end)))
}

pub fn content_text(content: &Value) -> String {
    let blocks = || items(content).filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
    content.as_str().map_or_else(blocks, str::to_owned)
}

/// The input of a Stop hook.
pub fn turn_end(stop: &Value) -> TurnEnd {
    let running = items(&stop["background_tasks"])
        .filter(|task| ["running", "pending"].contains(&text(&task["status"]).as_str()));
    let tasks = running.map(|task| Pending {
        id: text(&task["id"]),
        description: format!("the background task \"{}\"", text(&task["description"])),
        is_wake_up: false,
    });
    let wake_ups = items(&stop["session_crons"]).map(|cron| Pending {
        id: text(&cron["id"]),
        description: format!("the agent's own wake-up ({})", text(&cron["schedule"])),
        is_wake_up: true,
    });
    TurnEnd { reply: text(&stop["last_assistant_message"]), pending: tasks.chain(wake_ups).collect() }
}

/// `error` is Claude Code's own name for the kind.
pub fn trouble(error: &str, status: Option<u64>, message: String) -> Trouble {
    let kind = match error {
        "authentication_failed" | "oauth_org_not_allowed" | "cloud_credential_error" | "verification_required" => {
            TroubleKind::Credentials
        }
        "billing_error" | "account_on_hold" => TroubleKind::Credit,
        "rate_limit" | "overloaded" | "server_error" => TroubleKind::Passing { resets: None },
        _ if message.contains("Unable to connect") || message.contains("Connection error") => {
            TroubleKind::Passing { resets: None }
        }
        _ => return Trouble::from_provider(status.and_then(|status| status.try_into().ok()), message),
    };
    Trouble { kind, message }
}
