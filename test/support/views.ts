import { onTestFinished } from 'vitest';
import { Desk } from './desk.ts';
import { createTestingRoot } from './testing-root.tsx';

export const [ENTER, ESC, TAB, UP, DOWN, RIGHT] = ['\r', '\x1b', '\t', '\x1b[A', '\x1b[B', '\x1b[C'];

/** A desk of 80x24 whose pages and dialogs are mounted by ink-testing-library. `methods` answer for the server. */
export function viewDesk(count: number, methods: Desk['methods'] = {}, options = {}): Desk {
  const desk = new Desk(count, { columns: 80, rows: 24, createRoot: createTestingRoot, ...options });
  desk.methods = methods;
  onTestFinished(() => {
    while (desk.state.dialog) desk.ui.update({ dialog: null });
    desk.ui.update({ passphrase: null });
  });
  return desk;
}

/** Presses the prefix and a key, and lets the server answer. */
export async function opened(desk: Desk, key: string): Promise<Desk> {
  desk.press(key);
  await desk.settle();
  return desk;
}

/** Types each step, and lets the server answer it. */
export async function typed(desk: Desk, ...steps: string[]): Promise<Desk> {
  for (const step of steps) {
    desk.type(step);
    await desk.settle();
  }
  return desk;
}

/** The lines inside the open dialog's frame, its title first. */
export function inDialog({ lines }: Desk): string[] {
  const title = lines.map((line) => /╭─ (.*) ─*╮/.exec(line)?.[1]).find(Boolean);
  const [top, bottom] = ['╭', '╰'].map((corner) => lines.findIndex((line) => line.includes(corner)));
  const [left, right] = ['╭', '╮'].map((corner) => lines[top].indexOf(corner));
  return [title, ...lines.slice(top + 1, bottom).map((line) => line.slice(left + 2, right).trimEnd())];
}

export function times<T>(count: number, make: (number: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index + 1));
}

/** The answer to `diff`: one new file, with lines from "NAME line 1" on. */
export function diffOf(name: string, lines: number) {
  const patch = `@@ -0,0 +1,${lines} @@\n${times(lines, (number) => `+${name} line ${number}\n`).join('')}`;
  const counts = { added: lines, removed: 0 };
  const file = { path: 'app.txt', oldPath: null, status: 'added', oldMode: null, newMode: '100644', patch, ...counts };
  return { name, host: null, target: 'main', files: [file], commits: [], leftOut: [], dirty: true, ...counts };
}

/** The answer to `checkpoints`: the start, and that many turns, whose ids are c0, c1… */
export function timelineOf(turns: number) {
  const start = { id: 'c0', turn: 0, cause: 'start', prompt: null, before: null, files: 0, added: 0, removed: 0 };
  const ended = times(turns, (turn) => ({
    ...{ id: `c${turn}`, turn, cause: 'turn', prompt: `Step ${turn}`, before: `c${turn - 1}` },
    ...{ files: 1, added: turn, removed: 0 },
  }));
  const common = { time: '2027-01-02T10:00:00Z', dropped: false, leftOut: [] };
  return { name: 's1', checkpoints: [start, ...ended].map((each) => ({ ...common, ...each })), working: null };
}

/** The answer to `check`: s1 and s2 fail together since the turn 4 of s2, and s3 passes. */
export function failedCheck(outputLines = 1) {
  const checked = (name: string, state: string) => ({ session: name, name, state, target: 'main', error: null });
  const causes = [1, 2].map((at) => ({ session: `s${at}`, name: `s${at}`, turn: at * 2, prompt: 'Use the\nold name' }));
  const failure = {
    ...{ id: 'failure', names: ['s1', 's2'], target: 'main', causes, blamed: causes[1], asked: false },
    message: "s1 and s2 each pass, and fail together since s2's turn 4.",
    output: times(outputLines, (number) => `output ${number}`),
  };
  const sessions = [checked('s1', 'passed'), checked('s2', 'failed'), checked('s3', 'passed')];
  return { id: 'run', state: 'finished', step: null, sessions, failures: [failure], flaky: false, error: null };
}
