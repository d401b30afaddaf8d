import { setMaxListeners } from 'node:events';
import { SpinneyError } from '../../base/errors.ts';
import type { Method } from '../../protocol/api.ts';
import { SIDE_EFFECTS } from '../../protocol/side-effects.ts';
import { type Caller, cancelledBy, connectionOf } from './caller.ts';

/** The calls under way that the user can cancel. Each then ends what it has started, and leaves nothing half made. */
export class Cancellations {
  private readonly calls = new Map<AbortController, { caller: Caller; noun: string; id: unknown }>();

  /** Runs a call with a repository whose signal is the call's own. */
  around<C extends Caller>(caller: C, method: Method, params: object, run: (caller: C) => unknown): unknown {
    const effect = SIDE_EFFECTS[method];
    if (!effect?.isCancellable) return run(caller);
    const canceller = new AbortController();
    setMaxListeners(0, canceller.signal);
    this.calls.set(canceller, { caller, noun: effect.noun, id: 'id' in params ? params.id : undefined });
    const call = async (): Promise<unknown> => run(cancelledBy(caller, canceller.signal));
    return call().finally(() => this.calls.delete(canceller));
  }

  /** Those of one client, or without one, all. With `only`, just the call that has this `id`. Returns how many. */
  cancel(client?: Caller, only?: string): number {
    const meant = [...this.calls].filter(
      ([, { caller, id }]) => (!client || connectionOf(caller).signal === client.signal) && (!only || id === only),
    );
    for (const [canceller, { noun }] of meant)
      canceller.abort(
        new SpinneyError('interrupted', `The ${noun} was cancelled.`, 'No work was lost. Try again when you like.'),
      );
    return meant.length;
  }
}
