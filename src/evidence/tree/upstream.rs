//! Tells commits that were pulled from those that were made here.

use std::collections::HashSet;

use super::git::{self, Git};
use super::{TreeError, WorkTree};

/// How the reference log starts an entry for a commit that was made, not fetched.
const MADE_HERE: [&str; 5] = ["commit", "cherry-pick", "revert", "am", "rebase"];

impl WorkTree {
    /// Moves the baseline of each of `paths` to its newest pulled version, and says whether any moved.
    pub fn follow_upstream(&mut self, paths: &[String]) -> Result<bool, TreeError> {
        let Some(head) = &self.memory.head else { return Ok(false) };
        let users = Git::users(&self.root);
        // Without its repository the work tree has no upstream, and every change stays the agent's.
        let list = |args: &[&str]| users.line(args).unwrap_or_default();
        let range = format!("{head}..HEAD");
        if list(&["rev-list", "-1", &range]).is_empty() {
            return Ok(false);
        }
        let unpublished = list(&["rev-list", "--ignore-missing", &range, "--not", "--remotes", "FETCH_HEAD"]);
        let log = list(&["reflog", "--all", "--format=%H %gs"]);
        let made_here: HashSet<&str> = log
            .lines()
            .filter_map(|entry| entry.split_once(' '))
            .filter(|(_, how)| is_made_here(how))
            .map(|(commit, _)| commit)
            .collect();
        let mut entries = Vec::new();
        for path in paths {
            let pathspec = format!(":(literal){path}");
            let commits = list(&["rev-list", &range, "--", &pathspec]);
            let published: Vec<&str> = commits.lines().filter(|commit| !unpublished.contains(commit)).collect();
            // Pushing a change does not make it someone else's.
            let Some(newest) = published.first().filter(|_| !published.iter().any(|commit| made_here.contains(commit)))
            else {
                continue;
            };
            if self.memory.followed.insert(path.clone(), (*newest).to_owned()).as_deref() != Some(newest) {
                let entry = users.run(&["ls-tree", "-z", newest, "--", &pathspec])?;
                let removal = format!("0 {}\t{path}", "0".repeat(newest.len()));
                entries.extend(git::fields(&entry).next().unwrap_or(removal.as_bytes()).iter().chain(&[0]));
            }
        }
        if !entries.is_empty() {
            self.reader().feed(&["update-index", "--add", "--replace", "-z", "--index-info"], &entries)?;
            self.save()?;
        }
        Ok(!entries.is_empty())
    }
}

fn is_made_here(entry: &str) -> bool {
    let action = entry.split(':').next().unwrap_or_default();
    let only_moves = action.ends_with("(start)") || action.ends_with("(finish)") || action.ends_with("(abort)");
    !only_moves && (action.ends_with("(pick)") || MADE_HERE.iter().any(|verb| action.starts_with(verb)))
}
