//! Programs that only run another program.

use super::command::{Command, among, base_name, join};

/// More wrappers than this around one command are left as they are.
const MAX_WRAPPERS: usize = 16;
/// How far past a variable `-m` is looked for.
const MAX_VARIABLE_OPTIONS: usize = 8;

struct Wrapper {
    /// The starts that call it.
    starts: &'static str,
    /// Its options that take a value.
    valued: &'static str,
    /// How many operands of its own come before the command.
    operands: usize,
}

const fn wrapper(starts: &'static str, valued: &'static str, operands: usize) -> Wrapper {
    Wrapper { starts, valued, operands }
}

const SYSTEM: &[Wrapper] = &[
    wrapper("env", "-u --unset -C --chdir", 0),
    wrapper("sudo, doas", "-u --user -g --group -h -p -C -D --chdir -R -T -U", 0),
    wrapper("timeout, gtimeout", "-s --signal -k --kill-after", 1),
    wrapper("nohup, setsid, builtin, command, chronic, unbuffer, caffeinate, busybox", "", 0),
    wrapper("exec", "-a", 0),
    wrapper("time", "-f --format", 0),
    wrapper("nice, ionice", "-n -c --adjustment", 0),
    wrapper("stdbuf", "-i -o -e", 0),
    wrapper("xargs", "-I -n -P -L -d -s -E -a --max-args --max-procs --delimiter", 0),
];

/// These may install, or choose another program of the same name.
const LAUNCHERS: &[Wrapper] = &[
    wrapper("npx, bunx, pnpx, npm exec, pnpm exec, pnpm dlx, yarn exec, yarn dlx, bun x", "-p --package -w", 0),
    wrapper(
        "uvx, uv run, pipx run, poetry run, pipenv run, pdm run, hatch run, rye run, pixi run",
        "--with --from --python -p --group --extra --project --package --directory --env-file --spec -e",
        0,
    ),
    wrapper("conda run, mamba run, micromamba run", "-n --name -p --prefix", 0),
    wrapper("coverage run", "--source --rcfile --include --omit", 0),
    wrapper("nyc, c8", "-r --reporter", 0),
    wrapper("bundle exec, cross-env, xvfb-run, op run, doppler run", "", 0),
    wrapper("dotenv", "-e -f", 0),
    wrapper("flock, taskset, rustup run, direnv exec", "-w", 1),
];

const GIT_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";

/// Strips wrappers, the folder of an absolute program and git's own options.
pub fn unwrap(command: &mut Command) {
    while let Some(program) = command.words.first_mut() {
        let is_system =
            ["/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"].iter().any(|bin| program.starts_with(bin));
        if is_system {
            *program = base_name(program).to_owned();
        }
        command.foreign |= program.contains('/');
        if command.wrappers.len() >= MAX_WRAPPERS || !strip_one(command) {
            break;
        }
    }
    if command.name() == "git" {
        strip_git_options(command);
    }
}

fn strip_one(command: &mut Command) -> bool {
    let Some((start, is_launcher)) = inner_start(command).filter(|(start, _)| *start < command.words.len()) else {
        return false;
    };
    let own = Command::of(command.words[..start].to_vec());
    if own.name() == "command" && own.has("-v -V") || own.name() == "time" && own.has("-o") {
        return false;
    }
    let chdir = if own.name() == "env" { "-C --chdir" } else { "--chdir --directory" };
    if let Some(folder) = own.value_of(chdir) {
        command.folder = join(&command.folder, folder);
    }
    command.settings.extend(own.operands().filter(|word| is_assignment(word)).map(str::to_owned));
    command.dynamic |= own.name() == "xargs";
    command.foreign |= is_launcher;
    let mut inner = command.words[start..].to_vec();
    if is_launcher && let Some((package, _version)) = inner[0].rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
        inner[0] = package.to_owned();
    }
    command.wrappers.push(std::mem::replace(&mut command.words, inner));
    true
}

/// Where the wrapped command starts, and whether a launcher wraps it.
fn inner_start(command: &Command) -> Option<(usize, bool)> {
    let words = &command.words;
    if command.is_python() {
        let at = after_options(words, 1, "-W -X");
        return (words.get(at - 1)? == "-m").then_some((at, true));
    }
    let all = SYSTEM.iter().map(|wrapper| (wrapper, false)).chain(LAUNCHERS.iter().map(|wrapper| (wrapper, true)));
    all.into_iter().find_map(|(wrapper, is_launcher)| {
        let mut at = wrapper.starts.split(", ").find_map(|start| match start.split_once(' ') {
            Some((name, verb)) => (name == command.name() && words.get(1)? == verb).then_some(2),
            None => (start == command.name()).then_some(1),
        })?;
        at = after_options(words, at, wrapper.valued) + wrapper.operands;
        while words.get(at).is_some_and(|word| is_assignment(word) || word == "--") {
            at += 1;
        }
        // `env -S 'git push'` and `npx -c 'git push'` hold a whole line.
        (!words.get(at)?.contains(' ') || words[at].starts_with('/')).then_some((at, is_launcher))
    })
}

fn after_options(words: &[String], mut at: usize, valued: &str) -> usize {
    // In `coverage run $flags -m pytest`, a variable can only hold options.
    let is_before_module = |at: usize| {
        let mut rest = words[at..].iter().take(MAX_VARIABLE_OPTIONS);
        rest.find(|word| *word == "-m" || !word.starts_with(['$', '-'])).is_some_and(|word| word == "-m")
    };
    while let Some(option) = words.get(at).filter(|word| word.starts_with('-') || is_before_module(at)) {
        at += 1 + usize::from(among(option, valued));
    }
    at.min(words.len())
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

fn strip_git_options(command: &mut Command) {
    let verb = after_options(&command.words, 1, GIT_VALUED);
    if verb == command.words.len() {
        return;
    }
    let options: Vec<_> = command.words.drain(1..verb).collect();
    for pair in options.windows(2) {
        match pair[0].as_str() {
            "-C" => command.folder = join(&command.folder, &pair[1]),
            "-c" => command.settings.push(pair[1].clone()),
            _ => {}
        }
    }
    let alias = format!("alias.{}=", command.words[1]);
    if let Some(words) = command.settings.iter().find_map(|setting| shlex::split(setting.strip_prefix(&alias)?)) {
        command.words.splice(1..2, words);
    }
}

/// The line that a command hands to a shell. `piped_text` is its input, where that is known.
pub fn inner_line(command: &Command, piped_text: Option<String>) -> Option<String> {
    let words = &command.words;
    let rest = |at: usize| words.get(at..).filter(|rest| !rest.is_empty()).map(|rest| rest.join(" "));
    match command.name() {
        _ if command.is_shell() => {
            let at = after_options(words, 1, "-o -O -eo -euo -euxo --rcfile");
            let shell = Command::of(words[..at].to_vec());
            match words.get(at) {
                _ if shell.has("-n") => None,
                Some(line) if shell.has("-c") => Some(line.clone()),
                Some(_) if !shell.has("-s") => None,
                _ => command.input.clone().or(piped_text),
            }
        }
        "eval" => rest(1),
        "watch" => rest(after_options(words, 1, "-n --interval")),
        "env" => command.value_of("-S --split-string").map(str::to_owned),
        "su" | "npx" | "flock" | "script" => command.value_of("-c --command").map(str::to_owned),
        "nix-shell" => command.value_of("--run --command").map(str::to_owned),
        _ => None,
    }
}

/// A line that a command runs besides its own work.
pub fn side_line(command: &Command) -> Option<String> {
    let words = &command.words;
    match command.name() {
        "find" => {
            let at = words.iter().position(|word| among(word, "-exec -execdir -ok -okdir"))?;
            let inner = words[at + 1..].iter().map(String::as_str).take_while(|word| !among(word, "; +"));
            shlex::try_join(inner).ok()
        }
        "ssh" => {
            let host = after_options(words, 1, "-i -p -o -l -F -J -L -R -D");
            words.get(host + 1..).filter(|rest| !rest.is_empty()).map(|rest| rest.join(" ")).or(command.input.clone())
        }
        "trap" => words.get(1).cloned(),
        "git" if command.is_any("git submodule foreach") => Some(words[after_options(words, 3, "")..].join(" ")),
        "git" if command.is_any("git rebase") => command.value_of("-x --exec").map(str::to_owned),
        _ => None,
    }
}
