// The part of Claude Code's mod interface that register.js uses, and Finishline's reply to it.

export interface Reply {
  notice: string | null;
  indicator: string | null;
  prompt: string | null;
  halts: boolean;
}

export interface Engine {
  session: { id(): Promise<string>; cwd(): Promise<string>; usage(): Promise<{ cost?: { usd: number } }> };
  env: { set(name: string, value: string | undefined): Promise<unknown> };
  process: { run(argv: string[], init: { stdin: string; timeoutMs: number }): Promise<{ stdout: string }> };
  turn: { abort(turn: { turnId: string }): Promise<unknown> };
  ui: { status(text: string | undefined): void; log(text: string): void };
  clock: Record<"after" | "every", (ms: number, act: () => void) => { cancel(): void }> & {
    sleep(ms: number): Promise<void>;
  };
  prompt: { submit(prompt: { text: string; asUser: true }): Promise<{ drop?: string }> };
}

interface Events {
  "classic.SessionStart": { transcript_path: string; source: string };
  "session.start": object;
  "classic.Stop": object;
  "classic.StopFailure": object;
  "tool.call": object;
  "turn.start": { turnId: string };
  "turn.complete": { agentId?: string };
}

export interface On {
  <Name extends keyof Events>(
    name: Name,
    hook: ($: Engine, event: Events[Name], next: (event: Events[Name]) => Promise<unknown>) => unknown,
  ): void;
  (
    name: "command.run",
    match: { command: string },
    hook: ($: Engine, event: { args: string; origin: { kind: string } }) => Promise<{ text: string; isTextDisplayOnly: true }>,
  ): void;
}
