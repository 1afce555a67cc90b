//! Reads what the user typed after `/goal`. Pure.

use clap::{CommandFactory, Parser};

use crate::contract::{BoundFlags, Bounds, DoorKind};
use crate::judge::JudgeFlags;
use crate::referee::GoalArgs;

pub const CLEAR_WORDS: [&str; 6] = ["clear", "stop", "off", "cancel", "reset", "none"];
const OTHER_WORDS: [&str; 7] = ["status", "pause", "resume", "edit", "accept", "allow", "help"];
/// "stop it now" is a command, not a goal.
const FILLERS: [&str; 14] =
    ["it", "now", "please", "the", "this", "my", "goal", "all", "ok", "okay", "just", "working", "here", "for"];
/// Commands that only the program has.
const ELSEWHERE: [&str; 6] = ["list", "report", "templates", "lint", "doctor", "forget"];

#[derive(Debug, Clone, Default, Parser)]
#[command(name = "/goal", no_binary_name = true, disable_help_flag = true, color = clap::ColorChoice::Never)]
pub struct Statement {
    #[command(flatten)]
    pub goal: GoalArgs,
    #[command(flatten)]
    pub judge: JudgeFlags,
    #[arg(long)]
    pub no_sandbox: bool,
}

#[derive(Parser)]
#[command(name = "/goal resume", no_binary_name = true, disable_help_flag = true, color = clap::ColorChoice::Never)]
struct Resumption {
    #[command(flatten)]
    bounds: BoundFlags,
}

#[derive(Debug, Clone)]
pub enum Typed {
    Status,
    Help,
    Clear,
    Pause,
    Resume(Bounds),
    Accept,
    Allow(Option<String>),
    Edit(Box<Statement>),
    Set(Box<Statement>),
}

pub fn help(command: &str) -> String {
    format!(
        "{command} CONDITION [flags]  set a goal, such as: `npm test` passes, or stop after 20 turns
{command}                    its state, time, turns, tokens and last reason
{command} pause | resume | clear
{command} edit [CONDITION] [flags]
{command} accept             keep a change that weakens the tests
{command} allow [COMMAND]    open a door
Flags: --check CMD, --max-turns N, --max-time 2h, --max-tokens 200k, --max-cost 5, --only GLOB, --protect GLOB,
--stop-before CMD, --file F, --template NAME KEY=VALUE. `goal run --help` explains them all."
    )
}

/// An error names cause and remedy.
pub fn parse(line: &str) -> Result<Typed, String> {
    let line = line.trim();
    let (first, rest) = line.split_once(char::is_whitespace).map_or((line, ""), |(first, rest)| (first, rest.trim()));
    let plain = |word: &str| word.trim_matches(['.', '!', '"', '\'']).to_lowercase();
    let verb = plain(first);
    let is_id = |word: &str| word.len() == 10 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_bare = rest
        .split_whitespace()
        .all(|word| FILLERS.contains(&plain(word).as_str()) || is_id(word) || ["--watch", "--json"].contains(&word));
    let is_prose = |text: &str| text.split_whitespace().any(|word| ["to", "for", "the", "be"].contains(&word));
    let names_a_door = |text: &str| {
        let first = plain(text.trim_start_matches('`').split([' ', '`']).next().unwrap_or_default());
        DoorKind::named(first.trim_end_matches("ing")).is_some()
            || text.starts_with('`')
            || ["git", "gh"].contains(&first.as_str())
    };
    Ok(match verb.as_str() {
        "" | "status" | "--watch" if is_bare => Typed::Status,
        "help" | "--help" | "-h" | "?" if is_bare => Typed::Help,
        verb if is_bare && CLEAR_WORDS.contains(&verb) => Typed::Clear,
        "pause" if is_bare => Typed::Pause,
        "accept" if is_bare => Typed::Accept,
        "resume" | "continue" if is_bare => Typed::Resume(Bounds::default()),
        "resume" if rest.starts_with("--") => Typed::Resume(flags::<Resumption>(rest)?.bounds.bounds()),
        "resume" if rest.contains(|c: char| c.is_ascii_digit()) && rest.split_whitespace().count() <= 4 => {
            return Err("give the new bound as a flag, such as `resume --max-turns 40`".to_owned());
        }
        "allow" if names_a_door(rest.trim_start_matches("the ")) && is_prose(rest) => {
            return Err("name the door alone, as in `allow push`, or start the goal with another word".to_owned());
        }
        // "allow users to log in by email" is a goal.
        "allow" if !is_prose(rest) => {
            Typed::Allow(Some(rest.trim_matches(['`', '"', '\'']).to_owned()).filter(|door| !door.is_empty()))
        }
        verb if is_bare && ELSEWHERE.contains(&verb) => return Err(format!("run `goal {verb}` in a terminal")),
        "edit" => Typed::Edit(Box::new(statement(rest)?)),
        _ => {
            let meant = CLEAR_WORDS
                .iter()
                .chain(&OTHER_WORDS)
                .find(|word| rest.is_empty() && strsim::damerau_levenshtein(word, &verb) == 1);
            if let Some(meant) = meant {
                return Err(format!("`{verb}` is not a command, and too short for a goal; did you mean `{meant}`?"));
            }
            Typed::Set(Box::new(statement(line)?))
        }
    })
}

/// The condition is what stands before the first flag, byte for byte.
fn statement(line: &str) -> Result<Statement, String> {
    let command = Statement::command();
    let known: Vec<&str> = command.get_arguments().filter_map(clap::Arg::get_long).collect();
    for (at, _) in line.match_indices("--").take(200) {
        let (before, rest) = line.split_at(at);
        let starts_a_word = before.is_empty() || before.ends_with(char::is_whitespace);
        let name = rest[2..].split(|c: char| c == '=' || c.is_whitespace()).next().unwrap_or_default();
        let is_misspelt =
            |flag: &&str| name.len() >= 4 && strsim::damerau_levenshtein(flag, name) <= 1 + usize::from(flag.len() > 8);
        let is_quoted = before.matches('`').count() % 2 == 1;
        if !starts_a_word || is_quoted || !(before.is_empty() || known.iter().any(is_misspelt)) {
            continue;
        }
        let parsed = flags::<Statement>(rest);
        // In "cargo fmt --check passes" the flag is the program's. Ours is followed by a quoted command or by a program.
        let value = rest[2 + name.len()..].trim_start();
        let is_a_programs = name == "check" && !before.is_empty() && !value.starts_with(['=', '"', '\'']);
        let is_whole = |parsed: &Statement| parsed.goal.words.is_empty() || parsed.goal.template.is_some();
        let runs = |parsed: &Statement| {
            parsed
                .goal
                .flags
                .check
                .iter()
                .all(|check| !["passes", "succeeds", "."].contains(&check.trim_end_matches([',', ';'])))
        };
        match parsed {
            Ok(parsed) if is_a_programs && !(is_whole(&parsed) && runs(&parsed)) => {}
            Err(_) if is_a_programs => {}
            Ok(parsed) if !is_whole(&parsed) => {
                let stray = crate::text::one_line(&parsed.goal.words.join(" "), 60);
                return Err(format!(
                    "\"{stray}\" stands after a flag; put flags last, quote a value that has spaces, and put commands in backticks"
                ));
            }
            Ok(parsed)
                if !before.trim().is_empty() && (parsed.goal.file.is_some() || parsed.goal.template.is_some()) =>
            {
                return Err(
                    "a condition cannot stand beside --file or --template; put commands in backticks".to_owned()
                );
            }
            Ok(mut parsed) => {
                parsed.goal.words.extend(Some(before.trim_end().to_owned()).filter(|condition| !condition.is_empty()));
                return Ok(parsed);
            }
            Err(why) => return Err(why),
        }
    }
    let words = Some(line.to_owned()).filter(|line| !line.is_empty()).into_iter().collect();
    Ok(Statement { goal: GoalArgs { words, ..GoalArgs::default() }, ..Statement::default() })
}

fn flags<T: Parser>(text: &str) -> Result<T, String> {
    let words = shlex::split(&text.replace(['“', '”'], "\"")).ok_or("a quote in the flags is not closed")?;
    T::try_parse_from(words).map_err(|error| {
        let message = error.to_string();
        let cause = message.split("\nUsage:").next().unwrap_or_default().split("\nFor more").next().unwrap_or_default();
        crate::text::one_line(cause.trim_start_matches("error: "), 400)
    })
}

/// A whole message that only asks the agent to stop.
pub fn is_stop_request(message: &str) -> bool {
    const WORDS: [&str; 19] = [
        "stop",
        "halt",
        "pause",
        "abort",
        "cancel",
        "stopp",
        "arrête",
        "arrêtez",
        "para",
        "pare",
        "стоп",
        "остановись",
        "停",
        "停止",
        "停下",
        "止めて",
        "ストップ",
        "중지",
        "멈춰",
    ];
    let lowered = message.to_lowercase();
    let words = lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut meant = words.filter(|word| !FILLERS.contains(word)).peekable();
    meant.peek().is_some() && meant.all(|word| WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(line: &str) -> GoalArgs {
        match parse(line) {
            Ok(Typed::Set(statement)) => statement.goal,
            other => panic!("{line}: {other:?}"),
        }
    }

    #[test]
    fn commands_never_become_goals() {
        for line in [
            "",
            "status",
            "CLEAR",
            "stop it now",
            "none.",
            "pause",
            "resume --max-turns=9",
            "help",
            "edit",
            "accept",
            "allow git push",
        ] {
            assert!(!matches!(parse(line), Ok(Typed::Set(_)) | Err(_)), "{line}");
        }
        assert!(
            ["pause for now", "stop working", "status --json", "clear 0123456789"]
                .iter()
                .all(|line| !matches!(parse(line), Ok(Typed::Set(_)) | Err(_)))
        );
        assert!(parse("list").is_err() && parse("resume with 40 turns").is_err());
        for line in ["allow the push", "allow git push to main", "allow pushing to main"] {
            assert!(parse(line).unwrap_err().contains("name the door"), "{line}");
        }
        assert_eq!(set("allow users to log in").words, ["allow users to log in"]);
        assert!(parse("claer").unwrap_err().contains("did you mean `clear`"));
        assert_eq!(set("clear the cache of stale keys").words, ["clear the cache of stale keys"]);
    }

    #[test]
    fn flags_follow_the_condition_in_either_spelling() {
        for line in ["it's  done --max-turns 3 --check 'make test'", "it's  done --check=\"make test\" --max-turns=3"] {
            let goal = set(line);
            assert_eq!((goal.words, goal.flags.check), (vec!["it's  done".to_owned()], vec!["make test".to_owned()]));
            assert_eq!(goal.flags.bounds.max_turns, Some(3));
        }
        assert!(parse("done --max-turn 3").unwrap_err().contains("--max-turns"));
        assert!(parse("done --max-turns 3 and more").unwrap_err().contains("put flags last"));
    }

    #[test]
    fn a_programs_own_flags_stay_in_the_condition() {
        for line in [
            "`deno test --allow x` passes",
            "cargo fmt --check passes",
            "prettier --check . exits 0",
            "cargo test --all passes -- really",
        ] {
            assert_eq!(set(line).words, [line]);
        }
    }

    #[test]
    fn only_a_bare_stop_is_a_stop_request() {
        assert!(["stop", "Please stop!", "停止。", "ok stop now"].iter().all(|message| is_stop_request(message)));
        assert!(!["stop using unwrap", "don't stop", "ok", ""].iter().any(|message| is_stop_request(message)));
    }
}
