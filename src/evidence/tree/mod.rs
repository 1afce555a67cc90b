//! Snapshots of the work tree, in a git repository of our own.
//!
//! Its index holds the baseline and is not updated by a snapshot. So a snapshot is one `git status`: it writes no
//! object, and lists just the files that differ.

mod baseline;
mod contents;
mod git;
mod stamp;
#[cfg(test)]
mod tests;
mod upstream;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use baseline::{branch_in, root_of};
use git::Git;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stamp::Stamp;

use crate::contract::Globs;
use crate::engine::ChangeKind;
use crate::process::SpawnError;

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("{0}; snapshots need git, so install it")]
    NoGit(SpawnError),
    #[error("the work tree {} is gone; restore it, or clear the goal", .0.display())]
    Gone(PathBuf),
    #[error(
        "cannot snapshot the work tree: git {command} failed ({complaint}); check the free disk space and the files' permissions"
    )]
    Git { command: String, complaint: String },
    #[error("cannot use the snapshot in {}: {cause}; check the free disk space, or set the goal again", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("`{}` is no revision of this repository; name a commit, branch or tag", crate::text::one_line(.0, 80))]
    NoRevision(String),
    #[error("{} holds over {} untracked files; set the goal in a project's folder, or ignore them in .gitignore", .0.display(), .1)]
    TooLarge(PathBuf, usize),
    #[error("the repository no longer holds {0} as it was when the goal was set; set the goal again")]
    Lost(String),
}

/// How one file differs from the baseline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub kind: ChangeKind,
    /// None for a deleted file.
    stamp: Option<Stamp>,
}

impl Change {
    pub fn digest(&self) -> &str {
        self.stamp.as_ref().map_or("", |stamp| &stamp.digest)
    }
}

/// The files that differ from the baseline, by their paths from the root.
pub type Delta = BTreeMap<String, Change>;

#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub delta: Delta,
    /// Files that git ignores now and that were not there at the baseline.
    pub hidden: Vec<String>,
}

/// Stored beside the repository.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Memory {
    /// The user's commit at the baseline.
    head: Option<String>,
    users_objects: Option<PathBuf>,
    /// The baseline of files whose content is not kept: large ones, and protected ones that git ignores.
    stamps: BTreeMap<String, Stamp>,
    /// The files and folders that git ignored at the baseline.
    ignored: BTreeSet<String>,
    /// The `--protect` globs whose ignored files are in `stamps`.
    protected: Option<Vec<String>>,
    /// The agent's changes at the last round.
    last: Delta,
    /// What checks wrote, and the digest that they left.
    generated: BTreeMap<String, String>,
    /// The pulled commit that each file's baseline was moved to.
    followed: BTreeMap<String, String>,
    /// The text of each checklist, without secrets.
    checklists: BTreeMap<String, String>,
}

pub struct WorkTree {
    root: PathBuf,
    /// Where the goal was set, from the root.
    folder: PathBuf,
    repository: PathBuf,
    memory: Memory,
}

#[derive(Default)]
struct Status {
    changed: Vec<(ChangeKind, String)>,
    ignored: Vec<String>,
}

impl WorkTree {
    /// `home` is a private folder of the goal's. Call [`WorkTree::begin`] or [`WorkTree::load`] next.
    pub fn at(root: &Path, folder: &Path, home: &Path) -> Self {
        let folder = folder.strip_prefix(root).unwrap_or(Path::new("")).to_owned();
        Self { root: root.to_owned(), folder, repository: home.join("snapshot"), memory: Memory::default() }
    }

    pub fn load(mut self) -> Result<Self, TreeError> {
        let read = || Ok(serde_json::from_slice(&std::fs::read(self.repository.join("memory.json"))?)?);
        self.memory = read().map_err(|cause| self.file_error(cause))?;
        // Only the goal's one runner writes here, so a lock is what a killed git left behind.
        let _ = std::fs::remove_file(self.repository.join("index.lock"));
        Ok(self)
    }

    fn save(&self) -> Result<(), TreeError> {
        let draft = self.repository.join("memory.draft");
        let write = || {
            std::fs::write(&draft, serde_json::to_vec(&self.memory)?)?;
            std::fs::rename(&draft, self.repository.join("memory.json"))
        };
        write().map_err(|cause| self.file_error(cause))
    }

    fn file_error(&self, cause: std::io::Error) -> TreeError {
        TreeError::File { path: self.repository.clone(), cause }
    }

    fn git(&self) -> Git<'_> {
        Git::own(&self.root, &self.repository)
    }

    fn reader(&self) -> Git<'_> {
        self.git().borrowing(self.memory.users_objects.as_deref())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where the goal was set, from the root.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A path from the root, as seen from the goal's folder.
    pub fn local(&self, path: &str) -> String {
        let shared =
            self.folder.components().zip(Path::new(path).components()).take_while(|(ours, its)| ours == its).count();
        let ups = self.folder.components().skip(shared).map(|_| "..");
        ups.chain(path.split('/').skip(shared)).collect::<Vec<_>>().join("/")
    }

    /// A path from the goal's folder, as seen from the root.
    pub fn rooted(&self, local: &str) -> String {
        let full = crate::guard::doors::normal(&self.root.join(&self.folder).join(local));
        full.strip_prefix(&self.root).unwrap_or(&full).to_string_lossy().into_owned()
    }

    fn status(&self) -> Result<Status, TreeError> {
        let args = ["status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames"];
        let mut status = Status::default();
        for entry in git::fields(&self.reader().run(&args)?).filter(|entry| entry.len() > 3) {
            let path = git::path(&entry[3..]);
            let name = |path: PathBuf| path.to_string_lossy().into_owned();
            match entry[1] {
                b' ' => {}
                b'!' => status.ignored.push(name(path)),
                b'?' => {
                    status.changed.extend(self.files_at(path).into_iter().map(|file| (ChangeKind::Added, name(file))))
                }
                b'D' => status.changed.push((ChangeKind::Deleted, name(path))),
                _ => status.changed.push((ChangeKind::Modified, name(path))),
            }
        }
        Ok(status)
    }

    /// The path itself, or the files of the nested repository that it names.
    fn files_at(&self, path: PathBuf) -> Vec<PathBuf> {
        self.walk(path, true)
    }

    fn walk(&self, path: PathBuf, obeys_gitignore: bool) -> Vec<PathBuf> {
        let start = self.root.join(&path);
        if !start.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return vec![path];
        }
        let mut walk = ignore::WalkBuilder::new(start);
        walk.standard_filters(false).git_ignore(obeys_gitignore).git_global(obeys_gitignore).require_git(false);
        walk.filter_entry(|entry| {
            entry.file_name() != ".git" && !baseline::CACHES.iter().any(|cache| entry.file_name() == *cache)
        });
        let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        files.filter_map(|entry| entry.path().strip_prefix(&self.root).ok().map(Path::to_owned)).collect()
    }

    /// Whether git ignored this file, or a folder above it, at the baseline.
    fn is_ignored(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..=end]);
        folders.chain([path]).any(|entry| self.memory.ignored.contains(entry))
    }

    /// What differs from the baseline now. Files that `protect` matches are seen even where git ignores them.
    pub fn snapshot(&mut self, patterns: &[String], protect: &Globs) -> Result<Snapshot, TreeError> {
        let Status { mut changed, ignored } = self.status()?;
        let protected = self.protected_among(&ignored, patterns, protect);
        if self.memory.protected.as_deref() != Some(patterns) {
            self.memory.protected = Some(patterns.to_vec());
            for path in &protected {
                let stamp = Stamp::of(&self.root.join(path), None)
                    .filter(|_| self.is_ignored(path) && !self.memory.stamps.contains_key(path));
                self.memory.stamps.extend(stamp.map(|stamp| (path.clone(), stamp)));
            }
            self.save()?;
        }
        changed.extend(protected.into_iter().map(|path| (ChangeKind::Added, path)));
        changed.extend(self.memory.stamps.keys().map(|path| (ChangeKind::Modified, path.clone())));
        let mut delta = Delta::new();
        for (kind, path) in changed {
            let given = self.memory.stamps.get(&path);
            let known = self.memory.last.get(&path).and_then(|change| change.stamp.as_ref()).or(given);
            let stamp = Stamp::of(&self.root.join(&path), known);
            let kind = match (given, &stamp) {
                (Some(given), Some(now)) if given.digest == now.digest => continue,
                (Some(_), Some(_)) => ChangeKind::Modified,
                (Some(_), None) => ChangeKind::Deleted,
                (None, _) => kind,
            };
            delta.insert(path, Change { kind, stamp });
        }
        let hidden = ignored
            .into_iter()
            .filter(|path| !path.ends_with('/') && !self.is_ignored(path) && !delta.contains_key(path));
        Ok(Snapshot { hidden: hidden.collect(), delta })
    }

    /// An ignored folder is entered only where a glob names it, so that `*.lock` does not reach into build output.
    fn protected_among(&self, ignored: &[String], patterns: &[String], protect: &Globs) -> Vec<String> {
        let is_cache = |entry: &str| entry.split('/').any(|part| baseline::CACHES.contains(&part));
        let is_named = |entry: &str| {
            let local = self.local(entry);
            protect.matches(&format!("{local}*"))
                || patterns
                    .iter()
                    .any(|pattern| pattern.trim_start_matches(['.', '/']).starts_with(local.trim_start_matches('.')))
        };
        let entries = ignored
            .iter()
            .filter(|entry| !protect.is_empty() && !is_cache(entry) && (!entry.ends_with('/') || is_named(entry)));
        let files =
            entries.flat_map(|entry| self.walk(entry.into(), false)).map(|file| file.to_string_lossy().into_owned());
        files.filter(|file| protect.matches(&self.local(file))).collect()
    }

    /// The agent's part of `before`, given that the checks turned it into `after`.
    ///
    /// The agent runs the checks too, so their output may differ from what ours left. But a formatter must not take
    /// an edit off the agent: code that a check changes, and a file that `is_guarded`, are excused only in the very
    /// state that a check left them in.
    pub fn without_check_output(
        &mut self,
        mut before: Delta,
        after: &Delta,
        is_guarded: impl Fn(&str) -> bool,
    ) -> Result<Delta, TreeError> {
        let mut generated = self.memory.generated.clone();
        let state = |change: &Change| change.stamp.as_ref().map(|stamp| (stamp.touched, stamp.digest.clone()));
        let was_written = |path: &String, earlier: Option<&Change>| {
            after.get(path).is_some_and(|now| earlier.map(state) != Some(state(now)))
        };
        let is_output = |path: &String, change: &Change| {
            let left = self.memory.generated.get(path);
            let is_reproduced = after.get(path).is_some_and(|now| now.digest() == change.digest());
            let is_code = crate::guard::weakened::watches(path, &[]);
            let is_like_output = match change.kind {
                ChangeKind::Added => left.is_some() || was_written(path, Some(change)) && (is_reproduced || !is_code),
                _ => left.is_some() && was_written(path, Some(change)) && !is_code,
            };
            left.is_some_and(|digest| digest == change.digest()) || (is_like_output && !is_guarded(path))
        };
        for (path, now) in after {
            if was_written(path, before.get(path)) && before.get(path).is_none_or(|change| is_output(path, change)) {
                generated.insert(path.clone(), now.digest().to_owned());
            }
        }
        before.retain(|path, change| !is_output(path, change));
        if generated != self.memory.generated {
            self.memory.generated = generated;
            self.save()?;
        }
        Ok(before)
    }

    /// The agent's changes as the last round saw them.
    pub fn last(&self) -> &Delta {
        &self.memory.last
    }

    pub fn remember(&mut self, delta: &Delta) -> Result<(), TreeError> {
        if self.memory.last == *delta {
            return Ok(());
        }
        self.memory.last.clone_from(delta);
        self.save()
    }

    /// When this change was made. For a deletion, the latest time that it can have been.
    pub fn touched(&self, path: &str, change: Option<&Change>) -> Timestamp {
        let nearest = || self.root.join(path).ancestors().find_map(|above| above.symlink_metadata().ok());
        let stamped = change.and_then(|change| change.stamp.as_ref()).map(|stamp| stamp.touched);
        stamped.or_else(|| nearest().as_ref().map(stamp::touched)).unwrap_or(Timestamp::MAX)
    }

    /// Takes the changes that `is_given` picks into the baseline, so that they are not the agent's.
    /// Says whether there were any.
    pub fn adopt(&mut self, delta: &Delta, is_given: impl Fn(&Self, &str, &Change) -> bool) -> Result<bool, TreeError> {
        let paths: Vec<PathBuf> =
            delta.iter().filter(|(path, change)| is_given(self, path, change)).map(|(path, _)| path.into()).collect();
        if paths.is_empty() {
            return Ok(false);
        }
        self.take_as_given(paths)?;
        self.save().map(|()| true)
    }
}
