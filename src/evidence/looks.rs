//! Shows the judge files: read-only, inside the work tree, and never those that git ignores.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use super::{Exhibit, TreeError, Weight, WorkTree};
use crate::contract::{Globs, globs};
use crate::text::{self, Secrets};

const LARGEST_FILE: u64 = 8 * 1024 * 1024;
/// More than a prompt can hold.
const KEPT: usize = 32 * 1024;
const LOOK_SHARE: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Look {
    Read { path: String, from_line: usize },
    Search { regex: String, within: Option<String> },
    List(String),
}

pub struct Viewer<'a> {
    tree: &'a WorkTree,
    files: Vec<String>,
    secrets: &'a Secrets,
    cancel: &'a dyn Fn() -> bool,
}

impl<'a> Viewer<'a> {
    pub fn new(tree: &'a WorkTree, secrets: &'a Secrets, cancel: &'a dyn Fn() -> bool) -> Result<Self, TreeError> {
        Ok(Self { tree, files: tree.visible()?, secrets, cancel })
    }

    pub fn look(&self, look: &Look) -> Exhibit {
        let (asked, seen) = match look {
            Look::Read { path, from_line } => (format!("read {path}"), self.read(path, *from_line)),
            Look::Search { regex, within } => {
                let place = within.as_ref().map_or(String::new(), |glob| format!(" in {glob}"));
                (format!("search /{regex}/{place}"), self.search(regex, within.as_deref()))
            }
            Look::List(glob) => (format!("list {glob}"), self.list(glob)),
        };
        let asked = text::one_line(&asked, 160);
        match seen {
            Ok((totals, body)) => Exhibit::new(format!("{asked}: {totals}"), body).sharing(LOOK_SHARE),
            Err(why) => Exhibit::new(format!("{asked}: {}", text::one_line(&why, 200)), "")
                .weighing(Weight::None("nothing was seen")),
        }
    }

    /// The path from the root of the visible file that `path` leads to.
    fn resolve(&self, path: &str) -> Result<String, &'static str> {
        let root = self.tree.root();
        let full = root.join(self.tree.folder()).join(path);
        let leaves = |path: &str| Path::new(path).is_absolute() || path.contains("..");
        let refusal = "refused, it is outside the work tree or ignored";
        let real = full.canonicalize().map_err(|_| if leaves(path) { refusal } else { "no such file" })?;
        let inside = real.strip_prefix(root).map_err(|_| refusal)?.to_string_lossy().into_owned();
        match self.files.binary_search(&inside) {
            Ok(_) => Ok(inside),
            Err(_) if real.is_dir() => Err("it is a folder, so list it"),
            Err(_) => Err(refusal),
        }
    }

    fn read(&self, path: &str, from_line: usize) -> Result<(String, String), String> {
        let file = self.resolve(path)?;
        let Some(content) = self.tree.text_within(&file, LARGEST_FILE) else {
            let size = self.tree.root().join(file).metadata().map_or(0, |file| file.len());
            return Ok((format!("binary or very large, {size} bytes"), String::new()));
        };
        let start = if from_line > 1 { format!(", from line {from_line}") } else { String::new() };
        let shown: String =
            self.secrets.scrub(&content).split_inclusive('\n').skip(from_line.saturating_sub(1)).collect();
        Ok((format!("{}{start}", text::count(content.lines().count(), "line")), text::clip(&shown, KEPT)))
    }

    fn matching(&self, glob: Option<&str>) -> Result<impl Iterator<Item = (&String, String)>, String> {
        let glob = glob.filter(|glob| !["", ".", "./", "**"].contains(glob));
        let wanted: Option<Globs> =
            glob.map(|glob| globs(&[glob.to_owned()])).transpose().map_err(|error| error.to_string())?;
        let files = self.files.iter().map(|file| (file, self.tree.local(file)));
        Ok(files.filter(move |(_, local)| wanted.as_ref().is_none_or(|wanted| wanted.matches(local))))
    }

    /// A look that was cut short would pass for a complete one, so it is given up whole.
    fn text_of(&self, at: usize, file: &str) -> Result<Option<String>, String> {
        match at % 256 == 255 && (self.cancel)() {
            true => Err("cancelled".to_owned()),
            false => Ok(self.tree.text_within(file, LARGEST_FILE)),
        }
    }

    fn search(&self, regex: &str, within: Option<&str>) -> Result<(String, String), String> {
        let regex = regex::RegexBuilder::new(regex)
            .multi_line(true)
            .crlf(true)
            .build()
            .map_err(|error| format!("not a valid regex: {error}"))?;
        let (mut matches, mut with, mut without, mut unread, mut lines) = (0, Vec::new(), Vec::new(), 0, String::new());
        for (at, (file, local)) in self.matching(within)?.enumerate() {
            let Some(content) = self.text_of(at, file)? else {
                unread += 1;
                continue;
            };
            // Secrets are hidden before matching, or a search could spell one out.
            let content = if regex.is_match(&content) { self.secrets.scrub(&content) } else { String::new() };
            let (before, mut number, mut counted) = (matches, 1, 0);
            for found in regex.find_iter(&content).filter(|_| !content.is_empty()) {
                matches += 1;
                if lines.len() < KEPT {
                    number += content[counted..found.start()].matches('\n').count();
                    counted = found.start();
                    let line = content[content[..counted].rfind('\n').map_or(0, |end| end + 1)..]
                        .lines()
                        .next()
                        .unwrap_or_default();
                    let _ = writeln!(lines, "{local}:{number}: {}", text::clip(line.trim(), 160));
                }
            }
            if matches > before { &mut with } else { &mut without }.push(local);
        }
        if with.is_empty() && without.is_empty() {
            return Err("there is no text file to search there; list the folders first".to_owned());
        }
        // "Every post has X" is decided by the files without a match that are like those with one.
        let kind = |path: &str| {
            (Path::new(path).parent().map(Path::to_owned), Path::new(path).extension().map(ToOwned::to_owned))
        };
        let kinds: BTreeSet<_> = with.iter().map(|path| kind(path)).collect();
        let (alike, others): (Vec<_>, Vec<_>) =
            without.iter().map(String::as_str).partition(|path| kinds.contains(&kind(path)));
        let mut body = String::new();
        for (label, files) in [
            ("Of the same folder and type as a match, but without one", &alike),
            ("Other files without a match", &others),
        ] {
            let shown = files.len().min(if label.starts_with("Of") || within.is_some() { 60 } else { 15 });
            let cut = if shown < files.len() { format!(", list cut to {shown}") } else { String::new() };
            let _ = writeln!(body, "{label} ({}{cut}): {}", files.len(), files[..shown].join(", "));
        }
        let matches = if matches == 1 { "1 match".to_owned() } else { format!("{matches} matches") };
        let skipped =
            if unread == 0 { String::new() } else { format!("; {unread} binary, linked or very large not searched") };
        let totals = format!(
            "{matches} in {}, {} without a match{skipped}",
            text::count(with.len(), "file"),
            text::count(without.len(), "file")
        );
        Ok((totals, body + &lines))
    }

    /// The longest files come first, so that "each file is under N lines" is decided even if the list is cut.
    fn list(&self, glob: &str) -> Result<(String, String), String> {
        let mut files = Vec::new();
        for (at, (file, local)) in self.matching(Some(glob))?.enumerate() {
            files.push((self.text_of(at, file)?.map(|content| content.lines().count()), local));
        }
        files.sort_by_key(|(lines, _)| std::cmp::Reverse(*lines));
        let counts = || files.iter().filter_map(|(lines, _)| *lines);
        let totals = format!(
            "{}, {} lines in all, the longest has {}",
            text::count(files.len(), "file"),
            counts().sum::<usize>(),
            counts().max().unwrap_or(0)
        );
        let row = |(lines, path): &(Option<usize>, String)| {
            format!(
                "{path}: {}\n",
                lines.map_or("binary, linked or very large".to_owned(), |lines| text::count(lines, "line"))
            )
        };
        Ok((totals, files.iter().take(KEPT / 8).map(row).collect()))
    }

    /// A goal may ask for build output, which is shown to exist but not read.
    fn ignored_but_present(&self, name: &str) -> Option<Exhibit> {
        let root = self.tree.root();
        let real =
            root.join(self.tree.folder()).join(name).canonicalize().ok().filter(|real| real.starts_with(root))?;
        Some(Exhibit::new(
            format!("{name} exists, {} bytes; it is ignored by git, so it is not shown", real.metadata().ok()?.len()),
            "",
        ))
    }

    /// The files and folders that `condition` names, and the names that lead nowhere.
    pub fn named_in(&self, condition: &str) -> (Vec<Exhibit>, Vec<String>) {
        const MOST: usize = 8;
        let (mut exhibits, mut missing, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
        let words = condition.split(|c: char| !(c.is_alphanumeric() || "._-/".contains(c)));
        let ascii_words = condition.split(|c: char| !(c.is_ascii_alphanumeric() || "._-/".contains(c)));
        for name in
            words.chain(ascii_words).map(|word| word.trim_end_matches('.')).filter(|word| seen.insert(*word)).take(400)
        {
            let has_type = name.rsplit_once('.').is_some_and(|(_, kind)| {
                (1..=5).contains(&kind.len()) && kind.starts_with(|c: char| c.is_ascii_lowercase())
            });
            let is_path = has_type || name.contains('/');
            let by_suffix = || {
                let suffix = format!("/{name}");
                self.files.iter().find(|file| has_type && file.ends_with(&suffix)).map(|file| self.tree.local(file))
            };
            let read = |path: String| Look::Read { path, from_line: 1 };
            let look = match self.resolve(name) {
                Ok(_) if is_path || name.starts_with(char::is_uppercase) => Some(read(name.to_owned())),
                Err(why) if why.contains("folder") && name.contains('/') => Some(Look::List(name.to_owned())),
                Err("no such file") if has_type => by_suffix().map(read).or_else(|| {
                    missing.extend((name.is_ascii() && name.len() > 3).then(|| name.to_owned()));
                    None
                }),
                Err(why) if has_type && why.contains("ignored") => {
                    exhibits.extend(self.ignored_but_present(name).filter(|_| exhibits.len() < MOST));
                    None
                }
                _ => None,
            };
            exhibits.extend(look.filter(|_| exhibits.len() < MOST).map(|look| self.look(&look).sharing(6)));
        }
        (exhibits, missing)
    }
}
