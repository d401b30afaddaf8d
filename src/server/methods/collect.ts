import { collectChild } from '../family/collect.ts';
import type { Handler } from '../request.ts';
import { withLock } from '../request.ts';

export const collect: Handler<'collect'> = (request, params) => withLock(request, (held) => collectChild(held, params));
