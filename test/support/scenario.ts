import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test as base, expect, type TestContext } from 'vitest';
import { birthOf } from '../../src/os/processes/process.ts';
import { placeOf, type Result, Sandbox, SPINNEY } from './sandbox.ts';
import { Screen } from './screen.ts';

interface TerminalOptions {
  columns?: number;
  rows?: number;
  env?: Record<string, string>;
  cwd?: string;
}

interface Fixtures {
  box: Sandbox;
  /** Runs a command in a terminal. */
  terminal(command: string[], options?: TerminalOptions): Screen;
  /** Opens the UI and waits for its first screen. */
  open(options?: TerminalOptions & { args?: string[] }): Promise<Screen>;
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
  box: async ({}, use) => {
    const box = new Sandbox();
    await use(box);
    const log = box.has('.git/spinney/server.log') ? box.read('.git/spinney/server.log') : '';
    await box.dispose();
    expect(log).not.toMatch(/ (uncaught|unhandled|the terminal of \S+): /);
  },
  terminal: async ({ box }, use) => {
    const screens: Screen[] = [];
    await use((command, { columns = 160, rows = 40, env = {}, cwd = box.repo } = {}) => {
      const screen = new Screen(command, { cwd, env: { ...box.env, ...env }, columns, rows });
      screens.push(screen);
      return screen;
    });
    await Promise.all(screens.map((screen) => screen.dispose()));
  },
  open: async ({ terminal }, use) => {
    await use(async ({ args = [], ...options } = {}) => {
      const screen = terminal([process.execPath, SPINNEY, ...args], options);
      await screen.sees(/[┏╭]|No sessions yet/);
      return screen;
    });
  },
});

/** Puts an optional program on the sandbox's PATH. Without it the test is skipped, except in CI. */
export function need(box: Sandbox, program: string, skip: TestContext['skip']): void {
  if (placeOf(program)) box.allow(program);
  else if (process.env.SPINNEY_TEST_REQUIRE_ALL) throw new Error(`${program} is required, and is not installed.`);
  else skip(`${program} is not installed`);
}

export function isRunning(pid: number): boolean {
  return birthOf(pid) !== undefined;
}

/** Every file's content and every link's text under a folder, less git's and ours. */
export function filesIn(folder: string, prefix = ''): Record<string, string> {
  const files = {};
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.name === '.git' || entry.name === '.spinney') continue;
    if (entry.isDirectory()) Object.assign(files, filesIn(path, `${prefix}${entry.name}/`));
    else
      files[prefix + entry.name] = entry.isSymbolicLink() ? `-> ${readlinkSync(path)}` : readFileSync(path, 'latin1');
  }
  return files;
}

/** A checkout's files, index and HEAD, to compare before and after. */
export function stateOf(box: Sandbox, checkout = box.repo) {
  const git = (...args: string[]) => box.git('-C', checkout, ...args);
  return {
    files: filesIn(checkout),
    index: git('ls-files', '--stage', '-v'),
    head: git('rev-parse', 'HEAD'),
    status: git('status', '--porcelain', '--untracked-files=all'),
    stash: git('stash', 'list'),
  };
}

export function expectNoWorktrees(box: Sandbox): void {
  expect(box.git('worktree', 'list').split('\n')).toHaveLength(1);
  expect(box.branches().filter((branch) => branch.startsWith('worktree-'))).toEqual([]);
  expect(box.has('.spinney/worktrees')).toBe(false);
  box.git('fsck', '--no-dangling');
}

/** A cause, a next step, and no stack trace. */
export function expectRefusal({ code, stdout, stderr }: Result, cause: string, next: string, exitCode = 1): void {
  // Progress may come first.
  const lines = stderr
    .replace(/^(.*: committing ".*"…\n)+/, '')
    .trimEnd()
    .split('\n');
  expect(lines[0]).toMatch(/^spinney: /);
  expect(lines[0]).toContain(cause);
  expect(lines.at(-1)).toContain(next);
  expect(stderr).not.toMatch(/\n\s+at /);
  expect({ code, stdout }).toEqual({ code: exitCode, stdout: '' });
}
