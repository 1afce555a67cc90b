//! Serves a script while one command runs, for trying things by hand.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use serde_json::{Value, json};
use testkit::{Agent, Kind, Model, Script};

const USAGE: &str = r#"usage: scripted-model SCRIPT.json COMMAND [ARG]...

Points all four agents at a scripted model, runs COMMAND, and writes the requests to $HOME/requests.jsonl.
It writes the agents' settings, so HOME must be empty, or one that it has used before. SCRIPT.json:

  {"worker": [{"shell": "make test"}, {"write": "a.txt", "content": "x"}, {"say": "Done."}],
   "judge": [{"not_met": "why"}, {"met": true}]}

The last step repeats; a list in last place repeats as a whole. Other steps: {"tool": NAME, "input": {}},
{"error": 429, "body": TEXT}, {"hang": true}. Any step takes "delay_ms", "headers" and "usage": [input, cached, output]."#;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::from(2)
    })
}

fn run() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [script, program, rest @ ..] = &args[..] else { return Err(USAGE.into()) };
    let scripts: Value = serde_json::from_slice(&std::fs::read(script).map_err(|error| format!("{script}: {error}"))?)?;
    let home = PathBuf::from(std::env::var_os("HOME").ok_or("HOME is not set")?);
    let log = home.join("requests.jsonl");
    if !log.exists() && home.read_dir()?.next().is_some() {
        return Err(format!("{} is not empty: set HOME to a throw-away folder", home.display()).into());
    }
    let mut log = std::fs::File::create(log)?;

    let work = std::env::current_dir()?;
    let model = Model::start(&work);
    for (key, kind) in [("worker", Kind::Worker), ("judge", Kind::Judge), ("evaluator", Kind::Evaluator)] {
        if let Some(script) = scripts.get(key) {
            model.answer(kind, Script::from_json(script)?);
        }
    }
    let variables = Agent::ALL.iter().flat_map(|agent| agent.configure(&home, &work, &model.url()));
    let status = Command::new(program).args(rest).envs(variables).env("MODEL_URL", model.url()).status()?;

    for request in model.all_requests() {
        let kind = format!("{:?}", request.kind);
        writeln!(log, "{}", json!({"kind": kind, "path": request.path, "bytes": request.bytes, "body": request.body}))?;
    }
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
