//! Records the work tree as it was when the goal was set, and moves that record where others changed files.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::git::{self, Git};
use super::stamp::{LARGEST_READ, Stamp};
use super::{Memory, TreeError, WorkTree};
use crate::guard::weakened::watches;

const MOST_UNTRACKED_FILES: usize = 200_000;

/// Files are kept as they are on disk, and none of the user's filters, hooks or monitors runs.
const SETTINGS: &str = "[core]
repositoryformatversion = 1
autocrlf = false
fsmonitor = false
hooksPath = /dev/null
splitIndex = false
sparseCheckout = false
ignoreStat = false
untrackedCache = false
logAllRefUpdates = false
compression = 1
fsync = none
[user]
name = finishline
email = finishline@localhost
[extensions]
";
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";
/// What running the tests leaves behind, also in projects that do not ignore it.
pub const CACHES: [&str; 7] =
    ["__pycache__", "node_modules", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".DS_Store"];

/// The top of the repository that would track `folder`, else `folder` itself.
pub fn root_of(folder: &Path) -> PathBuf {
    let git = Git::users(folder);
    let top = git.line(&["rev-parse", "--show-toplevel"]).ok().map(PathBuf::from);
    top.filter(|top| top == folder || git.run(&["check-ignore", "-q", "."]).is_err())
        .unwrap_or_else(|| folder.to_owned())
}

/// None outside a repository, and where no branch is checked out.
pub fn branch_in(folder: &Path) -> Option<String> {
    Git::users(folder).line(&["symbolic-ref", "--short", "HEAD"]).ok()
}

impl WorkTree {
    /// Takes the baseline: the files as they are now, or as they were where `HEAD` parted from the revision `since`.
    /// `state` is our state folder, which is left out should it lie in the work tree.
    pub fn begin(mut self, state: &Path, since: Option<&str>) -> Result<Self, TreeError> {
        let users = Git::users(&self.root);
        let ask = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--show-object-format"];
        let paths = ["--git-path", "objects", "--git-path", "index", "--git-path", "info/exclude"];
        let answer = match users.line(&[&ask[..], &paths].concat()) {
            Err(TreeError::Git { .. }) => String::new(),
            answer => answer?,
        };
        let repository = match answer.lines().collect::<Vec<_>>()[..] {
            [top, format, objects, index, exclude] if Path::new(top) == self.root => {
                Some((format, objects, index, exclude))
            }
            _ => None,
        };
        let commit = |name: &str| {
            let name = format!("{name}^{{commit}}");
            repository.and_then(|_| users.line(&["rev-parse", "-q", "--verify", "--end-of-options", &name]).ok())
        };
        let since = match since {
            // A folder without a commit has nothing to compare with.
            Some("HEAD") => commit("HEAD"),
            Some(name) => {
                let named = commit(name).ok_or_else(|| TreeError::NoRevision(name.to_owned()))?;
                // A shallow clone may not reach back to where they parted.
                Some(users.line(&["merge-base", &named, "HEAD"]).unwrap_or(named))
            }
            None => None,
        };
        self.memory = Memory {
            head: since.clone().or_else(|| commit("HEAD")),
            users_objects: repository.map(|(_, objects, ..)| objects.into()),
            ..Memory::default()
        };
        let (format, _, index, exclude) = repository.unwrap_or(("sha1", "", "", ""));
        self.create_repository(format, Path::new(index), Path::new(exclude), state)
            .map_err(|cause| self.file_error(cause))?;

        if let Some(commit) = &since {
            self.reader().run(&["read-tree", "--reset", "-i", commit])?;
        }
        self.track_everything(since.is_none())?;
        self.commit_index()?;
        self.memory.ignored = self.status()?.ignored.into_iter().collect();
        self.save()?;
        Ok(self)
    }

    /// A file, by its path from the root, in the commit that the baseline was taken at.
    pub fn committed(&self, path: &Path) -> Option<String> {
        let name = format!("{}:{}", self.memory.head.as_ref()?, path.display());
        Git::users(&self.root).run(&["cat-file", "blob", &name]).ok().map(|bytes| crate::text::decode(&bytes))
    }

    fn create_repository(&self, format: &str, index: &Path, exclude: &Path, state: &Path) -> std::io::Result<()> {
        let own = &self.repository;
        ["objects", "refs", "info"].iter().try_for_each(|name| std::fs::create_dir_all(own.join(name)))?;
        std::fs::write(own.join("HEAD"), "ref: refs/heads/baseline\n")?;
        std::fs::write(own.join("config"), format!("{SETTINGS}objectFormat = {format}\n"))?;
        std::fs::write(own.join("info/attributes"), ATTRIBUTES)?;
        let state = state.strip_prefix(&self.root).map(|state| format!("/{}", state.display())).unwrap_or_default();
        let ours = format!("\n{}\n{state}\n", CACHES.join("\n"));
        std::fs::write(own.join("info/exclude"), [std::fs::read(exclude).unwrap_or_default(), ours.into()].concat())?;
        // The user's index saves hashing every file. Its time tells git which entries to distrust.
        let siblings = index.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        for file in siblings
            .filter(|file| file.path() == index || file.file_name().to_string_lossy().starts_with("sharedindex."))
        {
            let (copy, written) = (own.join(file.file_name()), file.metadata()?.modified()?);
            std::fs::copy(file.path(), &copy)?;
            File::open(&copy)?.set_modified(written)?;
        }
        Ok(())
    }

    /// Leaves only plain entries in the index: git would look neither into submodules nor at files marked unchanged.
    fn track_everything(&mut self, takes_present: bool) -> Result<(), TreeError> {
        let mut special = Vec::new();
        for entry in git::fields(&self.reader().run(&["ls-files", "-z", "-v", "--stage"])?) {
            let tab = memchr::memchr(b'\t', entry).unwrap_or(0);
            if !entry.starts_with(b"H ") || entry[2..].starts_with(b"160000") {
                special.push(git::path(&entry[tab + 1..]));
            }
        }
        self.reader()
            .feed(&["update-index", "--no-split-index", "--force-remove", "-z", "--stdin"], &git::joined(&special))?;
        if takes_present {
            let listed = self.reader().run(&["ls-files", "-z", "--modified", "--others", "--exclude-standard"])?;
            special.extend(git::fields(&listed).map(git::path));
        }
        let paths: Vec<_> = special.into_iter().flat_map(|path| self.files_at(path)).collect();
        if paths.len() > MOST_UNTRACKED_FILES {
            return Err(TreeError::TooLarge(self.root.clone(), MOST_UNTRACKED_FILES));
        }
        self.take_as_given(paths)
    }

    /// Makes these files, as they are now, part of the baseline.
    pub(super) fn take_as_given(&mut self, paths: Vec<PathBuf>) -> Result<(), TreeError> {
        let (mut kept, mut dropped) = (Vec::new(), Vec::new());
        let secrets = crate::process::secrets();
        for path in paths {
            let (name, file) = (path.to_string_lossy().into_owned(), self.root.join(&path));
            let is_readable = file.symlink_metadata().is_ok_and(|found| {
                found.is_symlink() || (found.is_file() && found.len() <= LARGEST_READ && File::open(&file).is_ok())
            });
            self.memory.last.remove(&name);
            // Secrets are not copied, but for those in code, which the guard on tests must be able to compare.
            let is_secret = self.is_ignored(&name)
                || name.rsplit('/').next().is_some_and(|file| file.starts_with(".env"))
                || (!watches(&name, &[]) && self.now(&name).is_some_and(|text| secrets.are_in(&text)));
            if self.memory.stamps.remove(&name).is_none() && !is_secret && is_readable {
                kept.push(path);
            } else {
                self.memory.stamps.extend(Stamp::of(&file, None).map(|stamp| (name, stamp)));
                dropped.push(path);
            }
        }
        for (options, paths) in [(["--force-remove", "--remove"], dropped), (["--add", "--replace"], kept)] {
            if !paths.is_empty() {
                self.git().feed(
                    &[&["update-index", "--remove"], &options[..], &["-z", "--stdin"]].concat(),
                    &git::joined(&paths),
                )?;
            }
        }
        Ok(())
    }

    /// Without a commit, `git status` would list every file as new.
    fn commit_index(&self) -> Result<(), TreeError> {
        let tree = self.git().line(&["write-tree", "--missing-ok"])?;
        let commit = self.git().line(&["commit-tree", "--no-gpg-sign", "-m", "baseline", &tree])?;
        std::fs::write(self.repository.join("HEAD"), commit + "\n").map_err(|cause| self.file_error(cause))
    }
}
