// A host's plain sessions are named by this machine's server and the rest by its own, and neither knows of the other.
import { SpinneyError } from '../../base/errors.ts';
import { bare, qualify } from '../../protocol/host-names.ts';
import type { PlainRemote } from '../../protocol/hosts.ts';
import type { Client } from '../client.ts';
import type { Link } from './link.ts';

export interface PlainMatch {
  id: string;
  /** False if it has closed or been renamed, when the name is its own only if the host's server knows of no other. */
  isCurrent: boolean;
}

async function plainsOn(local: Client, host: string): Promise<PlainRemote[]> {
  const { sessions } = await local.call('plainRemotes', {});
  return sessions.filter((session) => session.host === host);
}

async function isolatedCalled(link: Link | undefined, name: string): Promise<string | undefined> {
  return (await link?.lastKnown.read())?.find((session) => session.name === name)?.id;
}

function nameTaken(host: string, name: string): SpinneyError {
  const message = `There is already a session called "${qualify(host, name)}".`;
  return new SpinneyError('name-taken', message, 'Choose another name.');
}

/** Refuses a name that an isolated session has too. There is no link to a host that has been removed. */
export async function findPlain(
  local: Client,
  host: string,
  name: string,
  link?: Link,
): Promise<PlainMatch | undefined> {
  const plains = await plainsOn(local, host);
  const current = plains.find((each) => each.isOpen && each.name === name);
  if (!current) {
    const former = plains.findLast((each) => each.name === name || each.formerNames?.includes(name));
    return former && { id: former.id, isCurrent: false };
  }
  const isolated = await isolatedCalled(link, name);
  if (!isolated) return { id: current.id, isCurrent: true };
  throw new SpinneyError(
    'ambiguous',
    `Two sessions are called ${qualify(host, name)}. The plain one has the id ${current.id}, and the other ${isolated}.`,
    `Use an id, or rename one: spinney rename ${current.id} NEW`,
  );
}

/** For a call to the host's server that may give a session a name. */
export async function requireFreeOfPlain(local: Client, host: string, params: object): Promise<void> {
  const name = typedName(params);
  if (name && (await plainsOn(local, host)).some((each) => each.isOpen && each.name === name))
    throw nameTaken(host, name);
}

/** For a call to this machine's server that may give a plain session a name. */
export async function requireFreeOfIsolated(link: Link | undefined, params: object): Promise<void> {
  const name = typedName(params);
  if (link && name && (await isolatedCalled(link, name))) throw nameTaken(link.name, name);
}

function typedName({ name }: { name?: string }): string | undefined {
  return name && bare(name);
}
