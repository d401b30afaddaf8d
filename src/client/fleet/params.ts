import { bare, hostOf } from '../../protocol/hosts/names.ts';

/** The parameters that can name one thing on a host. The first that is given says where a call goes. */
const NAMING_PARAMS = ['session', 'in', 'item', 'id', 'name'] as const;

export function namingParam(params: object): { key: string; value: string } | undefined {
  for (const key of NAMING_PARAMS) {
    const value = (params as Record<string, unknown>)[key];
    if (typeof value === 'string') return { key, value };
  }
  return undefined;
}

export function hostNamedBy(params: object): string | null {
  return (params as { host?: string }).host ?? hostOf(namingParam(params)?.value ?? '');
}

/** Of a call that names several things, which may be on different machines. */
export function namesIn(params: object): string[] {
  const { sessions, items } = params as { sessions?: string[]; items?: string[] };
  return sessions ?? items ?? [];
}

/** `undo` without an id means the last thing done, which may have been on any machine. */
export function isBareUndo(method: string, params: object): boolean {
  return method === 'undo' && !namingParam(params);
}

/** As the host's server knows them. */
export function paramsFor<P extends object>(host: string, params: P): P {
  const own = (value: unknown): unknown => (typeof value === 'string' && hostOf(value) === host ? bare(value) : value);
  const given = params as Record<string, unknown>;
  const sent = { ...given };
  for (const key of NAMING_PARAMS) if (key in given) sent[key] = own(given[key]);
  for (const key of ['sessions', 'items']) if (Array.isArray(given[key])) sent[key] = given[key].map(own);
  return sent as P;
}
