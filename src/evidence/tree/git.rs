//! Runs git, on the user's repository to read and on our own to write.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::TreeError;
use crate::process::Run;

const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy)]
pub struct Git<'a> {
    folder: &'a Path,
    /// Our own repository; None for the user's.
    own: Option<&'a Path>,
    borrowed_objects: Option<&'a Path>,
}

impl<'a> Git<'a> {
    /// For commands that only read.
    pub fn users(folder: &'a Path) -> Self {
        Self { folder, own: None, borrowed_objects: None }
    }

    pub fn own(root: &'a Path, repository: &'a Path) -> Self {
        Self { folder: root, own: Some(repository), borrowed_objects: None }
    }

    /// Only for commands that write no object: git would touch the user's copy instead of making its own.
    pub fn borrowing(self, objects: Option<&'a Path>) -> Self {
        Self { borrowed_objects: objects, ..self }
    }

    pub fn run(self, args: &[&str]) -> Result<Vec<u8>, TreeError> {
        self.feed(args, &[])
    }

    pub fn line(self, args: &[&str]) -> Result<String, TreeError> {
        Ok(String::from_utf8_lossy(&self.run(args)?).trim_end().to_owned())
    }

    pub fn feed(self, args: &[&str], input: &[u8]) -> Result<Vec<u8>, TreeError> {
        let mut git = Command::new("git");
        for (name, _) in std::env::vars_os() {
            let is_users_settings =
                name == "GIT_CONFIG_GLOBAL" || name == "GIT_CONFIG_NOSYSTEM" || name == "GIT_EXEC_PATH";
            if name.as_bytes().starts_with(b"GIT_") && !is_users_settings {
                git.env_remove(name);
            }
        }
        git.current_dir(self.folder).args(args).env("LC_ALL", "C");
        match self.own {
            Some(repository) => git.env("GIT_DIR", repository).env("GIT_WORK_TREE", self.folder),
            None => git.env("GIT_OPTIONAL_LOCKS", "0"),
        };
        if let Some(objects) = self.borrowed_objects {
            // Quoted, because a colon would split it.
            git.env(
                "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                format!("\"{}\"", objects.display().to_string().replace('\\', "\\\\").replace('"', "\\\"")),
            );
        }
        let output = Run { input, whole: true, ..Run::within(TIMEOUT) }.run(git).map_err(|error| {
            match self.folder.is_dir() {
                true => TreeError::NoGit(error),
                false => TreeError::Gone(self.folder.to_owned()),
            }
        })?;
        match output.succeeded() {
            true => Ok(output.stdout.into_bytes()),
            false => Err(TreeError::Git { command: args[0].to_owned(), complaint: output.complaint() }),
        }
    }
}

/// The fields of `-z` output.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

pub fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Paths as `-z --stdin` reads them.
pub fn joined(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}
