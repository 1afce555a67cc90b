// An ACP agent that plays the file named by its argument: for each method, the steps of each call in turn.
// It appends what it receives to that file's name plus ".log".
import { appendFileSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const play = JSON.parse(readFileSync(process.argv[2], "utf8"));
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

/** @param {object} message */
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

async function receive() {
  const { value, done } = await lines.next();
  if (done) process.exit(0);
  appendFileSync(`${process.argv[2]}.log`, `${value}\n`);
  return JSON.parse(value);
}

for (;;) {
  const { id, method } = await receive();
  const calls = play[method] ?? [[]];
  for (const step of calls.length > 1 ? calls.shift() : calls[0]) {
    if (step.update) send({ method: "session/update", params: { sessionId: "s", update: step.update } });
    if (step.result || step.error) send({ id, ...step });
    if (step.line) console.log(step.line.repeat(step.times ?? 1));
    if (step.stderr) console.error(step.stderr.repeat(step.times ?? 1));
    if (step.touch) appendFileSync(step.touch, "");
    if (step.exit) process.exit(step.exit);
    if (step.method) {
      // The id of the open request, as agents number their own requests.
      send({ id, ...step });
      await receive();
    }
  }
}
