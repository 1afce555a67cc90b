//! The commands of `goal`.

mod args;
mod hook;
mod inspect;
mod manage;
mod manual;
mod run;
mod setup;

use std::path::PathBuf;
use std::process::ExitCode;

pub use args::Cli;
use args::Command;
use clap::Parser;

use crate::agents::{self, acp::AcpCommand, command::Opaque};
use crate::engine::Outcome;
use crate::evidence::TreeError;
use crate::process::secrets;
use crate::referee::{Control, Error, Host, Office};
use crate::store::{Folders, Store, Worker};
use crate::text;
use crate::ui::Stream;

/// An exit code, or why the command could not be carried out.
type Done = Result<u8, Error>;

pub fn main() -> ExitCode {
    // Hooks run at every tool call, and agents read a usage error's exit code as "block": so no clap for them.
    let args: Vec<String> = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    if args.first().is_some_and(|command| command == "hook") && !args.iter().any(|arg| arg == "--help" || arg == "-h") {
        hook::answer(&args[1..]);
        return ExitCode::SUCCESS;
    }
    let cli = Cli::parse();
    ExitCode::from(dispatch(cli.command.unwrap_or(Command::Status(cli.status))).unwrap_or_else(|error| {
        Stream::Err.say(&format!("goal: {}", text::printable(&error.to_string())));
        match error {
            Error::Refused(_)
            | Error::Store(crate::store::StoreError::NoSuchGoal(_))
            | Error::Tree(TreeError::NoRevision(_) | TreeError::TooLarge(..) | TreeError::NoGit(_)) => Outcome::REFUSED,
            Error::Store(_) | Error::Tree(_) => Outcome::Error.exit_code(),
        }
    }))
}

fn dispatch(command: Command) -> Done {
    match command {
        Command::Run(args) => run::run(*args),
        Command::Check(args) => run::check(*args),
        Command::Resume(args) => run::resume(*args),
        Command::Lint { goal, output } => inspect::lint(&goal, output),
        Command::Templates(output) => inspect::templates(output),
        Command::Usage { transcript, output } => inspect::usage(&transcript, output),
        Command::Status(args) => manage::status(&args),
        Command::List(output) => manage::list(output),
        Command::Report { target, format } => manage::report(target.id, format),
        Command::Forget { id, .. } => manage::forget(id),
        Command::Clear(target) => manage::control(target.id, Control::Clear),
        Command::Pause(target) => manage::control(target.id, Control::Pause),
        Command::Accept(target) => manage::control(target.id, Control::Accept),
        Command::Allow { words } => manage::allow(words),
        Command::Edit(args) => manage::edit(*args),
        Command::Install(which) => setup::install(&which),
        Command::Uninstall(which) => setup::uninstall(&which),
        Command::Doctor { agent, output } => setup::doctor(&agent, output),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man(),
        Command::Hook { agent } => {
            hook::answer(&[agent]);
            Ok(0)
        }
        Command::Assist { agent, args } => {
            let assisted = agents::named(&agent).map_or(Ok(()), |agent| agent.assist(&args));
            assisted.map(|()| 0).map_err(|trouble| Error::Refused(trouble.to_string()))
        }
    }
}

fn office_with(store: Store) -> Office<'static> {
    Office { store, secrets: secrets(), logins: agents::ALL.iter().map(|agent| *agent as &dyn Host).collect() }
}

fn office() -> Result<Office<'static>, Error> {
    Ok(office_with(Store::open(&Folders::of_user()?)?))
}

/// None where no goal was ever set.
fn existing_office() -> Result<Option<Office<'static>>, Error> {
    Ok(Store::open_existing(&Folders::of_user()?)?.map(office_with))
}

fn here() -> Result<PathBuf, Error> {
    let folder = std::env::current_dir().and_then(|folder| folder.canonicalize());
    folder.map_err(|cause| Error::Refused(format!("cannot use the current folder: {cause}; change to another")))
}

fn host_of(worker: &Worker) -> &'static dyn Host {
    // What a host does for the referee does not depend on its command.
    static ACP: AcpCommand = AcpCommand(String::new());
    match worker {
        Worker::Named(name) => agents::named(name).map_or(&Opaque, |agent| agent as &dyn Host),
        Worker::Acp(_) => &ACP,
        Worker::Command(_) | Worker::Nobody => &Opaque,
    }
}
