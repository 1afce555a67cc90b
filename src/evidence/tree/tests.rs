//! Snapshots and looks, on real folders with the real git.

use tempfile::TempDir;

use super::*;
use crate::contract::globs;
use crate::evidence::{Look, Viewer, Weight};
use crate::process::{Run, shell};
use crate::text::Secrets;

const REPOSITORY: &str = "git init -q .; echo one > a.txt; mkdir src; echo two > src/b.txt; echo '.env\nbuild/' > .gitignore; git add .; git commit -qm start";

struct Place(TempDir);

impl Place {
    fn with(script: &str) -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(place.work()).unwrap();
        place.sh(script);
        place
    }

    fn work(&self) -> PathBuf {
        self.0.path().canonicalize().unwrap().join("work")
    }

    fn sh(&self, script: &str) -> String {
        let mut command = shell(&format!("set -e; {script}"));
        command.current_dir(self.work()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.envs(
            ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"]
                .map(|name| (name, "test")),
        );
        let output = Run::within(std::time::Duration::from_secs(120)).run(command).unwrap();
        assert!(output.succeeded(), "{}", output.complaint());
        output.stdout.text()
    }

    fn begin(&self, since: Option<&str>) -> WorkTree {
        WorkTree::at(&self.work(), &self.work(), self.0.path()).begin(Path::new("/state"), since).unwrap()
    }
}

fn delta(tree: &mut WorkTree, protect: &[&str]) -> Delta {
    let patterns: Vec<String> = protect.iter().map(|glob| (*glob).to_owned()).collect();
    tree.snapshot(&patterns, &globs(&patterns).unwrap()).unwrap().delta
}

fn listed(delta: &Delta) -> Vec<String> {
    delta.iter().map(|(path, change)| format!("{} {path}", change.kind.word())).collect()
}

#[test]
fn changes_are_seen_with_or_without_a_repository_which_stays_untouched() {
    for start in [
        REPOSITORY,
        "echo one > a.txt; mkdir src; echo two > src/b.txt",
        "git init -q --object-format=sha256 .; echo one > a.txt; mkdir src; echo two > src/b.txt",
    ] {
        let place = Place::with(&format!(
            "{start}; echo dirty >> a.txt; echo mine > 'ü n.txt'; echo one > copy.txt; mkdir -p .git"
        ));
        let fingerprint = || place.sh("find .git -type f -printf '%p %s %T@\\n' | sort");
        let before = fingerprint();
        let mut tree = place.begin(None);
        assert_eq!(listed(&delta(&mut tree, &[])), [""; 0], "the user's own uncommitted work is the baseline");
        place.sh("echo new > a.txt; rm src/b.txt; echo x > c.txt; touch 'ü n.txt'");
        let changes = delta(&mut tree, &[]);
        assert_eq!(listed(&changes), ["modified a.txt", "added c.txt", "deleted src/b.txt"]);
        let texts = tree.before(changes.keys().map(String::as_str), &changes).unwrap();
        assert_eq!(texts.into_values().collect::<Vec<_>>(), ["one\ndirty\n", "two\n"]);
        assert_eq!(fingerprint(), before);
    }
}

#[test]
fn committing_ignoring_or_marking_a_file_does_not_hide_it() {
    let place = Place::with(&format!(
        "{REPOSITORY}; git update-index --assume-unchanged src/b.txt; git update-index --split-index; echo K=1 > .env"
    ));
    let mut tree = place.begin(None);
    assert!(delta(&mut tree, &[".env"]).is_empty());
    place.sh("echo a.txt >> .gitignore; echo x > a.txt; git commit -qam hide; echo x > src/b.txt; echo K=2 > .env; mkdir build; echo x > build/out");
    assert_eq!(
        listed(&delta(&mut tree, &[".env"])),
        ["modified .env", "modified .gitignore", "modified a.txt", "modified src/b.txt"]
    );
}

#[test]
fn files_in_submodules_and_large_files_are_seen() {
    let nested = "git init -q lib; echo one > lib/c.txt; git -C lib add .; git -C lib commit -qm lib; git add lib 2>/dev/null; truncate -s 2G big.bin";
    let place = Place::with(&format!("{REPOSITORY}; {nested}"));
    let mut tree = place.begin(None);
    assert_eq!(listed(&delta(&mut tree, &[])), [""; 0]);
    place.sh("echo two > lib/c.txt; echo x > lib/d.txt; git init -q new; echo x > new/e.txt; echo x >> big.bin");
    assert_eq!(
        listed(&delta(&mut tree, &[])),
        ["modified big.bin", "modified lib/c.txt", "added lib/d.txt", "added new/e.txt"]
    );
}

#[test]
fn a_revision_can_be_the_baseline() {
    let place = Place::with(&format!("{REPOSITORY}; echo x > a.txt; git commit -qam next; echo x > c.txt"));
    assert_eq!(listed(&delta(&mut place.begin(Some("HEAD~1")), &[])), ["modified a.txt", "added c.txt"]);
}

#[test]
fn what_a_check_writes_is_not_the_agents_but_what_it_reformats_is() {
    let place = Place::with(REPOSITORY);
    let mut tree = place.begin(None);
    for turn in 0..2 {
        place.sh("echo agent >> a.txt");
        let before = delta(&mut tree, &[]);
        place.sh(&format!("echo {turn} > report.xml; echo {turn} > src/b.txt; echo formatted >> a.txt"));
        let after = delta(&mut tree, &[]);
        assert_eq!(listed(&tree.without_check_output(before, &after, |_| false).unwrap()), ["modified a.txt"]);
    }
}

#[test]
fn pulled_commits_are_not_the_agents_but_pushed_ones_are() {
    let place = Place::with(&format!(
        "{REPOSITORY}; git clone -q --bare . ../remote; git remote add origin ../remote; git clone -q ../remote ../other"
    ));
    let mut tree = place.begin(None);
    place.sh("cd ../other; echo theirs > a.txt; git rm -q .gitignore; git commit -qam theirs; git push -q");
    place.sh("echo ours > src/b.txt; git commit -qam ours; git pull -q --rebase origin HEAD; git push -q origin HEAD");
    let paths: Vec<String> = delta(&mut tree, &[]).into_keys().collect();
    assert!(tree.follow_upstream(&paths).unwrap());
    assert_eq!(listed(&delta(&mut tree, &[])), ["modified src/b.txt"]);
}

fn look(place: &Place, look: Look) -> crate::evidence::Exhibit {
    Viewer::new(&place.begin(None), &Secrets::default(), &|| false).unwrap().look(&look)
}

#[test]
fn looks_stay_inside_the_work_tree_and_out_of_ignored_files() {
    for path in [".env", "../outside", "/etc/passwd", "link", "to-env", "up/outside", ".git/config"] {
        let place = Place::with(&format!(
            "{REPOSITORY}; echo private | tee .env > ../outside; ln -s ../outside link; ln -s .env to-env; ln -s .. up"
        ));
        let seen = look(&place, Look::Read { path: path.into(), from_line: 1 });
        assert!(seen.title.contains("refused") && seen.body.is_empty() && seen.weight != Weight::Counts, "{seen:?}");
    }
    let place = Place::with(&format!("{REPOSITORY}; echo private | tee .env > ../outside; ln -s ../outside link"));
    assert!(look(&place, Look::Search { regex: "private".into(), within: None }).title.contains("0 matches"));
}

#[test]
fn looks_give_totals_that_decide_every_and_none() {
    let posts = "mkdir posts; for n in $(seq 400); do echo 'excerpt: x' > posts/$n.md; done; seq 320 > posts/77.md";
    let searched = look(&Place::with(posts), Look::Search { regex: "^excerpt:".into(), within: None });
    assert!(searched.title.ends_with("399 matches in 399 files, 1 file without a match"), "{}", searched.title);
    assert!(searched.body.lines().next().unwrap().ends_with("(1): posts/77.md"));
    let listed = look(&Place::with(posts), Look::List("posts/*.md".into()));
    assert!(
        listed.title.ends_with("400 files, 719 lines in all, the longest has 320")
            && listed.body.starts_with("posts/77.md")
    );
}
