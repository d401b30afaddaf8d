import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { errorFrom, reportOf, SpinneyError } from '../../base/errors.ts';
import type { Events, Method, Params } from '../../protocol/api.ts';
import { newerInstall, type Peer } from '../../protocol/connection/builds.ts';
import type { Call } from '../../protocol/connection/wire.ts';
import { SIDE_EFFECTS, TASKS } from '../../protocol/side-effects.ts';
import { announce, type Reply, type StreamClient, serverGone } from '../client.ts';
import { Link, type Pending } from './link.ts';

/** A server that dies this soon after it was reached may be in a crash loop, which is given up after so many in a row. */
const SHORT_LIFE_MS = 1000;
const MAX_SHORT_LIVES = 20;
/** Each of those adds this much to the pause before the next attempt. */
const PAUSE_STEP_MS = 25;
/** A call that has seen this many servers die may be what kills them. Those that wait for something are exempt. */
const MAX_ATTEMPTS = 5;
const WAITS = ['wait', 'waitForTurn'];
const LASTING = [...WAITS, ...TASKS, 'recall', 'taskInput', 'stopTasks', 'queue'];

/** Of each of these, a new connection is told the latest. */
const SETTINGS = ['look', 'offerTerminal', 'saveLayout'];
/** Each of these starts events, and its answer is as good as one of them. */
const SUBSCRIPTIONS: Record<string, keyof Events> = { attach: 'sessions', queue: 'queue', races: 'races' };

export type Reach = (signal: AbortSignal) => Promise<StreamClient>;

/** The way to the project server, whichever process that is now. */
export class ProjectLink extends Link {
  /** The build of the last one that was reached. */
  server: Peer;
  private readonly settings = new Map<string, unknown>();
  private readonly subscriptions = new Map<string, unknown>();
  /** By the idempotency key of a call in flight. The events of a key that is the caller's own are passed on wrapped. */
  private readonly operations = new Map<string, { heard: number; isOurs: boolean }>();
  private readonly prompts = new Set<string>();
  private lastWord?: 'stopped' | 'restarted';
  private reachedAt = performance.now();
  private shortLives = 0;

  constructor(
    first: StreamClient,
    private readonly stateDir: string,
    private readonly reachServer: Reach,
  ) {
    super();
    this.server = first.server;
    this.useClient(first);
  }

  override send(call: Omit<Call, 'id'>, reply?: Reply): void {
    const { method, params } = call;
    if (SETTINGS.includes(method)) this.settings.set(method, params);
    // The prompt has gone with its server.
    if (method === 'promptInput' && !this.client) return void reply?.resolve(null);
    if (!reply) return void super.send(call);
    if (call.once || TASKS.includes(method as Method)) return void this.sendOnce(call, reply);
    const subscribes = method === 'queue' ? (params as Params<'queue'>).follow : Object.hasOwn(SUBSCRIPTIONS, method);
    const resolve = (result: unknown): void => {
      if (subscribes) this.subscriptions.set(method, method === 'queue' ? { follow: true } : {});
      reply.resolve(result);
    };
    super.send(call, { ...reply, resolve });
  }

  protected async reach(signal: AbortSignal): Promise<StreamClient> {
    for (; ; this.shortLives++) {
      await delay(this.shortLives * PAUSE_STEP_MS, undefined, { signal });
      // The repository has been deleted or moved, and a new server would make the folder again.
      if (!existsSync(this.stateDir)) throw serverGone();
      try {
        return await this.reachServer(signal);
      } catch (error) {
        if (reportOf(error).code !== 'no-server' || this.shortLives >= MAX_SHORT_LIVES) throw error;
      }
    }
  }

  protected setUp(client: StreamClient): void {
    this.reachedAt = performance.now();
    this.server = client.server;
    const newer = newerInstall(client.server);
    if (newer) return void this.emit('upgraded', newer);
    for (const [method, params] of this.subscriptions) {
      const resolve = (result: unknown): void => {
        const { layout: _, ...state } = result as { layout?: unknown };
        announce(this, SUBSCRIPTIONS[method] as string, state);
      };
      const reject = (error: Error): unknown => client.isOpen && announce(this, 'failure', reportOf(error));
      client.send({ method, params }, { resolve, reject });
    }
    for (const [method, params] of this.settings) client.send({ method, params });
  }

  protected override deliver(client: StreamClient, pending: Pending): void {
    const { call, reply, attempts } = pending;
    if (!reply || attempts === 0) return void super.deliver(client, pending);
    if (WAITS.includes(call.method)) return void super.deliver(client, pending, ...withTimeLeft(pending, reply));
    super.deliver(client, pending, { ...call, heard: this.operations.get(call.once ?? '')?.heard });
  }

  protected onEvent(name: string, data: unknown): void {
    if (name === 'stopped' || name === 'restarted') this.lastWord = name;
    else if (name === 'operation') this.onOperation(data as Events['operation']);
    else this.pass(name, data);
  }

  protected onLost({ server }: StreamClient): void {
    const { lastWord } = this;
    this.lastWord = undefined;
    for (const id of this.prompts) this.pass('promptEnd', { id });
    if (lastWord === 'stopped' || !server.install) return void this.close();
    const isShortLived = !lastWord && performance.now() - this.reachedAt < SHORT_LIFE_MS;
    this.shortLives = isShortLived ? this.shortLives + 1 : 0;
    if (this.shortLives > MAX_SHORT_LIVES) return void this.close(keepsDying());
    for (const pending of this.pending)
      if (!lastWord && !canBeRepeated(pending)) this.fail(pending, cutOff(pending.call.method));
    if (this.pending.size > 0 || this.subscriptions.size > 0) this.reconnect();
  }

  protected onUnreachable(error: Error): void {
    this.close(error);
  }

  private sendOnce(call: Omit<Call, 'id'>, reply: Reply): void {
    const { once = randomUUID(), heard = 0 } = call;
    const isOurs = !call.once;
    this.operations.set(once, { heard, isOurs });
    const end = (): void => {
      this.operations.delete(once);
      if (isOurs) this.client?.tell('forget', { once });
    };
    const resolve = (result: unknown): void => {
      end();
      reply.resolve(result);
    };
    const reject = (error: Error): void => {
      end();
      reply.reject(error);
    };
    super.send({ ...call, once }, { resolve, reject });
  }

  private onOperation(wrapped: Events['operation']): void {
    const { once, number, event, data } = wrapped;
    const operation = this.operations.get(once);
    if (operation && number < operation.heard) return;
    if (operation) operation.heard = number + 1;
    if (!operation?.isOurs) announce(this, 'operation', wrapped);
    else if (event) this.pass(event, data);
  }

  private pass(name: string, data: unknown): void {
    if (name === 'prompt') this.prompts.add((data as Events['prompt']).id);
    if (name === 'promptEnd') this.prompts.delete((data as Events['promptEnd']).id);
    announce(this, name, data);
  }
}

/** After a server's death, when no one knows whether the call arrived. */
function canBeRepeated({ call: { method, once }, attempts }: Pending): boolean {
  if (attempts === 0 || LASTING.includes(method)) return true;
  return attempts < MAX_ATTEMPTS && (once !== undefined || !SIDE_EFFECTS[method as Method]);
}

/** The error still names the time that the user gave. */
function withTimeLeft({ call, madeAt }: Pending, reply: Reply): [Omit<Call, 'id'>, Reply] {
  const params = call.params as Params<'wait'>;
  const given = params.timeoutSeconds;
  if (given === undefined) return [call, reply];
  const left = Math.max(0, Math.round(given * 1000 - (performance.now() - madeAt)) / 1000);
  const reject = (error: Error): void => {
    const report = reportOf(error);
    reply.reject(errorFrom({ ...report, message: report.message.replace(`After ${left} s`, `After ${given} s`) }));
  };
  return [
    { ...call, params: { ...params, timeoutSeconds: left } },
    { ...reply, reject },
  ];
}

function cutOff(method: string): SpinneyError {
  const noun = SIDE_EFFECTS[method as Method]?.noun;
  if (!noun) return keepsDying();
  const message = `The Spinney server died during the ${noun}, which was not tried again. Sessions keep running, and no work is lost.`;
  return new SpinneyError('cut-off', message, 'See how far it got with "spinney ls" and "spinney history".');
}

function keepsDying(): SpinneyError {
  const message = 'The Spinney server dies again each time that it is started. Sessions keep running.';
  return new SpinneyError('no-server', message, 'Its log may say why. "spinney server status" says where that is.');
}
