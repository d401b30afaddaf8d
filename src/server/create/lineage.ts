import { SpinneyError } from '../../base/errors.ts';
import type { Settings } from '../../config/settings.ts';
import { type Caller, callingAgent } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';

export interface Lineage {
  parent?: Session;
  depth: number;
}

/** Where a new session belongs. A task is its caller's child even if the caller is the user's shell. */
export function lineageOf(caller: Caller, { maxDepth }: Settings, isTask = false): Lineage {
  const parent = isTask ? caller.session() : callingAgent(caller);
  const depth = parent ? parent.record.depth + 1 : 0;
  if (depth <= maxDepth) return { parent, depth };
  throw new SpinneyError(
    'too-deep',
    `${parent?.record.name} may not start sessions: they would be nested ${depth} deep, and the limit is ${maxDepth}.`,
    'Do this work in the session itself, or have the user raise the "maxDepth" setting.',
  );
}
