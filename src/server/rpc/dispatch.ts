import { SpinneyError } from '../../base/errors.ts';
import { type Method, PARAMS, type Params } from '../../protocol/api.ts';
import type { Call } from '../../protocol/connection/wire.ts';
import * as agents from '../agents/methods.ts';
import { prompt, send } from '../agents/prompt.ts';
import { push } from '../branch/push.ts';
import * as review from '../branch/review.ts';
import { askToFix, sync } from '../branch/sync.ts';
import * as create from '../create/methods.ts';
import * as merge from '../merge/methods.ts';
import * as project from '../project/methods.ts';
import * as screen from '../screen/methods.ts';
import type { Handler, Request, Services } from '../services.ts';
import * as sessions from '../sessions/methods.ts';
import * as status from '../status/methods.ts';
import * as tasks from '../tasks/methods.ts';
import { sweep } from '../trash/sweep.ts';
import { history } from '../undo/history.ts';
import { undo } from '../undo/undo.ts';
import * as rpc from './methods.ts';
import { checkPermission } from './permissions.ts';

/** Keys and commands alike come down to these. The compiler holds it to the protocol's list. */
const METHODS: { [M in Exclude<Method, 'hello'>]: Handler<M> } = {
  // Each of these files exports methods and nothing else.
  ...agents,
  ...create,
  ...merge,
  ...project,
  ...review,
  ...rpc,
  ...screen,
  ...sessions,
  ...status,
  ...tasks,
  askToFix,
  history,
  prompt,
  push,
  send,
  sweep,
  sync,
  undo,
};

export function parseParams<M extends Method>(method: M, params: unknown): Params<M> {
  const parsed = PARAMS[method].safeParse(params ?? {});
  if (parsed.success) return parsed.data as Params<M>;
  const [issue] = parsed.error.issues;
  throw new SpinneyError('usage', `"${issue?.path.join('.')}": ${issue?.message}.`, 'Correct it, then try again.');
}

/** Checks a call, and runs it. */
export function dispatch(services: Services, request: Request, { method, params, once, heard }: Call): unknown {
  if (!Object.hasOwn(METHODS, method))
    throw new SpinneyError('usage', `There is no method "${method}".`, 'See docs/architecture.md.');
  const known = method as keyof typeof METHODS;
  const { cancellations, idempotentCalls } = services;
  const handler = METHODS[known] as (services: Services, request: Request, params: unknown) => unknown;
  const parsed = parseParams(known, params);
  const handle = (allowed: Request): unknown =>
    request.passphrases.around(allowed, known, (withTerminal) =>
      cancellations.around(withTerminal, known, (cancellable) => handler(services, cancellable, parsed)),
    );
  const run = (asked: Request): unknown =>
    checkPermission(services, asked, known, parsed)?.then(() => handle(asked)) ?? handle(asked);
  if (once === undefined) return run(request);
  const token = parseParams('recall', { once, heard: heard ?? 0 });
  const recalled = heard === undefined ? undefined : idempotentCalls.recall(request, token.once, token.heard);
  return recalled ?? idempotentCalls.run(request, token.once, run);
}
