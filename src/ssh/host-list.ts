import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { inRange } from 'es-toolkit';
import { SpinneyError } from '../base/errors.ts';
import { readIfPresent } from '../base/files.ts';
import type { Project } from '../base/project.ts';
import { newerState, parseOrNothing, setAside, writePrivately } from '../base/state-file.ts';
import { printable } from '../base/text.ts';
import { acquireLock } from './advisory-lock.ts';

const FORMAT = 1;
const LOCK_TIMEOUT_MS = 5000;
export const ADD_COMMAND = 'spinney host add NAME DESTINATION:PATH';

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
  const message = `The list of hosts was damaged, and is now at ${aside}. Nothing on them was changed.`;
  throw new SpinneyError('damaged-hosts', message, `Add them again with: ${ADD_COMMAND}`);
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
  const names = hosts.map((each) => each.name).join(', ');
  const hint = hosts.length > 0 ? `The hosts are: ${names}.` : `Add one with: ${ADD_COMMAND}`;
  throw new SpinneyError('unknown-host', `There is no host called "${name}".`, hint);
}

const NAME = /^[A-Za-z0-9][\w.-]{0,31}$/;

/** A user's ProxyCommand hands these parts to a shell, so they hold nothing that one would act on. */
const USER = String.raw`(?<user>\w[\w.@+-]*@)?`;
const MACHINE = String.raw`(?<machine>\w[\w.+-]*|\[[\da-fA-F:.]+(?:%\w+)?\])`;
const AS_URL = new RegExp(String.raw`^ssh://${USER}${MACHINE}(?<port>:\d+)?(?<path>/.*)$`);
const AS_SCP = new RegExp(`^${USER}${MACHINE}:(?!//|:)(?<path>.+)$`);
const MAX_PORT = 65_535;
const ADDRESS_FORMS =
  'Write it as user@server:/srv/repo, or with a port as ssh://user@server:2222/srv/repo. Other ssh options go in ~/.ssh/config.';

/** Reads an address as git and scp do. */
export function parseHost(name: string, address: string): Host {
  if (!NAME.test(name)) {
    const hint = 'Use up to 32 letters, digits, dots, dashes and underscores, and start with a letter or digit.';
    throw new SpinneyError('usage', `"${name}" cannot be a host's name.`, hint);
  }
  const badAddress = (why: string): SpinneyError => new SpinneyError('usage', `"${address}" ${why}.`, ADDRESS_FORMS);
  if (printable(address) !== address) throw badAddress('holds a control character');
  const url = AS_URL.exec(address)?.groups;
  const parts = url ?? AS_SCP.exec(address)?.groups;
  if (!parts) throw badAddress('is not a machine and a folder on it');
  const { user = '', machine = '', port, path: given = '' } = parts;
  if (port && !inRange(Number(port.slice(1)), 1, MAX_PORT + 1)) throw badAddress('has a port that cannot be');
  const path = url ? given.replace(/^\/~/, '~') : given;
  if (/^~[^/]/.test(path)) throw badAddress("names another user's home, which needs its full path");
  // Outside a URL, ssh takes an IPv6 address without its brackets.
  const destination = port ? `ssh://${user}${machine}${port}` : user + machine.replace(/[[\]]/g, '');
  return { name, destination, path };
}

/** In a form that `parseHost` reads. */
export function addressOf({ destination, path }: Host): string {
  if (destination.startsWith('ssh://'))
    return destination + (path[0] === '/' ? path : `/~/${path.replace(/^~\/?/, '')}`);
  return `${destination.replace(/[^@]*:[^@]*$/, '[$&]')}:${path}`;
}
