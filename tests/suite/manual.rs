//! The man page and completions, read by the programs that they are for.

use testkit::World;

#[test]
fn bash_completes_commands_and_flags() {
    let world = World::plain(&[]);
    let complete = |words: &str| {
        let script = format!(
            r#"source <(goal completions bash); COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _goal goal "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}""#
        );
        world.command("bash").args(["-c", &script]).run().expect_code(0).stdout.clone()
    };

    assert_eq!(complete("goal rep"), "report\n");
    assert_eq!(complete("goal run --max-tu"), "--max-turns\n");
    assert_eq!(complete("goal report --format j"), "junit json\n");
    world.goal(["completions", "zsh"]).run().expect_code(0).expect_text("#compdef goal");
    world.goal(["completions", "csh"]).run().expect_code(2).expect_text("fish");
}

#[test]
fn the_man_page_covers_every_command_without_a_warning() {
    let world = World::plain(&[]);

    let page = world.sh("goal man | groff -man -ww -Tascii -P-cbou -rLL=200n");

    assert_eq!(page.expect_code(0).stderr, "");
    for text in ["goal run", "--max-turns", "goal report", "EXIT STATUS", "3 over budget"] {
        page.expect_text(text);
    }
}
