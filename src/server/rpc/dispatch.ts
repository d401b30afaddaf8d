import { SpinneyError } from '../../base/errors.ts';
import { PARAMS, type Params, type ProjectMethod } from '../../protocol/api.ts';
import type { Call } from '../../protocol/connection/wire.ts';
import { SIDE_EFFECTS } from '../../protocol/side-effects.ts';
import * as adopt from '../adopt/methods.ts';
import * as agents from '../agents/methods.ts';
import { prompt, send } from '../agents/prompt.ts';
import * as ahead from '../ahead/methods.ts';
import * as backlog from '../backlog/methods.ts';
import * as beside from '../beside/methods.ts';
import * as agentMessage from '../branch/agent-message.ts';
import { askToFix } from '../branch/ask-to-fix.ts';
import { draftPullRequest } from '../branch/propose.ts';
import { push } from '../branch/push.ts';
import * as review from '../branch/review.ts';
import { sync } from '../branch/sync.ts';
import * as checkpoints from '../checkpoints/methods.ts';
import { revert } from '../checkpoints/revert.ts';
import * as checks from '../checks/methods.ts';
import { fork } from '../create/fork.ts';
import * as create from '../create/methods.ts';
import * as pickers from '../create/pickers.ts';
import * as following from '../following/methods.ts';
import * as inbox from '../inbox/methods.ts';
import * as merge from '../merge/methods.ts';
import * as panes from '../panes/methods.ts';
import * as project from '../project/methods.ts';
import * as ready from '../ready/methods.ts';
import type { Handler, Request, Services } from '../services.ts';
import * as sessions from '../sessions/methods.ts';
import * as waits from '../sessions/waits.ts';
import * as status from '../status/methods.ts';
import * as tasks from '../tasks/methods.ts';
import { sweep } from '../trash/sweep.ts';
import { history } from '../undo/history.ts';
import { undo } from '../undo/undo.ts';
import * as rpc from './methods.ts';
import { checkPermission } from './permissions.ts';
import { absentRequest } from './request.ts';

/** Keys and commands alike come down to these. The compiler holds it to the protocol's list. */
const METHODS: { [M in Exclude<ProjectMethod, 'hello'>]: Handler<M> } = {
  // Each of these files exports methods and nothing else.
  ...adopt,
  ...agentMessage,
  ...agents,
  ...ahead,
  ...backlog,
  ...beside,
  ...checkpoints,
  ...checks,
  ...create,
  ...following,
  ...inbox,
  ...merge,
  ...pickers,
  ...project,
  ...ready,
  ...review,
  ...rpc,
  ...panes,
  ...sessions,
  ...status,
  ...tasks,
  ...waits,
  askToFix,
  draftPullRequest,
  fork,
  history,
  prompt,
  push,
  revert,
  send,
  sweep,
  sync,
  undo,
};

export function parseParams<M extends ProjectMethod>(method: M, params: unknown): Params<M> {
  const parsed = PARAMS[method].safeParse(params ?? {});
  if (parsed.success) return parsed.data as Params<M>;
  const [issue] = parsed.error.issues;
  throw new SpinneyError('usage', `"${issue?.path.join('.')}": ${issue?.message}.`, 'Correct it, then try again.');
}

function runnerOf(services: Services, request: Request, { method, params }: Call): (asked: Request) => unknown {
  if (!Object.hasOwn(METHODS, method))
    throw new SpinneyError('usage', `There is no method "${method}".`, 'See docs/architecture.md.');
  const known = method as keyof typeof METHODS;
  const handler = METHODS[known] as (services: Services, request: Request, params: unknown) => unknown;
  const parsed = parseParams(known, params);
  const handle = (allowed: Request): unknown =>
    request.passphrases.around(allowed, known, (withTerminal) =>
      services.cancellations.around(withTerminal, known, parsed, (cancellable) =>
        handler(services, cancellable, parsed),
      ),
    );
  return (asked) => checkPermission(services, asked, known, parsed)?.then(() => handle(asked)) ?? handle(asked);
}

/** Checks a call, and runs it. */
export function dispatch(services: Services, request: Request, call: Call): unknown {
  const { idempotentCalls, retirement } = services;
  const { method, once, heard } = call;
  const run = runnerOf(services, request, call);
  const effect = SIDE_EFFECTS[method as ProjectMethod];
  const runOnce = (): unknown => {
    if (once === undefined) return run(request);
    const token = parseParams('recall', { once, heard: heard ?? 0 });
    const recalled = heard === undefined ? undefined : idempotentCalls.recall(request, token.once, token.heard);
    return recalled ?? idempotentCalls.run(request, token.once, run, !!effect?.isJob);
  };
  return effect && !effect.isJob ? retirement.around(runOnce) : runOnce();
}

/** Makes again the calls behind the runs, swarms and races that the last server left unfinished. */
export async function carryOnJobs(services: Services): Promise<void> {
  const { runningTasks, idempotentCalls } = services;
  for (const job of runningTasks.takeUnfinished()) {
    const request = absentRequest(services, job.caller);
    const run = (asked: Request): unknown => runnerOf(services, request, job)(asked);
    if (!(await idempotentCalls.carryOn(request, job.once, run, job.restarts + 1))) runningTasks.forget(job.once);
  }
}
