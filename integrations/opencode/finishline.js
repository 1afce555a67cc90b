// Finishline's plugin for OpenCode. It sends events to `goal hook opencode` and carries out the replies.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync } from "node:fs";

/**
 * @typedef {object} Setup
 * @property {string[]} command The hook's program and arguments.
 * @property {string} [log] Only under `goal run`: the file that takes the events.
 * @property {"once" | "reject"} [subagents] Only under `goal run`: the answer when a subagent asks for permission.
 *
 * @typedef {object} Reply
 * @property {string} [effect] One of handled, prompt, context, deny and halt.
 * @property {string} [text] What goes with the effect.
 * @property {string} [notice] For the user.
 * @property {string} [indicator] While the session has a goal.
 *
 * @typedef {{ type: string, properties: any }} BusEvent
 *
 * @typedef {object} Watched A session that has a goal.
 * @property {BusEvent[]} seen Not sent yet.
 * @property {Promise<unknown>} sent Settles when all earlier events are recorded.
 * @property {{ agent?: string, model?: object, variant?: string }} settings Of the latest prompt.
 * @property {boolean} inTurn
 * @property {string} [standing] The start of the latest indicator. Each change is shown.
 * @property {Promise<unknown>} [round] The stop that is being refereed.
 * @property {unknown} [error] What broke the turn off.
 * @property {string} [context] For each request from a compaction until the next prompt.
 */

/** @type {Setup} */
const SETUP = { command: ["goal", "hook", "opencode"] };
const POLL_MS = 1000;
const FAILED = "The finishline hook failed, so no goal is enforced. Run: goal doctor";
const IS_ONE_SHOT = process.argv[2] === "run" && !process.argv.some((arg) => arg === "-i" || arg === "--interactive");
const ONE_SHOT = "`opencode run` exits after one turn, so it cannot keep a goal. Use: goal run --agent opencode";

/**
 * @param {object} payload
 * @param {Reply} fallback The reply if the hook fails.
 * @returns {Promise<Reply>}
 */
function hook(payload, fallback) {
  return new Promise((resolve) => {
    const [program, ...args] = SETUP.command;
    const env = { ...process.env, FINISHLINE_AGENT_PID: String(process.pid) };
    const child = spawn(program, args, { env, stdio: ["pipe", "pipe", "ignore"] });
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (piece) => (output += piece));
    child.on("error", () => resolve("null"));
    child.on("close", (code) => resolve(code === 0 ? output.trim() || "{}" : "null"));
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  })
    .then((output) => JSON.parse(output) ?? fallback)
    .catch(() => fallback);
}

/**
 * Whether the event tells of a tool call or of usage, and not of a piece of streamed output.
 * @param {BusEvent} event
 */
function isWork({ type, properties: { part, info } }) {
  if (type === "message.updated") return info.role === "assistant" && Boolean(info.finish);
  if (type !== "message.part.updated" || part.type !== "tool") return false;
  return part.state.status === "running" ? !part.state.metadata?.output : part.state.status !== "pending";
}

/**
 * Whether the event tells of a session that works for another.
 * @param {BusEvent} event
 */
function isSubagent({ type, properties }) {
  return (type === "session.created" || type === "session.updated") && Boolean(properties.info.parentID);
}

/**
 * A part of a message that is shown, and not sent to the model.
 * @param {string} text
 */
function forUser(text) {
  return { type: "text", text: `${text}\n`, ignored: true };
}

/**
 * The hooks under `goal run`, for what ACP leaves out.
 * @param {{ client: any, directory: string }} input
 * @param {string} log
 */
function driven({ client, directory }, log) {
  const children = new Set();
  appendFileSync(log, "");
  return {
    /** @param {{ event: BusEvent }} input */
    async event({ event }) {
      const { info, sessionID, status, id } = event.properties ?? {};
      if (isSubagent(event)) children.add(info.id);
      const isTrouble = status?.type === "retry" || (event.type === "session.error" && !children.has(sessionID));
      if ((isTrouble || isWork(event)) && existsSync(log)) appendFileSync(log, `${JSON.stringify(event)}\n`);
      // ACP does not pass these on, and the subagent would wait for ever.
      if (event.type === "permission.asked" && children.has(sessionID)) {
        const path = { id: sessionID, permissionID: id };
        await client.postSessionIdPermissionsPermissionId({ path, body: { response: SETUP.subagents } });
      }
    },
    /** @type {(call: any, output: { args: object }) => Promise<void>} */
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const unchecked = { effect: "deny", text: "Finishline could not check this call against the goal's doors." };
      const reply = await hook({ event: "tool", session: sessionID, cwd: directory, tool, callID, args }, unchecked);
      if (reply.effect) throw new Error(reply.text);
    },
  };
}

/**
 * The hooks in the user's own session.
 * @param {{ client: any, directory: string }} input
 */
function live({ client, directory }) {
  /** @type {Map<string, Watched>} */
  const watched = new Map();
  /** @type {Map<string, string>} Each subagent's session, and the user's session that it works for. */
  const roots = new Map();
  /** Sessions that we have asked about since OpenCode started. */
  const known = new Set();
  /** Sessions whose next message is ours. */
  const prompted = new Set();

  /** @param {string} message */
  const show = (message) => {
    const duration = Math.min(5000 + 40 * message.length, 30_000);
    return client.tui.showToast({ body: { title: "/goal", message, variant: "info", duration } }).catch(() => {});
  };

  /**
   * Sends an event along with the work seen since the last one, and shows the reply's notice.
   * @param {string} session
   * @param {string} event
   * @param {object} [details]
   */
  async function send(session, event, details) {
    const state = watched.get(session);
    const seen = state?.seen.splice(0);
    const payload = { event, session, cwd: directory, ...state?.settings, seen, ...details };
    const reply = await hook(payload, { notice: FAILED, effect: event === "command" ? "handled" : undefined });
    const standing = reply.indicator?.split(" · ")[0];
    if (reply.indicator && !watched.has(session)) void watch(session, standing);
    else if (!reply.indicator && event === "poll" && watched.get(session) === state) watched.delete(session);
    const news = reply.notice ?? (standing === state?.standing ? undefined : reply.indicator);
    if (state && standing) state.standing = standing;
    if (news) void show(news);
    if (reply.effect === "halt") void client.session.abort({ path: { id: session } });
    return reply;
  }

  /**
   * Like `send`, after all earlier events of this kind, so that they are recorded in order.
   * @param {Watched} state
   * @param {Parameters<typeof send>} call
   */
  function sendInOrder(state, ...call) {
    const reply = state.sent.then(() => send(...call));
    state.sent = reply;
    return reply;
  }

  /**
   * @param {string} session
   * @param {string} [standing]
   */
  async function watch(session, standing) {
    /** @type {Watched} */
    const state = { seen: [], sent: Promise.resolve(), settings: {}, inTurn: false, standing };
    watched.set(session, state);
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS).unref());
      if (watched.get(session) !== state) return;
      const reply = await sendInOrder(state, session, "poll", { idle: !state.inTurn && !state.round });
      await carryOut(session, state, reply).catch(() => show(FAILED));
    }
  }

  /**
   * Between turns: starts the next one, or leaves the notice in the conversation, where it outlasts its toast.
   * @param {string} session
   * @param {Watched} state
   * @param {Reply} reply
   */
  async function carryOut(session, { inTurn, settings }, { effect, text, notice }) {
    const path = { id: session };
    if (inTurn) return;
    if (effect === "prompt") {
      prompted.add(session);
      await client.session.promptAsync({ path, body: { ...settings, parts: [{ type: "text", text }] } });
    } else if (notice) {
      await client.session.prompt({ path, body: { ...settings, noReply: true, parts: [forUser(notice)] } });
    }
  }

  /**
   * @param {string} session
   * @param {Watched} state
   */
  async function referee(session, state) {
    const messages = await client.session.messages({ path: { id: session }, query: { limit: 1 } });
    await state.sent;
    await carryOut(session, state, await send(session, "idle", { last: messages.data?.at(-1), error: state.error }));
  }

  return {
    /** @param {any} config */
    async config(config) {
      // A placeholder that is never filled, so that OpenCode expands neither !`commands` nor @files in a goal.
      const goal = { template: "$9999", description: "Keep working until a condition is verified (/goal help)" };
      config.command = { ...config.command, goal };
    },

    /** @type {(input: any, output: { parts: any[] }) => Promise<void>} */
    async "command.execute.before"({ command, sessionID, arguments: text }, { parts }) {
      if (command !== "goal") return;
      if (IS_ONE_SHOT) {
        console.error(ONE_SHOT);
        throw new Error(ONE_SHOT);
      }
      known.add(sessionID);
      const reply = await send(sessionID, "command", { text });
      // Only an error keeps a command from calling the model.
      if (reply.effect !== "prompt") throw new Error(reply.notice);
      prompted.add(sessionID);
      const attached = parts.splice(0).filter(({ type }) => type === "file");
      parts.push({ type: "text", text: reply.text, synthetic: Boolean(reply.notice) }, ...attached);
      if (reply.notice) parts.push(forUser(reply.notice));
    },

    /** @type {(input: any, output: { message: any, parts: any[] }) => Promise<void>} */
    async "chat.message"({ sessionID }, { message, parts }) {
      if (parts.every(({ ignored }) => ignored)) return;
      if (!known.has(sessionID) && !roots.has(sessionID)) {
        known.add(sessionID);
        await send(sessionID, "poll", { idle: false });
      }
      const isOurs = prompted.delete(sessionID);
      const state = watched.get(sessionID);
      if (!state) return;
      const { agent, model } = message;
      Object.assign(state, { settings: { agent, model, variant: model.variant }, inTurn: true });
      state.error = state.context = undefined;
      if (isOurs) return;
      const reply = await sendInOrder(state, sessionID, "prompt", { parts, waiting: Boolean(state.round) });
      await state.round;
      if (reply.effect !== "context") return;
      // Parts are ordered by their ids.
      const place = { id: `${parts.at(-1).id}z`, messageID: message.id, sessionID };
      parts.push({ ...place, type: "text", text: reply.text, synthetic: true });
    },

    /** @type {(input: { sessionID?: string }, output: { system: string[] }) => Promise<void>} */
    async "experimental.chat.system.transform"({ sessionID = "" }, { system }) {
      const state = watched.get(sessionID);
      await state?.sent;
      if (state?.context) system.push(state.context);
    },

    /** @type {(call: any, output: { args: object }) => Promise<void>} */
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const session = roots.get(sessionID) ?? sessionID;
      const state = watched.get(session);
      if (!state) return;
      const reply = await sendInOrder(state, session, "tool", { tool, callID, args, child: session !== sessionID });
      if (reply.effect === "deny" || reply.effect === "halt") throw new Error(reply.text);
    },

    /** @param {{ event: BusEvent }} input */
    async event({ event }) {
      const { info, part, error, sessionID = part?.sessionID ?? info?.sessionID } = event.properties ?? {};
      if (isSubagent(event)) roots.set(info.id, roots.get(info.parentID) ?? info.parentID);
      const session = roots.get(sessionID) ?? sessionID;
      const state = watched.get(session);
      if (!state) return;
      if (isWork(event)) {
        state.seen.push(event);
        if (info?.time.completed) await sendInOrder(state, session, "progress");
      } else if (session !== sessionID) {
        return;
      } else if (event.type === "session.error") {
        state.error = error;
      } else if (event.type === "session.idle" && state.inTurn) {
        state.inTurn = false;
        state.round = referee(session, state)
          .catch(() => show(FAILED))
          .finally(() => (state.round = undefined));
      } else if (event.type === "session.compacted") {
        state.context = (await sendInOrder(state, session, "compacted")).text;
      } else if (event.type === "session.deleted") {
        await send(session, "deleted");
      }
    },

    async dispose() {
      await Promise.all([...watched.keys()].map((session) => send(session, "closed")));
    },
  };
}

/** @param {{ client: any, directory: string }} input */
export async function Finishline(input) {
  if (SETUP.log) return driven(input, SETUP.log);
  return process.env.FINISHLINE_INERT ? {} : live(input);
}
