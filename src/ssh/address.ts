import { SpinneyError } from '../base/errors.ts';
import { printable } from '../base/text.ts';
import type { Host } from './host-list.ts';

const NAME = /^[A-Za-z0-9][\w.-]{0,31}$/;

/** A user's ProxyCommand hands these parts to a shell, so they hold nothing that one would act on. */
const USER = String.raw`(?<user>\w[\w.@+-]*@)?`;
const MACHINE = String.raw`(?<machine>\w[\w.+-]*|\[[\da-fA-F:.]+(?:%\w+)?\])`;
const AS_URL = new RegExp(String.raw`^ssh://${USER}${MACHINE}(?<port>:\d+)?(?<path>/.*)$`);
const AS_SCP = new RegExp(`^${USER}${MACHINE}:(?!//|:)(?<path>.+)$`);
const MAX_PORT = 65_535;

function badAddress(address: string, why: string): SpinneyError {
  return new SpinneyError(
    'usage',
    `"${address}" ${why}.`,
    'Write it as user@server:/srv/repo, or with a port as ssh://user@server:2222/srv/repo. Other ssh options go in ~/.ssh/config.',
  );
}

/** Reads an address as git and scp do. */
export function parseHost(name: string, address: string): Host {
  if (!NAME.test(name)) {
    throw new SpinneyError(
      'usage',
      `"${name}" cannot be a host's name.`,
      'Use up to 32 letters, digits, dots, dashes and underscores, and start with a letter or digit.',
    );
  }
  if (printable(address) !== address) throw badAddress(address, 'holds a control character');
  const url = AS_URL.exec(address)?.groups;
  const parts = url ?? AS_SCP.exec(address)?.groups;
  if (!parts) throw badAddress(address, 'is not a machine and a folder on it');
  const { user = '', machine = '', port, path: given = '' } = parts;
  if (port && !(Number(port.slice(1)) >= 1 && Number(port.slice(1)) <= MAX_PORT)) {
    throw badAddress(address, 'has a port that cannot be');
  }
  const path = url ? given.replace(/^\/~/, '~') : given;
  if (/^~[^/]/.test(path)) throw badAddress(address, "names another user's home, which needs its full path");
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
