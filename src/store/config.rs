//! The user's own configuration file.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::{Folders, StoreError};
use crate::judge::JudgeFlags;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    judge: Option<String>,
    judge_url: Option<String>,
    judge_cmd: Option<String>,
    #[serde(default, deserialize_with = "duration")]
    judge_timeout: Option<Duration>,
    /// A shell command to run when a goal ends or needs the user.
    pub notify: Option<String>,
}

fn duration<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Duration>, D::Error> {
    crate::contract::parse_duration(&String::deserialize(text)?).map(Some).map_err(serde::de::Error::custom)
}

impl Config {
    pub fn load(folders: &Folders) -> Result<Self, StoreError> {
        let path = folders.config.join("config.toml");
        match std::fs::read(&path) {
            Ok(bytes) => toml::from_str(&crate::text::decode(&bytes))
                .map_err(|cause| StoreError::Config { path, cause: Box::new(cause) }),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Self::default()),
            Err(cause) => Err(StoreError::file(&path, cause)),
        }
    }

    pub fn judge(&self) -> JudgeFlags {
        let Self { judge, judge_url, judge_cmd, judge_timeout, .. } = self.clone();
        JudgeFlags { judge, judge_url, judge_cmd, judge_timeout }
    }
}
