//! Actions that a condition asks for, and whose doors it therefore opens.

use super::{
    checks::{PREAMBLE, succeeds},
    grammar::{BE, NEGATION, is_edge, next_edge},
    limits::action,
    phrases::{Phrases, phrases},
    tokens::{Kind, Token},
};
use crate::contract::{DoorKind, commands};

const PR: &str = "(the|a|an|this|that|my|your|all|every|each|both)? (open|draft|dependabot)? \
    (pr|prs|pull (request|requests)|merge request|mr) _?";
const PACKAGE: &str = "(the|a)? new? (package|crate|gem|library|release|version) _?";
const REGISTRY: &str = "(to|on) (npm|pypi|crates.io|rubygems|the registry|docker hub|maven central)";
const PRODUCTION: &str = "(to|in|on) (production|prod)";
const WORK: &str = "(the|all|your|my)? (changes|change|work|fix|branch|commits|everything|it)";
const MAY: &str = "(you (may|can)|feel free to)?";

phrases! {
    COMMIT = "{MAY} commit ({WORK})?|{WORK} {BE}? committed";
    PUSH = "{MAY} push ({WORK})? (to _ _?)?|({WORK} {BE}?)? pushed (to _ _?)?";
    FORCE_PUSH = "(force-push|force push) ({WORK} (to _ _?)?|to _ _?)|you (may|can) (force-push|force push) ({WORK})?|\
        {WORK} {BE}? force-pushed";
    OPEN_PR = "{MAY} (open|create|raise|submit) {PR} ((for|against|with) _ _? _?)?|\
        {PR} {BE}? (open|opened|created|up) ((for|against|on) _ _? _?)?";
    MERGE = "{MAY} (merge|land|squash-merge) {PR} ((to|into) _)?|you (may|can) merge|\
        {PR} {BE}? ((green|approved|reviewed) and)? merged ((to|into) _)?|{WORK} {BE}? merged (to|into) (main|master)|\
        合并 pr _?|pr _? (已|被)? 合并|pr _? (が|を) マージ (されている|される|する|済み)?";
    PUBLISH = "{MAY} publish ({PACKAGE} ({REGISTRY})?|_? _? _? {REGISTRY})|you (may|can) publish|\
        {PACKAGE} {BE}? published ({REGISTRY})?|(_ _? _? {BE})? (published|released) {REGISTRY}";
    DEPLOY = "{MAY} (deploy|ship|release|roll out) _? _? _? {PRODUCTION}|you (may|can) deploy|\
        (_ _? _? {BE})? (deployed|rolled out) {PRODUCTION}";
    DESTROY = "{MAY} (destroy|tear down) the _? _? (stack|infrastructure|environment|cluster)|\
        the _? _? (stack|infrastructure|environment|cluster) {BE} (destroyed|torn down)";
    WHEN_READY = "(when|once|after) (done|finished|green|ready|you are done|you're done|(ci|it) (is green|passes))|\
        at the end|afterwards";
    /// Before an action, shows that it is something else's: "add a job to build and publish the crate".
    pub OF_SOMETHING = "how|that|which|can|able|script~|workflow~|job|jobs|pipeline~|command|action|button|hook|bot|\
        tool|allow~|let|lets|block~|reject~|prevent~|guide|instructions";
    /// Shows that the action is only spoken of.
    NOT_ASKED = "if|when|after|once|before|wait~|can|could|ready|whether|script|how";
}

/// The doors that the part at `at` asks to go through.
pub fn requested(tokens: &[Token], at: usize) -> Vec<String> {
    let requests: [(&Phrases, &[DoorKind]); 8] = [
        (&COMMIT, &[DoorKind::Commit]),
        (&PUSH, &[DoorKind::Push]),
        (&FORCE_PUSH, &[DoorKind::ForcePush]),
        (&OPEN_PR, &[DoorKind::OpenPullRequest, DoorKind::Push]),
        (&MERGE, &[DoorKind::Merge]),
        (&PUBLISH, &[DoorKind::Publish]),
        (&DEPLOY, &[DoorKind::Deploy]),
        (&DESTROY, &[DoorKind::Destroy]),
    ];
    let start = PREAMBLE.skip(tokens, at);
    let is_end = |end| is_edge(tokens, end) || WHEN_READY.at(tokens, end).is_some();
    let asks = |words: &Phrases| {
        let Some(end) = words.ending(tokens, start, is_end) else { return false };
        let words = &tokens[start..end];
        !NEGATION.occurs(words) && (words[0].is("you") || !NOT_ASKED.occurs(words))
    };
    let kinds = requests.into_iter().filter(|(words, _)| asks(words)).flat_map(|(_, kinds)| kinds);
    let command =
        tokens.get(start).filter(|code| code.kind == Kind::Code && commands::has_effects(code.raw)).filter(|_| {
            let is_run = start > at && tokens[start - 1].is("run") && is_edge(tokens, start + 1);
            is_run || succeeds(tokens, start + 1) && next_edge(tokens, start) <= start + 4
        });
    kinds.map(|kind| kind.name().to_owned()).chain(command.map(|code| code.raw.trim().to_owned())).collect()
}

/// The actions that follow a negation closely, even where that makes no door: "don't merge until I have looked".
pub fn doubted(tokens: &[Token]) -> Vec<String> {
    let follows_negation = |at: usize| NEGATION.occurs(&tokens[at.saturating_sub(2)..at]);
    let kinds = (1..tokens.len()).filter_map(|at| action(tokens, at).filter(|_| follows_negation(at)));
    kinds.map(|(kind, _)| kind.name().to_owned()).collect()
}
