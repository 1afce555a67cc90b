//! Why a goal is refused when it is set.

/// Each message names the cause and the remedy. The user's text in it is already printable.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ContractError {
    #[error("the condition is empty; say what must be true at the end, such as '`make test` passes'")]
    Empty,
    #[error("the condition is {0} bytes long and the limit is 64 KiB; put the details in a file and name it instead")]
    TooLong(usize),
    #[error("cannot use the bound \"{words}\": {problem}")]
    Bound { words: String, problem: String },
    #[error("cannot use the glob \"{pattern}\": {problem}; write it as in .gitignore, such as src/pay or *.lock")]
    Glob { pattern: String, problem: String },
    #[error("{0} is empty; give it a command, or leave the flag out")]
    EmptyCommand(&'static str),
    #[error("the check `{command}` needs `{program}`, which was not found; install it, or correct the command")]
    MissingProgram { command: String, program: String },
    #[error("\"{0}\" is given to both --stop-before and --allow; keep one of them")]
    DoorConflict(String),
    #[error("the checklist {0} is missing or has no boxes; write one \"- [ ]\" line an item, or correct the path")]
    MissingChecklist(String),
    #[error("{problem}; {remedy}")]
    Phases { problem: String, remedy: &'static str },
    #[error("goal.toml, line {line}: {problem}; correct or remove that line")]
    Settings { line: usize, problem: String },
    #[error("goal.toml is larger than 1 MiB; move long text to files that its templates name")]
    SettingsTooLong,
    #[error("the check `{0}` has a placeholder inside quotes or an expansion; write it bare: values are quoted")]
    QuotedPlaceholder(String),
    #[error("there is no template \"{name}\"; choose one of {known}")]
    UnknownTemplate { name: String, known: String },
    #[error("{problem}; use: --template {usage}")]
    TemplateArgument { problem: String, usage: String },
}

/// The user's words, fit for a message.
pub(super) fn shown(words: &str) -> String {
    crate::text::one_line(words, 120)
}
