import type { Method } from './api.ts';

export type Permission = 'steer' | 'merge' | 'push' | 'trust';

interface Effect {
  /** Completes "during the". */
  noun: string;
  /** What an agent needs for it on another machine, beside `steer`. */
  needs?: Permission;
}

/** The methods that must not be done twice. Every other can be called again when its answer is lost. */
export const SIDE_EFFECTS: { [M in Method]?: Effect } = {
  new: { noun: 'creation' },
  fork: { noun: 'fork' },
  rename: { noun: 'renaming' },
  stop: { noun: 'stop' },
  resume: { noun: 'restart' },
  send: { noun: 'typing' },
  prompt: { noun: 'prompt' },
  discard: { noun: 'discard' },
  collect: { noun: 'collection' },
  merge: { noun: 'merge', needs: 'merge' },
  mergeAll: { noun: 'merge', needs: 'merge' },
  askToFix: { noun: 'prompt' },
  sync: { noun: 'sync' },
  push: { noun: 'push', needs: 'push' },
  undo: { noun: 'undo', needs: 'merge' },
  sweep: { noun: 'sweep' },
  trust: { noun: 'approval', needs: 'trust' },
  init: { noun: 'setup', needs: 'merge' },
  restore: { noun: 'restore', needs: 'merge' },
  unlink: { noun: 'unlinking' },
  run: { noun: 'run' },
  // Its tasks may run in the main checkout.
  swarm: { noun: 'swarm', needs: 'merge' },
  race: { noun: 'race' },
};

/** These may wait for a hook, a check or a large copy, and `cancel` ends them. */
export const CANCELLABLE: Method[] = [
  'new',
  'fork',
  'resume',
  'discard',
  'collect',
  'merge',
  'mergeAll',
  'askToFix',
  'sync',
  'push',
  'undo',
  'sweep',
];
