//! Edits a user's JSON settings, keeping their comments and layout.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Installation, SetupError, at, is_ours, read, write};

const BYTE_ORDER_MARK: &str = "\u{feff}";
const EMPTY: &str = "{}\n";

/// A settings file that was understood. Nothing is written before [`Settings::save`].
pub struct Settings {
    path: PathBuf,
    original: Option<String>,
    root: CstRootNode,
}

/// A file before and after we added to it. `before` is None where we made it.
#[derive(Serialize, Deserialize)]
struct Receipt {
    before: Option<String>,
    after: String,
}

impl Settings {
    pub fn open(path: &Path) -> Result<Self, SetupError> {
        let options = ParseOptions {
            allow_missing_commas: false,
            allow_loose_object_property_names: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let original = read(path)?;
        let text = original.as_deref().unwrap_or(EMPTY).trim_start_matches(BYTE_ORDER_MARK);
        let root = CstRootNode::parse(text, &options).map_err(|error| unreadable(path, &error))?;
        Ok(Self { path: path.to_owned(), original, root })
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// Puts the one hook of our `group` under `hooks.EVENT`: in place of an earlier one, else after the user's.
    pub fn set_hook(&self, event: &str, group: &Value) -> Result<(), SetupError> {
        let groups = self.section("hooks")?.array_value_or_create(event);
        let groups = groups.ok_or_else(|| unreadable(&self.path, &format!("hooks.{event} is not a list")))?;
        match groups.elements().iter().flat_map(ours_in).next() {
            Some(old) if old.to_serde_value().as_ref() == Some(&group["hooks"][0]) => {}
            Some(old) => drop(old.replace_with(input(&group["hooks"][0]))),
            None => drop(groups.append(input(group))),
        }
        Ok(())
    }

    pub fn has_hook(&self, event: &str, group: &Value) -> bool {
        let holds_it = |found: &Value| {
            found["matcher"].is_null()
                && found["hooks"].as_array().is_some_and(|hooks| hooks.contains(&group["hooks"][0]))
        };
        self.value()["hooks"][event].as_array().is_some_and(|groups| groups.iter().any(holds_it))
    }

    /// Writes the file if it changed, and notes how it was without our hooks.
    pub fn save(self, installation: &Installation) -> Result<(), SetupError> {
        let (after, place) = (self.text(), self.receipt_path(installation));
        if self.original.as_ref() == Some(&after) {
            return Ok(());
        }
        let before = match self.receipt(&place) {
            Some(receipt) => Some(receipt.before),
            None => Some(self.original.clone()).filter(|text| !text.as_deref().is_some_and(is_our_hook)),
        };
        write(&self.path, &after)?;
        before.map_or(Ok(()), |before| write(&place, &json!(Receipt { before, after }).to_string()))
    }

    /// Gives the file back as it was, or without our hooks if it has been edited since.
    pub fn remove_hooks(self, installation: &Installation) -> Result<(), SetupError> {
        let place = self.receipt_path(installation);
        let text = self.receipt(&place).map_or_else(|| self.without_hooks(), |receipt| receipt.before);
        match text {
            text if text == self.original => {}
            Some(text) => write(&self.path, &text)?,
            None => self.path.canonicalize().and_then(std::fs::remove_file).map_err(at(&self.path))?,
        }
        let _ = std::fs::remove_file(place);
        let _ = installation
            .data
            .ancestors()
            .take_while(|folder| *folder != installation.home)
            .try_for_each(std::fs::remove_dir);
        Ok(())
    }

    /// None where there is no file. What held nothing but our hooks goes with them.
    fn without_hooks(&self) -> Option<String> {
        let had_ours = is_our_hook(&self.text());
        let events = self.root.object_value().and_then(|top| top.object_value("hooks")).map(|hooks| hooks.properties());
        for event in events.into_iter().flatten() {
            let Some(groups) = event.array_value().filter(|groups| is_our_hook(&groups.to_string())) else { continue };
            for group in groups.elements() {
                let ours = ours_in(&group);
                match hooks_of(&group).len() == ours.len() && !ours.is_empty() {
                    true => group.remove(),
                    false => ours.into_iter().for_each(CstObject::remove),
                }
            }
            if is_bare(&groups.to_string()) {
                event.remove();
            }
        }
        let section = self.root.object_value().and_then(|top| top.get("hooks"));
        let is_emptied =
            |section: &CstObjectProp| had_ours && section.value().is_some_and(|hooks| is_bare(&hooks.to_string()));
        section.filter(is_emptied).into_iter().for_each(CstObjectProp::remove);
        self.original.as_ref().map(|_| self.text())
    }

    fn text(&self) -> String {
        let has_mark = self.original.as_ref().is_some_and(|text| text.starts_with(BYTE_ORDER_MARK));
        format!("{}{}", if has_mark { BYTE_ORDER_MARK } else { "" }, self.root)
    }

    fn receipt_path(&self, installation: &Installation) -> PathBuf {
        installation.data.join(format!("{}.json", crate::text::digest(self.path.as_os_str().as_encoded_bytes())))
    }

    /// None unless the file still is as we left it.
    fn receipt(&self, place: &Path) -> Option<Receipt> {
        let receipt: Receipt = serde_json::from_slice(&std::fs::read(place).ok()?).ok()?;
        (self.original.as_ref() == Some(&receipt.after)).then_some(receipt)
    }

    fn section(&self, name: &str) -> Result<CstObject, SetupError> {
        let top =
            self.root.object_value_or_create().ok_or_else(|| unreadable(&self.path, &"it is not a JSON object"))?;
        top.object_value_or_create(name).ok_or_else(|| unreadable(&self.path, &format!("{name} is not an object")))
    }
}

fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> SetupError {
    SetupError::Unreadable { path: path.to_owned(), cause: cause.to_string() }
}

fn hooks_of(group: &CstNode) -> Vec<CstNode> {
    group.as_object().and_then(|group| group.array_value("hooks")).map(|hooks| hooks.elements()).unwrap_or_default()
}

/// The user may have put hooks of their own into our group.
fn ours_in(group: &CstNode) -> Vec<CstObject> {
    hooks_of(group).iter().filter_map(CstNode::as_object).filter(|hook| is_our_hook(&hook.to_string())).collect()
}

fn is_our_hook(json: &str) -> bool {
    is_ours(json) && json.contains(crate::referee::AGENT_PID)
}

/// Holds neither a value nor a comment.
fn is_bare(json: &str) -> bool {
    json.chars().all(|c| c.is_whitespace() || "{}[]".contains(c))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(values) => CstInputValue::Array(values.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(program: &str) -> Value {
        json!({"hooks": [{"command": format!("FINISHLINE_AGENT_PID=$PPID {program} hook x")}]})
    }

    /// Installs twice, lets the user `edit` the file, installs again and uninstalls.
    fn round_trip(original: Option<&str>, edit: impl Fn(String) -> String) -> Option<String> {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("settings.json");
        let installation =
            Installation { home: home.path().into(), binary: "goal".into(), data: home.path().join("data") };
        let install = |program| {
            let settings = Settings::open(&path).unwrap();
            ["Stop", "Other"].iter().for_each(|event| settings.set_hook(event, &group(program)).unwrap());
            settings.save(&installation).unwrap();
            assert!(Settings::open(&path).unwrap().has_hook("Stop", &group(program)));
        };
        original.iter().for_each(|text| std::fs::write(&path, text).unwrap());
        install("goal");
        install("goal");
        std::fs::write(&path, edit(std::fs::read_to_string(&path).unwrap())).unwrap();
        install("moved");
        Settings::open(&path).unwrap().remove_hooks(&installation).unwrap();
        assert!(!installation.data.exists());
        read(&path).unwrap()
    }

    const COMMENTED: &str = "\u{feff}{\r\n  // mine\r\n  \"hooks\": {\r\n    \"Stop\": [\r\n      { \"hooks\": [] }\r\n    ]\r\n  }\r\n}\r\n";

    #[test]
    fn an_unedited_file_comes_back_byte_for_byte() {
        for original in [None, Some(""), Some("{}"), Some(r#"{"a":1,"hooks":{"Stop":[]}}"#), Some(COMMENTED)] {
            assert_eq!(round_trip(original, |text| text).as_deref(), original);
        }
    }

    #[test]
    fn later_edits_stay() {
        let edit = |text: String| text.replace("mine", "still mine");
        assert_eq!(round_trip(Some(COMMENTED), edit), Some(edit(COMMENTED.into())));
        let join_our_group =
            |_| json!({"hooks": {"Stop": [{"hooks": [group("goal")["hooks"][0], {"command": "mine"}]}]}}).to_string();
        let left: Value = serde_json::from_str(&round_trip(None, join_our_group).unwrap()).unwrap();
        assert_eq!(left, json!({"hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}}));
    }

    #[test]
    fn a_missing_comma_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, r#"{"a": 1 "b": 2}"#).unwrap();
        assert!(matches!(Settings::open(file.path()), Err(SetupError::Unreadable { .. })));
    }
}
