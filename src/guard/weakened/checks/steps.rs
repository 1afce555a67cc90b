//! Follows a check through make targets, package scripts and shell scripts to the commands that it runs.

use std::collections::HashSet;

use super::Read;
use super::makefile::Makefile;
use crate::guard::shell::{self, Command, Then, among, base_name, join};

const MAX_DEPTH: usize = 12;

pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
pub const JUSTFILES: [&str; 2] = ["justfile", "Justfile"];

#[derive(Debug, Clone)]
pub struct Step {
    /// Its folder is from the work tree's root.
    pub command: Command,
    /// The files through which the check comes to it, outermost first.
    pub trail: Vec<String>,
    /// Whether the check fails when it does.
    pub decides: bool,
    /// How many conditions and early exits can keep it from running.
    pub escapes: usize,
}

pub struct Follower<'f> {
    read: Read<'f>,
    followed: HashSet<String>,
    pub steps: Vec<Step>,
}

impl<'f> Follower<'f> {
    pub fn steps(check: &str, folder: &str, read: Read<'f>) -> Vec<Step> {
        let mut follower = Self { read, followed: HashSet::new(), steps: Vec::new() };
        let command = Command { folder: folder.to_owned(), ..Command::default() };
        follower.line(check, &Step { command, trail: Vec::new(), decides: true, escapes: 0 });
        follower.steps
    }

    /// Adds the commands of a line or script that `caller` runs.
    fn line(&mut self, line: &str, caller: &Step) {
        let commands = shell::parse(line).commands;
        let shebang = line.lines().next().filter(|first| first.starts_with("#!")).unwrap_or_default();
        let mut mode = Mode {
            errexit: shebang.contains(" -e") || caller.command.is_shell() && caller.command.has("-e"),
            pipefail: false,
        };
        let (mut exported, mut exits) = (caller.command.settings.clone(), 0);
        for (at, command) in commands.iter().enumerate() {
            mode.note(command);
            if among(command.name(), "export") {
                exported.extend(command.settings.iter().cloned());
            }
            let is_fallback = at > 0 && commands[at - 1].then == Then::Or;
            let mut step = Step {
                command: command.clone(),
                trail: caller.trail.clone(),
                decides: caller.decides && mode.decides(&commands[at..]),
                escapes: caller.escapes + exits + command.branches + usize::from(is_fallback),
            };
            exits += usize::from(command.name() == "exit" && !fails(command) && !command.in_function);
            exits += usize::from(
                command.name() == "trap" && command.has("EXIT ERR") && command.args()[0].contains("exit 0"),
            );
            step.command.folder = normal(&join(&caller.command.folder, &command.folder));
            step.command.settings.extend(exported.iter().cloned());
            if step.trail.len() >= MAX_DEPTH || self.follow(&step).is_none() {
                self.steps.push(step);
            }
        }
    }

    fn follow(&mut self, step: &Step) -> Option<()> {
        let command = &step.command;
        match command.name() {
            "make" | "gmake" | "just" => self.make(step),
            "npm" | "pnpm" | "yarn" | "bun" if !command.is_any("bun test") => {
                let operands = command.operands_besides("-C --prefix --cwd --dir");
                let name = operands
                    .iter()
                    .find(|word| !among(word, "run run-script"))
                    .map(|&name| if name == "t" { "test" } else { name })?;
                let rest = command
                    .words
                    .iter()
                    .skip_while(|word| *word != name)
                    .skip(1)
                    .filter(|word| !among(word, "-- --silent -s"));
                self.package_script(name, &shlex::try_join(rest.map(String::as_str)).ok()?, step)
            }
            "run-s" | "run-p" | "npm-run-all" => {
                command.operands().try_for_each(|name| self.package_script(name, "", step))
            }
            _ => {
                let path = normal(&join(&command.folder, command.script()?));
                let text = (self.read)(&path).filter(|text| command.is_shell() || is_shell_script(&path, text))?;
                let arguments = command.words.iter().skip_while(|word| Some(word.as_str()) != command.script()).skip(1);
                let arguments = shlex::try_join(arguments.map(String::as_str)).ok()?;
                self.enter(&path, &arguments, step)
                    .inspect(|inner| self.line(&text.replace("\"$@\"", &arguments), inner));
                Some(())
            }
        }
    }

    /// The step as the caller of a part of a file, unless that part has been followed.
    fn enter(&mut self, path: &str, part: &str, step: &Step) -> Option<Step> {
        let trail = [step.trail.as_slice(), &[path.to_owned()]].concat();
        let is_new = trail.len() <= MAX_DEPTH && self.followed.insert(format!("{path}:{part}:{}", step.decides));
        is_new.then(|| Step { trail, ..step.clone() })
    }

    fn package_script(&mut self, name: &str, arguments: &str, step: &Step) -> Option<()> {
        let folder =
            normal(&join(&step.command.folder, step.command.value_of("-C --prefix --cwd --dir").unwrap_or("")));
        let path = join(&folder, "package.json");
        let package: serde_json::Value = serde_json::from_str(&(self.read)(&path)?).ok()?;
        let script = |name: &str| package["scripts"][name].as_str();
        let main = format!("{} {arguments}", script(name)?);
        if let Some(mut inner) = self.enter(&path, &format!("{name} {arguments}"), step) {
            inner.command.folder = folder;
            for line in
                [script(&format!("pre{name}")), Some(&main), script(&format!("post{name}"))].into_iter().flatten()
            {
                self.line(line, &inner);
            }
        }
        Some(())
    }

    fn make(&mut self, step: &Step) -> Option<()> {
        let (command, is_just) = (&step.command, step.command.name() == "just");
        let folder = normal(&join(&command.folder, command.value_of("-C --directory").unwrap_or("")));
        let usual: &[&str] = if is_just { &JUSTFILES } else { &MAKEFILES };
        let mut names = command.value_of("-f --file").into_iter().chain(usual.iter().copied());
        let (path, text) = names.find_map(|name| {
            Some(normal(&join(&folder, name))).and_then(|path| Some((path.clone(), (self.read)(&path)?)))
        })?;
        let file = Makefile::parse(&text, is_just, &|name| (self.read)(&normal(&join(&folder, name))));
        let mut targets = command.operands_besides("-C -f");
        targets.retain(|word| !word.contains('=') && word.parse::<u32>().is_err());
        targets.extend(file.default.as_deref().filter(|_| targets.is_empty()));
        let mut step = Step { decides: step.decides && !command.has("-i -n --ignore-errors"), ..step.clone() };
        step.command.folder = folder;
        step.command.settings.extend(file.exported.iter().cloned());
        targets.iter().for_each(|target| self.target(&file, &path, target, &step));
        Some(())
    }

    fn target(&mut self, file: &Makefile, path: &str, name: &str, step: &Step) {
        let Some((rule, inner)) = file.rules.get(name).zip(self.enter(path, name, step)) else { return };
        rule.needs.iter().for_each(|need| self.target(file, path, need, &inner));
        let is_one_script = file.rules.contains_key(".ONESHELL");
        let script = || {
            rule.recipe.iter().cloned().reduce(|(all, most), (line, ifs)| (format!("{all}\n@{line}"), most.max(ifs)))
        };
        for (line, conditions) in if is_one_script { Vec::from_iter(script()) } else { rule.recipe.clone() } {
            let line = file.expand(&line).replace("\n@@", "\n").replace("\n@", "\n").replace("$$", "$");
            let bare = line.trim_start_matches(['@', '-', '+', ' ']);
            let is_ignored = line[..line.len() - bare.len()].contains('-') || file.ignores(name);
            self.line(
                bare,
                &Step { decides: inner.decides && !is_ignored, escapes: inner.escapes + conditions, ..inner.clone() },
            );
        }
    }
}

/// The shell's options that make a failure count.
struct Mode {
    errexit: bool,
    pipefail: bool,
}

impl Mode {
    fn note(&mut self, command: &Command) {
        let turns_off =
            command.name() == "set" && command.args().iter().any(|word| word.starts_with('+') && word.contains('e'));
        self.errexit = (self.errexit || shell::stops_on_failure(command)) && !turns_off;
        self.pipefail |= command.words.iter().chain(command.wrappers.iter().flatten()).any(|word| word == "pipefail");
    }

    /// Whether the failure of the first command makes the whole fail.
    fn decides(&self, commands: &[Command]) -> bool {
        let Some(last) = commands
            .iter()
            .position(|command| !(command.then == Then::And || command.then == Then::Pipe && self.pipefail))
        else {
            return true;
        };
        let rest = &commands[last + 1..];
        // Keeping the status, or noting a failure in a variable, is taken for acting on it.
        let acts = |command: &Command| {
            fails(command)
                || command.words.is_empty() && !command.settings.is_empty()
                || command.foreign
                || among(command.name(), "fail die error abort")
        };
        let keeps_status = || {
            rest.first().is_some_and(|next| {
                next.name() != "echo" && next.words.iter().chain(&next.settings).any(|word| word.contains("$?"))
            })
        };
        match commands[last].then {
            _ if commands[0].substituted || commands[0].in_function => true,
            Then::End => true,
            Then::Next => {
                self.errexit
                    || keeps_status()
                    || rest.iter().all(|next| next.branches > 0 && commands[0].branches > 0)
                    || rest.first().is_some_and(|next| next.words == ["exit"])
            }
            Then::Or => {
                rest.iter().take(3).take_while(|next| !among(next.name(), "true :")).any(acts)
                    || rest.first().is_some_and(Command::is_runner)
            }
            Then::Branch => rest.iter().take_while(|next| next.branches > commands[0].branches).any(acts),
            Then::Pipe => {
                rest.first().is_some_and(|next| !among(next.name(), "tee cat tail head true sed"))
                    && self.decides(&rest[..rest.len().min(8)])
            }
            Then::Background | Then::And => false,
        }
    }
}

pub fn fails(command: &Command) -> bool {
    command.name() == "false"
        || among(command.name(), "exit return") && command.args().first().is_some_and(|status| status != "0")
}

pub fn is_shell_script(path: &str, text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    path.ends_with(".sh")
        || path.ends_with(".bash")
        || first.starts_with("#!") && first.split(' ').any(|word| among(base_name(word), "sh bash zsh dash"))
}

/// A path from the work tree's root, without `.` and `..`. What starts from a variable is taken to start there.
pub fn normal(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ if part.contains('$') => parts.clear(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
