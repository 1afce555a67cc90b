//! `goal usage`, and what the judge is shown of real sessions. The public ones are an extra, read where they exist.

use std::path::{Path, PathBuf};

use finishline::engine::{Action, Activity};
use finishline::evidence::Call;
use finishline::evidence::calls::{self, Since};
use finishline::judge::Case;
use finishline::{agents, guard, text};
use serde_json::{Value, json};
use testkit::World;

fn public_transcripts() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/transcripts");
    let found = folder.exists().then_some(folder);
    found.or_else(|| {
        eprintln!("the public transcripts are not in ../shared/data, so this extra has nothing to read");
        None
    })
}

#[test]
fn each_message_counts_once_and_bad_lines_are_passed_over() {
    let row = |id: &str, output: u64| {
        let usage = json!({"input_tokens": 10, "cache_creation_input_tokens": 5, "cache_read_input_tokens": 100, "output_tokens": output});
        json!({"type": "assistant", "message": {"id": id, "model": "unlisted", "usage": usage}}).to_string()
    };
    let world = World::plain(&[]);
    let lines = [
        row("a", 1),
        "{\"type\": \"new-kind\"}".into(),
        row("a", 7),
        "\0\0garbage".into(),
        row("b", 2),
        row("c", 9)[..60].into(),
    ];
    world.write("session.jsonl", format!("\u{feff}{}", lines.join("\r\n")));
    let usage = world.goal(["usage", "--json", "session.jsonl"]).run().expect_code(0).json();
    assert_eq!(
        (&usage["tokens"], &usage["cost_usd"]),
        (&json!({"input": 30, "cached": 200, "output": 9}), &Value::Null)
    );
    world.write("uncounted.jsonl", row("a", 7).replace("usage", "renamed"));
    assert_eq!(world.goal(["usage", "--json", "uncounted.jsonl"]).run().expect_code(0).json()["cost_usd"], Value::Null);
    world.write("notes.txt", "hello");
    world.goal(["usage", "notes.txt"]).run().expect_code(2).expect_text("not a session file");
}

#[test]
fn public_sessions_have_the_totals_that_their_own_tool_found() {
    let Some(folder) = public_transcripts() else { return };
    let expected: Value = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let world = World::plain(&[]);
    for (name, tokens) in expected.as_object().unwrap() {
        assert_eq!(
            &world.goal(["usage", "--json"]).arg(folder.join(name)).run().expect_code(0).json()["tokens"],
            tokens,
            "{name}"
        );
    }
}

fn calls_in(path: &Path) -> Vec<Call> {
    let bytes = std::fs::read(path).unwrap();
    let Some(agent) = agents::ALL.iter().find(|agent| agent.wrote(&bytes)) else { return Vec::new() };
    let (mut begun, mut calls) = (std::collections::HashMap::new(), Vec::new());
    let mut take = |activity| match activity {
        Activity::Call { id, action } => _ = begun.insert(id, action),
        Activity::Result { id, mut result } => {
            result.output = text::deciding_lines(&text::printable(&result.output), calls::KEPT_OUTPUT);
            calls.extend(begun.remove(&id).map(|action| Call { turn: 0, action, result }));
        }
        _ => {}
    };
    agent.read_transcript(&mut &bytes[..], &mut take).unwrap();
    calls
}

/// At every point of every session, the last test or build run so far must reach the judge with its last line.
#[test]
fn the_last_test_or_build_result_reaches_the_judge_in_public_sessions() {
    let Some(folder) = public_transcripts() else { return };
    let files = ignore::Walk::new(&folder).flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file());
    let (mut sessions, mut points, mut kept, mut largest) = (0, 0, 0, 0);
    for calls in files.map(|path| calls_in(&path)) {
        let is_runner =
            |call: &&Call| matches!(&call.action, Action::Shell(line) if guard::shell::runs_tests_or_build(line));
        sessions += usize::from(calls.iter().any(|call| is_runner(&call)));
        for so_far in (1..=calls.len()).map(|end| &calls[..end]) {
            let Some(last) = so_far.iter().rfind(is_runner) else { continue };
            let exhibits = calls::exhibits(so_far, &Since { turn: 0, folder: &folder, root: &folder, edits: &[] });
            let prompt = Case { clauses: vec!["it works".into()], exhibits, ..Case::default() }.prompt(true, false);
            let last_line = last.result.output.trim().lines().last().unwrap_or_default();
            let has_command = prompt.contains(text::one_line(&last.action.to_string(), 60).trim_end_matches('…'));
            kept += usize::from(has_command && prompt.contains(text::clip(last_line, 60).trim_end_matches('…')));
            (points, largest) = (points + 1, largest.max(prompt.len()));
        }
    }
    println!("{kept} of {points} points in {sessions} sessions; the largest prompt has {largest} bytes");
    assert!(points > 0 && kept == points && largest <= 24_000);
}
