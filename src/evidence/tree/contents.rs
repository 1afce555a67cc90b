//! Reads files of the work tree, as they are and as they were.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::stamp::LARGEST_READ;
use super::{Delta, TreeError, WorkTree, git};
use crate::contract::Contract;
use crate::engine::ChangeKind;
use crate::text::{self, Secrets};

impl WorkTree {
    /// The text that these files had at the baseline. Files that were absent, large or binary are left out.
    pub fn before<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a str>,
        delta: &Delta,
    ) -> Result<BTreeMap<String, String>, TreeError> {
        let was_kept = |path: &&str| {
            !path.contains(['\n', '\r'])
                && !self.memory.stamps.contains_key(*path)
                && delta.get(*path).is_none_or(|change| change.kind != ChangeKind::Added)
        };
        let paths: Vec<&str> = paths.into_iter().filter(was_kept).collect();
        let ask = |mode: &str, paths: &[&str]| match paths {
            [] => Ok(Vec::new()),
            _ => self.reader().feed(
                &["cat-file", mode],
                paths.iter().map(|path| format!(":0:{path}\n")).collect::<String>().as_bytes(),
            ),
        };
        let mut wanted = Vec::new();
        for (path, size) in
            paths.iter().zip(String::from_utf8_lossy(&ask("--batch-check=%(objectsize)", &paths)?).lines())
        {
            match size.parse::<usize>() {
                Ok(size) if size as u64 <= LARGEST_READ => wanted.push((*path, size)),
                Err(_) if delta.contains_key(*path) => return Err(TreeError::Lost(text::one_line(path, 200))),
                _ => {}
            }
        }
        let blobs = ask("--batch=", &wanted.iter().map(|(path, _)| *path).collect::<Vec<_>>())?;
        let mut texts = BTreeMap::new();
        let mut rest = &blobs[..];
        for (path, size) in wanted {
            // Each blob stands between an empty header line and a line break.
            let blob = rest.get(1..=size).unwrap_or_default();
            texts.extend(as_text(blob).map(|text| (path.to_owned(), text)));
            rest = rest.get(size + 2..).unwrap_or_default();
        }
        Ok(texts)
    }

    /// Copies the checklists that were changed after `since`. The baseline lacks one that is ignored or holds a secret.
    pub fn copy_checklists(
        &mut self,
        contract: &Contract,
        since: Timestamp,
        secrets: &Secrets,
    ) -> Result<(), TreeError> {
        for path in contract.phases.iter().flat_map(|phase| &phase.checklists) {
            let path = self.rooted(path);
            if let Some(text) = self.now(&path).filter(|_| self.touched(&path, None) > since) {
                self.memory.checklists.insert(path, secrets.scrub(&text));
                self.save()?;
            }
        }
        Ok(())
    }

    pub fn copy_of(&self, checklist: &str) -> Option<String> {
        self.memory.checklists.get(checklist).cloned()
    }

    /// The file's text, unless it is absent, a link, binary, or longer than `most` bytes.
    pub fn text_within(&self, path: &str, most: u64) -> Option<String> {
        let file = self.root.join(path);
        file.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= most)?;
        as_text(&std::fs::read(file).ok()?)
    }

    pub fn now(&self, path: &str) -> Option<String> {
        self.text_within(path, LARGEST_READ)
    }

    /// Whether a judge may see this changed file's content: protected files that git ignores are only named.
    pub fn is_private(&self, path: &str) -> bool {
        self.is_ignored(path)
    }

    /// The files that git would track, sorted. Links are among them; what lies behind a linked folder is not.
    pub fn visible(&self) -> Result<Vec<String>, TreeError> {
        let list = |which: &[&str]| self.reader().run(&[&["ls-files", "-z"], which].concat());
        let (tracked, untracked) = (list(&["--cached"])?, list(&["--others", "--exclude-standard"])?);
        let name = |path: PathBuf| path.to_string_lossy().into_owned();
        let untracked = git::fields(&untracked).flat_map(|path| self.files_at(git::path(path))).map(name);
        // Taking a file out of .gitignore does not show it to the judge.
        let mut files: Vec<String> = untracked.filter(|path| !self.is_ignored(path)).collect();
        let mut folders = BTreeMap::new();
        let mut is_in_place = |path: &PathBuf| {
            let folder = self.root.join(path.parent().unwrap_or(Path::new("")));
            let is_real = *folders
                .entry(folder.clone())
                .or_insert_with(|| folder.canonicalize().is_ok_and(|real| real == folder));
            is_real && self.root.join(path).symlink_metadata().is_ok()
        };
        files.extend(git::fields(&tracked).map(git::path).filter(|path| is_in_place(path)).map(name));
        files.sort_unstable();
        files.dedup();
        Ok(files)
    }
}

fn as_text(bytes: &[u8]) -> Option<String> {
    Some(text::decode(bytes)).filter(|text| !text.contains('\0'))
}
