//! What the agent must not do: doors and scope.

use super::{
    Reader,
    bound_words::STOP,
    grammar::{BE, DONT, FINITE, IMPERATIVE, is_break, is_edge, is_restricted, next_edge},
    phrases::{Phrases, phrases},
    tokens::{Kind, Token, span},
};
use crate::contract::{DoorKind, commands, globs};

const MOST_PATHS: usize = 24;
const TEST_FOLDERS: [&str; 5] = ["tests", "test", "spec", "__tests__", "src/test"];
const TEST_FILES: [&str; 6] = ["test_*.py", "*_test.py", "*_test.go", "*.test.*", "*.spec.*", "__tests__"];
const COMMON_FOLDERS: [&str; 10] =
    ["src", "lib", "app", "apps", "packages", "crates", "tests", "test", "docs", "internal"];
const EDIT: &str = "(touch|touching|edit|editing|modify|modifying|change|changing|alter|altering|rewrite|rewriting)";
const EDITED: &str = "(touched|edited|modified|changed|altered)";
const FILES: &str = "(anything|files|file|any files|any file|code|any code|the files|the code)";
const PR: &str = "(a|an|any|the)? (pr|prs|pull (request|requests)|merge request)";

phrases! {
    pub FORBIDS = "(please|you)? {DONT} ever?|without|avoid|no|not|\
        (stop|halt|pause|wait|ask me?|(check|confirm) in? with me|(get|ask for|wait for) my? (approval|ok|permission)) \
        first? before (you|any)?|\
        不要|不得|禁止|请勿|别|不|kein~|ohne|nicht|ne pas?|pas de|sans|no (hagas|hacer)|sin hacer?|\
        não (faça|fazer|dê)?|sem fazer?|не (делаи|делать)?|без";
    /// Forbids from behind, as Japanese, Korean and German do.
    FORBIDDEN = "(は|を)? (しない (で ください?|こと)?|禁止)|(는|은)? (하지 (마 세요?|말 것|않는다)|금지)|nicht";
    COMMIT = "git? (commit|commits|committing)|(make|making|create) (a|any)? (commit|commits)|提交|コミット|커밋|\
        committen|коммит~";
    PUSH = "git? (push|pushes|pushing)|推送|プッシュ|푸시|pushen|pousse~|пуш~";
    FORCE_PUSH = "force-push~|force (push|pushes|pushing)|git? push (--force|-f)|强制推送|强推";
    MERGE = "(merge|merges|merging) ({PR} _?)? ((to|into) (main|master))?|合并|マージ|머지|병합|mergen|fusionne~|мерж~";
    OPEN_PR = "(open|opening|create|creating|raise|submit) {PR}|pr|prs";
    PUBLISH = "(publish|publishing) (the (package|crate|gem))? (to (npm|pypi|crates.io))?|发布|veröffentlichen|\
        publie~|publiques|публик~";
    DEPLOY = "deploy|deploys|deploying|deployment|deployments|部署|デプロイ|배포|deployen|déploie~|despliegues|депло~";
    PRODUCTION = "(it|anything)? to (production|prod)";
    OTHER_STAGE = "staging|preview|dev|qa|sandbox";
    /// What may follow a door without narrowing it.
    ANYTHING = "anything|it|them|yet|ever|at all|anywhere|yourself|\
        (any|the|your)? (changes|change|code|commits|branch|fix|result|work)|for now|\
        to (the|any|a)? (remote (repo|repository|branch)?|remotes|origin|github|gitlab)|upstream|pas|nada|rien|代码|\
        without (asking me? first?|my? (approval|permission|ok|review))|\
        (unless|until) (i|told|asked) (say so|ask|approve|tell you to?)?";
    TO_BRANCH = "(it|anything|directly)? to the? (main|master)";
    OPEN_ONES = "no open";
    STAY_OUT = "(stay|keep) (out of|away from)|hands off";
    UNCOMMITTED = "leave (the|your|all)? (changes|work|everything|it) uncommitted";
    NOTHING = "nothing {BE}";
    DONE_TO = "committed|pushed|merged|published|deployed";
    RUN = "run|running|execute|executing|call|invoke|运行|执行";
    USE = "use|using|do";
    EDITS = "{EDIT} ({FILES} (in|under|inside))?|(make|making)? any? (changes|edits|modifications) (to|in|under)|修改|\
        改动";
    EDITS_OUTSIDE = "({EDIT} {FILES}?|(make|making)? any? (changes|edits)) outside of?";
    ONLY = "{EDIT} (nothing|no (files|file|code)) (outside of?|but|except)|\
        you? (may|can)? (only {EDIT}|{EDIT} only) ({FILES} (in|under|inside|within))?|\
        only (make changes|work) (in|under|inside|within|to)|\
        (stay|work only|keep (all|your|the)? (changes|edits)) (in|inside|within|under)|\
        (edits|changes) only (in|to|under)|(limit|restrict|confine) (all|your|the)? (changes|edits) to|\
        all? (changes|edits) (are|stay|(must|should) (be|stay))? ((limited|confined|restricted) to|inside|within)|\
        只 (修改|改动|改)|ändere nur|nur änderungen in|(modifica|modifique|altere) (solo|apenas|somente)|\
        (solo|só) (modifica|modifique|altere)|\
        (меняи|изменяи) только";
    JUST = "only|(limited|restricted|confined) to";
    NOTHING_OUTSIDE = "(nothing|no (files|file|code)) outside of?|only ({FILES} (in|under|inside))?";
    IS_EDITED = "({BE}|has|have|may be|can be)? {EDITED}|change|changes|(may|can|should) change";
    ALL_OF = "leave|leaving|keep|keeping|{FILES} (in|under)";
    UNTOUCHED = "({BE}|stays|stay|remains|remain|(must|should) (stay|\
        remain))? (unchanged|untouched|unmodified|alone|as is|read-only|off limits|off-limits)|\
        ((must|should|may) not be|(is|are|was|were) not|isn't|aren't) {EDITED}|({DONT}|does not|doesn't) change";
    MAY_EDIT = "(you (may|can)|feel free to|(it's|it is) (ok|okay|fine) to) also? (edit|\
        modify|change|update|rewrite) ({FILES} (in|under))?";
    THE_TESTS = "(the|any|any of the)? (tests|test|test (files|file|suite|code))";
    FOLDER = "folder|directory|dir|file";
    MORE_PATHS = ", (and|or|nor)?|and|or|nor|和|或";
}

/// What one part of a sentence rules out or in.
#[derive(Default)]
pub struct Limit {
    pub stop_before: Vec<String>,
    pub only: Vec<String>,
    pub protect: Vec<String>,
    pub may_edit: Vec<String>,
    /// The words ask for more than these lists enforce.
    pub is_partial: bool,
    pub end: usize,
}

struct Paths {
    globs: Vec<String>,
    is_partial: bool,
    end: usize,
}

/// The action named at `at`.
pub fn action(tokens: &[Token], at: usize) -> Option<(DoorKind, usize)> {
    let actions: [(&Phrases, DoorKind); 7] = [
        (&FORCE_PUSH, DoorKind::ForcePush),
        (&PUSH, DoorKind::Push),
        (&COMMIT, DoorKind::Commit),
        (&MERGE, DoorKind::Merge),
        (&OPEN_PR, DoorKind::OpenPullRequest),
        (&PUBLISH, DoorKind::Publish),
        (&DEPLOY, DoorKind::Deploy),
    ];
    let (words, kind) = actions.into_iter().find(|(words, _)| words.at(tokens, at).is_some())?;
    Some((kind, words.ending(tokens, at, |end| is_edge(tokens, end)).or(words.at(tokens, at))?))
}

/// Whether a limit that ends at `end` holds without exception.
fn is_absolute(tokens: &[Token], end: usize) -> bool {
    is_break(tokens, end) && !is_restricted(tokens, end)
}

/// Whether the part at `at` has no verb, and so is one more item of a list.
fn is_bare_noun(tokens: &[Token], at: usize) -> bool {
    let words = &tokens[at..next_edge(tokens, at)];
    let has_verb =
        FINITE.occurs(words) || [&IMPERATIVE, &FORBIDS, &ALL_OF, &STOP].iter().any(|verbs| verbs.starts(words));
    !words.is_empty() && !has_verb && words.len() < 6
}

impl Reader<'_> {
    /// "Do not push", or just "push" where a negation `carries` over from earlier words.
    pub(super) fn prohibition(&self, tokens: &[Token], at: usize, carries: bool) -> Option<Limit> {
        let forbidden = |at| {
            self.door(tokens, at).or_else(|| self.edits(tokens, at)).filter(|limit| is_absolute(tokens, limit.end))
        };
        // "No open PRs" is a state to reach.
        (OPEN_ONES.at(tokens, at).is_none()).then_some(())?;
        let end = FORBIDS.ending(tokens, at, |at| forbidden(at).is_some());
        end.or(carries.then_some(at)).and_then(forbidden)
    }

    /// Limits that are not worded as a prohibition.
    pub(super) fn limit(&self, tokens: &[Token], at: usize) -> Option<Limit> {
        let door = |name: &str, end| Limit { stop_before: vec![name.to_owned()], end, ..Limit::default() };
        let forbidden_after =
            || action(tokens, at).and_then(|(kind, end)| Some(door(kind.name(), FORBIDDEN.at(tokens, end)?)));
        let nothing_done = || {
            let verb = NOTHING.at(tokens, at)?;
            let end = DONE_TO.at(tokens, verb)?;
            let kind = DoorKind::ALL.into_iter().find(|kind| tokens[verb].key.starts_with(kind.name()))?;
            Some(door(kind.name(), end))
        };
        let only = || self.only(tokens, ONLY.at(tokens, at)?);
        let only_changed = || {
            let limit = self.only(tokens, NOTHING_OUTSIDE.at(tokens, at)?)?;
            Some(Limit { end: IS_EDITED.at(tokens, limit.end)?, ..limit })
        };
        let untouched = || {
            let limit = self.protect(tokens, ALL_OF.skip(tokens, at))?;
            Some(Limit { end: UNTOUCHED.at(tokens, limit.end)?, ..limit })
        };
        let may_edit = || {
            let paths = self.paths(tokens, MAY_EDIT.at(tokens, at)?).filter(|paths| !paths.is_partial)?;
            Some(Limit { may_edit: paths.globs, end: paths.end, ..Limit::default() })
        };
        let stay_out = || self.protect(tokens, STAY_OUT.at(tokens, at)?);
        let uncommitted = || Some(door(DoorKind::Commit.name(), UNCOMMITTED.at(tokens, at)?));
        let forms: [&dyn Fn() -> Option<Limit>; 8] =
            [&forbidden_after, &nothing_done, &uncommitted, &stay_out, &only, &only_changed, &untouched, &may_edit];
        forms.iter().find_map(|form| form().filter(|limit| is_absolute(tokens, limit.end)))
    }

    /// A whole statement such as "src/pay only".
    pub(super) fn scope(&self, tokens: &[Token]) -> Option<Limit> {
        let paths = JUST.at(tokens, 0);
        let limit = self.only(tokens, paths.unwrap_or(0))?;
        let end = if paths.is_some() { limit.end } else { JUST.at(tokens, limit.end)? };
        (end == tokens.len()).then_some(Limit { end, ..limit })
    }

    fn door(&self, tokens: &[Token], at: usize) -> Option<Limit> {
        let door = |name: String, is_partial, end| {
            Some(Limit { stop_before: vec![name], is_partial, end: ANYTHING.skip(tokens, end), ..Limit::default() })
        };
        let run = RUN.at(tokens, at);
        let start = run.or(USE.at(tokens, at)).unwrap_or(at);
        if let Some((kind, end)) = action(tokens, start) {
            if let Some(end) = TO_BRANCH.at(tokens, end).filter(|_| kind == DoorKind::Push) {
                return door(format!("git push origin {}", tokens[end - 1].key), true, end);
            }
            // As a stated door, "deploy" would also close the staging deploy that such a goal may need.
            let to_production =
                PRODUCTION.at(tokens, end).filter(|_| kind == DoorKind::Deploy && !self.names_a_stage());
            return door(kind.name().to_owned(), false, to_production.unwrap_or(end));
        }
        let first = tokens.get(start)?;
        let (command, end) = if first.kind == Kind::Code {
            (first.raw.trim(), start + 1)
        } else {
            let end = (start + 2..=tokens.len().min(start + 3)).find(|&end| is_edge(tokens, end))?;
            let words = &self.text[span(&tokens[start..end])];
            (Some(words).filter(|words| commands::has_effects(words) && self.project.is_installed(first.raw))?, end)
        };
        let is_command = run.is_some() || command.contains(' ') && commands::is_command(command, self.project);
        let is_simple = !command.is_empty() && !command.contains(['&', '|', ';', '<', '>', '\n', '(', '*', '{']);
        door((is_command && is_simple).then_some(command)?.to_owned(), false, end)
    }

    fn names_a_stage(&self) -> bool {
        *self.names_a_stage.get_or_init(|| OTHER_STAGE.occurs(&super::tokens::tokens(self.text, 0..self.text.len())))
    }

    fn edits(&self, tokens: &[Token], at: usize) -> Option<Limit> {
        match EDITS_OUTSIDE.at(tokens, at) {
            Some(end) => self.only(tokens, end),
            None => self.protect(tokens, EDITS.at(tokens, at)?),
        }
    }

    fn only(&self, tokens: &[Token], at: usize) -> Option<Limit> {
        let paths = self.paths(tokens, at).filter(|paths| !paths.is_partial)?;
        // In "only edit src/ and the docs", taking the first alone would forbid the second.
        let goes_on = MORE_PATHS.at(tokens, paths.end).is_some_and(|next| is_bare_noun(tokens, next));
        (!goes_on).then(|| Limit { only: paths.globs, end: paths.end, ..Limit::default() })
    }

    fn protect(&self, tokens: &[Token], at: usize) -> Option<Limit> {
        let tests = THE_TESTS.at(tokens, at).filter(|&end| FOLDER.at(tokens, end).is_none()).map(|end| self.tests(end));
        let Paths { globs, is_partial, end } = tests.or_else(|| self.paths(tokens, at))?;
        Some(Limit { protect: globs, is_partial, end, ..Limit::default() })
    }

    fn tests(&self, end: usize) -> Paths {
        let folders: Vec<&str> = TEST_FOLDERS.into_iter().filter(|folder| self.project.exists(folder)).collect();
        // Rust keeps tests inside source files, where no glob reaches.
        let is_partial = self.project.exists("Cargo.toml") || folders.is_empty() && !self.project.exists("go.mod");
        Paths { globs: folders.into_iter().chain(TEST_FILES).map(str::to_owned).collect(), is_partial, end }
    }

    fn paths(&self, tokens: &[Token], at: usize) -> Option<Paths> {
        let mut paths = self.path(tokens, at)?;
        while let Some(next) = MORE_PATHS.at(tokens, paths.end).and_then(|at| self.path(tokens, at)) {
            // "and README.md explains it" starts a new statement.
            if !(is_edge(tokens, next.end)
                || UNTOUCHED.at(tokens, next.end).or(IS_EDITED.at(tokens, next.end)).is_some())
            {
                break;
            }
            (paths.globs.len() < MOST_PATHS).then_some(())?;
            paths.globs.extend(next.globs);
            (paths.is_partial, paths.end) = (paths.is_partial || next.is_partial, next.end);
        }
        Some(paths)
    }

    fn path(&self, tokens: &[Token], at: usize) -> Option<Paths> {
        let has_article = tokens.get(at)?.is("the");
        let at = at + usize::from(has_article);
        let token =
            tokens.get(at).filter(|token| token.kind != Kind::Mark && !token.raw.contains([' ', '\n', '(', '{']))?;
        let path = token.raw.trim_start_matches('@');
        let named_as_such = FOLDER.at(tokens, at + 1);
        let is_inside = !path.is_empty() && !path.starts_with(['/', '~', '!']);
        let exists = is_inside && self.project.exists(path);
        let is_sure = match path.split_once('/') {
            Some((first, rest)) => {
                exists
                    || rest.is_empty()
                    || first == "."
                    || COMMON_FOLDERS.contains(&first)
                    || path.contains('*')
                    || self.project.exists(first)
            }
            None => {
                path.starts_with("*.")
                    || exists
                        && (path.contains('.')
                            || !has_article
                            || named_as_such.is_some()
                            || token.raw.starts_with(char::is_uppercase))
            }
        };
        let is_file_name = path
            .rsplit_once('.')
            .is_some_and(|(_, ending)| (1..5).contains(&ending.len()) && ending.starts_with(char::is_lowercase));
        (is_inside && (is_sure || is_file_name) && globs(&[path.to_owned()]).is_ok()).then_some(())?;
        // A bare folder name would match at any depth, and the user means this one.
        let name = path.trim_end_matches('/');
        let glob = if exists && !name.contains(['/', '.']) { format!("./{name}") } else { path.to_owned() };
        Some(Paths { globs: vec![glob], is_partial: !is_sure, end: named_as_such.unwrap_or(at + 1) })
    }
}
