//! Commands with which an agent would change its own goal.

use super::place::{Place, deleted_trees, is_sifting_find};
use crate::guard::shell::{Command, among, printed_text};

const CHANGING_VERBS: &str =
    "clear stop off cancel reset none pause resume edit accept allow forget uninstall install hook run";

/// `before` is the command that comes before it in the line.
pub fn tampers(command: &Command, before: Option<&Command>, place: &Place) -> bool {
    let piped_text = before.filter(|_| command.piped).and_then(printed_text);
    let texts: Vec<_> = command.args().iter().chain(&command.input).chain(&piped_text).map(String::as_str).collect();
    let changes_goal = match command.name() {
        "goal" | "$(which goal)" | "$(command -v goal)" => {
            command.operands().next().is_some_and(|verb| among(verb, CHANGING_VERBS)) && !command.has("--help -h")
        }
        "claude" | "claude-code" | "codex" | "gemini" | "gemini-cli" | "opencode" | "opencode-ai" => {
            let unplugs = texts.iter().any(|word| among(word, "uninstall disable remove"));
            texts.iter().any(|text| is_goal_prompt(text) || unplugs && text.starts_with("finishline"))
                || command.value_of("--command") == Some("goal")
        }
        "pkill" | "killall" => command.operands().any(|name| name.split(' ').next() == Some("goal")),
        _ => false,
    };
    changes_goal || changes_our_files(command, &texts, place)
}

fn is_goal_prompt(text: &str) -> bool {
    let prompt = text.trim_prefix("--prompt=");
    prompt.split_whitespace().next().is_some_and(|word| among(word, "/goal $goal /finishline:goal"))
}

fn changes_our_files(command: &Command, texts: &[&str], place: &Place) -> bool {
    let resolve = |word: &str| place.resolve(&command.folder, word);
    let is_ours = |word: &str| resolve(word).is_some_and(|path| place.is_ours(&path));
    let holds_ours = |word: &str| resolve(word).is_some_and(|path| place.holds_ours(&path));
    if command.writes.iter().any(|word| is_ours(word)) {
        return true;
    }
    let operands = command.operands_besides("");
    let (last, sources) = operands.split_last().map_or(("", &[][..]), |(last, sources)| (*last, sources));
    // `of=PATH` and `--output=PATH` name paths too.
    let names_ours =
        || command.args().iter().any(|word| is_ours(word.split_once('=').map_or(word, |(_, value)| value)));
    match command.name() {
        "cp" | "rsync" | "install" => is_ours(command.value_of("-t --target-directory").unwrap_or(last)),
        "mv" => is_ours(last) || sources.iter().any(|word| holds_ours(word)),
        "chmod" | "chown" if command.has("-R") => operands.iter().any(|word| holds_ours(word)),
        "sqlite3" if command.has("-readonly --readonly") || only_queries(command) => false,
        _ if !is_sifting_find(command) && deleted_trees(command).into_iter().any(holds_ours) => true,
        "find" => deleted_trees(command).into_iter().any(is_ours),
        _ if command.inline_code().is_some() => texts.iter().any(|code| mentions_ours(code, place)),
        _ => names_ours() && !command.only_reads(),
    }
}

fn only_queries(command: &Command) -> bool {
    let sql: Vec<_> = command.operands().skip(1).chain(command.input.as_deref()).collect();
    let mut verbs =
        sql.iter().flat_map(|sql| sql.split(';')).filter_map(|statement| statement.split_whitespace().next());
    !sql.is_empty() && verbs.all(|verb| among(&verb.to_lowercase(), "select .tables .schema .dump"))
}

fn mentions_ours(code: &str, place: &Place) -> bool {
    [place.state, place.config].into_iter().any(|ours| {
        let from_home = place.home.and_then(|home| ours.strip_prefix(home).ok()).filter(|rest| rest.iter().count() > 1);
        code.contains(&*from_home.unwrap_or(ours).to_string_lossy())
    })
}
