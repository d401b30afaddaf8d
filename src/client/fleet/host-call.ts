import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { errorFrom, reportOf, SpinneyError } from '../../base/errors.ts';
import { withinPatience } from '../../hosts/time-limit.ts';
import type { Method, Params, Results } from '../../protocol/api.ts';
import { EFFECTS } from '../../protocol/effects.ts';
import type { OperationEvent } from '../../protocol/hosts.ts';
import type { Client } from '../client.ts';
import { reportFrom } from './hints.ts';
import type { Link } from './link.ts';
import { paramsFor } from './placing.ts';
import { eventFrom, resultFrom } from './translate.ts';

/** From a host's last message until a call gives it up. */
const PATIENCE_MS = 29_000;
/** It may have had nothing to say. With the 13 s in which a link is found to be silent, this too stays within 30. */
const MIN_PATIENCE_MS = 16_000;
/** Between attempts, for a call that cannot wait long. */
const MAX_PAUSE_MS = 2000;
/** These take as long as the agents do, so they sit out a night's sleep too. */
const LASTING: Method[] = ['wait', 'run', 'swarm', 'race', 'taskInput', 'stopTasks'];
/** These belong to a call that is under way, and must wait with it for a link that is down. */
export const PARTS: Method[] = ['taskInput', 'stopTasks', 'cancelQueue'];

/** One call to a host, seen through to its answer across any number of lost links. */
export class HostCall<M extends Method> {
  /** Set for a call that must not be done twice. */
  private readonly once?: string;
  private readonly params: Params<M>;
  private wasSent = false;
  /** The number of its next event. */
  private heard = 0;

  constructor(
    private readonly link: Link,
    readonly method: M,
    params: Params<M>,
    private readonly listener: Client,
  ) {
    this.once = EFFECTS[method] && randomUUID();
    this.params = paramsFor(link.name, params);
  }

  async run(first?: Client): Promise<Results[M]> {
    if (this.once) this.link.on('operation', this.onEvent);
    try {
      for (let client = first ?? (await this.nextClient()); ; client = await this.nextClient()) {
        try {
          return this.settle(client, await this.ask(client));
        } catch (error) {
          if (client.isOpen) throw this.refusal(client, error);
        }
      }
    } finally {
      this.link.off('operation', this.onEvent);
    }
  }

  /** For a call that was given up. Undefined if it never arrived, and it is not sent again. */
  async recall(client: Client): Promise<{ result: Results[M] } | undefined> {
    try {
      const recalled = await client.call('recall', { once: this.once ?? '', heard: this.heard });
      return recalled.hasArrived ? { result: this.settle(client, recalled.result) } : undefined;
    } catch (error) {
      throw this.refusal(client, error);
    }
  }

  private ask(client: Client): Promise<unknown> {
    const { once, method, wasSent, link } = this;
    const { subfolder } = link;
    const params = 'subfolder' in this.params && subfolder ? { ...this.params, subfolder } : this.params;
    this.wasSent = true;
    return client.call(method, params, { once, heard: wasSent ? this.heard : undefined });
  }

  private settle(client: Client, result: unknown): Results[M] {
    this.forget(client);
    return resultFrom(this.link.name, this.method, result as Results[M]);
  }

  private refusal(client: Client, error: unknown): SpinneyError {
    this.forget(client);
    return errorFrom(reportFrom(this.link.name, reportOf(error)));
  }

  private forget(client: Client): void {
    if (this.once) client.tell('forget', { once: this.once });
  }

  private async nextClient(): Promise<Client> {
    const { link, method, params } = this;
    const isLasting = LASTING.includes(method) || ('wait' in params && params.wait === true);
    const givenUp = new AbortController();
    const leftMs = Math.max(MIN_PATIENCE_MS, link.heardAt + PATIENCE_MS - performance.now());
    const reconnecting = isLasting
      ? link.reconnect()
      : withinPatience(leftMs, link.reconnect(givenUp.signal, MAX_PAUSE_MS));
    const client = await reconnecting.catch(() => undefined);
    givenUp.abort();
    if (!client) throw this.cutOff();
    // The call that this is part of goes first, and takes its task back.
    if (PARTS.includes(method)) await setImmediate();
    return client;
  }

  private cutOff(): SpinneyError {
    const { name, status } = this.link;
    const noun = EFFECTS[this.method]?.noun;
    const details = status.detail ? [status.detail] : undefined;
    if (!noun)
      return new SpinneyError('offline', `${name} has stopped answering.`, 'Try again when it is back.', details);
    const known = this.heard > 0 ? 'It had begun, and goes on there' : 'If the request arrived, it goes on there';
    return new SpinneyError(
      'link-lost',
      `${name} stopped answering during the ${noun}. ${known} to its end.`,
      `When ${name} is back, look before you try again: spinney ls --host ${name}`,
      details,
    );
  }

  private readonly onEvent = ({ once, number, event, data }: OperationEvent): void => {
    if (once !== this.once || number < this.heard) return;
    const { name } = this.link;
    if (number > Math.max(1, this.heard)) this.listener.emit('eventsLost', name);
    this.heard = number + 1;
    if (event) this.link.emit('event', event, eventFrom(name, event, data));
  };
}
