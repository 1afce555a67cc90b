//! The project's own commands for "the tests pass", "lint is clean" and "it builds".

use super::{Project, commands};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Job {
    Test,
    Lint,
    Build,
    Typecheck,
}

type Lookup = fn(Job, &str, &dyn Project) -> Option<String>;

const MANIFESTS: [(&str, Lookup); 4] =
    [("Cargo.toml", cargo), ("package.json", node), ("pyproject.toml", python), ("go.mod", go)];
/// Beside one of these, a manifest above covers only a part of the project.
const OTHER_MANIFESTS: [&str; 7] =
    ["pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json", "mix.exs", "CMakeLists.txt"];
/// Where a Python project names its tools, if not in pyproject.toml.
const PYTHON_SETTINGS: [&str; 6] =
    ["pytest.ini", "tox.ini", "setup.cfg", "setup.py", "requirements.txt", "requirements-dev.txt"];

impl Job {
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Test => &["test"],
            Self::Lint => &["lint"],
            Self::Build => &["build"],
            Self::Typecheck => &["typecheck", "type-check"],
        }
    }

    /// The one command that does this job here. Two candidates are a doubt, and give none.
    pub(super) fn command(self, project: &dyn Project) -> Option<String> {
        let make =
            self.names().iter().find(|name| commands::has_target(project, name)).map(|name| format!("make {name}"));
        let mut manifests: Vec<_> =
            MANIFESTS.iter().filter_map(|&(name, lookup)| Some((project.read(name)?, lookup))).collect();
        if manifests.is_empty() && PYTHON_SETTINGS.iter().any(|name| project.exists(name)) {
            manifests.push((String::new(), python));
        }
        let is_mixed = manifests.len() > 1 || OTHER_MANIFESTS.iter().any(|name| project.exists(name));
        let native = manifests.first().filter(|_| !is_mixed).and_then(|(text, lookup)| lookup(self, text, project));
        let command = match (make, native) {
            (Some(make), Some(native)) => {
                let start = native.split(' ').take(2).collect::<Vec<_>>().join(" ");
                project.read("Makefile")?.contains(&start).then_some(make)
            }
            (make, native) => make.or(native),
        };
        command.filter(|command| commands::missing_program(command, project).is_none())
    }
}

fn cargo(job: Job, manifest: &str, _: &dyn Project) -> Option<String> {
    let all = if manifest.contains("[workspace]") && manifest.contains("members") { " --workspace" } else { "" };
    Some(match job {
        Job::Test => format!("cargo test{all}"),
        Job::Lint => format!("cargo clippy{all} -- -D warnings"),
        Job::Build => format!("cargo build{all}"),
        Job::Typecheck => format!("cargo check{all}"),
    })
}

fn node(job: Job, manifest: &str, project: &dyn Project) -> Option<String> {
    let manifest: serde_json::Value = serde_json::from_str(manifest).ok()?;
    let (name, script) = job.names().iter().find_map(|name| Some((name, manifest["scripts"][name].as_str()?)))?;
    if script.contains("no test specified")
        || commands::never_ends(script)
        || commands::has_effects(script) && job != Job::Build
    {
        return None;
    }
    let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
    let manager = locks.iter().find(|(lock, _)| project.exists(lock)).map_or("npm", |(_, manager)| manager);
    // `bun test` is Bun's own runner, not the script.
    Some(if job == Job::Test && manager != "bun" { format!("{manager} test") } else { format!("{manager} run {name}") })
}

fn python(job: Job, manifest: &str, project: &dyn Project) -> Option<String> {
    let (tool, arguments, settings) = match job {
        Job::Test => ("pytest", "", "pytest.ini"),
        Job::Lint => ("ruff", " check .", "ruff.toml"),
        Job::Typecheck => ("mypy", " .", "mypy.ini"),
        Job::Build => return None,
    };
    let locks = [("uv.lock", "uv run "), ("poetry.lock", "poetry run ")];
    let is_usable = |lock, runner: &str| project.exists(lock) && commands::missing_program(runner, project).is_none();
    let runner = locks.iter().find(|(lock, runner)| is_usable(lock, runner)).map_or("", |(_, runner)| runner);
    let is_named_elsewhere =
        || PYTHON_SETTINGS.iter().filter_map(|name| project.read(name)).any(|text| text.contains(tool));
    (manifest.contains(tool) || project.exists(settings) || is_named_elsewhere())
        .then(|| format!("{runner}{tool}{arguments}"))
}

fn go(job: Job, _: &str, project: &dyn Project) -> Option<String> {
    let has_linter = [".golangci.yml", ".golangci.yaml", ".golangci.toml"].iter().any(|name| project.exists(name));
    let command = match job {
        Job::Test => "go test ./...",
        Job::Lint if has_linter => "golangci-lint run",
        Job::Lint => "go vet ./...",
        Job::Build | Job::Typecheck => "go build ./...",
    };
    Some(command.to_owned())
}
