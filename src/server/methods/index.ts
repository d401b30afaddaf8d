import type { Method } from '../../protocol/api.ts';
import type { Handler } from '../request.ts';
import { activity, agents, hook, lendWorktree, returnWorktree } from './agents.ts';
import { capture } from './capture.ts';
import { collect } from './collect.ts';
import { comments } from './comments.ts';
import { conflicts } from './conflicts.ts';
import { diff, patch } from './diff.ts';
import { discard } from './discard.ts';
import { fork } from './fork.ts';
import { history } from './history.ts';
import { forget, mayCallHost, plainRemotes, recall, server } from './hosts.ts';
import { inspect } from './inspect.ts';
import { list } from './list.ts';
import { merge, mergeAll, mergeDefaults } from './merge.ts';
import { newSession } from './new.ts';
import { mouse, presize, terminal } from './panes.ts';
import { path } from './path.ts';
import { doctor, init, startPoints, trust } from './project.ts';
import { offerTerminal, promptInput } from './prompts.ts';
import { push } from './push.ts';
import { askToFix, cancelQueue, queue, queueOutput } from './queue.ts';
import { rename } from './rename.ts';
import { backups, restore } from './restore.ts';
import { resume } from './resume.ts';
import { attach, input, look, saveLayout, view } from './screen.ts';
import { closeHistory, openHistory, readHistory } from './scrollback.ts';
import { prompt, send } from './send.ts';
import { stop } from './stop.ts';
import { sweep } from './sweep.ts';
import { sync } from './sync.ts';
import { placeSwarm, race, races, run, stopTasks, swarm, taskInput, taskRead } from './tasks.ts';
import { undo } from './undo.ts';
import { unlink } from './unlink.ts';
import { wait } from './wait.ts';
import { waitForTurn } from './wait-for-turn.ts';

/** Keys and commands alike come down to these. */
export const METHODS: { [M in Exclude<Method, 'hello'>]: Handler<M> } = {
  activity,
  agents,
  askToFix,
  attach,
  backups,
  cancel: (request) => ({ cancelled: request.workspace.cancellations.cancel(request) }),
  cancelQueue,
  capture,
  closeHistory,
  collect,
  comments,
  conflicts,
  diff,
  discard,
  doctor,
  forget,
  fork,
  history,
  hook,
  init,
  input,
  inspect,
  lendWorktree,
  list,
  look,
  mayCallHost,
  mayStopServer: () => null,
  merge,
  mergeAll,
  mergeDefaults,
  mouse,
  new: newSession,
  openHistory,
  offerTerminal,
  patch,
  path,
  placeSwarm,
  plainRemotes,
  presize,
  prompt,
  promptInput,
  push,
  queue,
  queueOutput,
  race,
  races,
  readHistory,
  recall,
  rename,
  restore,
  resume,
  returnWorktree,
  run,
  saveLayout,
  send,
  server,
  startPoints,
  stop,
  stopTasks,
  swarm,
  sweep,
  sync,
  taskInput,
  taskRead,
  terminal,
  trust,
  undo,
  unlink,
  view,
  wait,
  waitForTurn,
};
