import type { Method } from './api.ts';

export type Permission = 'steer' | 'merge' | 'push' | 'trust';

interface Effect {
  /** Completes "during the". */
  noun: string;
  /** What an agent needs for it on another machine, beside `steer`. */
  needs?: Permission;
  /** It may wait for a hook, a check or a large copy, and `cancel` ends it. */
  isCancellable?: boolean;
  /** If its server ends first, the next one carries it on. */
  isJob?: boolean;
}

/** The methods that must not be done twice. Every other can be called again when its answer is lost. */
export const SIDE_EFFECTS: { [M in Method]?: Effect } = {
  new: { noun: 'creation', isCancellable: true },
  fork: { noun: 'fork', isCancellable: true },
  adopt: { noun: 'adoption' },
  release: { noun: 'release' },
  editQueued: { noun: 'edit' },
  moveQueued: { noun: 'move' },
  startQueued: { noun: 'start', isCancellable: true },
  resumeBacklog: { noun: 'restart' },
  dev: { noun: 'start', isCancellable: true },
  rewind: { noun: 'rewind' },
  rebuild: { noun: 'restore' },
  revert: { noun: 'revert' },
  sendReview: { noun: 'prompt' },
  sendFeedback: { noun: 'prompt' },
  cleanUp: { noun: 'clean-up', isCancellable: true },
  rename: { noun: 'renaming' },
  stop: { noun: 'stop' },
  resume: { noun: 'restart', isCancellable: true },
  send: { noun: 'typing' },
  prompt: { noun: 'prompt' },
  answer: { noun: 'answer' },
  discard: { noun: 'discard', isCancellable: true },
  collect: { noun: 'collection', isCancellable: true },
  merge: { noun: 'merge', needs: 'merge', isCancellable: true },
  mergeAll: { noun: 'merge', needs: 'merge', isCancellable: true },
  mergeWhenReady: { noun: 'merge', needs: 'merge' },
  askToFix: { noun: 'prompt', isCancellable: true },
  check: { noun: 'check', needs: 'merge', isCancellable: true },
  askToFixCheck: { noun: 'prompt', isCancellable: true },
  writeMessage: { noun: 'writing of the message', isCancellable: true },
  sync: { noun: 'sync', isCancellable: true },
  push: { noun: 'push', needs: 'push', isCancellable: true },
  undo: { noun: 'undo', needs: 'merge', isCancellable: true },
  sweep: { noun: 'sweep', isCancellable: true },
  setCheckAhead: { noun: 'change', needs: 'trust' },
  trust: { noun: 'approval', needs: 'trust' },
  init: { noun: 'setup', needs: 'merge' },
  restore: { noun: 'restore', needs: 'merge' },
  unlink: { noun: 'unlinking' },
  run: { noun: 'run', isJob: true },
  // Its tasks may run in the main checkout.
  swarm: { noun: 'swarm', needs: 'merge', isJob: true },
  race: { noun: 'race', isJob: true },
};

/** These show other people's text, pass it on or remove a whole worktree, and so are only for the user. */
export const OF_PULL_REQUESTS: Method[] = ['reviewThreads', 'failedChecks', 'sendFeedback', 'cleanUp'];

/** A project server that takes another's place carries these on. */
export const TASKS: Method[] = ['run', 'swarm', 'race'];
