//! What the scripted model answers, in words that fit every agent.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::request::Request;

/// The tokens that one reply reports. `input` includes `cached`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl Default for Usage {
    fn default() -> Self {
        Self { input: 1000, cached: 400, output: 50 }
    }
}

/// The answer to one request.
#[derive(Clone)]
pub struct Step {
    pub(super) action: Action,
    pub(super) usage: Usage,
    pub(super) delay: Duration,
    pub(super) headers: Vec<(String, String)>,
}

#[derive(Clone)]
pub(super) enum Action {
    Say(String),
    Shell(String),
    Write { path: String, content: String },
    Tool { name: String, input: Value },
    Error { status: u16, body: String },
    Hang,
    Computed(Arc<dyn Fn(&Request) -> Step + Send + Sync>),
}

fn step(action: Action) -> Step {
    Step { action, usage: Usage::default(), delay: Duration::ZERO, headers: Vec::new() }
}

/// Replies with text, which ends the agent's turn.
pub fn say(text: impl Into<String>) -> Step {
    step(Action::Say(text.into()))
}

/// Calls the agent's shell tool.
pub fn shell(command: impl Into<String>) -> Step {
    step(Action::Shell(command.into()))
}

/// Calls the agent's tool for writing a file. A relative path is in the work tree.
pub fn write(path: impl Into<String>, content: impl Into<String>) -> Step {
    step(Action::Write { path: path.into(), content: content.into() })
}

/// Calls a tool by the agent's own name for it. Codex's namespaced tools are written `goals.update_goal`,
/// and those that take free text, such as `exec`, are given a JSON string.
pub fn tool(name: impl Into<String>, input: Value) -> Step {
    step(Action::Tool { name: name.into(), input })
}

/// Fails the request. A body that is not JSON becomes the message of an error in the provider's own shape.
pub fn http_error(status: u16, body: impl Into<String>) -> Step {
    step(Action::Error { status, body: body.into() })
}

/// Never answers.
pub fn hang() -> Step {
    step(Action::Hang)
}

/// Decides on a step when the request arrives. The closure may block, which holds the agent at that point.
pub fn reply_with(decide: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Step {
    step(Action::Computed(Arc::new(decide)))
}

impl Step {
    /// Reports these tokens; `input` includes `cached`.
    #[must_use]
    pub fn usage(mut self, input: u64, cached: u64, output: u64) -> Self {
        self.usage = Usage { input, cached, output };
        self
    }

    /// Answers only after `delay`.
    #[must_use]
    pub fn after(mut self, delay: Duration) -> Self {
        self.delay = delay;
        self
    }

    /// Adds a response header.
    #[must_use]
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    fn from_json(value: &Value) -> Result<Self, String> {
        let text = |key: &str| value[key].as_str();
        let mut step = if let Some(reply) = value.as_str().or(text("say")) {
            say(reply)
        } else if let Some(command) = text("shell") {
            shell(command)
        } else if let Some(path) = text("write") {
            write(path, text("content").unwrap_or_default())
        } else if let Some(name) = text("tool") {
            tool(name, value["input"].clone())
        } else if let Some(status) = value["error"].as_u64().and_then(|status| u16::try_from(status).ok()) {
            http_error(status, text("body").unwrap_or("scripted failure"))
        } else if value["hang"] == true {
            hang()
        } else if value["met"] == true {
            super::judge::always_met()
        } else if let Some(reason) = text("not_met") {
            super::judge::not_met(reason)
        } else {
            return Err(format!("{value} is no step: use say, shell, write, tool, error, hang, met or not_met"));
        };
        step.delay = Duration::from_millis(value["delay_ms"].as_u64().unwrap_or(0));
        if let [Some(input), Some(cached), Some(output)] = [0, 1, 2].map(|at| value["usage"][at].as_u64()) {
            step = step.usage(input, cached, output);
        }
        for (name, header) in value["headers"].as_object().into_iter().flatten() {
            step = step.header(name, header.as_str().unwrap_or_default());
        }
        Ok(step)
    }
}

/// Steps in order, then a tail that repeats for ever. A step, an array or a `Vec` is a script whose last step repeats.
#[derive(Clone)]
pub struct Script {
    head: VecDeque<Step>,
    tail: VecDeque<Step>,
}

impl Script {
    /// Plays `head` once, then `tail` again and again.
    pub fn new(head: impl IntoIterator<Item = Step>, tail: impl IntoIterator<Item = Step>) -> Self {
        let script = Self { head: head.into_iter().collect(), tail: tail.into_iter().collect() };
        assert!(!script.tail.is_empty(), "a script needs a step to repeat");
        script
    }

    /// Plays `steps` again and again.
    pub fn cycle(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::new([], steps)
    }

    /// Reads a list of steps, whose last entry may be a list: the tail.
    pub fn from_json(value: &Value) -> Result<Self, String> {
        let steps = |list: &[Value]| list.iter().map(Step::from_json).collect::<Result<Vec<_>, _>>();
        match value.as_array().map(Vec::as_slice) {
            Some([head @ .., Value::Array(tail)]) if !tail.is_empty() => Ok(Self::new(steps(head)?, steps(tail)?)),
            Some(list @ [_, ..]) => Ok(steps(list)?.into()),
            _ => Err(format!("{value} is no script: give a list of steps")),
        }
    }

    pub(super) fn advance(&mut self) -> Step {
        self.head.pop_front().unwrap_or_else(|| {
            let next = self.tail[0].clone();
            self.tail.rotate_left(1);
            next
        })
    }
}

impl From<Vec<Step>> for Script {
    fn from(mut steps: Vec<Step>) -> Self {
        let last = steps.pop();
        Self::new(steps, last)
    }
}

impl<const N: usize> From<[Step; N]> for Script {
    fn from(steps: [Step; N]) -> Self {
        Vec::from(steps).into()
    }
}

impl From<Step> for Script {
    fn from(step: Step) -> Self {
        Self::cycle([step])
    }
}
