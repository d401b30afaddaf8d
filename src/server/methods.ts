import type { Method } from '../protocol/api.ts';
import * as agents from './agents/methods.ts';
import * as subagentWorktrees from './agents/subagent-worktrees.ts';
import { push } from './branch/push.ts';
import { sync } from './branch/sync.ts';
import * as children from './children/methods.ts';
import { fork } from './create/fork.ts';
import { newSession } from './create/new.ts';
import { resume } from './create/resume.ts';
import * as merge from './merge/methods.ts';
import * as project from './project/methods.ts';
import * as review from './review/methods.ts';
import type { Handler } from './rpc/handler.ts';
import * as rpc from './rpc/methods.ts';
import * as copyMode from './screen/copy-mode.ts';
import * as screen from './screen/methods.ts';
import { discard } from './sessions/discard.ts';
import * as sessions from './sessions/methods.ts';
import { rename } from './sessions/rename.ts';
import { wait, waitForTurn } from './sessions/wait.ts';
import * as sharedFiles from './shared-files/methods.ts';
import * as status from './status/methods.ts';
import * as tasks from './tasks/methods.ts';
import { sweep } from './trash/sweep.ts';
import { history } from './undo/history.ts';
import { undo } from './undo/undo.ts';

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
