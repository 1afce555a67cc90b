//! Puts a contract together from prose, flags and the project's settings.

use std::{collections::HashSet, ops::Range};

use super::{
    Contract, ContractError, DEFAULT_CHECK_TIMEOUT, DoorKind, Flags, Phase, Project, Scope, Source, commands,
    error::shown,
    flags::joined,
    globs,
    phases::{Section, outline},
    prose::{
        Reader, Reading,
        layout::{DONE, Mood, statements},
    },
    settings::Settings,
    templates,
};

const LONGEST_CONDITION: usize = 64 * 1024;
const MOST_PHASES: usize = 50;

/// Reads a goal into the contract that will be enforced, or refuses it.
pub fn read(source: &Source, flags: &Flags, project: &dyn Project) -> Result<Contract, ContractError> {
    let settings = Settings::of(project)?;
    let mut contract = match source {
        Source::Text(text) => from_prose(text, flags, project, false)?,
        Source::Checks => {
            let text = flags.check.iter().map(|check| format!("`{check}` passes")).collect::<Vec<_>>().join("\n");
            let phases = vec![Phase { text: text.clone(), ..Phase::default() }];
            Contract {
                condition: text,
                bounds: Default::default(),
                check_timeout: DEFAULT_CHECK_TIMEOUT,
                poll: None,
                phases,
            }
        }
        Source::Template { name, args } => templates::expand(&settings, name, args, flags, project)?,
    };
    refuse_bad_text(&contract.condition)?;
    refuse_bad_flags(flags, project)?;
    contract.bounds = flags.bounds.bounds().or(contract.bounds);
    contract.check_timeout = flags.check_timeout.unwrap_or(DEFAULT_CHECK_TIMEOUT);
    contract.poll = flags.poll;
    let protected = settings.protected(project);
    let last = contract.phases.len() - 1;
    let (mut checks, mut checklists) = (Vec::new(), Vec::new());
    for (at, phase) in contract.phases.iter_mut().enumerate() {
        add_flags(phase, flags, &protected);
        checks.extend(phase.checks.iter().cloned());
        checklists.extend(phase.checklists.iter().cloned());
        if at == last {
            phase.checks = joined(std::mem::take(&mut checks), flags.check.clone());
            phase.checklists = joined(std::mem::take(&mut checklists), []);
        }
        // With nothing to verify, a phase would be met at once.
        if phase.checks.is_empty() && phase.checklists.is_empty() && phase.clauses.is_empty() {
            phase.clauses.push(phase.text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n"));
        }
        let Scope { only, protect, may_edit } = &phase.scope;
        [only, protect, may_edit].into_iter().try_for_each(|patterns| globs(patterns).map(drop))?;
    }
    Ok(contract)
}

fn refuse_bad_text(text: &str) -> Result<(), ContractError> {
    if text.len() > LONGEST_CONDITION {
        return Err(ContractError::TooLong(text.len()));
    }
    let is_blank = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{feff}' | '\u{200b}');
    if text.chars().all(is_blank) { Err(ContractError::Empty) } else { Ok(()) }
}

fn refuse_bad_flags(flags: &Flags, project: &dyn Project) -> Result<(), ContractError> {
    for (flag, commands) in
        [("--check", &flags.check), ("--stop-before", &flags.stop_before), ("--allow", &flags.allow)]
    {
        if commands.iter().any(|command| command.trim().is_empty()) {
            return Err(ContractError::EmptyCommand(flag));
        }
    }
    if let Some(door) = flags.stop_before.iter().find(|door| flags.allow.contains(door)) {
        return Err(ContractError::DoorConflict(shown(door)));
    }
    // A leading slash means the goal's folder, so a full path would silently match nothing.
    let is_full_path = |pattern: &&String| {
        let first = pattern.strip_prefix('/').and_then(|rest| rest.split_once('/')).map(|(first, _)| first);
        pattern.starts_with("~/")
            || first.is_some_and(|first| project.exists(&format!("/{first}")) && !project.exists(first))
    };
    if let Some(pattern) = [&flags.only, &flags.protect, &flags.may_edit].into_iter().flatten().find(is_full_path) {
        return Err(ContractError::Glob {
            pattern: shown(pattern),
            problem: "it must start from the goal's folder".to_owned(),
        });
    }
    flags.check.iter().try_for_each(|command| refuse_missing_program(command, project))
}

pub(super) fn refuse_missing_program(command: &str, project: &dyn Project) -> Result<(), ContractError> {
    match commands::missing_program(command, project) {
        Some(program) => Err(ContractError::MissingProgram { command: shown(command), program: shown(&program) }),
        None => Ok(()),
    }
}

fn add_flags(phase: &mut Phase, flags: &Flags, protected: &[String]) {
    let Phase { scope, doors, checks, checklists, clauses, .. } = phase;
    doors.stop_before.retain(|door| !flags.allow.iter().any(|opened| action(opened) == action(door)));
    // An open door beats a closed one, so "push the branch" must not open `git push origin main`.
    let closed = doors.stop_before.iter().chain(&flags.stop_before);
    let closed: HashSet<&str> = closed.flat_map(|door| door.split(' ').chain([door.as_str()])).collect();
    doors.allow.retain(|door| !closed.contains(action(door)));
    let lists: [(&mut Vec<String>, &[String]); 8] = [
        (&mut scope.only, &flags.only),
        (&mut scope.protect, &[&flags.protect, protected].concat()),
        (&mut scope.may_edit, &flags.may_edit),
        (&mut doors.stop_before, &flags.stop_before),
        (&mut doors.allow, &flags.allow),
        (checks, &[]),
        (checklists, &[]),
        (clauses, &[]),
    ];
    for (list, added) in lists {
        *list = joined(std::mem::take(list), added.iter().cloned());
    }
}

/// `git push` and `push` are one door.
fn action(door: &str) -> &str {
    door.strip_prefix("git ").filter(|name| DoorKind::named(name).is_some()).unwrap_or(door)
}

/// The contract of the prose alone. The flags only decide what is safe to take from it.
pub(super) fn from_prose(
    condition: &str,
    flags: &Flags,
    project: &dyn Project,
    is_template: bool,
) -> Result<Contract, ContractError> {
    refuse_bad_text(condition)?;
    // A terminal pastes line ends as CR. The length stays, so that findings still point into the condition.
    let text = &condition.split("\r\n").map(|line| line.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n");
    let reader = Reader::new(text, project, &flags.check, is_template);
    let settle = |reading| settled(reading, &reader, flags);
    let contract = |bounds, phases| Contract {
        condition: condition.to_owned(),
        bounds,
        check_timeout: DEFAULT_CHECK_TIMEOUT,
        poll: None,
        phases,
    };
    let outline = outline(text);
    let Some(readings) = phased(text, &outline.sections, &reader)? else {
        let whole = settle(reader.read(&[Range { start: 0, end: text.len() }], false)?);
        return Ok(contract(whole.bounds, vec![Phase { text: text.to_owned(), bounds: Default::default(), ..whole }]));
    };
    let shared = reader.read(&outline.shared, false)?;
    let doubted = shared.doubted.clone();
    let shared = settle(shared);
    let preamble: String = outline.shared.iter().map(|part| &text[part.clone()]).collect();
    let mut phases = Vec::new();
    for (section, mut reading) in outline.sections.iter().zip(readings) {
        reading.doubted.extend(doubted.iter().cloned());
        let mut phase = settle(reading);
        phase.title = Some(section.title.clone());
        phase.review |= section.review;
        phase.text = format!("{}\n\n{}", preamble.trim(), &text[section.heading.start..section.body.end]);
        phase.text = phase.text.replace('\u{feff}', "").trim().replace("\r\n", "\n");
        // A phase may narrow the goal's scope.
        let whole_scope = globs(&shared.scope.only)?;
        if phase.scope.only.is_empty() || !phase.scope.only.iter().all(|path| whole_scope.matches(path)) {
            phase.scope.only.extend(shared.scope.only.iter().cloned());
        }
        phase.scope.protect.extend(shared.scope.protect.iter().cloned());
        phase.scope.may_edit.extend(shared.scope.may_edit.iter().cloned());
        phase.doors.stop_before.extend(shared.doors.stop_before.iter().cloned());
        phase.doors.allow.extend(shared.doors.allow.iter().cloned());
        phases.push(phase);
    }
    if let Some(last) = phases.last_mut() {
        last.checks.extend(shared.checks);
        last.checklists.extend(shared.checklists);
        last.clauses.extend(shared.clauses);
    }
    Ok(contract(shared.bounds, phases))
}

/// Each phase's reading, if every one says when it is done. Otherwise the headings are those of an ordinary plan.
fn phased<'a>(
    text: &str,
    sections: &[Section],
    reader: &Reader<'a>,
) -> Result<Option<Vec<Reading<'a>>>, ContractError> {
    if sections.len() < 2 {
        return Ok(None);
    }
    let mut readings = Vec::new();
    for (at, section) in sections.iter().enumerate() {
        let reading = reader.read(std::slice::from_ref(&section.body), at + 1 < sections.len())?;
        let says_when = statements(text, section.body.clone()).iter().any(|statement| {
            matches!(statement.mood, Mood::Done | Mood::Passing)
                || DONE.at(&statement.tokens, 0).is_some_and(|end| end > 1)
        });
        if !says_when && reading.terms.checks.is_empty() && reading.terms.checklists.is_empty() {
            return Ok(None);
        }
        readings.push(reading);
    }
    let refuse = |problem, remedy| Err(ContractError::Phases { problem, remedy });
    if sections.len() > MOST_PHASES {
        return refuse(
            format!("the goal has {} phases and the limit is {MOST_PHASES}", sections.len()),
            "split it into several goals",
        );
    }
    match sections.windows(2).find(|pair| pair[0].number.and_then(|number| number.checked_add(1)) != pair[1].number) {
        Some(pair) => refuse(
            format!("\"{}\" is out of order", shown(&text[pair[1].heading.clone()])),
            "number the phases 1, 2, 3",
        ),
        None => Ok(Some(readings)),
    }
}

/// Settles what one part of the text says against another.
fn settled(reading: Reading, reader: &Reader, flags: &Flags) -> Phase {
    let Reading { mut terms, check_words, doubted, .. } = reading;
    let doubted: HashSet<String> = doubted.into_iter().collect();
    terms.doors.allow.retain(|door| !doubted.contains(door));
    if !terms.scope.only.is_empty() {
        terms.scope.only.extend(terms.scope.may_edit.iter().cloned());
    }
    let doors: HashSet<&str> = terms.doors.stop_before.iter().chain(&flags.stop_before).map(String::as_str).collect();
    for (command, words) in std::mem::take(&mut terms.checks).into_iter().zip(check_words) {
        let mut ends = command.match_indices(' ').map(|(at, _)| at).take(16);
        if doors.contains(&*command) || ends.any(|end| doors.contains(&command[..end])) {
            terms.clauses.push(reader.words(words));
        } else {
            terms.checks.push(command);
        }
    }
    terms
}
