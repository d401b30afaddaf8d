import { renameSync } from 'node:fs';
import { unlessFailing } from '../base/errors.ts';
import { tuneGarbageCollector } from '../os/v8-tuning.ts';
import type { Address } from './process/listener.ts';
import { TerminalServer } from './process/server.ts';
import { TAKE_OVER, takeOver } from './process/successor.ts';
import { ProjectPanes } from './project-panes.ts';

/** Undefined if another server has been started at the same time, and was first. */
async function startAfresh(address: Address): Promise<TerminalServer | undefined> {
  const server = new TerminalServer(address);
  if (await server.listener.open()) return server;
  server.listener.remove();
  return undefined;
}

async function succeed(): Promise<TerminalServer | undefined> {
  let server: TerminalServer | undefined;
  let path = '';
  await takeOver(async ({ address, projects }) => {
    server = new TerminalServer(address);
    server.isPaused = true;
    for (const project of projects) server.projects.add(ProjectPanes.restore(project, address.socket));
    path = await server.listener.prepare();
    return path;
  });
  // The old server has done this, unless it died.
  unlessFailing(() => server && renameSync(path, server.address.socket));
  return server;
}

/** Runs the terminal server. Its argument is its address as JSON, or TAKE_OVER. */
export async function serve(argument: string): Promise<void> {
  tuneGarbageCollector();
  process.title = 'spinney-terminals';
  process.on('SIGHUP', () => {});
  const server = await (argument === TAKE_OVER ? succeed() : startAfresh(JSON.parse(argument)));
  if (!server) process.exit(0);
  // This server's death would end every agent.
  process.on('uncaughtException', (error) => server.report('uncaught', error));
  process.on('unhandledRejection', (error) => server.report('unhandled', error));
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => void server.leave());
  server.run();
  if (argument !== TAKE_OVER) process.stdout.on('error', () => {}).write('ready\n');
}
