import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { reportOf } from '../../base/errors.ts';
import { SERVER_FILE } from '../../base/install.ts';
import type { Project } from '../../base/project.ts';
import { SERVER_FLAGS } from '../../base/v8-flags.ts';
import { run } from '../../os/run.ts';
import type { Install } from '../../protocol/connection/installs.ts';
import { DRAIN_MS, restartFailed, serverBusy, TRY_OUT } from '../../protocol/terminal-server.ts';
import type { Terminals } from '../panes/terminals.ts';
import type { Lock } from './lock.ts';

const POLL_MS = 10;
const TRY_OUT_MS = 20_000;

/**
 * How this server makes way for one of another build. Sessions, setup and tasks pass to that one as they would after a
 * crash. Only what a crash would cut off, such as a merge, is finished first.
 */
export class Retirement extends EventEmitter<{ replaced: []; stay: [] }> {
  /** Both are set once the server has started. */
  lock?: Lock;
  isBusy = (): boolean => true;
  private calls = 0;
  /** Set while new operations are held back. It resolves only if the server stays after all. */
  private stayed?: Promise<unknown>;
  private isReady = false;
  private restarting?: Promise<void>;

  constructor(
    private readonly project: Project,
    private readonly terminals: Terminals,
  ) {
    super();
    terminals.on('retire', async () => {
      terminals.tell('retiring', { state: 'draining' });
      this.isReady = await this.drain();
      if (this.isReady) terminals.tell('retiring', { state: 'ready' });
    });
    terminals.on('stay', () => this.stay()).on('lost', () => this.stay());
    // One that was frozen meanwhile may be in the middle of anything. Clients and the next server can cope with a crash.
    terminals.on('replaced', () => (this.isReady ? this.emit('replaced') : process.kill(process.pid, 'SIGKILL')));
  }

  get hasToWait(): boolean {
    return this.calls > 0 || this.isBusy();
  }

  /** Runs a call that must not be cut off. One that is held back here is sent again, to the next server. */
  async around(call: () => unknown): Promise<unknown> {
    while (this.stayed) await this.stayed;
    this.calls++;
    try {
      return await call();
    } finally {
      this.calls--;
    }
  }

  /** Within `around`, for a wait before the call has done anything. The server may be replaced meanwhile. */
  async aside(wait: Promise<unknown>): Promise<void> {
    this.calls--;
    try {
      await wait;
      while (this.stayed) await this.stayed;
    } finally {
      this.calls++;
    }
  }

  /** If it rejects, this server carries on. */
  restart(install: Install): Promise<void> {
    this.restarting ??= this.moveTo(install).catch((error: unknown) => {
      this.restarting = undefined;
      throw error;
    });
    return this.restarting;
  }

  private async moveTo(install: Install): Promise<void> {
    // Our own files may have been replaced, and then there is no way back.
    const command = [install.node, ...SERVER_FLAGS, `${install.folder}/${SERVER_FILE}`, TRY_OUT];
    const { code, stdout, stderr, failure } = await run(command, { env: process.env, cwd: '/', timeoutMs: TRY_OUT_MS });
    if (code !== 0 || !stdout.includes(TRY_OUT)) throw restartFailed(failure ? reportOf(failure).message : stderr);
    if (!this.terminals.isConnected) {
      const timer = setTimeout(() => this.stay(), DRAIN_MS);
      if (!(await this.drain().finally(() => clearTimeout(timer)))) throw serverBusy(this.project.root);
      // A session may have been started meanwhile.
      if (!this.terminals.isConnected) return void this.emit('replaced');
    }
    await this.terminals.call('handOver', { install }).catch((error: unknown) => {
      this.stay();
      throw error;
    });
  }

  /** Resolves with whether it is ready to leave, and has not been told to stay first. */
  private async drain(): Promise<boolean> {
    this.stayed ??= once(this, 'stay');
    const { stayed } = this;
    const until = async (isMet: () => boolean): Promise<boolean> => {
      while (this.stayed === stayed && !isMet()) await delay(POLL_MS);
      return this.stayed === stayed;
    };
    // In two steps, since a call that is under way may take the lock again.
    if (!(await until(() => !this.hasToWait))) return false;
    this.lock?.holdBackUntil(stayed);
    return until(() => this.lock?.isIdle ?? true);
  }

  private stay(): void {
    this.stayed = undefined;
    this.isReady = false;
    this.emit('stay');
  }
}
