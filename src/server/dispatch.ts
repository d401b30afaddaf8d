import { SpinneyError } from '../base/errors.ts';
import { type Method, PARAMS, type Params } from '../protocol/api.ts';
import type { Call } from '../protocol/wire.ts';
import { METHODS } from './methods/index.ts';
import { checkRails } from './rails.ts';
import type { Request } from './request.ts';

export function parseParams<M extends Method>(method: M, params: unknown): Params<M> {
  const parsed = PARAMS[method].safeParse(params ?? {});
  if (parsed.success) return parsed.data as Params<M>;
  const [issue] = parsed.error.issues;
  throw new SpinneyError('usage', `"${issue?.path.join('.')}": ${issue?.message}.`, 'Correct it, then try again.');
}

/** Checks a call, and runs it. */
export function dispatch(request: Request, { method, params, once, heard }: Call): unknown {
  if (!Object.hasOwn(METHODS, method))
    throw new SpinneyError('usage', `There is no method "${method}".`, 'See docs/architecture.md.');
  const known = method as keyof typeof METHODS;
  const handler = METHODS[known] as (request: Request, params: unknown) => unknown;
  const parsed = parseParams(known, params);
  const handle = (asked: Request): unknown =>
    request.viewer.prompts.around(request, asked, known, (lent) =>
      request.workspace.cancellations.around(lent, known, (own) => handler(own, parsed)),
    );
  const run = (asked: Request): unknown => checkRails(asked, known, parsed)?.then(() => handle(asked)) ?? handle(asked);
  if (once === undefined) return run(request);
  const { operations } = request.workspace.errands;
  const token = parseParams('recall', { once, heard: heard ?? 0 });
  const recalled = heard === undefined ? undefined : operations.recall(request, token.once, token.heard);
  return recalled ?? operations.run(request, token.once, run);
}
