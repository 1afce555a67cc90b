//! Where the paths of a command lead.

use std::path::{Component, Path, PathBuf};

use crate::guard::shell::{Command, among, join};

/// Where a call happens. Paths are absolute, and are compared without asking the file system.
#[derive(Debug, Clone, Copy)]
pub struct Place<'a> {
    pub cwd: &'a Path,
    /// The work tree.
    pub root: &'a Path,
    pub home: Option<&'a Path>,
    pub temp: &'a [PathBuf],
    /// Our store's folder.
    pub state: &'a Path,
    /// The user's configuration folder for Finishline.
    pub config: &'a Path,
    /// The branch that is checked out in a folder.
    pub branch_in: fn(&Path) -> Option<String>,
}

impl Place<'_> {
    /// The absolute path that a word names; `None` where it starts from a variable that we do not know.
    pub(super) fn resolve(&self, folder: &str, word: &str) -> Option<PathBuf> {
        let here = ["$PWD", "${PWD}", "$(pwd)"].iter().find_map(|name| word.strip_prefix(name));
        let word = join(folder, &here.map_or(word.to_owned(), |rest| format!(".{rest}")));
        let (first, rest) = word.split_once('/').unwrap_or((&word, ""));
        let start = match first.replace(['{', '}'], "").as_str() {
            "~" | "$HOME" | "$HOME:?" => self.home?,
            "$XDG_STATE_HOME" => self.state.parent()?,
            "$XDG_CONFIG_HOME" => self.config.parent()?,
            _ if first.starts_with(['$', '`']) => return None,
            _ if first.starts_with('~') => return Some(normal(&self.home?.with_file_name(&first[1..]).join(rest))),
            _ => return Some(normal(&self.cwd.join(&word))),
        };
        Some(normal(&start.join(rest.trim_start_matches('/'))))
    }

    /// Whether the path, which may be a glob, is in one of our folders.
    pub(super) fn is_ours(&self, path: &Path) -> bool {
        [self.state, self.config].iter().any(|ours| depth(path) >= depth(ours) && agree(path, ours))
    }

    /// Whether the path, which may be a glob, is above one of our folders.
    pub(super) fn holds_ours(&self, path: &Path) -> bool {
        [self.state, self.config].iter().any(|ours| agree(path, ours))
    }

    /// Whether the command deletes a tree that is neither in the work tree nor in a temporary folder.
    pub(super) fn deletes_outside(&self, command: &Command) -> bool {
        let sifts = is_sifting_find(command);
        deleted_trees(command).into_iter().filter_map(|word| self.resolve(&command.folder, word)).any(|path| {
            let is_in = |folder: &Path| path.starts_with(folder) && (sifts || path != folder);
            // A home may itself be in a temporary folder, as in a container.
            let is_home = |temp: &Path| self.home.is_some_and(|home| path.starts_with(home) && !temp.starts_with(home));
            let holds_root = !sifts && depth(&path) <= depth(self.root) && agree(&path, self.root);
            holds_root || !is_in(self.root) && !self.temp.iter().any(|temp| is_in(temp) && !is_home(temp))
        })
    }
}

/// The folders that a command deletes, or deletes from, recursively.
pub fn deleted_trees(command: &Command) -> Vec<&str> {
    let args = || command.args().iter().map(String::as_str);
    match command.name() {
        "rm" if command.has("-r -R --recursive") => command.operands_besides(""),
        "rimraf" => command.operands_besides(""),
        "find" if args().any(|word| word == "-delete") || command.value_of("-exec -execdir") == Some("rm") => {
            let starts = args().skip_while(|word| among(word, "-H -L -P"));
            let starts: Vec<_> = starts.take_while(|word| !word.starts_with(['-', '(', '!'])).collect();
            if starts.is_empty() { vec!["."] } else { starts }
        }
        _ => Vec::new(),
    }
}

/// Whether it is a `find` that takes only some of what is in a folder.
pub fn is_sifting_find(command: &Command) -> bool {
    command.name() == "find"
        && command.has("-name -iname -path -regex -empty -mtime -mmin -newer -size -type -mindepth")
}

fn depth(path: &Path) -> usize {
    path.components().count()
}

/// Whether the two are the same as far as the shorter goes. Of a glob, only what stands before its first
/// and after its last special character is compared.
fn agree(glob: &Path, path: &Path) -> bool {
    const SPECIAL: [char; 6] = ['*', '?', '[', ']', '{', '}'];
    glob.iter().zip(path).all(|(glob, name)| {
        let (glob, name) = (glob.to_string_lossy(), name.to_string_lossy());
        match (glob.split_once(SPECIAL), glob.rsplit_once(SPECIAL)) {
            _ if glob.contains('$') => false,
            (Some(("", _)), _) if name.starts_with('.') => false,
            _ if glob.starts_with('{') => glob.split(['{', ',', '}']).any(|choice| choice == name),
            (Some((start, _)), Some((_, end))) => name.starts_with(start) && name.ends_with(end),
            _ => glob == name,
        }
    })
}

pub fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            Component::CurDir => {}
            _ => normal.push(component),
        }
    }
    normal
}
