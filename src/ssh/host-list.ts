import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { readIfPresent } from '../base/files.ts';
import type { Project } from '../base/project.ts';
import { newerState, parseOrNothing, setAside, writePrivately } from '../base/state-file.ts';
import { acquireLock } from './advisory-lock.ts';

const FORMAT = 1;
const LOCK_TIMEOUT_MS = 5000;

/** A folder on a machine that ssh can reach. */
export interface Host {
  name: string;
  /** As ssh takes it. */
  destination: string;
  /** Absolute, or from the home folder there. */
  path: string;
}

interface Stored {
  version?: number;
  hosts: Host[];
}

export function hostsFile({ stateDir }: Pick<Project, 'stateDir'>): string {
  return join(stateDir, 'hosts.json');
}

function isHost(host: Partial<Host> | null): boolean {
  return [host?.name, host?.destination, host?.path].every((field) => typeof field === 'string');
}

/** By the rules of StateFile, but without a schema, which every command would have to load. */
async function readStored(file: string): Promise<Stored> {
  const text = await readIfPresent(file);
  if (text === undefined) return { hosts: [] };
  const stored = parseOrNothing<Partial<Stored>>(text);
  if (Number(stored?.version) > FORMAT) throw newerState(file, stored?.version, FORMAT);
  if (Array.isArray(stored?.hosts) && stored.hosts.every(isHost)) return stored as Stored;
  const aside = await setAside(file);
  throw new SpinneyError(
    'damaged-hosts',
    `The list of hosts was damaged, and is now at ${aside}. Nothing on them was changed.`,
    'Add them again with: spinney host add NAME DESTINATION:PATH',
  );
}

export async function readHosts(project: Pick<Project, 'stateDir'>): Promise<Host[]> {
  return (await readStored(hostsFile(project))).hosts;
}

export async function changeHosts(project: Project, change: (hosts: Host[]) => Host[]): Promise<void> {
  const file = hostsFile(project);
  await mkdir(project.stateDir, { recursive: true, mode: 0o700 });
  const unlock = await acquireLock(`${file}.lock`, LOCK_TIMEOUT_MS);
  try {
    const stored = await readStored(file);
    const changed = { ...stored, version: FORMAT, hosts: change(stored.hosts) };
    await writePrivately(file, `${JSON.stringify(changed, null, 2)}\n`);
  } finally {
    unlock();
  }
}

export function requireHost(hosts: Host[], name: string): Host {
  const host = hosts.find((each) => each.name === name);
  if (host) return host;
  throw new SpinneyError(
    'unknown-host',
    `There is no host called "${name}".`,
    hosts.length > 0
      ? `The hosts are: ${hosts.map((each) => each.name).join(', ')}.`
      : 'Add one with: spinney host add NAME DESTINATION:PATH',
  );
}
