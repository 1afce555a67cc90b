//! What every agent's `install`, `uninstall` and `diagnose` share.

mod settings;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

pub use settings::Settings;

use crate::referee::AGENT_PID;

/// A hook that referees a stop also waits, so its time-out must outlast any wait. Waits end at their check-in.
pub const STOP_TIMEOUT_SECONDS: u64 = 7 * 24 * 3600;
/// Stands in each file and command that we install, so that ours are told from the user's.
pub const SIGNATURE: &str = "finishline";

/// The skills that come with every integration: folder name and text.
pub const SKILLS: [(&str, &str); 2] = [
    ("goal-mode", include_str!("../../../integrations/claude/skills/goal-mode/SKILL.md")),
    ("goal-author", include_str!("../../../integrations/claude/skills/goal-author/SKILL.md")),
];

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("cannot use {}: {cause}; check its permissions and try again", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("{} was left untouched, because it cannot be understood: {cause}; mend it and try again", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("{} was left untouched, because it is not ours; move it away and try again", .0.display())]
    Taken(PathBuf),
    #[error("{0}")]
    Other(String),
}

fn at(path: &Path) -> impl Fn(std::io::Error) -> SetupError {
    move |cause| SetupError::File { path: path.to_owned(), cause }
}

/// One line of `goal doctor`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Diagnosis {
    pub finding: String,
    /// How to mend it; None where all is well.
    pub remedy: Option<String>,
}

impl Diagnosis {
    pub fn fine(finding: impl Into<String>) -> Self {
        Self { finding: finding.into(), remedy: None }
    }

    pub fn fault(finding: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { finding: finding.into(), remedy: Some(remedy.into()) }
    }
}

#[derive(Debug, Clone)]
pub struct Installation {
    pub home: PathBuf,
    /// This program, by its full path: an agent's PATH may not have it.
    pub binary: PathBuf,
    /// Our own folder, for what `uninstall` needs to know.
    pub data: PathBuf,
}

impl Installation {
    /// The folder that `variable` names, else `default` below the home folder.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        std::env::var_os(variable)
            .filter(|path| !path.is_empty())
            .map_or_else(|| self.home.join(default), PathBuf::from)
    }

    /// The shell command for a hook. It always exits 0, because agents take some failures for "block".
    pub fn hook_command(&self, agent: &str) -> String {
        let notice =
            format!(r#"{{"systemMessage":"The {SIGNATURE} hook failed, so no goal is enforced. Run: goal doctor"}}"#);
        format!("{AGENT_PID}=$PPID {} hook {agent} 2>/dev/null || echo '{notice}'", quoted(&self.binary))
    }
}

/// The shell command for a before-tool hook in a driven run, for an agent whose protocol does not show every call.
/// It applies the goal's doors, though our installed hooks are inert.
pub fn gate_command(agent: &str, goal_id: &str) -> std::io::Result<String> {
    Ok(format!("{} hook {agent} --gate {goal_id}", quoted(&std::env::current_exe()?)))
}

fn quoted(path: &Path) -> String {
    // Only a NUL cannot be quoted, and no path holds one.
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}

/// The file's text, or None if it does not exist.
fn read(path: &Path) -> Result<Option<String>, SetupError> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(at(path)),
    }
}

/// Replaces a file in one step, keeping its mode and any link to it.
pub fn write(path: &Path, text: &str) -> Result<(), SetupError> {
    let dangling = |_| path.with_file_name("").join(path.read_link().unwrap_or(path.to_owned()));
    let target = path.canonicalize().unwrap_or_else(dangling);
    let replace = || {
        let folder = target.parent().ok_or(ErrorKind::InvalidInput)?;
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes())?;
        if let Ok(old) = target.metadata() {
            if old.permissions().readonly() {
                return Err(ErrorKind::PermissionDenied.into());
            }
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().sync_all()?;
        draft.persist(&target).map(drop).map_err(|error| error.error)
    };
    replace().map_err(at(path))
}

fn is_ours(text: &str) -> bool {
    text.to_lowercase().contains(SIGNATURE)
}

/// Writes files of our own, each holding the [`SIGNATURE`]. If the user has a file in the way, none is written.
pub fn place(files: &[(PathBuf, String)]) -> Result<(), SetupError> {
    for (path, _) in files {
        if read(path)?.is_some_and(|text| !is_ours(&text)) {
            return Err(SetupError::Taken(path.clone()));
        }
    }
    files.iter().try_for_each(|(path, text)| write(path, text))
}

/// Whether [`place`] would change nothing.
pub fn are_placed(files: &[(PathBuf, String)]) -> bool {
    files.iter().all(|(path, text)| std::fs::read_to_string(path).is_ok_and(|found| found == *text))
}

/// Removes what [`place`] wrote, and the folders below `keep` that this leaves empty.
pub fn take_back(files: &[(PathBuf, String)], keep: &Path) -> Result<(), SetupError> {
    for (path, _) in files {
        if read(path)?.is_some_and(|text| is_ours(&text)) {
            std::fs::remove_file(path).map_err(at(path))?;
            let _ = path.ancestors().skip(1).take_while(|folder| *folder != keep).try_for_each(std::fs::remove_dir);
        }
    }
    Ok(())
}

/// The [`SKILLS`] as files for [`place`].
pub fn skills_in(folder: &Path) -> Vec<(PathBuf, String)> {
    SKILLS.iter().map(|(name, text)| (folder.join(name).join("SKILL.md"), (*text).to_owned())).collect()
}
