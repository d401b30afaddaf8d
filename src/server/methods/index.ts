import type { Method } from '../../protocol/api.ts';
import type { Handler } from '../request.ts';
import { agents, trust } from './agents.ts';
import { capture } from './capture.ts';
import { discard } from './discard.ts';
import { fork } from './fork.ts';
import { inspect } from './inspect.ts';
import { list } from './list.ts';
import { merge } from './merge.ts';
import { newSession } from './new.ts';
import { doctor, init, startPoints } from './project.ts';
import { resume } from './resume.ts';
import { attach, input, saveLayout, view } from './screen.ts';
import { send } from './send.ts';
import { stop } from './stop.ts';
import { sweep } from './sweep.ts';
import { history, undo } from './undo.ts';
import { unlink } from './unlink.ts';
import { wait } from './wait.ts';

/** Keys and commands alike come down to these. */
export const METHODS: { [M in Exclude<Method, 'hello'>]: Handler<M> } = {
  agents,
  attach,
  capture,
  discard,
  doctor,
  fork,
  history,
  init,
  input,
  inspect,
  list,
  merge,
  new: newSession,
  resume,
  saveLayout,
  send,
  startPoints,
  stop,
  sweep,
  trust,
  undo,
  unlink,
  view,
  wait,
};
