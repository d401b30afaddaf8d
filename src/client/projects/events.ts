import type { ClientEvents } from '../client.ts';

/**
 * Whose events of each name a client of several projects passes on: only its own project's, or all. Those that are
 * `merged` it sends itself, and a `ring` from another project is left to the UI that was used last.
 */
export const PASSED_ON: Record<keyof ClientEvents, 'none' | 'own' | 'all' | 'ring' | 'merged'> = {
  sessions: 'merged',
  queue: 'merged',
  races: 'merged',

  alert: 'ring',
  bell: 'ring',

  notice: 'all',
  failure: 'all',
  frames: 'all',
  copy: 'all',
  overtaken: 'all',
  prompt: 'all',
  promptEnd: 'all',
  queueOutput: 'all',
  mergeProgress: 'all',
  checkProgress: 'all',
  hostProgress: 'all',
  hostQuestion: 'all',

  // The own project's terminal server has the terminal, and the UI lasts as long as that project's server does.
  keys: 'own',
  pointer: 'own',
  appearance: 'own',
  piped: 'own',
  pipeOutput: 'own',
  hungUp: 'own',
  undecoded: 'own',
  terminalServerChanged: 'own',
  upgraded: 'own',
  close: 'own',

  // Tasks are started by a command in one project. The rest end in the clients below this one.
  taskProgress: 'none',
  taskOutput: 'none',
  operation: 'none',
  stopped: 'none',
  restarted: 'none',
  event: 'none',
  caughtUp: 'none',
  movedOn: 'none',
  stalled: 'none',
};
