//! The scripted model: one server on loopback that speaks every agent's API and records what it is asked.

mod http;
pub mod judge;
mod reply;
pub mod request;
pub mod script;
mod wire;

use std::collections::BTreeMap;
use std::io::{self, BufReader};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Instant, SystemTime};

use serde_json::{Value, json};

use self::http::Response;
use self::reply::Content;
use self::request::{Kind, Request};
use self::script::{Action, Script, Step, say};
use crate::wait::wait_for;

/// A running server. Until told otherwise, the worker says "Done." and the judge says "not met".
pub struct Model {
    address: SocketAddr,
    server: Arc<Server>,
}

struct Server {
    work_tree: PathBuf,
    closed: AtomicBool,
    state: Mutex<State>,
}

struct State {
    scripts: BTreeMap<Kind, Script>,
    requests: Vec<Request>,
}

impl Model {
    /// Listens on a free port of loopback. The paths of [`script::write`] are relative to `work_tree`.
    pub fn start(work_tree: &Path) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("listen on loopback");
        let address = listener.local_addr().expect("the server's address");
        let achieved = json!({"parts": [], "failing": "", "ok": true, "reason": "The scripted evaluator accepts."});
        let scripts = BTreeMap::from([
            (Kind::Worker, say("Done.").into()),
            (Kind::Judge, judge::not_met("The test gave the judge no script.").into()),
            (Kind::Evaluator, say(achieved.to_string()).into()),
            (Kind::Side, script::reply_with(reply::harmless).into()),
        ]);
        let state = Mutex::new(State { scripts, requests: Vec::new() });
        let server = Arc::new(Server { work_tree: work_tree.to_owned(), closed: AtomicBool::new(false), state });
        let accepting = Arc::clone(&server);
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !accepting.closed.load(Ordering::SeqCst)) {
                let server = Arc::clone(&accepting);
                thread::spawn(move || server.serve(&stream));
            }
        });
        Self { address, server }
    }

    /// `http://127.0.0.1:PORT`. Any path that ends like a provider's is served.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Replaces the worker's script.
    pub fn script(&self, script: impl Into<Script>) -> &Self {
        self.answer(Kind::Worker, script)
    }

    /// Replaces the script of Finishline's judge.
    pub fn judge(&self, script: impl Into<Script>) -> &Self {
        self.answer(Kind::Judge, script)
    }

    /// Replaces the script for requests of any one kind.
    pub fn answer(&self, kind: Kind, script: impl Into<Script>) -> &Self {
        self.server.state().scripts.insert(kind, script.into());
        self
    }

    /// Every request so far, oldest first.
    pub fn all_requests(&self) -> Vec<Request> {
        self.server.state().requests.clone()
    }

    /// The requests of one kind so far, oldest first.
    pub fn requests(&self, kind: Kind) -> Vec<Request> {
        self.server.state().of(kind).cloned().collect()
    }

    /// How many requests of one kind have arrived.
    pub fn count(&self, kind: Kind) -> usize {
        self.server.state().of(kind).count()
    }

    /// Waits until `count` requests of one kind have arrived, and gives the last of those.
    #[track_caller]
    pub fn wait_for(&self, kind: Kind, count: usize) -> Request {
        wait_for(&format!("{count} {kind:?} requests"), || self.server.state().of(kind).nth(count - 1).cloned())
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.closed.store(true, Ordering::SeqCst);
        // Wakes the thread that accepts, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

impl State {
    fn of(&self, kind: Kind) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(move |request| request.kind == kind)
    }
}

impl Server {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        loop {
            let mut request = http::receive(&mut reader)?;
            let (serial, step) = {
                let mut state = self.state();
                request.index = state.of(request.kind).count();
                state.requests.push(request.clone());
                let script = state.scripts.get_mut(&request.kind).expect("every kind has a script");
                let step = script.advance();
                (state.requests.len() - 1, step)
            };
            let Some(response) = self.respond(&request, step, serial) else {
                return io::copy(&mut reader, &mut io::sink()).map(drop);
            };
            response.send(stream)?;
            self.state().requests[serial].answered = Some(Instant::now());
        }
    }

    /// `None` is a hang.
    fn respond(&self, request: &Request, step: Step, serial: usize) -> Option<Response> {
        let Some(wire) = request.wire else {
            let counts = request.path.contains("count_tokens") || request.path.contains(":countTokens");
            let count = json!({"input_tokens": step.usage.input, "totalTokens": step.usage.input});
            return Some(if counts { Response::json(200, count) } else { Response::json(404, "") });
        };
        thread::sleep(step.delay);
        let content = match step.action {
            Action::Say(text) => Content::Text(text),
            Action::Shell(command) => reply::shell(wire, &command),
            Action::Write { path, content } => reply::write(wire, &self.work_tree.join(path), &content),
            Action::Tool { name, input } => reply::call(&name, input),
            Action::Hang => return None,
            Action::Computed(decide) => {
                let mut decided = decide(request);
                if step.usage != script::Usage::default() {
                    decided.usage = step.usage;
                }
                decided.headers.extend(step.headers);
                return self.respond(request, decided, serial);
            }
            Action::Error { status, body } => {
                let body = serde_json::from_str::<Value>(&body).unwrap_or_else(|_| wire::error(wire, status, &body));
                return Some(Response { headers: step.headers, ..Response::json(status, body) });
            }
        };
        let epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let reply =
            wire::Reply { id: format!("{epoch:x}{serial:04}"), model: &request.model, content, usage: step.usage };
        let response = if request.streams() {
            Response { content_type: "text/event-stream", ..Response::json(200, reply.stream(wire)) }
        } else {
            Response::json(200, reply.whole(wire))
        };
        Some(Response { headers: step.headers, ..response })
    }
}
