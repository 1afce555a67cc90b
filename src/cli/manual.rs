//! The man page and shell completions, made from the command line's own definition.

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, Done};
use crate::ui::Stream;

pub fn completions(shell: Shell) -> Done {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "goal", &mut script);
    Stream::Out.say(String::from_utf8_lossy(&script).trim_end());
    Ok(0)
}

fn definition() -> Command {
    let mut goal = Cli::command().disable_help_subcommand(true);
    goal.build();
    goal
}

/// One page for all commands, so that there is one file to install.
pub fn man() -> Done {
    type Part = fn(&Man, &mut dyn std::io::Write) -> std::io::Result<()>;
    let roff = |command: &Command, parts: &[Part]| {
        let (man, mut roff) = (Man::new(command.clone()), Vec::new());
        parts.iter().for_each(|part| part(&man, &mut roff).expect("writing to memory cannot fail"));
        String::from_utf8_lossy_owned(roff)
    };
    let goal = definition();
    let mut page = roff(&goal, &[Man::render_title, Man::render_name_section, Man::render_synopsis_section]);
    for command in goal.get_subcommands() {
        let parts: [Part; 3] =
            [Man::render_description_section, Man::render_synopsis_section, Man::render_options_section];
        let section = roff(command, &parts).replace(".SH DESCRIPTION\n", "").replace("\n.SH ", "\n.SS ");
        page += &format!(".SH \"goal {}\"\n{section}", command.get_name());
    }
    page += &roff(&goal, &[Man::render_extra_section]).replace(".SH EXTRA", ".SH \"EXIT STATUS\"");
    Stream::Out.say(page.trim_end());
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reference() -> String {
        let section = |title: &str, command: &Command| {
            let help = command.clone().term_width(110).render_help().to_string();
            let lines: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
            format!("\n## {title}\n\n```text\n{}\n```\n", lines.join("\n"))
        };
        let goal = definition();
        let commands = goal.get_subcommands().map(|command| section(&format!("goal {}", command.get_name()), command));
        let opening = "# Commands\n\n<!-- Generated. To rewrite it: UPDATE=1 cargo test --lib cli::manual -->\n";
        [opening.to_owned(), section("goal", &goal)].into_iter().chain(commands).collect()
    }

    #[test]
    fn the_reference_matches_the_command_line() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cli.md");
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(path, reference()).unwrap();
        }
        let is_current = std::fs::read_to_string(path).unwrap() == reference();
        assert!(is_current, "docs/cli.md is out of date. Run: UPDATE=1 cargo test --lib cli::manual");
    }
}
