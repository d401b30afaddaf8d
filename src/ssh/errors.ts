import { SpinneyError } from '../base/errors.ts';
import { nonEmptyLines } from '../base/text.ts';
import type { Question } from './askpass.ts';
import { addressOf, type Host } from './host-list.ts';

const MAX_DETAILS = 6;

/** With the end of what ssh or the host printed as its details. */
function failure(code: string, message: string, hint: string, printed = ''): SpinneyError {
  const lines = nonEmptyLines(printed).slice(-MAX_DETAILS);
  return new SpinneyError(code, message, hint, lines.length > 0 ? lines : undefined);
}

const plainSession = ({ name }: Host): string => `start a plain session: spinney new --host ${name} --no-worktree`;
const checkNetwork = ({ destination }: Host): string => `Check the network, and that this works: ssh ${destination}`;
const inTerminal = ({ name }: Host): string => `run this in a terminal: spinney host check ${name}`;

export function noSsh(): SpinneyError {
  return failure('no-ssh', '"ssh" is not on your PATH.', 'Install the OpenSSH client.');
}

export function cancelled({ name }: Host): SpinneyError {
  return failure('cancelled', `Connecting to ${name} was cancelled.`, `To connect, run: spinney host check ${name}`);
}

export function neverAnswered(host: Host, ms: number, stderr: string): SpinneyError {
  return failure('unreachable', `${host.name} did not answer within ${ms / 1000} seconds.`, checkNetwork(host), stderr);
}

export function stoppedAnswering({ name, destination }: Host, ms: number): SpinneyError {
  const hint = `Try again. If it repeats, see whether a login script there waits for something: ssh ${destination}`;
  return failure('host-stalled', `${name} let us in, and then said nothing for ${ms / 1000} seconds.`, hint);
}

export function notInstalled({ name }: Host): SpinneyError {
  const hint = `It is uploaded with the next session there: spinney new --host ${name}`;
  return failure('not-installed', `This version of Spinney is not on ${name} yet.`, hint);
}

export function unanswered(host: Host, { text, isSecret }: Question): SpinneyError {
  const message = `ssh has a question on the way to ${host.name}.`;
  return failure(isSecret ? 'login-refused' : 'host-key', message, `To answer it, ${inTerminal(host)}`, text);
}

/** Why ssh ended before our script began. `couldAsk` is whether the user could be shown its questions. */
export function couldNotLogIn(host: Host, code: number | null, stderr: string, couldAsk: boolean): SpinneyError {
  const { name } = host;
  const ssh = `ssh ${host.destination}`;
  if (/IDENTIFICATION HAS CHANGED|REVOKED HOST KEY/.test(stderr)) {
    const message = `The host key of ${name} is not the one on record. It was replaced, or someone is intercepting the connection.`;
    const hint = `Ask its administrator. If the new key is right, this says how to remove the old one: ${ssh}`;
    return failure('host-key-changed', message, hint, stderr);
  }
  if (/Host key verification failed/.test(stderr)) {
    const hint = couldAsk ? `Check its fingerprint, and accept it with: ${ssh}` : `To see it, ${inTerminal(host)}`;
    return failure('host-key', `The host key of ${name} has not been accepted.`, hint, stderr);
  }
  if (/Permission denied \(|Too many authentication failures|No more authentication/.test(stderr)) {
    const hint = couldAsk
      ? `Check the user name and your key or password with: ${ssh}`
      : `Load your key with ssh-add. If it takes a password, ${inTerminal(host)}`;
    return failure('login-refused', `${name} refused the login.`, hint, stderr);
  }
  if (code !== null && code !== 255) {
    const hint = `The account needs a Unix shell. Check that this works: ${ssh} /bin/sh -c true`;
    return failure('no-shell', `${name} let us in, but did not run our command.`, hint, stderr);
  }
  // A master does not pass on what its proxy says, and has only this name for it.
  if (/UNKNOWN port 65535/.test(stderr)) {
    const message = `${name} cannot be reached through its jump host or proxy command.`;
    return failure('unreachable', message, `To see why, run: ${ssh}`);
  }
  const lines = nonEmptyLines(stderr);
  const reason = lines.at(-1)?.replace(/^ssh: /, '');
  const message = `${name} cannot be reached${reason === undefined ? '.' : `: ${reason.replace(/\.?$/, '.')}`}`;
  return failure('unreachable', message, checkNetwork(host), lines.length > 1 ? stderr : '');
}

/** Why ssh ended after our script began. `build` is the folder of the relay, if that was starting. */
export function brokeOff({ name }: Host, code: number | null, stderr: string, build?: string): SpinneyError {
  if (code === null || code === 255)
    return failure('unreachable', `The link to ${name} was lost.`, 'Try again.', stderr);
  // Node follows the cause of a crash with its stack.
  const cause = /^\w*Error\b.*/m.exec(stderr)?.[0] ?? stderr;
  const hint = build
    ? `If its files are damaged, remove ${build} there, and they are uploaded again.`
    : 'Check that its login scripts run without an error, then try again.';
  return failure('host-failed', `Spinney could not start on ${name}.`, hint, cause);
}

export function noNode(host: Host, why: string, stderr = ''): SpinneyError {
  const hint = `Install Node there, or ${plainSession(host)}`;
  return failure('no-node', `${host.name} has no Node 20.20 or later, and ours ${why}.`, hint, stderr);
}

export function unsupported(host: Host, what: string, stderr = ''): SpinneyError {
  const message = `Spinney's terminal library does not run on ${host.name} (${what}).`;
  const hint = `Isolated sessions need macOS, or Linux with glibc, on x64 or arm64. Elsewhere, ${plainSession(host)}`;
  return failure('unsupported-host', message, hint, stderr);
}

export function notARepository(host: Host, folder: string, stderr = ''): SpinneyError {
  const hint = `Clone or make one there, or ${plainSession(host)}`;
  return /not a git repository \(/.test(stderr) || nonEmptyLines(stderr).length === 0
    ? failure('not-a-repository', `${folder} on ${host.name} is not in a git repository.`, hint)
    : failure('not-a-repository', `git cannot open a repository at ${folder} on ${host.name}.`, hint, stderr);
}

/** What a script means by `refuse REASON DETAIL`. */
export function refusedBy(host: Host, reason: string, detail: string, stderr: string): SpinneyError {
  const { name, path } = host;
  if (reason === 'no-folder') {
    const hint = `Make it there, or add the host with another path than ${addressOf(host)}`;
    return failure('no-folder', `There is no folder ${detail} on ${name}.`, hint);
  }
  if (reason === 'closed-folder')
    return failure('no-folder', `You may not enter ${path} on ${name}.`, 'Check its owner and permissions there.');
  if (reason === 'no-git')
    return failure('no-git', `${name} has no git.`, `Install it there, or ${plainSession(host)}`);
  if (reason === 'not-a-repository') return notARepository(host, detail, stderr);
  if (reason === 'our-node-fails') return noNode(host, 'does not run there', stderr);
  if (reason === 'no-terminals') return unsupported(host, 'it would not load', stderr);
  const hint = 'Free some space there, or set XDG_CACHE_HOME in its login profile to a folder that you can write to.';
  return failure('upload-failed', `Spinney could not be written to the cache folder on ${name}.`, hint, stderr);
}
