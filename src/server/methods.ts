import type { Method } from '../protocol/api.ts';
import * as subagentWorktrees from './agents/loans.ts';
import * as agents from './agents/methods.ts';
import * as children from './family/methods.ts';
import * as merge from './merging/methods.ts';
import { discard } from './methods/discard.ts';
import { fork } from './methods/fork.ts';
import { history } from './methods/history.ts';
import { newSession } from './methods/new.ts';
import { push } from './methods/push.ts';
import { rename } from './methods/rename.ts';
import { resume } from './methods/resume.ts';
import * as copyMode from './methods/scrollback.ts';
import { sweep } from './methods/sweep.ts';
import { sync } from './methods/sync.ts';
import { undo } from './methods/undo.ts';
import { wait, waitForTurn } from './methods/wait.ts';
import * as project from './project/methods.ts';
import * as review from './review/methods.ts';
import type { Handler } from './rpc/handler.ts';
import * as rpc from './rpc/methods.ts';
import * as screen from './screen/methods.ts';
import * as sessions from './sessions/methods.ts';
import * as sharedFiles from './shared-files/methods.ts';
import * as status from './status/methods.ts';
import * as tasks from './tasks/methods.ts';

/** Keys and commands alike come down to these. The compiler holds it to the protocol's list. */
export const METHODS: { [M in Exclude<Method, 'hello'>]: Handler<M> } = {
  // Each of these files exports methods and nothing else.
  ...agents,
  ...children,
  ...copyMode,
  ...merge,
  ...project,
  ...review,
  ...rpc,
  ...screen,
  ...sessions,
  ...sharedFiles,
  ...status,
  ...subagentWorktrees,
  ...tasks,
  discard,
  fork,
  history,
  new: newSession,
  push,
  rename,
  resume,
  sweep,
  sync,
  undo,
  wait,
  waitForTurn,
};
