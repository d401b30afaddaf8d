import type { ErrorReport } from '../base/errors.ts';

/** A server knows nothing of hosts. The client that reached it adds `host` to all that it reports by name. */
export interface Hosted {
  host?: string | null;
}

/** As in "box:amber". Ids take the same form, so whatever names a thing also says where it is. */
export function qualify(host: string | null | undefined, nameOrId: string): string {
  return host ? `${host}:${nameOrId}` : nameOrId;
}

export function fullName({ name, host }: { name: string } & Hosted): string {
  return qualify(host, name);
}

/** No name or id of a server's own has a colon. */
export function hostOf(nameOrId: string): string | null {
  const at = nameOrId.indexOf(':');
  return at > 0 ? nameOrId.slice(0, at) : null;
}

export function bare(nameOrId: string): string {
  return hostOf(nameOrId) === null ? nameOrId : nameOrId.slice(nameOrId.indexOf(':') + 1);
}

export function saidOn(host: string, text: string): string {
  return `On ${host}: ${text}`;
}

/** The host whose server made this refusal. */
export function hostBehind({ message }: ErrorReport): string | null {
  return /^On ([^\s:]+): /.exec(message)?.[1] ?? null;
}
