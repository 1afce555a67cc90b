// Finishline's mod for Claude Code. It passes events to `goal hook claude` and carries out the reply.

/** @import { Engine, On, Reply } from "./engine.d.ts" */

const GOAL = "goal";
const POLL_MS = 1000;
// A prompt must be on its way before the command that asked for it returns.
const QUEUEING_MS = 50;

/** @type {string | undefined} */
let transcript;
/** @type {{ cancel(): void } | undefined} */
let polling;
/** @type {((text: string) => void) | undefined} */
let submit;
/** @type {string | undefined} The turn that is under way. */
let turnId;
let hasGoal = false;
/** @type {Promise<unknown> | undefined} The hooks that record a failed turn. */
let recordingFailure;

/** @param {Engine} $ */
async function sessionCost($) {
  return (await $.session.usage()).cost?.usd;
}

/**
 * Command hooks are not told what the session has cost, but they inherit the environment.
 * @param {Engine} $
 */
async function exportCost($) {
  await $.env.set("FINISHLINE_SESSION_COST", hasGoal ? String(await sessionCost($)) : undefined);
}

/**
 * @param {Engine} $
 * @param {Record<string, unknown>} event
 * @returns {Promise<Reply>}
 */
async function send($, event) {
  const [session_id, cwd, cost_usd] = await Promise.all([$.session.id(), $.session.cwd(), sessionCost($)]);
  const stdin = JSON.stringify({ ...event, session_id, cwd, cost_usd, transcript_path: transcript });
  const { stdout } = await $.process.run([GOAL, "hook", "claude"], { stdin, timeoutMs: 600_000 });
  /** @type {Reply} */
  const reply = JSON.parse(stdout);
  hasGoal = reply.indicator !== null;
  await exportCost($);
  $.ui.status(reply.indicator ?? undefined);
  if (hasGoal) {
    polling ??= $.clock.every(POLL_MS, () => void poll($));
  } else {
    polling?.cancel();
    polling = undefined;
  }
  if (reply.prompt) {
    submit?.(reply.prompt);
    await $.clock.sleep(QUEUEING_MS);
  }
  return reply;
}

/**
 * Submits prompts for the whole session. A command's own hook may not, and `claude -p` can exit before a timer fires.
 * @param {Engine} $
 */
async function submitPrompts($) {
  for (;;) {
    /** @type {string} */
    const text = await new Promise((take) => (submit = take));
    void $.prompt
      .submit({ text, asUser: true })
      .then(({ drop }) => drop, String)
      .then((why) => why && $.ui.log(`The goal goes on with your next message; no turn could be started (${why}).`));
  }
}

/**
 * @param {Engine} $
 * @param {string} text
 */
function log($, text) {
  for (const line of text.split("\n")) $.ui.log(line);
}

/** @param {Engine} $ */
async function poll($) {
  const reply = await send($, { hook_event_name: "FinishlinePoll", is_idle: !turnId }).catch(() => undefined);
  if (reply?.notice) log($, reply.notice);
  if (reply?.halts && turnId) await $.turn.abort({ turnId }).catch(() => undefined);
}

/** @param {On} on */
export function register(on) {
  on("session.start", ($, event, next) => {
    void submitPrompts($);
    return next(event);
  });
  on("classic.SessionStart", async ($, event, next) => {
    transcript = event.transcript_path;
    const result = await next(event);
    if (event.source === "resume") $.clock.after(0, () => void poll($));
    return result;
  });
  on("tool.call", async ($, event, next) => {
    if (hasGoal) await exportCost($);
    return next(event);
  });
  on("classic.Stop", async ($, event, next) => {
    if (hasGoal) await exportCost($);
    return next(event);
  });
  on("turn.start", (_, event, next) => {
    turnId = event.turnId;
    return next(event);
  });
  on("classic.StopFailure", (_, event, next) => (recordingFailure = next(event)));
  on("turn.complete", async (_, event, next) => {
    // Claude Code does not wait for these hooks, and `claude -p` kills them as it exits.
    if (hasGoal) await Promise.allSettled([recordingFailure]);
    if (!event.agentId) turnId = undefined;
    return next(event);
  });
  on("command.run", { command: "goal" }, async ($, { args, origin }) => {
    const isMidTurn = Boolean(turnId);
    const text = await send($, { hook_event_name: "FinishlineCommand", args, origin: origin.kind }).then(
      (reply) => reply.notice ?? "",
      (error) => `The Finishline hook failed, so no goal is enforced (${error}). Run: goal doctor`,
    );
    // In the middle of a turn, a command's answer is a passing note with room for one line.
    if (isMidTurn) log($, text);
    return { text: isMidTurn ? text.split("\n")[0] : text, isTextDisplayOnly: true };
  });
}
