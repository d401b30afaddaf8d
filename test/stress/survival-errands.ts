// The commands that are in flight when a disruption comes. Each checks its own result against what really ran.

import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { range } from 'es-toolkit';
import { expect } from 'vitest';
import type { TaskReport } from '../../src/protocol/methods/tasks.ts';
import { TERMINALS_GONE } from '../../src/server/panes/terminal-connection.ts';
import { eventually } from '../support/eventually.ts';
import type { Dice } from './dice.ts';
import { expectSameLines } from './survival-residents.ts';
import { type Command, NOTE_START, type Stage } from './survival-stage.ts';

const PANE_LINES = 200;
const INPUT_PIECES = 10;
const LINES_A_PIECE = 2000;
/** More than a task may have unread. */
const OUTPUT_LINES = 200_000;

/** What a task may report if the terminal server dies under it. */
const BY_DEATH = [TERMINALS_GONE, 'output-lost'];

const numbers = (from: number, count: number): string[] => range(from, from + count).map(String);

export function installErrands({ box }: Stage): void {
  box.script('ender', `${NOTE_START}\nseq ${PANE_LINES}; sleep "$1"; exit "$2"`);
  box.script('filter', `${NOTE_START}\ncat; seq ${OUTPUT_LINES}; exit "$1"`);
  box.script('worker', `${NOTE_START}\nsleep 0.4; : > "$SPINNEY_SESSION.work"; ls *.work; exit "$1"`);
  for (const agent of ['right', 'wrong']) box.script(agent, `${NOTE_START}\nsleep 0.5; echo ${agent} > answer.txt`);
}

export const ERRANDS = { session: 3, run: 3, swarm: 1, race: 1 };

export class Errand {
  /** The sessions that it may make. */
  names: string[];

  constructor(
    private readonly stage: Stage,
    private readonly repo: string,
    private readonly name: string,
    private readonly dice: Dice,
  ) {
    this.names = [name];
  }

  /** If the terminal server dies meanwhile, its sessions are left for the check of that. */
  async perform(kind: keyof typeof ERRANDS): Promise<void> {
    const { stage } = this;
    stage.note(`${this.name} begins: ${kind}`);
    await this[kind]();
    for (const name of this.names)
      for (const each of ['starts', 'setups'] as const)
        expect(stage.ran(each, name).length, `the ${each} of ${name}`).toBeLessThanOrEqual(1);
    for (const name of this.names) if (!stage.isBereaved) await stage.discard(this.repo, name);
    stage.count(`${kind} errands`);
  }

  private async session(): Promise<void> {
    const { stage, repo, name, dice } = this;
    const [code, isPlain] = [dice.pick([0, 1, 7, 42]), dice.oneIn(3)];
    const program = ['ender', `${dice.below(20) / 10}`, `${code}`];
    const { error } = await stage.json(repo, 'new', name, ...(isPlain ? ['--no-worktree'] : []), '--', ...program);
    if (error) {
      expect(stage.isBereaved ? ['cut-off', TERMINALS_GONE] : ['cut-off'], error.message).toContain(error.code);
      const state = (await stage.session(repo, name))?.state ?? 'stopped';
      if (stage.isBereaved || (state === 'stopped' && stage.ran('starts', name).length === 0)) return;
    }
    if (!(await this.expectExit(name, code))) return;
    expect(stage.ran('setups', name), `the setups of ${name}`).toHaveLength(isPlain ? 0 : 1);
    const lines = await stage.history(repo, name).catch((thrown) => (stage.isBereaved ? [] : Promise.reject(thrown)));
    if (stage.isBereaved) return;
    expectSameLines(lines, numbers(1, PANE_LINES), name);
    stage.count('lines printed', PANE_LINES);
  }

  private async run(): Promise<void> {
    const { stage, repo, name, dice } = this;
    const [code, isolation] = [dice.pick([0, 3, 99]), dice.pick(['worktree', 'none'])];
    const command = stage.start(repo, 'run', '--name', name, '--isolation', isolation, '--', 'filter', `${code}`);
    const input = range(INPUT_PIECES).map((at) => numbers(at * LINES_A_PIECE, LINES_A_PIECE).map((n) => `${n} é`));
    const feed = async (): Promise<void> => {
      for (const piece of input) {
        command.child.stdin.write(`${piece.join('\n')}\n`);
        await delay(dice.below(400));
      }
      command.child.stdin.end();
    };
    const [result] = await Promise.all([this.follow(command, name), feed()]);
    if (result.wasKilled) return void (await this.expectExit(name, code));
    const [lines, expected] = [result.stdout.split('\n'), [...input.flat(), ...numbers(1, OUTPUT_LINES), '']];
    if (stage.isBereaved && /The terminal server (has )?ended/.test(result.stderr)) {
      expect(result.code).not.toBe(0);
      return expectSameLines(lines.slice(0, -1), expected.slice(0, lines.length - 1), name);
    }
    expect(result.code, `${name}: ${result.stderr}`).toBe(code);
    expectSameLines(lines, expected, name);
    stage.count('lines through run', lines.length - 1);
  }

  private async swarm(): Promise<void> {
    const { stage, repo } = this;
    const [a, b, c, d] = this.named('a', 'b', 'c', 'd');
    const tasks = [
      { name: a, command: 'exec worker 0' },
      { name: b, command: 'exec worker 0' },
      { name: c, command: 'exec worker 5', needs: [a, b] },
      { name: d, command: 'exec worker 0', needs: [c] },
    ];
    const file = join(stage.box.folder, 'swarm.json');
    stage.box.write(`${file}.${this.name}`, JSON.stringify({ tasks }));
    const result = await this.follow(stage.start(repo, 'swarm', '--json', `${file}.${this.name}`), a);
    if (result.wasKilled) {
      await eventually(() => stage.isBereaved || expect(stage.ran('starts', c), `${c} starts`).toHaveLength(1));
      if (stage.ran('starts', c).length > 0) await this.expectExit(c, 5);
    } else {
      this.expectReports(result, 'tasks', [
        { name: a, status: 'succeeded', exitCode: 0, files: [`${a}.work`], stdout: `${a}.work\n` },
        { name: b, status: 'succeeded', exitCode: 0, files: [`${b}.work`], stdout: `${b}.work\n` },
        { name: c, status: 'failed', exitCode: 5, stdout: `${a}.work\n${b}.work\n${c}.work\n` },
        { name: d, status: 'skipped' },
      ]);
    }
    expect(stage.ran('starts', d)).toEqual([]);
  }

  private async race(): Promise<void> {
    const [first, second] = this.named('1', '2');
    const args = ['--json', '--name', this.name, '--prompt', 'Answer', '--agent', 'wrong', '--agent', 'right'];
    const common = { status: 'succeeded', exitCode: 0, files: ['answer.txt'] };
    this.expectReports(await this.stage.start(this.repo, 'race', ...args).ended, 'contenders', [
      { name: second, ...common, check: { state: 'passed' } },
      { name: first, ...common, check: { state: 'failed' } },
    ]);
  }

  private named(...endings: string[]): string[] {
    this.names = endings.map((ending) => `${this.name}-${ending}`);
    return this.names;
  }

  /** Once that session's program has started, the command may be killed, and its work must go on. */
  private async follow({ child, ended }: Command, name: string): Command['ended'] {
    const timer = setInterval(() => {
      if (this.stage.ran('starts', name).length === 0) return;
      this.stage.waiting.add(child);
      clearInterval(timer);
    }, 50);
    return ended.finally(() => clearInterval(timer));
  }

  /** Returns false if the terminal server's death has ended it first. */
  private async expectExit(name: string, exitCode: number): Promise<boolean> {
    const { stage } = this;
    const { child, ended } = stage.start(this.repo, 'wait', '--json', name);
    stage.waiting.add(child);
    const { stdout, stderr, wasKilled } = await ended;
    if (wasKilled) return this.expectExit(name, exitCode);
    const [session] = JSON.parse(stdout).sessions ?? [];
    if (stage.isBereaved && session?.state === 'stopped') return false;
    expect(session, `${name}: ${stdout}${stderr}`).toMatchObject({ name, state: 'exited', exitCode });
    expect(stage.ran('starts', name), `the starts of ${name}`).toHaveLength(1);
    stage.count('exit codes');
    return true;
  }

  private expectReports({ stdout, stderr }: { stdout: string; stderr: string }, key: string, expected): void {
    const reports: TaskReport[] = JSON.parse(stdout || '{}')[key] ?? [];
    expect(reports, `${this.name}: ${stdout}${stderr}`).toHaveLength(expected.length);
    const isHit = this.stage.isBereaved && reports.some(({ error }) => BY_DEATH.includes(error?.code));
    if (!isHit) expect(reports.map(({ name }) => name)).toEqual(expected.map(({ name }) => name));
    for (const report of reports) {
      if (isHit && [...BY_DEATH, 'skipped'].includes(report.error?.code)) continue;
      expect(report, JSON.stringify(report)).toMatchObject(expected.find(({ name }) => name === report.name));
      expect(this.stage.ran('setups', report.name), report.name).toHaveLength(report.status === 'skipped' ? 0 : 1);
      this.stage.count('task results');
    }
  }
}
