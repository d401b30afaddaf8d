import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from 'vitest';
import { reportOf } from '../../src/base/errors.ts';
import { findTerminalServer } from '../../src/client/terminal-server.ts';
import type { Method, Params, Results } from '../../src/protocol/api.ts';
import type { SessionInfo } from '../../src/protocol/sessions.ts';
import { eventually } from '../support/eventually.ts';
import { type Result, type Sandbox, SPINNEY } from '../support/sandbox.ts';
import { reach, serverOf } from './faults-support.ts';

/** Only bounds a failure. */
const COMMAND_MS = 60_000;

/** Each program and each setup begins with this, so that what really ran is known without asking Spinney. */
export const NOTE_START = 'echo "$SPINNEY_SESSION $$" >> "$TMPDIR/starts"';
const SETUP = 'echo "$SPINNEY_SESSION $$" >> "$TMPDIR/setups"; sleep 0.3';

export interface Command {
  child: ChildProcess;
  ended: Promise<Result & { wasKilled: boolean }>;
}

/** Two projects, the ways to reach them while their servers come and go, and a record of what has happened. */
export class Stage {
  readonly repos: string[];
  /** The commands that only wait, and may be killed. */
  readonly waiting = new Set<ChildProcess>();
  readonly ptysOfUis = new Set<string>();
  readonly tally: Record<string, number> = {};
  readonly steps: string[] = [];
  /** Set from the terminal server's death until its sessions are back. */
  isBereaved = false;
  private readonly commands = new Set<ChildProcess>();

  constructor(readonly box: Sandbox) {
    const second = join(box.folder, 'depot');
    box.git('clone', '--quiet', '.', second);
    box.git('-C', second, 'remote', 'remove', 'origin');
    box.projects.push(second);
    this.repos = [box.repo, second];
    for (const file of ['starts', 'setups']) box.write(join(box.folder, file), '');
    box.script('set-up', SETUP);
    box.settings({
      setupCommand: 'set-up',
      checkCommand: 'grep -q right answer.txt',
      agents: { right: { promptArgs: ['{prompt}'] }, wrong: { promptArgs: ['{prompt}'] } },
    });
  }

  count(what: string, more = 1): void {
    this.tally[what] = (this.tally[what] ?? 0) + more;
  }

  note(step: string): void {
    this.steps.push(`${new Date().toISOString()} ${step}`);
  }

  /** The process ids of a session's programs or setups, the oldest first. */
  ran(kind: 'starts' | 'setups', name: string): number[] {
    const lines = this.box.read(join(this.box.folder, kind)).matchAll(new RegExp(`^${name} (\\d+)$`, 'gm'));
    return [...lines].map(([, pid]) => Number(pid));
  }

  start(repo: string, ...args: string[]): Command {
    const child = spawn(process.execPath, [SPINNEY, ...args], { cwd: repo, env: this.box.env });
    const what = `spinney ${args.slice(0, 4).join(' ')}`;
    child.stdin.on('error', () => {});
    this.commands.add(child);
    const ended = Promise.all([
      once(child, 'close', { signal: AbortSignal.timeout(COMMAND_MS) }).catch(() => expect.fail(`${what} hangs`)),
      textOf(child.stdout),
      textOf(child.stderr),
    ]).then(([[code, signal], stdout, stderr]) => {
      this.commands.delete(child);
      this.waiting.delete(child);
      if (code !== 0) this.note(`${what} ended with ${code ?? signal}: ${stderr.trim().slice(-300)}`);
      return { code, stdout, stderr, wasKilled: signal === 'SIGKILL' };
    });
    return { child, ended };
  }

  async json(repo: string, command: string, ...args: string[]) {
    const { stdout, stderr } = await this.start(repo, command, '--json', ...args).ended;
    expect(stdout, `${command} ${args.join(' ')}: ${stderr}`).not.toBe('');
    return JSON.parse(stdout);
  }

  /** For looking and tidying up. A call that a kill cuts off is made again. */
  async ask<M extends Method>(repo: string, method: M, params: Params<M>): Promise<Results[M]> {
    for (;;) {
      const client = await eventually(() => reach(this.box, repo));
      try {
        return await client.call(method, params);
      } catch (error) {
        if (!['cut-off', 'no-server'].includes(reportOf(error).code)) throw error;
      } finally {
        client.close();
      }
    }
  }

  async sessions(repo: string): Promise<SessionInfo[]> {
    return (await this.ask(repo, 'list', {})).sessions;
  }

  async session(repo: string, name: string): Promise<SessionInfo | undefined> {
    return (await this.sessions(repo)).find((session) => session.name === name);
  }

  /** Less the heading of its setup. */
  async history(repo: string, session: string): Promise<string[]> {
    const { text } = await this.ask(repo, 'capture', { session, history: true });
    return text.replace(/^Running set-up\n?/, '').split('\n');
  }

  async discard(repo: string, session: string): Promise<void> {
    await this.ask(repo, 'discard', { session, confirmed: true }).catch((error: unknown) => {
      if (reportOf(error).code !== 'unknown-session') throw error;
    });
  }

  /** As soon as there is one, which may still be starting. It starts none. */
  async projectServer(repo: string, other?: number): Promise<number> {
    for (const deadline = Date.now() + COMMAND_MS; Date.now() < deadline; await delay(5)) {
      const pid = (await serverOf(this.box, repo))?.pid;
      if (pid && pid !== other) return pid;
    }
    return expect.fail(`The server of ${repo} has not come back.`);
  }

  terminalServer(): Promise<{ pid: number; socket: string }> {
    return eventually(async () => {
      const [one, other] = await Promise.all(this.repos.map((repo) => findTerminalServer(join(repo, '.git/spinney'))));
      expect(one.pid, 'both projects have the same terminal server').toBe(other.pid);
      return one;
    });
  }

  dispose(): void {
    for (const child of this.commands) child.kill('SIGKILL');
  }
}
