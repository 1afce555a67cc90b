//! Sets a goal, or refuses it before anything is spent.

use std::io::Read;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{Error, Host, Office};
use crate::contract::{self, Contract, Flags, Source};
use crate::engine::Goal;
use crate::evidence::{Folder, WorkTree, prices, protected_at_baseline, root_of};
use crate::guard::scope::Fence;
use crate::judge::{ApiJudge, JudgeChoice, JudgeFlags};
use crate::store::{Claim, Config, Record, Session, Setup, Tracking, Worker};
use crate::text;

/// Enough to tell that a goal file is over the limit, also in UTF-16.
const LARGEST_GOAL_FILE: u64 = 256 * 1024;

/// How a goal is stated, on the command line and after `/goal` alike.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct GoalArgs {
    /// When the work is done; with --template, its KEY=VALUE parameters
    #[arg(value_name = "CONDITION")]
    pub words: Vec<String>,
    /// Read the condition from a file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["template", "words"])]
    pub file: Option<PathBuf>,
    /// Use a template; `goal templates` lists them
    #[arg(long, value_name = "NAME")]
    pub template: Option<String>,
    #[command(flatten)]
    pub flags: Flags,
}

impl GoalArgs {
    /// None where only flags were given.
    pub fn source(&self, folder: &Path) -> Result<Option<Source>, Error> {
        Ok(Some(match (&self.file, &self.template, &self.words[..]) {
            (Some(file), ..) => {
                let mut bytes = Vec::new();
                let read = std::fs::File::open(folder.join(file))
                    .and_then(|file| file.take(LARGEST_GOAL_FILE).read_to_end(&mut bytes));
                read.map_err(|cause| {
                    Error::Refused(format!("cannot read {}: {cause}; check the path after --file", file.display()))
                })?;
                let text = text::decode(&bytes);
                if text.contains(['\0', char::REPLACEMENT_CHARACTER]) && bytes.len() < LARGEST_GOAL_FILE as usize {
                    return Err(Error::Refused(format!("{} is not UTF-8 text; save it as UTF-8", file.display())));
                }
                Source::Text(text)
            }
            (None, Some(name), args) => Source::Template { name: name.clone(), args: args.to_vec() },
            (None, None, []) => return Ok(None),
            (None, None, words) => Source::Text(words.join(" ")),
        }))
    }

    pub fn stated_source(&self, folder: &Path) -> Result<Source, Error> {
        Ok(self.source(folder)?.unwrap_or(Source::Checks))
    }
}

/// All that is needed to set a goal.
pub struct Order<'a> {
    pub source: Source,
    pub flags: Flags,
    pub judge: JudgeFlags,
    pub folder: &'a Path,
    pub worker: Worker,
    /// Some for a live goal.
    pub session: Option<Session>,
    pub auto: bool,
    pub no_sandbox: bool,
    pub agent_args: Vec<String>,
    /// Compare with this revision, instead of with the files as they are now.
    pub since: Option<&'a str>,
}

pub fn set(office: &Office, host: &dyn Host, order: Order) -> Result<(Record, Claim), Error> {
    let folder = order.folder.canonicalize().ok().filter(|folder| folder.to_str().is_some());
    let folder = folder.ok_or_else(|| {
        Error::Refused(format!(
            "{} is gone or its name is not UTF-8; set the goal in another folder",
            order.folder.display()
        ))
    })?;
    let root = root_of(&folder);
    let mut contract = contract::read(&order.source, &order.flags, &Folder { path: &folder, root: &root })?;
    let is_live = order.session.is_some();
    let session = order.session.unwrap_or_default();
    if order.worker != Worker::Nobody {
        check_enforceable(&contract, host, is_live, &session)?;
    }
    let configured = Config::load(&office.store.folders).map_err(|error| Error::Refused(error.to_string()))?.judge();
    let mut setup = Setup {
        judge: choose_judge(office, host, &contract, order.judge.choice().or(configured.choice()))?,
        judge_timeout: order.judge.judge_timeout.or(configured.judge_timeout),
        source: order.source,
        flags: order.flags,
        folder,
        root,
        worker: order.worker,
        is_live,
        auto: order.auto,
        no_sandbox: order.no_sandbox,
        agent_args: order.agent_args,
        secrets: Vec::new(),
    };
    setup.note_secrets(&office.secrets);
    let (store, created) = (&office.store, Timestamp::now());
    store.prune(created)?;
    let id = text::digest(format!("{} {}", created.as_nanosecond(), std::process::id()).as_bytes())[..10].to_owned();
    let claim =
        store.folders.claim(&id)?.ok_or_else(|| Error::Refused("another goal took this id; try again".to_owned()))?;
    let home = store.folders.goal(&id);
    let record = || {
        let mut tree = WorkTree::at(&setup.root, &setup.folder, &home).begin(&store.folders.state, order.since)?;
        for glob in order.since.map(|_| protected_at_baseline(&tree)).unwrap_or_default() {
            let scopes = contract.phases.iter_mut().map(|phase| &mut phase.scope.protect);
            scopes.filter(|protect| !protect.contains(&glob)).for_each(|protect| protect.push(glob.clone()));
        }
        let scope = &contract.phases[0].scope;
        if !scope.protect.is_empty() {
            tree.snapshot(&scope.protect, &Fence::new(scope)?.protect)?;
        }
        if order.since.is_none() {
            tree.copy_checklists(&contract, Timestamp::MIN, &office.secrets)?;
        }
        let tracking = Tracking { in_goal_turn: true, ..Tracking::default() };
        let record = Record { id, created, goal: Goal::new(contract, Timestamp::now()), setup, session, tracking };
        store.insert(&record)?;
        Ok((record, claim))
    };
    record().inspect_err(|_| drop(std::fs::remove_dir_all(&home)))
}

/// A bound or door that would only seem to hold is worse than none.
pub fn check_enforceable(contract: &Contract, host: &dyn Host, is_live: bool, session: &Session) -> Result<(), Error> {
    let can = host.abilities(is_live);
    let all_bounds = || contract.phases.iter().map(|phase| phase.bounds).chain([contract.bounds]);
    let bounds_cost = all_bounds().any(|bounds| bounds.cost_usd.is_some());
    let door = contract.phases.iter().flat_map(|phase| &phase.doors.stop_before).next();
    let has_no_price =
        || !can.reports_cost && session.model.as_ref().is_some_and(|model| prices::rates(model).is_none());
    let agent = host.name();
    Err(Error::Refused(if let Some(door) = door.filter(|_| !can.doors) {
        format!(
            "the door `{door}` cannot be enforced, because {agent} does not show its commands before they run; drop it, or use another agent"
        )
    } else if !can.tokens && (bounds_cost || all_bounds().any(|bounds| bounds.tokens.is_some())) {
        format!(
            "a bound on tokens or cost cannot be enforced, because {agent} does not report its usage; bound turns or time instead"
        )
    } else if bounds_cost && has_no_price() {
        "a bound on cost cannot be enforced, because no price is known for this model; use --max-tokens instead"
            .to_owned()
    } else {
        return Ok(());
    }))
}

/// The judge that was asked for, else the worker's own login, else an installed agent's if there are clauses.
pub fn choose_judge(
    office: &Office,
    host: &dyn Host,
    contract: &Contract,
    asked: Option<JudgeChoice>,
) -> Result<Option<JudgeChoice>, Error> {
    if let Some(JudgeChoice::Api { model, url }) = &asked {
        ApiJudge::new(model, url.as_deref()).map_err(Error::Refused)?;
    }
    let own = office.logins.iter().find(|login| login.name() == host.name());
    let installed = || office.logins.iter().find(|login| contract.needs_judge() && which::which(login.name()).is_ok());
    let judge = asked.or_else(|| own.or_else(installed).map(|login| JudgeChoice::Login(login.name().to_owned())));
    match contract.phases.iter().flat_map(|phase| &phase.clauses).next() {
        Some(clause) if judge.is_none() => Err(Error::Refused(format!(
            "\"{}\" needs a judge, and there is none; give --judge or --judge-cmd, install an agent, \
             or state it as a check, such as \"`make test` passes\"",
            text::one_line(clause, 120)
        ))),
        _ => Ok(judge),
    }
}
