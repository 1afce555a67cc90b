mod conditions;
mod files;
mod findings;
mod flags;
mod manual;
mod properties;
mod templates;

use std::collections::BTreeMap;

use super::*;

const INSTALLED: &str = "make just cargo go npm npx pnpm yarn bun node python python3 pytest uv poetry ruff mypy tsc \
    eslint mvn dotnet bundle mix git gh grep curl docker terraform kubectl bash sh rm sort install gofmt flutter";

/// A project with common programs, and the files given.
#[derive(Default)]
struct Folder(BTreeMap<String, String>);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        Self(files.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())).collect())
    }

    fn contract(&self, text: &str) -> Contract {
        read(&Source::Text(text.to_owned()), &Flags::default(), self).unwrap_or_else(|error| panic!("{text}: {error}"))
    }
}

impl Project for Folder {
    fn is_installed(&self, program: &str) -> bool {
        INSTALLED.split(' ').any(|known| known == program) || program.contains('/') && self.exists(program)
    }

    fn exists(&self, path: &str) -> bool {
        let path = path.trim_start_matches("./").trim_end_matches('/');
        self.0.keys().any(|file| file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
    }

    fn read(&self, path: &str) -> Option<String> {
        self.0.get(path).cloned()
    }
}

#[derive(clap::Parser)]
struct CommandLine {
    #[command(flatten)]
    flags: Flags,
}

fn try_flags(line: &str) -> Result<Flags, String> {
    let words = ["goal".to_owned()].into_iter().chain(shlex::split(line).unwrap());
    <CommandLine as clap::Parser>::try_parse_from(words).map(|line| line.flags).map_err(|error| error.to_string())
}

impl Folder {
    fn with_flags(&self, text: &str, flags: &str) -> Result<Contract, ContractError> {
        read(&Source::Text(text.to_owned()), &try_flags(flags).unwrap(), self)
    }

    fn phase(&self, text: &str) -> Phase {
        self.contract(text).phases.remove(0)
    }
}
