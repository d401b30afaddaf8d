import { withLock } from '../rpc/caller.ts';
import type { Handler } from '../rpc/handler.ts';

export const collect: Handler<'collect'> = ({ collector }, request, params) =>
  withLock(request, ({ repository }) => collector.collect(repository, params));
