//! The goal's folder, as the contract's reader asks about it.

use std::path::Path;

use super::WorkTree;
use crate::contract::{self, Project};

const LARGEST_FILE: u64 = 1024 * 1024;
const BUILT_INS: [&str; 14] =
    ["cd", "test", "[", "[[", "true", "false", ":", ".", "source", "exit", "echo", "printf", "command", "set"];

pub struct Folder<'a> {
    pub path: &'a Path,
    pub root: &'a Path,
}

impl Project for Folder<'_> {
    fn is_installed(&self, program: &str) -> bool {
        BUILT_INS.contains(&program) || which::which_in(program, std::env::var_os("PATH"), self.path).is_ok()
    }

    fn exists(&self, path: &str) -> bool {
        self.path.join(path).exists()
    }

    fn folder_below_settings(&self) -> String {
        let below = self.path.strip_prefix(self.root).ok().filter(|_| !self.exists("goal.toml"));
        below.map(|below| below.to_string_lossy().into_owned()).unwrap_or_default()
    }

    fn read(&self, path: &str) -> Option<String> {
        let is_shared = path == "goal.toml" && !self.exists(path);
        let file = if is_shared { self.root } else { self.path }.join(path);
        file.metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST_FILE)?;
        Some(crate::text::decode(&std::fs::read(file).ok()?))
    }
}

/// What the baseline's `goal.toml` protects, which the change under review must not be able to lift.
pub fn protected_at_baseline(tree: &WorkTree) -> Vec<String> {
    let own = tree.committed(&tree.folder().join("goal.toml")).map(|file| (file, String::new()));
    let shared = || Some((tree.committed(Path::new("goal.toml"))?, tree.folder().to_string_lossy().into_owned()));
    own.or_else(shared).map(|(file, below)| contract::protected_by(&file, &below)).unwrap_or_default()
}
