import type { Duplex } from 'node:stream';
import { IN_HOOK_VARIABLE } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { BUILD } from '../base/install.ts';
import { withoutPrompts } from '../base/prompts.ts';
import { isOfSandbox } from '../base/sandbox.ts';
import { loadSettings } from '../config/settings.ts';
import type { Params, Results } from '../protocol/api.ts';
import { clientOfOtherBuild, mayCall } from '../protocol/builds.ts';
import { type Call, readMessages } from '../protocol/wire.ts';
import { dispatch, parseParams } from './dispatch.ts';
import type { Health } from './health.ts';
import { callingAgent, environmentBehind, requireTicket } from './lineage.ts';
import type { Log } from './log.ts';
import { Outbox } from './outbox.ts';
import type { Request } from './request.ts';
import { Viewer } from './viewer.ts';
import type { Workspace } from './workspace.ts';

/** These reach the lock through the merge queue, and not by `withLock`. */
const MERGING = new Set(['merge', 'mergeAll']);

function isCall(message: Partial<Call>): message is Call {
  return typeof message.method === 'string' && (message.id === undefined || typeof message.id === 'number');
}

/** One client: checks its calls, runs them, and answers. No failure here reaches any other client or session. */
export class Connection {
  private request?: Request;
  private clientsBuild?: string;
  private readonly gone = new AbortController();
  private readonly outbox: Outbox;
  /** Calls that wait for the client to read its answers. The socket is paused meanwhile, so they are one read at most. */
  private readonly held: Call[] = [];
  /** A hook or an MCP server. */
  private isAgentsTool = false;
  private toldTrouble?: string;
  private toldHoldUp?: string;

  constructor(
    private readonly socket: Duplex,
    private readonly opening: Promise<Workspace>,
    private readonly health: Health,
    private readonly log: Log,
    /** It came from a sandbox, through pipes. */
    private readonly isPiped: boolean,
  ) {
    this.outbox = new Outbox(socket);
    readMessages(socket, (message) => this.receive(message));
    socket.on('drain', () => {
      if (this.held.length === 0) return;
      socket.resume();
      for (const call of this.held.splice(0)) this.receive(call);
    });
    socket.on('error', (error) => log.info(`client dropped: ${error.message}`));
    socket.on('close', () => {
      this.gone.abort();
      this.request?.viewer.dispose();
      health.off('change', this.warn);
    });
  }

  private receive(message: object): void {
    if (this.socket.destroyed) return;
    if (!isCall(message)) {
      this.socket.destroy(new Error('The peer sent something that is not a call.'));
    } else if (this.held.length > 0 || this.outbox.isBehind) {
      this.socket.pause();
      this.held.push(message);
    } else {
      void this.answer(message);
    }
  }

  private async answer(call: Call): Promise<void> {
    const { id, method } = call;
    try {
      const outcome = this.run(call);
      // An answer that is ready is sent before the next call is taken, so that it counts as unread.
      const result = outcome instanceof Promise ? await outcome : outcome;
      if (id === undefined) return;
      if (method === 'attach') this.health.off('change', this.warn).on('change', this.warn);
      // A client listens for events only once it has been greeted.
      if (method !== 'hello') this.warn();
      this.request?.viewer.sendOverview();
      this.outbox.answer({ id, result });
    } catch (thrown) {
      if (this.gone.signal.aborted && (thrown as Error).name === 'AbortError') return;
      await this.refuse(call, thrown);
    }
  }

  private async refuse({ id, method }: Call, thrown: unknown): Promise<void> {
    if (thrown instanceof SpinneyError) this.log.info(`${method} refused: ${thrown.message}`);
    else this.log.error(`${method} failed`, thrown);
    const error = await this.health.explain(thrown);
    if (!this.health.displacement && method !== 'hello') this.warn();
    if (id === undefined) this.outbox.emit('failure', error);
    else this.outbox.answer({ id, error });
  }

  /** In one notice, since the UI shows one at a time. What is told only once is kept for the user, not for an agent. */
  private readonly warn = (): void => {
    const { request, health } = this;
    if (!request || this.gone.signal.aborted) return;
    const texts = [health.trouble !== this.toldTrouble && health.trouble, ...(this.isUser ? health.takeNews() : [])];
    this.toldTrouble = health.trouble;
    if (texts.some(Boolean)) request.notify({ level: 'warning', text: texts.filter(Boolean).join(' ') });
  };

  private run(call: Call): unknown {
    if (call.method === 'hello') return this.greet(parseParams('hello', call.params));
    if (!this.request) throw new SpinneyError('usage', 'The first call must be "hello".', 'See docs/architecture.md.');
    if (!mayCall(call.method, this.clientsBuild)) throw clientOfOtherBuild();
    const { request, health } = this;
    const run = (): unknown => dispatch(request, call);
    if (!MERGING.has(call.method)) return run();
    return this.explainingHoldUps(health.displacement ? health.requireInPlace().then(run) : run());
  }

  /** An agent would hear of a hold-up only once it was over. */
  private async explainingHoldUps<T>(job: T | Promise<T>): Promise<T> {
    const tell = (text: string): void => {
      // Then it is the user whom git is waiting for.
      if (this.request?.viewer.prompts.isAsking) return;
      if (text !== this.toldHoldUp && this.isUser) this.request?.notify({ level: 'warning', text });
      this.toldHoldUp = text;
    };
    this.health.on('holdUp', tell);
    try {
      return await job;
    } finally {
      this.health.off('holdUp', tell);
    }
  }

  private get isUser(): boolean {
    return !!this.request && !this.isAgentsTool && !callingAgent(this.request);
  }

  private async greet({ build, env: given }: Params<'hello'>): Promise<Results['hello']> {
    this.clientsBuild = build;
    const workspace = await this.opening;
    await this.health.requireInPlace();
    this.isAgentsTool ||= !!given.SPINNEY_MCP;
    if (this.isPiped) requireTicket(workspace, given);
    const isSandboxed = this.isPiped || isOfSandbox(given);
    const env = environmentBehind(workspace, withoutPrompts(given), isSandboxed);
    const emit: Request['emit'] = (event, data) => this.outbox.emit(event, data);
    const notify: Request['notify'] = (notice) => emit('notice', notice);
    const warned = new Set<string>();
    this.request ??= {
      workspace,
      env,
      isSandboxed,
      repository: workspace.repository(env),
      viewer: new Viewer(this.socket, workspace),
      signal: this.gone.signal,
      emit,
      notify,
      admit: (job) => {
        if (!env[IN_HOOK_VARIABLE] || workspace.lock.isIdle) return this.explainingHoldUps(job());
        const message = 'This was run by a git hook that Spinney is waiting for, so each would wait for the other.';
        throw new SpinneyError(
          'in-hook',
          message,
          `Have the hook run it in the background, without ${IN_HOOK_VARIABLE}.`,
        );
      },
      settings: async () => {
        const settings = await loadSettings(workspace.project, env);
        for (const text of settings.warnings.filter((warning) => !warned.has(warning))) {
          warned.add(text);
          notify({ level: 'warning', text });
        }
        return settings;
      },
    };
    this.request.repository.asker = callingAgent(this.request)?.record.id;
    return { build: BUILD, pid: process.pid };
  }
}
