import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, readlinkSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { SpinneyError, unlessFailing } from '../../base/errors.ts';
import { listIfPresent } from '../../base/files.ts';
import { BUILD, installedBuild, PACKAGE_FOLDER, TERMINAL_SERVER_FILE } from '../../base/install.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { homeOf } from '../../base/user-folders.ts';
import { newSocketPath, preparePrivateFolder, probeSocket, removeDeadSocket } from '../../os/socket-path.ts';
import { spawnServer } from '../../os/spawn-server.ts';
import { upgradedMeanwhile } from '../../protocol/connection/builds.ts';
import type { Install } from '../../protocol/connection/installs.ts';
import type { Address } from '../../sessions/process/listener.ts';
import { TerminalConnection } from './terminal-connection.ts';

/** A server that takes longer to answer is frozen, and another is started beside it. */
const HELLO_MS = 5000;
const MAX_ATTEMPTS = 5;
const NAMESPACES = ['pid', 'mnt', 'net', 'user'];

export interface Greeted {
  connection: TerminalConnection;
  install: Install;
}

/** Undefined if no server answers there. One that is handing over closes the connection, and its successor is asked. */
export async function greetTerminalServer(socket: string, timeoutMs?: number): Promise<Greeted | undefined> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const connection = await TerminalConnection.dial(socket);
    if (!connection) break;
    const limit = timeoutMs === undefined ? [] : [delay(timeoutMs, 'silent' as const, { ref: false })];
    const answer = await Promise.race([connection.call('hello', { build: BUILD }).catch(() => undefined), ...limit]);
    if (typeof answer === 'object')
      return { connection: Object.assign(connection, { pid: answer.pid }), install: answer.install };
    connection.close();
    if (answer === 'silent') break;
  }
  return undefined;
}

/**
 * Programs inherit these from the terminal server, so it is shared only where they are the same. A project in a
 * container must not have its programs run outside.
 */
function surroundings(): string {
  const facts = [
    homeOf(process.env),
    process.getgroups?.(),
    NAMESPACES.map((name) => unlessFailing(() => readlinkSync(`/proc/self/ns/${name}`))),
    // These two decide whether a logout ends them, and whether they can use the keychain.
    /\/session-\w+\.scope$/m.test(unlessFailing(() => readFileSync('/proc/self/cgroup', 'utf8')) ?? ''),
    process.platform === 'darwin' && !!process.env.SSH_CONNECTION,
  ];
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex').slice(0, 8);
}

/** Resolves when it listens, or has lost its link to another. */
async function startTerminalServer(address: Address): Promise<void> {
  if (installedBuild() !== BUILD) throw upgradedMeanwhile();
  // Only a crash prints anything.
  const logPath = join(dirname(address.socket), 'terminal-server.log');
  const log = openSync(logPath, 'a', 0o600);
  const script = `${PACKAGE_FOLDER}/${TERMINAL_SERVER_FILE}`;
  const server = spawnServer([script, JSON.stringify(address)], { env: process.env, stdio: ['ignore', 'pipe', log] });
  closeSync(log);
  const isReady = once(server.stdout ?? server, 'data').then(() => true);
  const hasLost = once(server, 'exit').then(([code]) => code === 0);
  const isSound = await Promise.race([isReady, hasLost]);
  server.stdout?.destroy();
  if (isSound) return;
  const lastWords = nonEmptyLines(readFileSync(logPath, 'utf8')).filter((line) => /^\w*Error\b/.test(line));
  throw new SpinneyError(
    'no-server',
    'The terminal server could not start.',
    `Its log is ${logPath}.`,
    lastWords.slice(-1),
  );
}

/** A dead server's link is outnumbered before it is removed, so that two who find it agree on the next number. */
async function clearAwayDead(links: string[]): Promise<void> {
  for (const link of links) {
    const socket = unlessFailing(() => readlinkSync(link));
    const answer = socket && (await probeSocket(socket));
    if (socket && answer === 'ECONNREFUSED') removeDeadSocket(socket);
    // One whose socket was only deleted makes both again.
    if (answer === 'ECONNREFUSED' || answer === 'ENOENT') await rm(link, { force: true });
  }
}

/** The user's terminal server of our build, which is started if there is none. */
export async function findTerminalServer(): Promise<TerminalConnection> {
  const folder = dirname(newSocketPath());
  const stem = `terminals-${surroundings()}.`;
  preparePrivateFolder(folder);
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const names = (await listIfPresent(folder)).filter((name) => name.startsWith(stem));
    const numbers = names.map((name) => Number(name.slice(stem.length))).sort((one, other) => other - one);
    for (const number of numbers) {
      const link = join(folder, stem + number);
      const socket = unlessFailing(() => readlinkSync(link)) ?? '';
      const greeted = socket ? await greetTerminalServer(socket, HELLO_MS) : undefined;
      if (greeted?.install.build === BUILD) {
        await clearAwayDead(numbers.filter((other) => other < number).map((other) => join(folder, stem + other)));
        return greeted.connection;
      }
      greeted?.connection.close();
    }
    const address = { socket: newSocketPath(), link: join(folder, stem + ((numbers[0] ?? 0) + 1)) };
    await startTerminalServer(address);
  }
  throw new SpinneyError('no-server', 'The terminal server is not answering.', 'Try again.');
}
