use proptest::prelude::*;
use serde_json::json;

use super::*;

fn read(rows: &[(&str, Value)]) -> Vec<Activity> {
    let (mut memo, mut activity) = (String::new(), Vec::new());
    for (kind, payload) in rows {
        read_line(json!({"type": kind, "payload": payload}).to_string().as_bytes(), &mut memo, &mut activity);
    }
    activity
}

fn counts(requests: u64) -> Value {
    json!({"input_tokens": 1000 * requests, "cached_input_tokens": 400 * requests, "output_tokens": 50 * requests})
}

fn running_total(requests: u64) -> (&'static str, Value) {
    let info = json!({"total_token_usage": counts(requests), "last_token_usage": counts(1)});
    ("event_msg", json!({"type": "token_count", "info": info}))
}

fn call(id: &str, name: &str, input: Value) -> (&'static str, Value) {
    ("response_item", json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()}))
}

fn output(id: &str, printed: &str) -> (&'static str, Value) {
    ("response_item", json!({"type": "function_call_output", "call_id": id, "output": printed}))
}

fn tokens(activity: &[Activity]) -> Tokens {
    activity.iter().fold(Tokens::default(), |sum, event| match event {
        Activity::Usage(usage) => sum + usage.tokens,
        _ => sum,
    })
}

fn results(activity: &[Activity]) -> Vec<(&str, Option<i32>, bool, &str)> {
    let ended = activity.iter().filter_map(|event| match event {
        Activity::Result { id, result } => Some((id.as_str(), result.exit, result.failed, result.output.as_str())),
        _ => None,
    });
    ended.collect()
}

#[test]
fn a_request_counts_once_in_old_and_new_files() {
    let two_requests = Tokens { input: 1200, cached: 800, output: 100 };
    let no_info = ("event_msg", json!({"type": "token_count", "info": null}));
    assert_eq!(tokens(&read(&[running_total(1), no_info, running_total(1), running_total(2)])), two_requests);
    let record = |id| ("token_usage_record", json!({"response_id": id, "usage": counts(1)}));
    assert_eq!(tokens(&read(&[record("a"), running_total(1), record("b"), running_total(2)])), two_requests);
}

#[test]
fn exit_codes_are_read_from_each_older_form_of_output() {
    let activity = read(&[
        call("a", "shell", json!({"command": ["zsh", "-lc", "ls"]})),
        output("a", r#"{"output":"a.txt","metadata":{"exit_code":0}}"#),
        call("b", "shell_command", json!({"command": "false"})),
        output("b", "Exit code: 1\nWall time: 0 seconds\nOutput:\nExit code: 0"),
        call("c", "exec_command", json!({"cmd": "make test"})),
        output("c", "Chunk ID: 1\nProcess running with session ID 7\nOutput:\nbuilding"),
        call("d", "write_stdin", json!({"session_id": 7})),
        output("d", "Chunk ID: 2\nProcess exited with code 2\nOutput:\nFAIL"),
        call("e", "exec_command", json!({"cmd": "git push"})),
        output("e", "blocked"),
    ]);
    assert_eq!(activity[0], Activity::Call { id: "a".into(), action: Action::Shell("ls".into()) });
    let expected = [
        ("a", Some(0), false, "a.txt"),
        ("b", Some(1), true, "Exit code: 0"),
        ("c", Some(2), true, "FAIL"),
        ("e", None, true, "blocked"),
    ];
    assert_eq!(results(&activity), expected);
}

#[test]
fn the_whole_output_of_an_item_is_not_replaced_by_what_the_model_was_shown() {
    let item =
        json!({"type": "CommandExecution", "id": "a", "command": ["ls"], "aggregated_output": "all", "exit_code": 0});
    let activity = read(&[
        call("a", "exec_command", json!({"cmd": "ls"})),
        ("event_msg", json!({"type": "item_completed", "item": item})),
        output("a", "Chunk ID: 1\nProcess exited with code 0\nOutput:\ncut"),
    ]);
    assert_eq!(results(&activity), [("a", Some(0), false, "all")]);
}

#[test]
fn what_a_script_prints_is_no_tool_result() {
    let script = json!({"type": "custom_tool_call", "call_id": "a", "name": "exec", "input": "text('12 passed')"});
    assert_eq!(read(&[("response_item", script), output("a", "12 passed")]), []);
}

#[test]
fn only_what_the_user_typed_is_a_user_message() {
    let completed = |kind| {
        let item = json!({"type": kind, "content": [{"type": "text", "text": "修好它"}, {"type": "skill"}]});
        ("event_msg", json!({"type": "item_completed", "item": item}))
    };
    let injected = ("response_item", json!({"type": "message", "role": "user", "content": [{"text": "context"}]}));
    let typed = [injected, completed("HookPrompt"), completed("UserMessage")];
    assert_eq!(read(&typed), [Activity::UserMessage("修好它".into())]);
    assert_eq!(read(&[("session_meta", json!({"source": {"subagent": {}}})), completed("UserMessage")]), []);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn repeated_totals_and_torn_lines_change_nothing(repeats in prop::collection::vec((1..4usize, 0..100usize), 0..12)) {
        let (mut memo, mut activity) = (String::new(), Vec::new());
        for (request, (times, cut)) in (1..).zip(&repeats) {
            let (kind, payload) = running_total(request);
            let line = format!("{}\r\n", json!({"type": kind, "payload": payload}));
            read_line(&line.as_bytes()[..*cut], &mut memo, &mut activity);
            (0..*times).for_each(|_| read_line(line.as_bytes(), &mut memo, &mut activity));
        }
        prop_assert_eq!(tokens(&activity).output, 50 * repeats.len() as u64);
    }
}
