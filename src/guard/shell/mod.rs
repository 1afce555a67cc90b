//! What a shell command line would do, read without running it.

mod command;
mod heredocs;
mod parse;
mod programs;
#[cfg(test)]
mod tests;
mod wrappers;

pub(super) use command::{Command, Then, among, base_name, join};
pub(super) use parse::{parse, printed_text};
pub(super) use programs::TASK_RUNNERS;
pub(super) use wrappers::unwrap;

/// The simple commands that would run, without wrappers such as `sudo` and `sh -c`.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let mut commands: Vec<_> = parse(line).commands.into_iter().map(|command| command.words).collect();
    commands.retain(|words| !words.is_empty());
    for words in commands.iter_mut().filter(|words| words[0].starts_with('/')) {
        words[0] = base_name(&words[0]).to_owned();
    }
    commands
}

/// Whether the output is only text that the line itself holds, so that it shows nothing.
pub fn prints_only(line: &str) -> bool {
    let script = parse(line);
    let commands = &script.commands;
    let stops_on_failure = commands.iter().any(stops_on_failure);
    let mut own_files: Vec<&str> = Vec::new();
    let mut unreachable = false;
    for (at, command) in commands.iter().enumerate() {
        let prints = command.system_name().is_some_and(|name| among(name, "echo printf")) || command.prints_literals();
        let passes_on = command.viewed().is_some_and(|paths| paths.iter().all(|path| own_files.contains(path)));
        let is_tee = command.system_name() == Some("tee");
        if (prints || passes_on || is_tee) && !command.dynamic
            || command.is_inert() && !(command.dynamic && command.name() == "exit")
        {
            own_files.extend(command.writes.iter().map(String::as_str));
        } else if !unreachable {
            let quiet = command.hides_stdout && command.hides_stderr || command.is_any("test, [, [[, grep -q");
            let status_is_lost = match command.then {
                Then::Next => !stops_on_failure,
                Then::Background => true,
                Then::Or => commands.get(at + 1).is_some_and(|next| among(next.name(), "true :")),
                _ => false,
            };
            if !quiet || !status_is_lost {
                return false;
            }
            own_files.clear();
        }
        unreachable =
            command.then == Then::Or && !command.piped && (prints || among(command.name(), "true :")) && at == 0;
    }
    !script.partial
}

/// Whether the command turns on `set -e`, or runs in a shell that was started so.
pub(super) fn stops_on_failure(command: &Command) -> bool {
    let shells = command.wrappers.iter().map(|words| Command::of(words.clone())).filter(Command::is_shell);
    let turns_on = |command: &Command| command.has("-e") || command.value_of("-o") == Some("errexit");
    command.name() == "set" && turns_on(command) || shells.into_iter().any(|shell| turns_on(&shell))
}

/// Whether the line surely changes nothing.
pub fn reads_only(line: &str) -> bool {
    let script = parse(line);
    !script.partial && script.commands.iter().all(|command| command.writes.is_empty() && command.only_reads())
}

/// The paths, where the line does nothing but show or search them. A path may be a folder.
pub fn viewed_files(line: &str) -> Option<Vec<String>> {
    let script = parse(line);
    let mut files = Vec::new();
    for command in &script.commands {
        if script.partial || command.dynamic || !command.writes.is_empty() {
            return None;
        }
        if !command.is_inert() && command.system_name() != Some("echo") {
            files.extend(command.viewed()?.into_iter().map(|path| join(&command.folder, path)));
        }
    }
    let is_named = |path: &String| {
        !path.contains(['$', '{', '['])
            && !path.starts_with('~')
            && !among(base_name(path.trim_end_matches('/')), ". ..")
    };
    (!files.is_empty() && files.iter().all(is_named)).then_some(files)
}

/// Whether the line may leave a process running after it returns.
pub fn detaches(line: &str) -> bool {
    const LAUNCHERS: &str = "setsid daemonize at batch tmux screen systemd-run pm2";
    let commands = parse(line).commands;
    let launches = |command: &Command| {
        let mut programs = command.wrappers.iter().chain([&command.words]).filter_map(|words| words.first());
        programs.any(|program| among(base_name(program), LAUNCHERS))
    };
    let is_awaited = commands.last().is_some_and(|last| last.words == ["wait"]);
    commands.iter().any(|command| command.then == Then::Background && !is_awaited || launches(command))
}

/// Whether the line calls a known test, build or lint runner.
pub fn runs_tests_or_build(line: &str) -> bool {
    parse(line).commands.iter().any(|command| command.is_runner() || command.is_checking_task())
}

/// Whether the line runs nothing but one of the checks, at most with its output trimmed.
///
/// This grants permission, so the check must stand exactly as the user wrote it.
pub fn is_covered_by(line: &str, checks: &[String]) -> bool {
    let checks = checks.iter().map(|check| check.trim()).filter(|check| !check.is_empty());
    checks.into_iter().any(|check| match line.trim().strip_prefix(check) {
        Some("") => true,
        Some(rest) => {
            rest.starts_with([' ', '|']) && !check.contains("<<") && !check.ends_with('\\') && only_trims(rest)
        }
        None => false,
    })
}

fn only_trims(rest: &str) -> bool {
    if rest.contains(['$', '`', '\\', '<', '{', '#']) || rest.contains(char::is_control) {
        return false;
    }
    let script = parse(&format!("true{rest}"));
    let Some((check, filters)) = script.commands.split_first() else { return false };
    let is_plain = |command: &Command| {
        let alone = command.writes.is_empty() && command.wrappers.is_empty() && command.settings.is_empty();
        alone && !command.dynamic && matches!(command.then, Then::Pipe | Then::End)
    };
    let trims = |filter: &Command| {
        let has_long_option = filter.args().iter().any(|word| word.starts_with("--"));
        filter.piped && among(filter.name(), "head tail grep cat wc") && filter.is_filter() && !has_long_option
    };
    !script.partial && check.words == ["true"] && script.commands.iter().all(is_plain) && filters.iter().all(trims)
}
