// How a terminal server passes its panes to the next. A later build must go on taking what an earlier one gives:
//
// 1. The successor is started with TAKE_OVER, and with each pty and pipe under the number that it has here.
// 2. It reads lines of JSON from its stdin: the heading, then for each project a line for itself and one for each pane.
// 3. It listens, touches nothing else, and prints the path of its socket.
// 4. The end of its stdin tells it to go ahead. Until then it can be killed, and the old server carries on.

import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { TERMINAL_SERVER_FILE } from '../../base/install.ts';
import { spawnServer } from '../../os/spawn-server.ts';
import type { Install } from '../../protocol/connection/installs.ts';
import { restartFailed } from '../../protocol/terminal-server.ts';
import type { ProjectSnapshot } from '../project-panes.ts';
import { stdioWith } from './keeper.ts';
import type { Address } from './listener.ts';

export const TAKE_OVER = '--take-over';
const FORMAT = 1;
/** Every program waits meanwhile. */
const READY_MS = 20_000;
const MAX_LAST_WORDS_CHARS = 4000;

interface Heading {
  format: number;
  address: Address;
  paneCounts: number[];
}

export interface Estate {
  address: Address;
  projects: ProjectSnapshot[];
}

export interface Successor {
  /** Where it listens for now. */
  path: string;
  goAhead(): void;
  kill(): Promise<void>;
}

function* linesOf({ address, projects }: Estate): Generator<unknown> {
  yield { format: FORMAT, address, paneCounts: projects.map(({ panes }) => panes.length) } satisfies Heading;
  for (const { panes, ...project } of projects) yield* [project, ...panes];
}

/** Resolves when it is ready to take over. If it rejects, that process is gone. */
export async function startSuccessor(install: Install, estate: Estate, descriptors: number[]): Promise<Successor> {
  const stdio = stdioWith<'pipe'>(['pipe', 'pipe', 'pipe'], descriptors, (fd) => fd);
  const script = `${install.folder}/${TERMINAL_SERVER_FILE}`;
  const child = spawnServer([script, TAKE_OVER], { node: install.node, env: process.env, stdio });
  const [stdin, stdout, stderr] = child.stdio as unknown as [Writable, Readable, Readable];
  let lastWords = '';
  stderr.on('data', (bytes) => {
    lastWords = `${lastWords}${bytes}`.slice(0, MAX_LAST_WORDS_CHARS);
  });
  stdin.on('error', () => {});
  const gone = once(child, 'close').catch((error: Error) => {
    lastWords = error.message;
  });
  const kill = async (): Promise<void> => {
    child.kill('SIGKILL');
    await gone;
  };
  const timer = setTimeout(kill, READY_MS);
  try {
    for (const line of linesOf(estate)) stdin.write(`${JSON.stringify(line)}\n`);
    const [path] = (await Promise.race([once(createInterface(stdout), 'line'), gone.then(() => [])])) as string[];
    const goAhead = (): void => {
      for (const stream of [stdin, stdout, stderr]) stream.destroy();
    };
    if (path?.startsWith('/')) return { path, goAhead, kill };
    throw restartFailed(lastWords);
  } catch (error) {
    await kill();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** The successor's side. `prepare` returns where it listens. Resolves when it may go ahead. */
export async function takeOver(prepare: (estate: Estate) => Promise<string>): Promise<void> {
  const lines = createInterface(process.stdin)[Symbol.asyncIterator]();
  const next = async <T>(): Promise<T> => JSON.parse((await lines.next()).value);
  const { format, address, paneCounts } = await next<Heading>();
  if (format > FORMAT) throw new Error('The running terminal server is of a newer build.');
  const projects: ProjectSnapshot[] = [];
  for (const count of paneCounts) {
    const project: ProjectSnapshot = { ...(await next<ProjectSnapshot>()), panes: [] };
    while (project.panes.length < count) project.panes.push(await next());
    projects.push(project);
  }
  // If the old server has died by now, all is here, and no one else will take it.
  process.stdout.on('error', () => {}).write(`${await prepare({ address, projects })}\n`);
  await lines.next().catch(() => {});
}
