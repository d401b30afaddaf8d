import { SpinneyError } from '../base/errors.ts';
import { nonEmptyLines } from '../base/text.ts';
import type { Question } from './askpass.ts';
import { addressOf, type Host } from './host-list.ts';

const MAX_DETAILS = 6;

function lastLines(stderr: string): string[] | undefined {
  const lines = nonEmptyLines(stderr).slice(-MAX_DETAILS);
  return lines.length > 0 ? lines : undefined;
}

function plainSession({ name }: Host): string {
  return `start a plain session: spinney new --host ${name} --no-worktree`;
}

export function noSsh(): SpinneyError {
  return new SpinneyError('no-ssh', '"ssh" is not on your PATH.', 'Install the OpenSSH client.');
}

export function cancelled({ name }: Host): SpinneyError {
  return new SpinneyError(
    'cancelled',
    `Connecting to ${name} was cancelled.`,
    `To connect, run: spinney host check ${name}`,
  );
}

export function neverAnswered({ name, destination }: Host, ms: number, stderr: string): SpinneyError {
  return new SpinneyError(
    'unreachable',
    `${name} did not answer within ${ms / 1000} seconds.`,
    `Check the network, and that this works: ssh ${destination}`,
    lastLines(stderr),
  );
}

export function stoppedAnswering({ name, destination }: Host, ms: number): SpinneyError {
  return new SpinneyError(
    'host-stalled',
    `${name} let us in, and then said nothing for ${ms / 1000} seconds.`,
    `Try again. If it repeats, see whether a login script there waits for something: ssh ${destination}`,
  );
}

export function notInstalled({ name }: Host): SpinneyError {
  return new SpinneyError(
    'not-installed',
    `This version of Spinney is not on ${name} yet.`,
    `It is uploaded with the next session there: spinney new --host ${name}`,
  );
}

export function unanswered({ name }: Host, { text, isSecret }: Question): SpinneyError {
  return new SpinneyError(
    isSecret ? 'login-refused' : 'host-key',
    `ssh has a question on the way to ${name}.`,
    `To answer it, run this in a terminal: spinney host check ${name}`,
    lastLines(text),
  );
}

/** Why ssh ended before our script began. `couldAsk` is whether the user could be shown its questions. */
export function couldNotLogIn(host: Host, code: number | null, stderr: string, couldAsk: boolean): SpinneyError {
  const { name, destination } = host;
  const refusal = (code: string, message: string, hint: string): SpinneyError =>
    new SpinneyError(code, message, hint, lastLines(stderr));
  const inTerminal = `run this in a terminal: spinney host check ${name}`;
  if (/IDENTIFICATION HAS CHANGED|REVOKED HOST KEY/.test(stderr)) {
    return refusal(
      'host-key-changed',
      `The host key of ${name} is not the one on record. It was replaced, or someone is intercepting the connection.`,
      `Ask its administrator. If the new key is right, this says how to remove the old one: ssh ${destination}`,
    );
  }
  if (/Host key verification failed/.test(stderr)) {
    const hint = couldAsk
      ? `Check its fingerprint, and accept it with: ssh ${destination}`
      : `To see it, ${inTerminal}`;
    return refusal('host-key', `The host key of ${name} has not been accepted.`, hint);
  }
  if (/Permission denied \(|Too many authentication failures|No more authentication/.test(stderr)) {
    const hint = couldAsk
      ? `Check the user name and your key or password with: ssh ${destination}`
      : `Load your key with ssh-add. If it takes a password, ${inTerminal}`;
    return refusal('login-refused', `${name} refused the login.`, hint);
  }
  if (code !== null && code !== 255) {
    return refusal(
      'no-shell',
      `${name} let us in, but did not run our command.`,
      `The account needs a Unix shell. Check that this works: ssh ${destination} /bin/sh -c true`,
    );
  }
  // A master does not pass on what its proxy says, and has only this name for it.
  if (/UNKNOWN port 65535/.test(stderr)) {
    const message = `${name} cannot be reached through its jump host or proxy command.`;
    return new SpinneyError('unreachable', message, `To see why, run: ssh ${destination}`);
  }
  const reason = nonEmptyLines(stderr)
    .at(-1)
    ?.replace(/^ssh: /, '')
    .replace(/\.?$/, '.');
  return new SpinneyError(
    'unreachable',
    `${name} cannot be reached${reason ? `: ${reason}` : '.'}`,
    `Check the network, and that this works: ssh ${destination}`,
    nonEmptyLines(stderr).length > 1 ? lastLines(stderr) : undefined,
  );
}

/** Why ssh ended after our script began. `build` is the folder of the relay, if that was starting. */
export function brokeOff({ name }: Host, code: number | null, stderr: string, build?: string): SpinneyError {
  if (code === null || code === 255) {
    return new SpinneyError('unreachable', `The link to ${name} was lost.`, 'Try again.', lastLines(stderr));
  }
  // Node follows the cause of a crash with its stack.
  const cause = /^\w*Error\b.*/m.exec(stderr)?.[0] ?? stderr;
  const hint = build
    ? `If its files are damaged, remove ${build} there, and they are uploaded again.`
    : 'Check that its login scripts run without an error, then try again.';
  return new SpinneyError('host-failed', `Spinney could not start on ${name}.`, hint, lastLines(cause));
}

export function noNode(host: Host, why: string, stderr = ''): SpinneyError {
  return new SpinneyError(
    'no-node',
    `${host.name} has no Node 20.20 or later, and ours ${why}.`,
    `Install Node there, or ${plainSession(host)}`,
    lastLines(stderr),
  );
}

export function unsupported(host: Host, what: string, stderr = ''): SpinneyError {
  return new SpinneyError(
    'unsupported-host',
    `Spinney's terminal library does not run on ${host.name} (${what}).`,
    `Isolated sessions need macOS, or Linux with glibc, on x64 or arm64. Elsewhere, ${plainSession(host)}`,
    lastLines(stderr),
  );
}

export function notARepository(host: Host, folder: string, stderr = ''): SpinneyError {
  const said = /not a git repository \(/.test(stderr) ? undefined : lastLines(stderr);
  return new SpinneyError(
    'not-a-repository',
    said
      ? `git cannot open a repository at ${folder} on ${host.name}.`
      : `${folder} on ${host.name} is not in a git repository.`,
    `Clone or make one there, or ${plainSession(host)}`,
    said,
  );
}

/** What a script means by `refuse REASON DETAIL`. */
export function refusedBy(host: Host, reason: string, detail: string, stderr: string): SpinneyError {
  const { name } = host;
  switch (reason) {
    case 'no-folder':
      return new SpinneyError(
        'no-folder',
        `There is no folder ${detail} on ${name}.`,
        `Make it there, or add the host with another path than ${addressOf(host)}`,
      );
    case 'closed-folder':
      return new SpinneyError(
        'no-folder',
        `You may not enter ${host.path} on ${name}.`,
        'Check its owner and permissions there.',
      );
    case 'no-git':
      return new SpinneyError('no-git', `${name} has no git.`, `Install it there, or ${plainSession(host)}`);
    case 'not-a-repository':
      return notARepository(host, detail, stderr);
    case 'our-node-fails':
      return noNode(host, 'does not run there', stderr);
    case 'no-terminals':
      return unsupported(host, 'it would not load', stderr);
    default:
      return new SpinneyError(
        'upload-failed',
        `Spinney could not be written to the cache folder on ${name}.`,
        'Free some space there, or set XDG_CACHE_HOME in its login profile to a folder that you can write to.',
        lastLines(stderr),
      );
  }
}
