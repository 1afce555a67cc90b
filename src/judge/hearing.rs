//! One hearing: asks the judge until there is a verdict, with looks and retries.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::verdict::{self, Reply};
use super::{Case, Judge, Question};
use crate::engine::{Judgment, Trouble, TroubleKind, Usage, between};
use crate::evidence::{Exhibit, Look};
use crate::text::{self, Secrets};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const LOOK_ROUNDS: u32 = 3;
const TRIES: u32 = 3;
/// A rate limit or outage gets more tries, with pauses that double.
const TRIES_WHILE_BUSY: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unheard {
    Cancelled,
    /// The true cause, for the user.
    Failed(String),
}

pub struct Hearing<'a> {
    pub judge: &'a dyn Judge,
    pub timeout: Duration,
    pub secrets: &'a Secrets,
    pub cancel: &'a dyn Fn() -> bool,
    pub look: &'a dyn Fn(&Look) -> Exhibit,
    /// Told of every call. False means that the budget allows no further one.
    pub book: &'a dyn Fn(Option<&Usage>) -> bool,
    /// Told of every pause before another try. False means that the goal's time would run out first.
    pub may_wait: &'a dyn Fn(&Trouble, Duration) -> bool,
}

impl Hearing<'_> {
    pub fn hold(&self, mut case: Case) -> Result<Judgment, Unheard> {
        self.scrub(&mut case);
        let (mut looks_left, mut faults, mut time_outs, mut note) = (LOOK_ROUNDS, 0, 0, String::new());
        loop {
            let prompt = case.prompt(looks_left > 0, looks_left < LOOK_ROUNDS) + &note;
            let start = Instant::now();
            let answer = self.judge.ask(&Question { prompt: &prompt, timeout: self.timeout, cancel: self.cancel });
            let may_go_on = (self.book)(answer.as_ref().ok().and_then(|answer| answer.usage.as_ref()));
            if (self.cancel)() {
                return Err(Unheard::Cancelled);
            }
            let trouble = match answer.map(|answer| (verdict::read(&answer.text, &case), answer.text)) {
                Ok((Ok(Reply::Judged(judgment)), _)) => {
                    return Ok(Judgment { reason: self.secrets.scrub(&judgment.reason), ..judgment });
                }
                Ok((Ok(Reply::Looks(looks)), _)) if looks_left > 0 => {
                    looks_left -= 1;
                    case.exhibits.extend(looks.iter().map(self.look));
                    self.scrub(&mut case);
                    None
                }
                Ok((reply, said)) => {
                    let fault =
                        text::one_line(&reply.err().unwrap_or("it asks for a look after the last one".to_owned()), 200);
                    note = format!(
                        "\nYour last answer could not be used: {fault}. Answer with one JSON object, as described at the top.\n"
                    );
                    let said = text::one_line(&self.secrets.scrub(&said), 200);
                    Some(Trouble::other(format!("its answer is malformed: {fault}. It said: \"{said}\"")))
                }
                Err(trouble) => Some(trouble),
            };
            if !may_go_on {
                return Err(Unheard::Cancelled);
            }
            let Some(trouble) = trouble else { continue };
            faults += 1;
            time_outs += u32::from(start.elapsed() >= self.timeout);
            let trouble = Trouble { message: self.secrets.scrub(&trouble.message), ..trouble };
            let pause = match trouble.kind {
                TroubleKind::Other if faults < TRIES => Some(Duration::ZERO),
                TroubleKind::Passing { resets } if faults < TRIES_WHILE_BUSY => {
                    let backed_off = FIRST_PAUSE * 2u32.pow(faults - 1);
                    Some(resets.map_or(backed_off, |resets| between(Timestamp::now(), resets)))
                }
                _ => None,
            };
            let Some(pause) = pause.filter(|pause| time_outs < 2 && (self.may_wait)(&trouble, *pause)) else {
                let attempts = text::count(faults, "attempt");
                return Err(Unheard::Failed(format!("the judge failed after {attempts}: {trouble}")));
            };
            self.pause(pause)?;
        }
    }

    fn pause(&self, pause: Duration) -> Result<(), Unheard> {
        let start = Instant::now();
        while start.elapsed() < pause {
            if (self.cancel)() {
                return Err(Unheard::Cancelled);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    /// The last gate before text leaves the machine.
    fn scrub(&self, case: &mut Case) {
        let quoted = case.exhibits.iter_mut().flat_map(|exhibit| [&mut exhibit.title, &mut exhibit.body]);
        for text in quoted.chain(&mut case.clauses).chain([&mut case.condition, &mut case.claim]) {
            *text = self.secrets.scrub(text);
        }
    }
}
