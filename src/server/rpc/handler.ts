import type { Events, Method, Params, Results } from '../../protocol/api.ts';
import type { PassphrasePrompts } from '../prompts.ts';
import type { Services } from '../services.ts';
import type { OpenHistories } from '../snapshots.ts';
import type { Viewer } from '../viewer.ts';
import type { Caller } from './caller.ts';

/** A caller, with what the server keeps for its connection. Only methods see this. */
export interface Request extends Caller {
  viewer: Viewer;
  passphrases: PassphrasePrompts;
  histories: OpenHistories;
  /** The events that it has asked for. */
  subscriptions: Set<keyof Events>;
}

/** A method picks the services that it needs, and hands only those on. */
export type Handler<M extends Method> = (
  services: Services,
  request: Request,
  params: Params<M>,
) => Results[M] | Promise<Results[M]>;
