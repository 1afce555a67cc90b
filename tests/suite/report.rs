//! `goal report`, read by the programs that its formats are for.

use serde_json::{Value, json};
use testkit::World;

const MARKUP: &str = "</pre></code><script>document.title='ran'</script><img src=x onerror=alert(1)>]]>";

/// Loads the page in a frame of the given width, and writes what the browser made of it into its own title.
const PROBE: &str = r#"<script>
function probe(page) {
  const colour = (element, property) => getComputedStyle(element)[property].match(/\d+/g).slice(0, 3).map(Number);
  document.title = encodeURIComponent(JSON.stringify({
    heading: page.querySelector("h1").textContent,
    text: page.body.innerText,
    active: page.querySelectorAll("script, img, a, link, iframe").length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    bars: page.querySelectorAll(".bars i").length,
    ink: colour(page.body, "color"),
    paper: colour(page.body, "backgroundColor"),
  })).replace(/%/g, "\\x");
}
</script><iframe src="report.html" width="360" onload="probe(this.contentDocument)"></iframe>"#;

/// A goal that ran out of turns, whose check prints markup and a secret, and whose worker names a file with markup.
fn hostile_goal() -> World {
    let mut world = World::new(&[]);
    world.set_env("DEPLOY_TOKEN", "hunter2-hunter2");
    world.write("output.txt", format!("FAIL {MARKUP} {}\n", "wide".repeat(60)));
    let check = "cat output.txt; printf '\\033[31m\\001%s\\n' \"$DEPLOY_TOKEN\"; false";
    let worker = "echo more >>'<img src=x>.txt'";
    let flags = ["--check", check, "--agent-cmd", worker, "--judge-cmd", "false", "--max-turns", "2"];
    world.goal(["run", &format!("Explain {MARKUP} hunter2-hunter2")]).args(flags).run().expect_code(3);
    world
}

fn report(world: &World, format: &str) -> String {
    let report = world.goal(["report", "--format", format]).run().expect_code(0).stdout.clone();
    assert!(!report.contains("hunter2") && !report.contains('\x1b'), "{report}");
    report
}

fn in_chromium(world: &World, is_dark: bool) -> Value {
    let names = ["chromium", "google-chrome", "chromium-browser"];
    let browser = names.iter().find_map(|name| which::which(name).ok()).expect("Chromium is missing. Run scripts/test");
    let flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
                 --disable-sync --allow-file-access-from-files --dump-dom";
    let mut command = world.command(browser).args(flags.split(' '));
    if rustix::process::geteuid().is_root() {
        command = command.arg("--no-sandbox");
    }
    let scheme = format!("--blink-settings=preferredColorScheme={}", u8::from(!is_dark));
    let shown = command.arg(scheme).arg(world.work().join("probe.html")).run();
    let title = shown.stdout.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let hex = title.unwrap_or_else(|| panic!("{shown}")).0;
    serde_json::from_str(&world.command("printf").args(["%b", hex]).run().stdout).unwrap()
}

#[test]
fn the_page_shows_markup_as_text_in_light_and_dark_on_a_phone() {
    let world = hostile_goal();
    world.write("report.html", report(&world, "html"));
    world.write("probe.html", PROBE);

    for is_dark in [false, true] {
        let page = in_chromium(&world, is_dark);

        assert_eq!(page["heading"], "◎ Goal not met: over budget");
        assert_eq!([&page["active"], &page["overflows"], &page["bars"]], [&json!(0), &json!(false), &json!(3)]);
        let text = page["text"].as_str().unwrap();
        for shown in [&format!("FAIL {MARKUP}"), "<img src=x>.txt", "goal resume"] {
            assert!(text.contains(shown), "{shown} is not in {text}");
        }
        let is_bright = |colour: &str| page[colour][1].as_u64().unwrap() > 128;
        assert_eq!((is_bright("ink"), is_bright("paper")), (is_dark, !is_dark));
    }
}

#[test]
fn junit_is_well_formed_and_keeps_the_output() {
    let world = hostile_goal();
    let query = "string(//testcase[@classname='goal.checked']/failure)";

    let read = world.command("xmllint").args(["--xpath", query, "-"]).stdin(report(&world, "junit")).run();

    read.expect_code(0).expect_text(MARKUP);
}

#[test]
fn json_adds_to_the_status_and_markdown_is_the_default() {
    let world = hostile_goal();
    let json: Value = serde_json::from_str(&report(&world, "json")).unwrap();

    let by_id = world.goal(["report", json["id"].as_str().unwrap()]).dir(world.home()).run();

    assert_eq!((&json["outcome"], &json["turns"]), (&json!("over_budget"), &json!(2)));
    assert_eq!(json["report"]["changed"], json!([{"kind": "added", "path": "<img src=x>.txt"}]));
    assert_eq!(by_id.expect_code(0).stdout, report(&world, "md"));
}

#[test]
fn without_a_goal_there_is_no_report() {
    let world = World::new(&[]);
    for args in [&["report"][..], &["report", "nothing"], &["report", "--format", "pdf"]] {
        assert_eq!(world.goal(args).run().expect_code(2).stdout, "");
    }
}
