import { SpinneyError } from '../../base/errors.ts';
import { type Method, PARAMS, type Params } from '../../protocol/api.ts';
import type { Call } from '../../protocol/connection/wire.ts';
import { METHODS } from '../methods.ts';
import type { Services } from '../services.ts';
import type { Request } from './handler.ts';
import { checkPermission } from './permissions.ts';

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
  const { sessions, merges, cancellations, idempotentCalls } = services;
  const handler = METHODS[known] as (services: Services, request: Request, params: unknown) => unknown;
  const parsed = parseParams(known, params);
  const handle = (allowed: Request): unknown =>
    request.passphrases.around(allowed, known, (withTerminal) =>
      cancellations.around(withTerminal, known, (cancellable) => handler(services, cancellable, parsed)),
    );
  const run = (asked: Request): unknown =>
    checkPermission(sessions, merges, asked, known, parsed)?.then(() => handle(asked)) ?? handle(asked);
  if (once === undefined) return run(request);
  const token = parseParams('recall', { once, heard: heard ?? 0 });
  const recalled = heard === undefined ? undefined : idempotentCalls.recall(request, token.once, token.heard);
  return recalled ?? idempotentCalls.run(request, token.once, run);
}
