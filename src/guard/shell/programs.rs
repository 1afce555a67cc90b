//! What well-known programs do.

use super::command::{Command, among};

/// They act on the shell or on nothing, and print nothing of the world.
const INERT: &str = "true : false cd pushd popd exit return sleep wait set export local unset shift";

/// No option makes them write.
const READERS: &str = "echo printf ls cat tac head tail wc grep egrep fgrep nl cut tr rev paste column fold comm diff cmp \
    stat file du df pwd which type whereis whoami id uname printenv basename dirname realpath readlink test [ [[ jq od \
    hexdump strings md5sum sha1sum sha256sum shasum cksum ps pgrep lsof uptime free nproc seq expr read";

const READING_VERBS: &str = "git status, git log, git show, git diff, git blame, git grep, git ls-files, git ls-tree, \
    git ls-remote, git rev-parse, git rev-list, git cat-file, git describe, git shortlog, git merge-base, git show-ref, \
    git check-ignore, git for-each-ref, git stash list, git stash show, git worktree list, git remote get-url, \
    git remote show, git config --get, git config --list, git branch --list, git tag --list, git tag -l, gh pr view, \
    gh pr list, gh pr checks, gh pr diff, gh pr status, gh issue view, gh issue list, gh run view, gh run list, \
    gh run watch, gh repo view, gh release view, gh release list, gh auth status, gh search, glab mr view, glab mr list, \
    glab ci status, kubectl get, kubectl describe, kubectl logs, docker ps, docker images, docker logs, docker inspect, \
    command -v, goal status, goal list, goal lint, goal templates, goal usage";

const TEST_RUNNERS: &str = "cargo test, cargo t, cargo nextest, cargo llvm-cov, cargo tarpaulin, pytest, py.test, \
    unittest, nose2, tox, nox, jest, vitest, mocha, ava, tap, jasmine, karma, playwright test, cypress run, node --test, \
    tsx --test, bun test, deno test, react-scripts test, ng test, go test, gotestsum, ginkgo, mvn test, mvn verify, \
    dotnet test, rspec, phpunit, ctest, bats, swift test, mix test, flutter test, dart test, bazel test, zig test";

const OTHER_RUNNERS: &str = "cargo build, cargo b, cargo check, cargo c, cargo clippy, cargo doc, cargo bench, \
    cargo fmt --check, rustc, mypy, pyright, ruff check, ruff format --check, flake8, pylint, black --check, compileall, \
    tsc, vue-tsc, eslint, biome, oxlint, prettier --check, vite build, next build, next lint, webpack, deno check, \
    deno lint, go build, go vet, golangci-lint, staticcheck, mvn, mvnw, gradle, gradlew, javac, sbt, dotnet build, \
    cmake --build, ninja, gcc, g++, cc, clang, clang++, swift build, xcodebuild, bazel build, zig build, rubocop, \
    shellcheck, pre-commit run, docker build";

pub const TASK_RUNNERS: &str = "make gmake just task rake npm pnpm yarn bun composer turbo nx";

impl Command {
    pub fn is_inert(&self) -> bool {
        self.words.is_empty() || self.system_name().is_some_and(|name| among(name, INERT))
    }

    /// Whether it surely changes nothing, its redirections aside.
    pub fn only_reads(&self) -> bool {
        let harmless = |setting: &String| {
            ["LC_", "LANG=", "NO_COLOR=", "TZ=", "color."].iter().any(|start| setting.starts_with(start))
        };
        let Some(name) = self.system_name() else { return false };
        if self.is_inert() {
            return true;
        }
        let operands = self.operands().count();
        let reads = match name {
            _ if among(name, READERS) => true,
            _ if self.args() == ["--version"] => true,
            "rg" => !self.has("--pre"),
            "sort" | "tree" => !self.has("-o --output"),
            "uniq" | "xxd" => operands <= 1,
            "env" | "date" | "hostname" => operands == 0 && !self.has("-s --set"),
            "find" => !self.args().iter().any(|word| among(word, "-delete -fls") || word.starts_with("-fprint")),
            "fd" => !self.has("-x -X --exec --exec-batch"),
            "sed" => {
                !self.has("-f")
                    && !self.args().iter().any(|word| word.starts_with("-i") || word.starts_with("--in-place"))
                    && !self.has("-i")
                    && self.sed_only_prints()
            }
            "awk" => {
                !self.has("-f -i")
                    && !self.args().iter().any(|word| word.contains(['>', '|']) || word.contains("system"))
            }
            "git" if self.is_any("git branch, git tag, git remote, git reflog") && operands == 1 => {
                self.args()[1..].iter().all(|word| among(word, "-a -r -v -vv -l --all --list --show-current"))
            }
            "gh" if self.is_any("gh api") => {
                !self.has("-X --method -f -F --field --raw-field --input")
                    && !self.args().iter().any(|word| word.starts_with("-X"))
            }
            _ => self.is_any(READING_VERBS) && !self.has("--output"),
        };
        reads && self.settings.iter().all(harmless)
    }

    /// Whether the script is like `10,20p` or `s/a/b/g`; `w` and `e` would write or run.
    fn sed_only_prints(&self) -> bool {
        let script = self.operands().next().unwrap_or_default();
        let flags = script.rsplit('/').next().unwrap_or_default();
        self.args().iter().filter(|word| *word == "-e").count() <= 1
            && (script.starts_with(['/', 's']) && !script.contains([';', '\n']) || !script.contains('/'))
            && !script.contains("/w ")
            && flags.bytes().all(|byte| b"0123456789,$;pqdgI ".contains(&byte))
    }

    /// The paths that it shows or searches, if it is such a program. None are named where it filters its input.
    pub fn viewed(&self) -> Option<Vec<&str>> {
        let (valued, has_pattern) = match self.system_name()? {
            "cat" | "tac" | "nl" | "wc" | "uniq" | "rev" | "stat" | "file" | "diff" | "cmp" | "sha256sum" => {
                ("", false)
            }
            "head" | "tail" => ("-n -c", false),
            "sort" | "cut" => ("-k -t -d -f -c", false),
            "tr" => return Some(Vec::new()),
            "sed" | "jq" => ("", true),
            "grep" | "egrep" | "fgrep" | "rg" if !self.has("-f --file") => (
                "-e --regexp -A -B -C -m -g -t --glob --type --include --exclude --exclude-dir",
                !self.has("-e --regexp"),
            ),
            _ => return None,
        };
        let mut paths: Vec<_> = self.operands_besides(valued).into_iter().skip(has_pattern.into()).collect();
        paths.extend(self.reads.iter().map(String::as_str));
        let searches_here = paths.is_empty()
            && (self.name().ends_with("grep") && self.has("-r -R --recursive") || self.name() == "rg" && !self.piped);
        (self.only_reads() && !searches_here).then_some(paths)
    }

    /// Whether it only passes on, cuts or counts its input.
    pub fn is_filter(&self) -> bool {
        self.viewed().is_some_and(|paths| paths.is_empty())
    }

    /// Whether it is a program like `print("ok")`: printing calls with nothing but literals.
    pub fn prints_literals(&self) -> bool {
        const PRINTING: &str =
            "print println puts echo say console log process stdout write import sys exit True true n";
        self.inline_code().is_some_and(|code| {
            let mut quote = None;
            let outside = code.chars().map(|c| {
                let inside = quote.is_some();
                quote = if quote == Some(c) { None } else { quote.or("'\"".contains(c).then_some(c)) };
                if inside { ' ' } else { c }
            });
            let outside: String = outside.collect();
            let mut names = outside.split(|c: char| !c.is_alphabetic()).filter(|name| !name.is_empty());
            names.all(|name| among(name, PRINTING)) && !code.contains("#{")
        })
    }

    /// Whether it is a known test, build or lint program, as opposed to a task that may call one.
    pub fn is_runner(&self) -> bool {
        (self.is_any(TEST_RUNNERS) || self.is_any(OTHER_RUNNERS)) && !self.has("--version --help")
    }

    pub fn runs_tests(&self) -> bool {
        self.is_any(TEST_RUNNERS)
    }

    /// Whether it is a task or script whose name speaks of testing, building or linting.
    pub fn is_checking_task(&self) -> bool {
        let speaks = |name: &str| {
            let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
            words.any(|word| {
                among(word, "test tests runtests t spec check checks verify build lint typecheck e2e all")
                    || word == "ci" && self.name() != "npm"
            })
        };
        if among(self.name(), TASK_RUNNERS) {
            let mut tasks = self.operands_besides("-C -f -j --prefix --filter -w --workspace --cwd");
            tasks.retain(|task| !task.contains('=') && !among(task, "run run-script"));
            let is_make = self.name().ends_with("make");
            let by_name = |task: &&str| speaks(task) || Self::of(vec![(*task).to_owned()]).is_runner();
            return tasks.iter().take(if is_make { usize::MAX } else { 1 }).any(by_name) || is_make && tasks.is_empty();
        }
        self.script()
            .map(super::command::base_name)
            .is_some_and(|name| speaks(name) || name == "manage.py" && self.operands().any(speaks))
    }
}
