//! Stores of every released format open, whole. The files in `tests/formats` never change.

use std::path::Path;

use finishline::store::{Folders, Store};
use serde_json::{Value, json};
use testkit::World;

use crate::run::store;

/// Unpacks a project and its state folder, as the release that wrote `format` left them.
fn restore(format: &Path) -> (World, rusqlite::Connection) {
    let world = World::plain(&[]);
    world.command("tar").arg("-xzf").arg(format.join("files.tar.gz")).arg("-C").arg(world.root()).run().expect_code(0);
    let dump = world.read(format.join("goals.sql")).replace("{root}", world.root().to_str().unwrap());
    let database = store(&world);
    database.execute_batch(&format!("PRAGMA journal_mode = WAL; {dump}")).unwrap();
    (world, database)
}

/// Later releases may add fields.
fn holds_all_of(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| holds_all_of(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds_all_of(now, then))
        }
        _ => now == then,
    }
}

fn each_format() -> impl Iterator<Item = std::path::PathBuf> {
    let formats = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").read_dir().unwrap();
    formats.map(|entry| entry.unwrap().path())
}

#[test]
fn old_goals_are_listed_reported_and_resumed() {
    for format in each_format() {
        let (world, _) = restore(&format);
        let then: Value = serde_json::from_str(&world.read(format.join("list.json"))).unwrap();
        let now = world.goal(["list", "--json"]).run().expect_code(0).json();
        assert!(holds_all_of(&now, &then), "{now:#}");
        for goal in then.as_array().unwrap() {
            world.goal(["report", goal["id"].as_str().unwrap(), "--format", "html"]).run().expect_code(0);
        }

        world.write("../mend", "");
        let resumed = world.goal(["resume", "--json", "--max-turns", "3"]).run().expect_code(0).json();
        assert_eq!((&resumed["id"], &resumed["turns"]), (&then[0]["id"], &json!(3)));
        world.goal(["report"]).run().expect_text("notes.txt").expect_text("src/calc.sh");
    }
}

#[test]
fn nothing_that_was_stored_is_dropped_on_reading() {
    for format in each_format() {
        let (world, database) = restore(&format);
        let stored = |query: &str, id: &str| -> Value {
            let text: String = database.query_row(query, [id], |row| row.get(0)).unwrap();
            serde_json::from_str(&text).unwrap()
        };
        let (home, state) = (world.home().to_owned(), world.state());
        let store = Store::open(&Folders { state, config: home.clone(), data: home.clone(), home }).unwrap();
        let mut calls = 0;
        for id in store.ids().unwrap() {
            let record = stored("SELECT record FROM goals WHERE id = ?1", &id);
            assert!(holds_all_of(&json!(store.get(&id).unwrap()), &record), "{record}");
            let rounds = stored("SELECT json_group_array(json(round)) FROM rounds WHERE goal = ?1", &id);
            assert!(holds_all_of(&json!(store.rounds(&id).unwrap()), &rounds), "{rounds}");
            calls += store.calls(&id).unwrap().len();
        }
        assert!(calls > 0);
    }
}
