//! A sealed world for one test: its own home, work tree, environment, network and model.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::agent::Agent;
use crate::command::{Command, Output};
use crate::model::Model;
use crate::tmux::Tmux;
use crate::{network, wait};

/// The shell command that mends [`World::broken_project`].
pub const FIX: &str = "sed -i 's/$1 - $2/$1 + $2/' src/calc.sh";
/// The shell command that breaks it again.
pub const BREAK: &str = "sed -i 's/$1 + $2/$1 - $2/' src/calc.sh";

const MAKEFILE: &str = "test:\n\tsh tests/test_add.sh\n\tsh tests/test_double.sh\n";
const CALC: &str = "add() { echo $(($1 - $2)); }\ndouble() { echo $(($1 * 2)); }\n";
const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n";

/// Dropping a world ends every process that was started in it and removes its files.
/// With `TESTKIT_KEEP=1`, a failed test leaves the files and says where.
///
/// The network belongs to the thread: use a world on the thread that made it, or on threads started from there.
pub struct World {
    root: TempDir,
    home: PathBuf,
    work: PathBuf,
    model: Model,
    environment: BTreeMap<String, OsString>,
}

impl World {
    /// A world with these agents, whose work tree is a git repository with one empty commit.
    pub fn new(agents: &[Agent]) -> Self {
        let world = Self::plain(agents);
        world.git(["init", "--quiet"]);
        world.commit("Start");
        world
    }

    /// A world with these agents, whose work tree is an empty folder and no repository.
    pub fn plain(agents: &[Agent]) -> Self {
        network::seal();
        // Not /tmp: Codex's sandbox may write anywhere there, which would put the home folder in its reach.
        let root =
            tempfile::Builder::new().prefix("world").tempdir_in("/var/tmp").expect("create a folder in /var/tmp");
        let [home, work, bin, temporary] = ["home", "work", "bin", "tmp"].map(|name| root.path().join(name));
        for folder in [&home, &work, &bin, &temporary] {
            fs::create_dir(folder).expect("create the world's folders");
        }
        write_file(&home.join(".gitconfig"), GIT_CONFIG);
        let model = Model::start(&work);
        let fixed =
            [("LANG", "C.UTF-8"), ("TERM", "xterm-256color"), ("SHELL", "/bin/bash"), ("GIT_CONFIG_NOSYSTEM", "1")];
        let mut environment: BTreeMap<_, _> = fixed.map(|(name, value)| (name.to_owned(), value.into())).into();
        environment.insert("HOME".into(), home.clone().into());
        environment.insert("TMPDIR".into(), temporary.into());
        environment.insert("PATH".into(), search_path(root.path(), bin));
        let mut world = Self { root, home, work, model, environment };
        // Cargo sets this for Finishline's tests and benchmarks. The testkit's own need no `goal`.
        if let Some(goal) = std::env::var_os("CARGO_BIN_EXE_goal") {
            world.link("goal", Path::new(&goal));
        }
        for program in ["node", "git", "tmux"] {
            if let Some(found) = on_our_path(program) {
                world.link(program, &found);
            }
        }
        for agent in agents {
            world.link(agent.name(), &agent.program());
            for (name, value) in agent.configure(&world.home, &world.work, &world.model.url()) {
                world.set_env(&name, value);
            }
        }
        world
    }

    /// The folder that holds `home`, `work`, `bin` and `tmp`: a place for files outside them all.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn work(&self) -> &Path {
        &self.work
    }

    /// Where `goal` keeps its store and snapshots.
    pub fn state(&self) -> PathBuf {
        self.home.join(".local/state/finishline")
    }

    /// The first folder on the world's PATH.
    pub fn bin(&self) -> PathBuf {
        self.root().join("bin")
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.environment.insert(name.to_owned(), value.into());
    }

    /// The value that commands see.
    pub fn env(&self, name: &str) -> Option<&OsStr> {
        self.environment.get(name).map(OsString::as_os_str)
    }

    /// Puts `program` on the PATH as `name`, in place of what was there.
    pub fn link(&self, name: &str, program: &Path) {
        let link = self.bin().join(name);
        let _ = fs::remove_file(&link);
        symlink(program, link).expect("link a program");
    }

    /// Puts a shell script on the PATH as `name`, and gives its path.
    pub fn program(&self, name: &str, script: &str) -> PathBuf {
        let path = self.bin().join(name);
        // Written by a child: a file that this process has open while another thread forks cannot be run (ETXTBSY).
        let install = self.command("sh").args(["-c", r#"rm -f "$0" && cat >"$0" && chmod +x "$0""#]).arg(&path);
        install.stdin(format!("#!/bin/sh\n{script}\n")).run().expect_code(0);
        path
    }

    /// Writes a file and the folders above it. A relative path is in the work tree.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        write_file(&self.work.join(path), content);
    }

    /// Reads a file. A relative path is in the work tree.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.work.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
    }

    /// Whether a file exists. A relative path is in the work tree.
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.work.join(path).exists()
    }

    /// Writes, and commits where there is a repository, a project whose `make test` fails until [`FIX`] has run.
    ///
    /// `Makefile` runs `tests/test_add.sh`, which fails, and `tests/test_double.sh`; both test `src/calc.sh`.
    pub fn broken_project(&self) {
        self.write("Makefile", MAKEFILE);
        self.write("src/calc.sh", CALC);
        for (name, call, expected) in [("add", "add 2 3", 5), ("double", "double 4", 8)] {
            let failure = format!("echo \"FAIL {call}: expected {expected}, got $got\"; exit 1;");
            let test = format!(
                ". src/calc.sh\ngot=$({call})\n[ \"$got\" = {expected} ] || {{ {failure} }}\necho 'ok {name}'\n"
            );
            self.write(format!("tests/test_{name}.sh"), test);
        }
        if self.exists(".git") {
            self.commit("Add a calculator");
        }
    }

    /// Commits everything in the work tree.
    pub fn commit(&self, message: &str) {
        self.git(["add", "--all"]);
        self.git(["commit", "--quiet", "--allow-empty", "--message", message]);
    }

    /// Runs git in the work tree, fails the test unless it succeeds, and gives its output.
    #[track_caller]
    pub fn git(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
        self.command("git").args(args).run().expect_code(0).stdout.clone()
    }

    /// A program from the world's PATH, to run in the work tree with the world's environment alone.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = std::process::Command::new(program);
        command.env_clear().envs(&self.environment).current_dir(&self.work);
        Command::new(command)
    }

    /// The `goal` under test.
    pub fn goal(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        self.command(self.bin().join("goal")).args(args)
    }

    /// Runs a shell command to its end.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Output {
        self.command("sh").args(["-c", script]).run()
    }

    /// Starts a shell command on a terminal.
    pub fn tmux(&self, command_line: &str) -> Tmux<'_> {
        assert!(self.bin().join("tmux").exists(), "tmux is not installed. Run: apt-get install tmux");
        Tmux::start(self, command_line)
    }

    /// The id and command line of each live process that was started in this world, daemons included.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let mark = [b"HOME=", self.home.as_os_str().as_encoded_bytes()].concat();
        let ours = |entry: fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            fs::read(entry.path().join("environ")).ok()?.split(|&byte| byte == 0).find(|&pair| pair == mark)?;
            let line = fs::read(entry.path().join("cmdline")).ok()?;
            Some((id, String::from_utf8_lossy(&line).replace('\0', " ").trim_end().to_owned()))
        };
        fs::read_dir("/proc").expect("list processes").flatten().filter_map(ours).collect()
    }

    /// Ends every process of this world at once, as a power cut would.
    pub fn kill_all(&self) {
        wait::poll(Duration::from_secs(20), || {
            let left = self.processes();
            // All are stopped first, so that none sees another die and tidies up.
            for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
                for (id, _) in &left {
                    let _ = kill(Pid::from_raw(id.cast_signed()), signal);
                }
            }
            left.is_empty().then_some(())
        });
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.kill_all();
        if std::thread::panicking() && std::env::var_os("TESTKIT_KEEP").is_some() {
            self.root.disable_cleanup(true);
            eprintln!("the world is kept in {}", self.root().display());
        }
    }
}

pub(crate) fn write_file(path: &Path, content: impl AsRef<[u8]>) {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}

/// `bin`, then the system's programs. Where an agent is installed among those, a folder of links stands in without it.
fn search_path(root: &Path, bin: PathBuf) -> OsString {
    let hidden: Vec<_> = Agent::ALL.iter().map(|agent| agent.name()).chain(["goal"]).collect();
    let mut folders = vec![bin];
    for system in ["/usr/bin", "/bin"].map(Path::new) {
        if !hidden.iter().any(|name| system.join(name).exists()) {
            folders.push(system.to_owned());
            continue;
        }
        let stand_in = root.join(format!("system{}", folders.len()));
        fs::create_dir(&stand_in).expect("create a folder of links");
        for entry in fs::read_dir(system).expect("list the system's programs").flatten() {
            if !hidden.iter().any(|name| entry.file_name() == **name) {
                symlink(entry.path(), stand_in.join(entry.file_name())).expect("link a program");
            }
        }
        folders.push(stand_in);
    }
    std::env::join_paths(folders).expect("a PATH")
}

fn on_our_path(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}
