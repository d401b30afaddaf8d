import type { Duplex } from 'node:stream';
import { type Environment, IN_HOOK_VARIABLE, omitVariables } from '../../base/environment.ts';
import { SpinneyError } from '../../base/errors.ts';
import { BUILD } from '../../base/install.ts';
import { isOfSandbox, TICKET_VARIABLE } from '../../base/sandbox.ts';
import { withoutPrompts } from '../../os/askpass.ts';
import { ownPidNamespace } from '../../os/processes/pid-namespace.ts';
import type { Params, Results } from '../../protocol/api.ts';
import { clientOfOtherBuild, mayCall } from '../../protocol/connection/builds.ts';
import { OWN_INSTALL } from '../../protocol/connection/installs.ts';
import { type Call, readMessages } from '../../protocol/connection/wire.ts';
import { agentOf } from '../agents/conversation.ts';
import type { Health } from '../process/health.ts';
import type { Log } from '../process/log.ts';
import type { Request, Services } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { Subscriber } from '../status/subscriber.ts';
import { type CallerFacts, callingAgent } from './caller.ts';
import { dispatch, parseParams } from './dispatch.ts';
import { Outbox } from './outbox.ts';
import { newRequest } from './request.ts';

/** These reach the lock through the merge queue, and not by `withLock`. */
const MERGING = new Set(['merge', 'mergeAll']);
/** What agents set for the commands that they run. It would tie a new agent to the old, or turn git's hooks off. */
const SET_FOR_TOOLS =
  /^(CLAUDE|CODEX_|GEMINI_CLI|OPENCODE_(TERMINAL|SESSION_ID)|COPILOT_(CLI|AGENT_|PLUGIN_)|GIT_|GH_P|GCM_|DBUS_)|^(AI_AGENT|PAGER|SSH_ASKPASS|DISPLAY|NO_COLOR)$/;

function isCall(message: Partial<Call>): message is Call {
  return typeof message.method === 'string' && (message.id === undefined || typeof message.id === 'number');
}

/** One client: checks its calls, runs them, and answers. No failure here reaches any other client or session. */
export class Connection {
  /** Both are set by the greeting. */
  private services?: Services;
  private request?: Request;
  private clientsBuild?: string;
  private readonly gone = new AbortController();
  private readonly outbox: Outbox;
  /** Calls that wait for the client to read its answers. The socket is paused meanwhile, so they are one read at most. */
  private readonly held: Call[] = [];
  /** A hook or an MCP server. */
  private isAgentsTool = false;
  private toldTrouble?: string;
  private toldOfStuckHook?: string;

  constructor(
    private readonly socket: Duplex,
    private readonly opening: Promise<Services>,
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
      this.request?.subscriber.dispose();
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
      this.request?.subscriber.sendOverview();
      this.outbox.answer({ id, result: result ?? null });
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
    const { services, request, health } = this;
    if (!services || !request)
      throw new SpinneyError('usage', 'The first call must be "hello".', 'See docs/architecture.md.');
    if (!mayCall(call.method, this.clientsBuild)) throw clientOfOtherBuild();
    const run = (): unknown => dispatch(services, request, call);
    if (!MERGING.has(call.method)) return run();
    return this.tellingOfStuckHooks(health.displacement ? health.requireInPlace().then(run) : run());
  }

  /** An agent would hear of a stuck hook only once it was over. */
  private async tellingOfStuckHooks<T>(job: T | Promise<T>): Promise<T> {
    const tell = (text: string): void => {
      // Then it is the user whom git is waiting for.
      if (this.request?.passphrases.isAsking) return;
      if (text !== this.toldOfStuckHook && this.isUser) this.request?.notify({ level: 'warning', text });
      this.toldOfStuckHook = text;
    };
    this.services?.stuckHooks.on('stuck', tell);
    try {
      return await job;
    } finally {
      this.services?.stuckHooks.off('stuck', tell);
    }
  }

  private get isUser(): boolean {
    return !!this.request && !this.isAgentsTool && !callingAgent(this.request);
  }

  private async greet({
    build,
    env: given,
    isRelayed = false,
    process: theirs,
  }: Params<'hello'>): Promise<Results['hello']> {
    this.clientsBuild = build;
    const services = await this.opening;
    await this.health.requireInPlace();
    this.isAgentsTool ||= !!given.SPINNEY_MCP;
    const session = services.sessions.find(given.SPINNEY_SESSION_ID ?? '');
    if (this.isPiped) requireTicket(session, given);
    const isSandboxed = this.isPiped || isOfSandbox(given);
    const env = environmentBehind(session, withoutPrompts(given), isSandboxed);
    const pid = theirs?.pidNamespace === ownPidNamespace() ? theirs?.pid : undefined;
    this.services = services;
    this.request ??= this.newRequest(services, { env, isSandboxed, isRelayed, pid });
    this.request.repository.asker = callingAgent(this.request)?.record.id;
    return { build: BUILD, pid: process.pid, install: OWN_INSTALL };
  }

  private newRequest(services: Services, facts: CallerFacts): Request {
    const { lock, status, alerts } = services;
    return newRequest(services, facts, {
      signal: this.gone.signal,
      subscriber: new Subscriber(this.socket, status, alerts),
      emit: (event, data) => this.outbox.emit(event, data),
      mutate: (repository, job) => {
        if (!facts.env[IN_HOOK_VARIABLE] || lock.isIdle) return this.tellingOfStuckHooks(lock.mutate(repository, job));
        const message = 'This was run by a git hook that Spinney is waiting for, so each would wait for the other.';
        const hint = `Have the hook run it in the background, without ${IN_HOOK_VARIABLE}.`;
        throw new SpinneyError('in-hook', message, hint);
      },
    });
  }
}

/** Agents strip and add variables for their tools, hooks and MCP servers, so such a client stands for the agent's pane. */
function environmentBehind(session: Session | undefined, env: Environment, isSandboxed: boolean): Environment {
  const pane = session?.launched?.env;
  // A sandbox's proxies and temporary folder would be of no use outside it.
  const hasNoSay = env.SPINNEY_MCP || isSandboxed;
  if (!pane || !(hasNoSay || agentOf(session.record).profile.hasHooks)) return env;
  const chosen = hasNoSay ? {} : omitVariables(env, (name) => SET_FOR_TOOLS.test(name));
  return { ...pane, ...chosen, SPINNEY_SESSION_ID: session.record.id };
}

/** The pipes lead out of a sandbox, so they serve only our own sessions, and each under its own name. */
function requireTicket(session: Session | undefined, env: Environment): void {
  const ticket = session?.launched?.env[TICKET_VARIABLE];
  if (ticket && ticket === env[TICKET_VARIABLE]) return;
  throw new SpinneyError(
    'out-of-reach',
    'From inside a sandbox, only a session of this project can use its server. Nothing was changed.',
    "Run the command with the session's SPINNEY_ variables as they were, or outside the sandbox.",
  );
}
