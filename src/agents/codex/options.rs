//! What follows `--` in `goal run`: the flags of `codex` itself, which its app server takes only as settings.

use std::path::{Path, PathBuf};

use clap::Parser;

use crate::engine::Trouble;

#[derive(Debug, Parser)]
#[command(no_binary_name = true, disable_help_flag = true, args_override_self = true)]
pub struct Options {
    #[arg(short, long)]
    config: Vec<String>,
    #[arg(long)]
    enable: Vec<String>,
    #[arg(long)]
    disable: Vec<String>,
    #[arg(short, long)]
    model: Option<String>,
    #[arg(short, long)]
    sandbox: Option<String>,
    #[arg(short, long)]
    ask_for_approval: Option<String>,
    #[arg(long)]
    add_dir: Vec<PathBuf>,
    #[arg(long)]
    search: bool,
    #[arg(long)]
    approve_for_me: bool,
    #[arg(long = "dangerously-bypass-approvals-and-sandbox", alias = "yolo")]
    unconfined: bool,
}

impl Options {
    pub fn read(args: &[String]) -> Result<Self, Trouble> {
        Self::try_parse_from(args).map_err(|error| {
            let cause = error.to_string();
            Trouble::other(format!(
                "{} after `--`. For Codex, give -c KEY=VALUE, -m, -s, -a, --add-dir, --search, --enable, --disable or \
                 --approve-for-me",
                cause.lines().next().unwrap_or_default().trim_start_matches("error: ")
            ))
        })
    }

    /// Whether the user chose the sandbox for this very run.
    pub fn names_a_sandbox(&self) -> bool {
        let is_sandbox =
            |setting: &String| ["sandbox_mode", "default_permissions"].iter().any(|key| setting.starts_with(key));
        self.sandbox.is_some() || self.config.iter().any(is_sandbox)
    }

    /// The flags for `codex app-server` and `codex sandbox`.
    pub fn flags(&self, folder: &Path) -> Vec<String> {
        let chosen = [
            ("model", self.model.as_deref()),
            ("sandbox_mode", self.unconfined.then_some("danger-full-access").or(self.sandbox.as_deref())),
            ("approval_policy", self.unconfined.then_some("never").or(self.ask_for_approval.as_deref())),
            ("approvals_reviewer", self.approve_for_me.then_some("auto_review")),
            ("web_search", self.search.then_some("live")),
        ];
        let mut settings = self.config.clone();
        settings
            .extend(chosen.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", toml::Value::from(value?)))));
        if !self.add_dir.is_empty() {
            let roots: Vec<_> = self.add_dir.iter().map(|root| folder.join(root).display().to_string()).collect();
            settings.push(format!("sandbox_workspace_write.writable_roots={}", toml::Value::from(roots)));
        }
        for (features, is_on) in [(&self.enable, true), (&self.disable, false)] {
            settings.extend(features.iter().map(|feature| format!("features.{feature}={is_on}")));
        }
        settings.into_iter().map(|setting| format!("--config={setting}")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(args: &str) -> Result<Options, Trouble> {
        Options::read(&shlex::split(args).unwrap())
    }

    #[test]
    fn flags_become_settings() {
        let flags = read("-m 5 --add-dir out -c a=1 --disable apps").unwrap().flags(Path::new("/w"));
        let settings =
            ["a=1", r#"model="5""#, r#"sandbox_workspace_write.writable_roots=["/w/out"]"#, "features.apps=false"];
        assert_eq!(flags, settings.map(|setting| format!("--config={setting}")));
    }

    #[test]
    fn a_flag_that_would_be_ignored_is_refused() {
        assert!(read("--profile fast").unwrap_err().message.contains("'--profile'"));
    }
}
