//! `goal install`, `uninstall` and `doctor` for Codex.

use testkit::{Kind, Output};

use super::*;

fn doctor(world: &World) -> Output {
    world.goal(["doctor"]).run()
}

#[test]
fn trust_is_left_to_the_user_and_the_doctor_knows_when_it_is_given() {
    let world = project();
    let before = settings(&world);
    doctor(&world).expect_text("goal install codex");

    world.goal(["install", "codex"]).run().expect_code(0).expect_text("trust");

    assert_eq!(settings(&world), before);
    assert_ne!(doctor(&world).expect_text("until you trust them").code(), 0);
    world.command("codex").args(["exec", &format!("$goal {PASSES}")]).run().expect_code(0);
    assert!(world.model().wait_for(Kind::Worker, 1).contains("no goal is being enforced"), "the skill warns");

    let terminal = world.tmux("codex --no-daemon");
    terminal.wait_for("Trust all");
    // Codex drops what is typed just as its question appears.
    terminal.wait_until("the second choice", |screen| {
        let is_chosen = screen.contains("› 2.");
        if !is_chosen {
            terminal.keys(&["Down"]);
            std::thread::sleep(std::time::Duration::from_secs(2));
        }
        is_chosen
    });
    terminal.keys(&["Enter"]);
    terminal.wait_for("mock-model default");
    doctor(&world).expect_code(0);

    world.goal(["install", "codex"]).run().expect_code(0);
    doctor(&world).expect_code(0);

    configure(&world, "[features]\nhooks = false");
    assert_ne!(doctor(&world).expect_text("codex features enable hooks").code(), 0);
}

#[test]
fn uninstall_takes_back_exactly_what_was_added() {
    let world = project();
    let (hooks, skills) = (world.home().join(HOOKS), world.home().join(".codex/skills"));
    let own = format!("{:#}\n", json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}));
    world.write(&hooks, &own);
    world.write(skills.join("mine/SKILL.md"), "---\nname: mine\ndescription: Mine\n---\n");

    world.goal(["install", "codex"]).run().expect_code(0);
    let installed: Value = serde_json::from_str(&world.read(&hooks)).unwrap();
    // Codex keeps trust by position, so the user's hook must stay first.
    assert_eq!(installed["hooks"]["Stop"][0]["hooks"][0]["command"], "true");
    assert!(skills.join("goal/SKILL.md").exists());

    world.goal(["uninstall", "codex"]).run().expect_code(0);
    assert_eq!(world.read(&hooks), own);
    assert_eq!(world.command("ls").arg(&skills).run().stdout, "mine\n");
}

#[test]
fn a_file_that_is_broken_or_the_users_own_is_left_alone() {
    for (path, content) in [(HOOKS, "{\"hooks\": ["), (".codex/skills/goal/SKILL.md", "My own skill")] {
        let world = project();
        world.write(world.home().join(path), content);

        assert_ne!(world.goal(["install", "codex"]).run().expect_text("left untouched").code(), 0);

        assert_eq!(world.read(world.home().join(path)), content);
        assert_eq!(world.sh("grep -rl FINISHLINE \"$HOME/.codex\"").stdout, "");
    }
}

#[test]
fn codex_home_is_followed_whatever_its_name() {
    let mut world = project();
    let moved = world.home().join("it's $mine 代码");
    std::fs::rename(world.home().join(".codex"), &moved).unwrap();
    world.set_env("CODEX_HOME", &moved);
    let copy = moved.join("goal");
    world.command("cp").arg(world.bin().join("goal")).arg(&copy).run().expect_code(0);
    world.link("goal", &copy);
    world.install(Agent::Codex);
    world.model().script([shell(FIX), say("Done.")]);

    world.command("codex").args(["exec", &format!("$goal {PASSES}")]).run().expect_code(0);

    assert_eq!(status(&world)["outcome"], "met");
    assert!(!world.home().join(".codex").exists());
}
