//! Commands that the text says must succeed: subjects that share a verb, between two edges.

use super::{
    Reader,
    grammar::{BE, DONT, is_break, is_edge, is_restricted, joint, next_edge},
    layout::{Mood, Statement},
    phrases::{Phrases, phrases},
    tokens::{Kind, Token, span, straighten},
};
use crate::contract::{checklist, commands, placeholders, usual::Job};

const MOST_SUBJECTS: usize = 16;
const MOST_ARGUMENTS: usize = 14;
const ZERO: &str = "(0|zero)";
const EXIT_CODE: &str = "(an|a|the)? (exit (code|status)?|(return|status) code|exit-code|code|status|rc) (of|is|=|:)?";
const FAULTS: &str = "(errors|error|failures|failing tests|failed tests?)";

phrases! {
    /// Words before a demand that add nothing to it.
    pub PREAMBLE = "please|also|finally|both|all of|(make sure|ensure|verify|confirm|check) that?|make|get|keep|\
        keeping|have|\
        (i|we) (want|need)|(the|your|my) (goal|task) is (that|to)?|\
        (it is|it's|you are|you're|we are|we're|the (goal|task|work) is)? (done|finished|complete|met) (when|once|\
        means|=)|\
        stop (when|once)|success (means|is|=)|(i|you) can run|((keep (going|working|iterating|trying|fixing|at it)|\
        continue|work|iterate|loop|repeat|\
        {DONT} (stop|give up|finish))? (until|till))|so that?|such that|with|while|the command|running|run|\
        确保|直到|使|让|保证|运行|执行|bis|(assure-toi|jusqu'à ce) que|hasta que|até que|que|чтобы|команда|пока|\
        el comando|o comando|la commande";
    PROOF = "as? (verified|confirmed|shown|proven|proved|checked|\
        measured|demonstrated|verify|check|prove|confirm) (it|\
        this)? (by|with|via|using|:) (running|re-running|rerunning)?";
    LIST = ", and?|and|&|+|plus|as well as|und|et|y|e|и|和|与|及|以及|と|および|와|과|및";
    HELPER = "must|should|shall|will|(has|have|needs|need|continues|continue) to|to|still|all|both|each|also|now|is|\
        are|be|stays|stay|remains|remain|keeps|(comes|come) back|command|script|suite|step|\
        and (make sure|ensure|confirm|check|verify) that? (it|they)|and (it|they)|until (it|they)|muss|müssen|soll|\
        ist|sind|doit|doivent|est|debe|deben|deve|devem|está|должен|должны|должна|\
        必须|全部|都|均|能|执行|运行|命令|が|は|を|すべて|全て|이|가|은|는|을|를|모두";
    PASSES = "pass|passes|passing|succeed|succeeds|succeeding|successful|(goes|go|turns|turn)? green|\
        (runs|run|goes through|completes|complete|finishes|finish|builds|compiles|exits|exit) (successfully|cleanly|clean|green|\
        (without|with no) {FAULTS})|\
        (exits|exit|exiting|exited|finish~|complet~|ends|end|terminat~|runs|run) with? ({EXIT_CODE})? {ZERO}|\
        (returns|return|returning|gives|give|has|have|yields|reports|shows) {EXIT_CODE} {ZERO}|\
        (reports|shows) (all tests?|every test) (passing|passed|green)|\
        (=|->|'s|s)? {EXIT_CODE} {ZERO}|(exits|exit) with (a|an)? {ZERO} (exit (code|status)|status code?)|\
        ok|\
        通过|通過|成功 (する|します|し|して|させる)? こと?|(通る|通ります|通り|通って|通す|パスする|パス) こと?|\
        退出码 (为|是)? 0|終了コード 0 で終了する?|\
        (통과|성공) (한다|해야 한다|하고|할 것|합니다|함)?|종료 코드 0|\
        (läuft|laufen) (fehlerfrei|erfolgreich|grün)? durch|durchläuft|besteht|bestehen|erfolgreich|grün|\
        endet mit (exit-code|exitcode|code) 0|\
        passe|passent|passer|réussit|réussissent|réussir|pasa|pasan|pase|pasen|pasar|passa|passam|passar|\
        (termina|sale|sai) (con|com) código 0|проходит|проходят|проходить|проидет|завершается (успешно|с кодом 0)";
    /// Puts the verb between brackets: "`make test` (must exit 0)".
    IN_BRACKETS = "[ (must|should)? (pass|passes|(exit|exits|{EXIT_CODE}) {ZERO}|(no|{ZERO}) {FAULTS}) ]";
    /// A pass only where no more follows: "no longer fails with E0502" may fail in another way.
    DOES_NOT_FAIL = "((doesn't|does not|don't|do not|mustn't|shouldn't|not) fail|no longer (fails|fail|failing)|\
        (stops|stop|not|isn't) failing) (anymore|any more)?";
    /// "It doesn't fail, but it should" is a complaint.
    OBJECTS = ",? (but|yet|although|though|even though|which|and (it|they) should)";
    RETURNS_ZERO = "(returns|return|returning) {ZERO}";
    NO_FAULTS = "(reports|report|shows|show|has|have|finds|gives|produces|returns|->) (no|{ZERO}) type? {FAULTS}";
    NO_FAULTS_FROM = "(there are)? (no|{ZERO}) {FAULTS} (from|in|when (running|i run|you run))";
    CLEAN = "clean|(reports|report|shows|has|have|finds|gives|produces) (no|\
        {ZERO}) (warnings|issues|problems|findings|violations)";
    /// Says again that it passes.
    ECHO = "(with|,|and|-)? ({EXIT_CODE}|exits|exiting) {ZERO}|[ ({EXIT_CODE}|exits) {ZERO} ]|cleanly|successfully|\
        again|locally|100%|too|as well|fully|completely|in full|green|at the end|\
        (with (no|{ZERO})|without any?) {FAULTS}|(with|and) (the|its)? output (is? shown|visible|pasted)|\
        as? (shown|visible) in the? (conversation|transcript|output)|\
        , 退出码 (为|是)? 0|before you (stop|finish)|sin errores|sem erros|sans erreur~|без ошибок";
    /// Asks for more than a pass, but still for the pass.
    STRENGTHENS = "with|without|while|(#|two|three|five|ten) (times|consecutive|runs)|twice|in (under|less than)|\
        within|after|every time|consistently|reliably|on a (clean|fresh)|showing|sin|sem|sans|ohne|без";
    SETTING = "set|enabled|disabled|unset|on|off|flag|flags|env|environment|running|node|python|against";
    VIA = "via|with|using|under|(by|when) running|when run with|:|-|[ (via|run)?";
    TESTS = "(all|all of)? (the|our)? (existing|full|whole|entire)? (tests|test suite)|every test|\
        (所有|全部)? 的? 测试|(全ての|すべての|全)? テスト|모든? 테스트|(alle|die) tests|tous? les tests|\
        (todos los|los) tests|(todas las|las) pruebas|todos? os testes|все? тесты";
    SOME_TESTS = "all? the? (unit|integration|e2e|end-to-end) tests";
    LINT = "the? (lint|linter|linting)";
    BUILD = "the? build";
    TYPES = "the? (typecheck|type-check|type check|typechecking|type checking|type checker)";
    BUILDS = "(it|the (project|code|repo|crate|workspace)|everything) still? (builds|compiles)";
    EVERY_ITEM = "(finish|complete|do|tick off?|check off|work through)? (every|\
        each|all|all of)  the? (open|remaining|unchecked)? (box|boxes|checkbox|checkboxes|item|items|task|tasks|step|\
        steps|todo|todos) (in|of|from|on)|everything in|no (unchecked|open|unticked) (boxes|checkboxes|items|\
        tasks) (remain|are left|left)? in|the checklist in?|\
        (каждыи|все) пункт~ в|(alle|jeder) punkt~ in";
    TICKED = "{BE}? all? (ticked off?|checked off?|done|complete|\
        completed|finished|implemented|marked as? (done|complete))|\
        закрыт~|выполнен~|(ist|sind) (erledigt|abgehakt)";
    TICKING = "finish|complete|do|tick|check|work|no";
}

enum Subject {
    Command(String),
    /// "The tests", which the project may have a command for.
    Job(Job),
    /// "The unit tests", which only a command named beside them can stand for.
    SomeTests,
    /// Code that must not or cannot be run.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Passes,
    ReturnsZero,
    NoFaults,
    Clean,
    /// No verb: the command stands under "Done when", or is offered as proof.
    Implied,
}

pub struct Demanded {
    pub commands: Vec<String>,
    /// Whether the commands enforce all that these words ask for.
    pub is_whole: bool,
    pub end: usize,
}

impl Reader<'_> {
    /// The checks demanded by the part that starts at `at`. `follows_prose`: "it" could mean something said earlier.
    pub(super) fn checks(&self, statement: &Statement, at: usize, follows_prose: bool) -> Option<Demanded> {
        let tokens = &statement.tokens[..];
        let proof = PROOF.at(tokens, at);
        PREAMBLE.steps(tokens, proof.unwrap_or(at)).find_map(|start| {
            let is_alone = start == 0 && !statement.has_subject;
            let needs_no_verb =
                proof.is_some() || is_alone || matches!(statement.mood, Mood::Done | Mood::Passing) && at == 0;
            let (mut subjects, verb, mut end) = match BUILDS.at(tokens, start) {
                Some(_) if tokens[start].is("it") && (follows_prose || statement.has_subject) => return None,
                Some(end) => (vec![Subject::Job(Job::Build)], Verb::Passes, end),
                None => match NO_FAULTS_FROM.at(tokens, start) {
                    Some(start) => {
                        self.commands(tokens, start).map(|(commands, end)| (commands, Verb::NoFaults, end))?
                    }
                    None => self.subjects(tokens, start, needs_no_verb)?,
                },
            };
            if let ([Subject::Job(_) | Subject::SomeTests], Some((command, after))) =
                (&subjects[..], self.named_after(tokens, end))
            {
                (subjects, end) = (vec![command], after);
            }
            end = ECHO.steps(tokens, end).filter(|&end| is_edge(tokens, end)).last().unwrap_or(end);
            let is_qualified = self.is_qualified(tokens, end)?;
            let is_doubtful =
                is_qualified || joint(tokens, end).bracket || joint(tokens, end).colon || statement.has_subject;
            let verb = if verb == Verb::Implied && statement.mood == Mood::Passing { Verb::Passes } else { verb };
            let mut demanded = Demanded { commands: Vec::new(), is_whole: !is_qualified, end };
            for subject in subjects {
                let (command, is_whole) = match subject {
                    Subject::Command(command) => enforce(command, verb),
                    Subject::Job(job) if !is_doubtful && verb != Verb::Implied => (self.usual(job), true),
                    _ => (None, false),
                };
                demanded.is_whole &= is_whole && command.is_some();
                demanded.commands.extend(command);
            }
            (!demanded.commands.is_empty()).then_some(demanded)
        })
    }

    /// Whether more is asked after `end`, or `None` if what follows changes what would have to be run.
    fn is_qualified(&self, tokens: &[Token], end: usize) -> Option<bool> {
        if self.bound_follows(tokens, end) {
            return Some(false);
        }
        if is_break(tokens, end) {
            return (!is_restricted(tokens, end)).then_some(false);
        }
        STRENGTHENS.at(tokens, end)?;
        let tail = &tokens[end..next_edge(tokens, end)];
        let is_setting =
            |token: &Token| token.kind == Kind::Code || token.raw.contains('=') || token.raw.starts_with('-');
        let sets_up = tail[0].is("with") && (SETTING.occurs(tail) || tail.iter().any(is_setting));
        let forbids = tail[0].is("without") && self.prohibition(tokens, end, false).is_some();
        (!sets_up).then_some(!forbids)
    }

    fn subjects(&self, tokens: &[Token], start: usize, needs_no_verb: bool) -> Option<(Vec<Subject>, Verb, usize)> {
        let mut subjects = Vec::new();
        let mut at = start;
        while subjects.len() < MOST_SUBJECTS {
            let (found, end) = self.subject(tokens, at)?;
            // "make build succeed" is English, unless there is such a target.
            let is_english = subjects.is_empty()
                && tokens[at].is("make")
                && tokens
                    .get(end)
                    .is_some_and(|next| ["pass", "succeed", "green", "clean"].contains(&next.key.as_str()))
                && !commands::has_target(self.project, tokens[end - 1].raw);
            (!is_english).then_some(())?;
            subjects.extend(found);
            if let Some((verb, end)) = verb(tokens, end) {
                return Some((subjects, verb, end));
            }
            let next = LIST.at(tokens, end);
            let is_listed = || next.is_some_and(|next| self.subject(tokens, next).is_some());
            let ends_proof = || PROOF.ends(&tokens[..start]) && is_break(tokens, end) && !is_listed();
            let is_last = end == tokens.len() || tokens[end].is(")");
            if needs_no_verb && (is_last || ends_proof() || self.bound_follows(tokens, end)) {
                return Some((subjects, Verb::Implied, end));
            }
            at = next?;
        }
        None
    }

    /// One subject, or one for each line of a fenced block.
    fn subject(&self, tokens: &[Token], at: usize) -> Option<(Vec<Subject>, usize)> {
        if let Some((commands, end)) = self.commands(tokens, at) {
            return Some((commands, end));
        }
        let jobs: [(&Phrases, Job); 4] =
            [(&TESTS, Job::Test), (&LINT, Job::Lint), (&BUILD, Job::Build), (&TYPES, Job::Typecheck)];
        let job = jobs.into_iter().find_map(|(words, job)| Some((Subject::Job(job), words.at(tokens, at)?)));
        let (job, end) = job.or_else(|| Some((Subject::SomeTests, SOME_TESTS.at(tokens, at)?)))?;
        let (subject, end) = self.named_after(tokens, end).unwrap_or((job, end));
        Some((vec![subject], end))
    }

    /// The command in "the tests pass (`npm test`)".
    fn named_after(&self, tokens: &[Token], at: usize) -> Option<(Subject, usize)> {
        let (mut commands, mut end) = self.commands(tokens, VIA.at(tokens, at)?)?;
        let command =
            commands.pop().filter(|last| matches!(last, Subject::Command(line) if commands::is_test(line)))?;
        end = PASSES.ending(tokens, end, |end| is_break(tokens, end)).unwrap_or(end);
        if tokens[at].is("(") {
            end += tokens.get(end).filter(|token| token.is(")")).map(|_| 1)?;
        }
        Some((command, end))
    }

    fn commands(&self, tokens: &[Token], at: usize) -> Option<(Vec<Subject>, usize)> {
        let token = tokens.get(at)?;
        if token.kind == Kind::Code {
            let lines = token.raw.lines().map(|line| line.trim().trim_start_matches("$ "));
            let lines: Vec<&str> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
            // Lines that depend on each other cannot be run one by one.
            let sets_up = |line: &&str| line.ends_with(['\\', '&', '|']) || commands::changes_the_shell(line);
            let is_script = lines.len() > 1 && lines.iter().any(sets_up);
            return Some((
                if is_script { vec![Subject::Other] } else { lines.iter().map(|line| self.runnable(line)).collect() },
                at + 1,
            ));
        }
        let is_plain =
            |text: &str| commands::is_plain_command(&text.split_whitespace().collect::<Vec<_>>(), self.project);
        if token.kind == Kind::Quote {
            return is_plain(token.raw).then(|| (vec![self.runnable(token.raw)], at + 1));
        }
        // A sentence's capital is not part of the program's name.
        let program = if commands::is_runner(&token.key) { &token.key } else { token.raw };
        (commands::is_runner(program) || commands::is_script(program)).then_some(())?;
        let mut ends = (at + 1..=tokens.len().min(at + MOST_ARGUMENTS)).filter(|&end| {
            let is_argument = |next: &Token| next.is("--") || next.is(".") && next.kind == Kind::Word;
            is_edge(tokens, end) && !tokens.get(end).is_some_and(is_argument)
                || LIST.at(tokens, end).is_some()
                || verb(tokens, end).is_some()
        });
        ends.find_map(|end| {
            let command = format!("{program}{}", &self.text[token.span.end..span(&tokens[at..end]).end]);
            is_plain(&command)
                .then(|| (vec![self.runnable(&command.split_whitespace().collect::<Vec<_>>().join(" "))], end))
        })
    }

    fn runnable(&self, code: &str) -> Subject {
        let straight = straighten(code);
        let command = if shlex::split(&straight).is_some() { straight } else { code.to_owned() };
        let is_unfilled = !self.is_template && placeholders::in_code(&command).is_some();
        let is_fit = commands::is_command(&command, self.project)
            && !commands::never_ends(&command)
            && !commands::has_effects(&command);
        if is_fit && !is_unfilled && !command.contains(char::is_control) {
            Subject::Command(command)
        } else {
            Subject::Other
        }
    }

    /// The checklist in "every item in PLAN.md is done".
    pub(super) fn checklist(&self, tokens: &[Token], at: usize) -> Option<String> {
        let (start, file) =
            PREAMBLE.steps(tokens, at).find_map(|start| Some((start, EVERY_ITEM.at(tokens, start)?)))?;
        let path = tokens.get(file)?.raw.trim_start_matches('@');
        let end = TICKED.at(tokens, file + 1).or(TICKING.at(tokens, start).map(|_| file + 1))?;
        let is_sure = path.to_ascii_lowercase().ends_with(".md") && is_edge(tokens, end) && !is_restricted(tokens, end);
        let is_alternative = joint(tokens, end).or && !self.bound_follows(tokens, end);
        (is_sure && !is_alternative && !checklist::items(&self.project.read(path)?).is_empty()).then(|| path.to_owned())
    }
}

fn verb(tokens: &[Token], at: usize) -> Option<(Verb, usize)> {
    let verbs: [(&Phrases, Verb); 5] = [
        (&IN_BRACKETS, Verb::NoFaults),
        (&NO_FAULTS, Verb::NoFaults),
        (&PASSES, Verb::Passes),
        (&RETURNS_ZERO, Verb::ReturnsZero),
        (&CLEAN, Verb::Clean),
    ];
    let is_all = |end| is_break(tokens, end) && OBJECTS.at(tokens, end).is_none();
    HELPER.steps(tokens, at).find_map(|at| {
        let affirmed = verbs.into_iter().find_map(|(words, verb)| Some((verb, words.at(tokens, at)?)));
        affirmed.or_else(|| Some((Verb::Passes, DOES_NOT_FAIL.ending(tokens, at, is_all)?)))
    })
}

/// Whether a verb of success starts at `at`.
pub fn succeeds(tokens: &[Token], at: usize) -> bool {
    verb(tokens, at).is_some()
}

/// The command, if `verb` speaks of its exit code, and whether that is all it speaks of.
fn enforce(command: String, verb: Verb) -> (Option<String>, bool) {
    let is_verifier = commands::is_verifier(&command);
    let (is_meant, is_whole) = match verb {
        Verb::Passes => (true, true),
        Verb::ReturnsZero => (!commands::counts(&command), true),
        Verb::NoFaults => (is_verifier, true),
        Verb::Clean => (is_verifier, commands::is_strict(&command)),
        Verb::Implied => (commands::is_test(&command), true),
    };
    (is_meant.then_some(command), is_whole)
}
