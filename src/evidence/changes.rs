//! The agent's changes, as lists, guard findings and exhibits.

use std::cell::RefCell;
use std::time::Duration;

use super::{Delta, Exhibit, TreeError, Weight, WorkTree};
use crate::contract::Phase;
use crate::engine::{ChangeKind, Changes, Finding, FindingKind};
use crate::guard::scope::Fence;
use crate::guard::weakened;
use crate::text::{self, Secrets};

const MOST_LISTED: usize = 200;
const MOST_FINDINGS: usize = 100;
const MOST_DIFFS: usize = 10;
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

impl WorkTree {
    pub fn listed<'a>(&self, changes: impl IntoIterator<Item = (&'a String, ChangeKind)>) -> Changes {
        let mut changes = changes.into_iter();
        let files: Vec<_> = changes.by_ref().take(MOST_LISTED).map(|(path, kind)| (kind, self.local(path))).collect();
        Changes { total: files.len() + changes.count(), files }
    }

    /// What differs between the last round's changes and these.
    pub fn since_last_round<'a>(&'a self, delta: &'a Delta) -> Vec<(&'a String, ChangeKind)> {
        let is_new = |(path, change): &(&String, &super::Change)| {
            self.last().get(*path).is_none_or(|last| last.digest() != change.digest())
        };
        let undone =
            self.last().keys().filter(|path| !delta.contains_key(*path)).map(|path| (path, ChangeKind::Modified));
        delta.iter().filter(is_new).map(|(path, change)| (path, change.kind)).chain(undone).collect()
    }

    /// Changes out of scope and weakened tests, each with its path from the root.
    pub fn findings(
        &self,
        delta: &Delta,
        hidden: &[String],
        terms: &Phase,
        fence: &Fence,
    ) -> Result<Vec<(String, Finding)>, TreeError> {
        let finding = |kind, path: &str, message| (path.to_owned(), Finding { kind, path: self.local(path), message });
        let mut out_of_scope = Vec::new();
        for (path, change) in delta {
            if let Some(message) =
                fence.violation(&self.local(path), change.kind).filter(|_| out_of_scope.len() < MOST_FINDINGS)
                && !self.has_only_checkout_line_ends(path, delta)?
            {
                out_of_scope.push(finding(FindingKind::Scope, path, message));
            }
        }
        let watched: Vec<&str> = delta
            .keys()
            .chain(hidden)
            .map(String::as_str)
            .filter(|path| weakened::watches(path, &terms.checks))
            .collect();
        let mut before = self.before(watched.iter().copied(), delta)?;
        let changes: Vec<_> = watched
            .iter()
            .map(|path| weakened::Change {
                path: (*path).to_owned(),
                before: before.remove(*path),
                after: self.now(path),
            })
            .collect();
        // A guard that could not read a file must not pass it.
        let failure = RefCell::new(None);
        let read_before = |path: &str| match changes.iter().find(|change| change.path == path) {
            Some(change) => change.before.clone(),
            None if !delta.contains_key(path) => self.now(path),
            None => self.before([path], delta).map_err(|error| failure.replace(Some(error))).ok()?.remove(path),
        };
        let context = weakened::Context {
            checks: &terms.checks,
            folder: &self.folder().to_string_lossy(),
            read_before: &read_before,
        };
        let weakenings =
            weakened::find(&changes, &context).into_iter().filter(|found| !fence.may_weaken(&self.local(&found.path)));
        let weakenings = weakenings.map(|found| finding(FindingKind::Weakened, &found.path, found.message));
        let findings = out_of_scope.into_iter().chain(weakenings).collect();
        failure.into_inner().map_or(Ok(findings), Err)
    }

    /// Git may store a file with LF and check it out with CRLF, so that restoring it never gives the stored bytes.
    fn has_only_checkout_line_ends(&self, path: &str, delta: &Delta) -> Result<bool, TreeError> {
        let Some(now) = self.now(path).filter(|now| now.contains("\r\n")) else { return Ok(false) };
        Ok(self.before([path], delta)?.remove(path) == Some(now.replace("\r\n", "\n")))
    }

    /// The list of changes, and the diffs of the first few files: `first`, then those changed last.
    pub fn exhibits(&self, delta: &Delta, first: &[String], secrets: &Secrets) -> Result<Vec<Exhibit>, TreeError> {
        if delta.is_empty() {
            return Ok(vec![
                Exhibit::new("work tree: no file changed since the goal was set", "").weighing(Weight::Supports),
            ]);
        }
        let list =
            delta.iter().take(2000).map(|(path, change)| format!("{} {}\n", change.kind.word(), self.local(path)));
        let title = format!("work tree: {} changed since the goal was set", text::count(delta.len(), "file"));
        let mut exhibits = vec![Exhibit::new(title, list.collect::<String>()).sharing(3)];
        let mut paths: Vec<&String> = delta
            .keys()
            .filter(|path| !self.is_private(path) && !path.ends_with(".lock") && !path.ends_with("lock.json"))
            .collect();
        paths.sort_by_cached_key(|path| {
            (!first.contains(&self.local(path)), std::cmp::Reverse(self.touched(path, delta.get(*path))))
        });
        paths.truncate(MOST_DIFFS);
        let before = self.before(paths.iter().map(|path| path.as_str()), delta)?;
        for path in paths {
            let [old, new] =
                [before.get(path).cloned(), self.now(path)].map(|text| secrets.scrub(&text.unwrap_or_default()));
            let diff = similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&old, &new);
            let diff = diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string();
            if !diff.is_empty() {
                let local = self.local(path);
                let share = if first.contains(&local) { 6 } else { 2 };
                let title = format!("diff of {} ({})", text::one_line(&local, 160), delta[path].kind.word());
                exhibits.push(Exhibit::new(title, text::clip(&diff, 16 * 1024)).sharing(share));
            }
        }
        Ok(exhibits)
    }
}
