import type { Events, Method, Params, Results } from '../../protocol/api.ts';
import type { OpenHistories } from '../screen/open-histories.ts';
import type { Viewer } from '../screen/viewer.ts';
import type { Services } from '../services.ts';
import type { Caller } from './caller.ts';
import type { PassphrasePrompts } from './passphrase-prompts.ts';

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
