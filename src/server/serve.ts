import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { dirname } from 'node:path';
import type { Duplex } from 'node:stream';
import { setTimeout as delay, setImmediate } from 'node:timers/promises';
import { VERSION } from '../base/install.ts';
import type { Project } from '../base/project.ts';
import { preparePrivateFolder } from '../os/socket-path.ts';
import { optimise, tuneGarbageCollector } from '../os/v8-tuning.ts';
import { logFile, SOCKET_CHECK_MS } from '../protocol/connection/claim.ts';
import { writeMessage } from '../protocol/connection/wire.ts';
import { Terminals } from './panes/terminals.ts';
import type { Candidate } from './process/election.ts';
import { Health } from './process/health.ts';
import { Listing } from './process/listing.ts';
import { Log } from './process/log.ts';
import { Retirement } from './process/retirement.ts';
import { startUp } from './process/start-up.ts';
import { Connection } from './rpc/connection.ts';
import { PipeListener } from './rpc/pipe-listener.ts';
import type { Services } from './services.ts';
import { swarmsOf } from './tasks/swarm/swarms.ts';

/** How long an idle server stays, so that a script's next command finds it. */
const LINGER_MS = 2000;
/** The client that started us may be slow to connect on a busy machine. */
const FIRST_CLIENT_MS = 10_000;
/** How long a server that is leaving waits before it cancels what is under way. */
const LAST_OPERATIONS_MS = 3000;
/** How long it waits for a client that does not read. */
const LAST_WORDS_MS = 1000;

/** Runs the server until it has nothing to run and no client, or is told to stop. */
export async function serve(
  project: Project,
  candidate: Candidate,
  stopSignal: Promise<NodeJS.Signals>,
): Promise<void> {
  const socketPath = candidate.socket;
  tuneGarbageCollector();
  optimise('late');
  const log = new Log(logFile(project.stateDir));
  // Its death would cut off every operation under way.
  process.on('uncaughtException', (error) => log.error('uncaught', error));
  process.on('unhandledRejection', (error) => log.error('unhandled', error));
  process.on('SIGHUP', () => {});
  log.info(`server ${VERSION} starting as process ${process.pid}`);

  const health = new Health(project, candidate, log);
  const terminals = new Terminals(project, log);
  const retirement = new Retirement(project, terminals);
  const listing = new Listing(project, log);
  const clients = new Set<Duplex>();
  // If this fails we still listen, so that each client is told why.
  const opening = startUp(project, { health, terminals, retirement, log });
  const wasReplaced = once(retirement, 'replaced');
  const services = await opening.catch((error: unknown) => log.error('start-up', error));
  let listener: Server | undefined;
  let idleTimer: NodeJS.Timeout | undefined;
  let leaving = false;

  const leaveWhenIdle = (afterMs: number): void => {
    clearTimeout(idleTimer);
    if (clients.size > 0 || services?.sessions.all.some((session) => session.isRunning)) return;
    idleTimer = setTimeout(() => {
      if (services && isBusy(services)) leaveWhenIdle(LINGER_MS);
      else void stop('idle');
    }, afterMs);
  };

  const leave = async (
    reason: string,
    lastWord: 'stopped' | 'restarted',
    settle: (all: Services) => Promise<void>,
  ): Promise<void> => {
    if (leaving) return;
    leaving = true;
    log.info(`leaving: ${reason}`);
    listener?.close();
    if (services) await Promise.all([settle(services), services.spares.close()]);
    await listing.close(health.displacement?.code === 'moved');
    rmSync(socketPath, { force: true });
    pipeListener.remove();
    await dismiss(clients, lastWord);
    process.exit(0);
  };
  const stop = (reason: string, isInterrupted = false): Promise<void> =>
    leave(reason, 'stopped', (all) => shutDown(all, health, isInterrupted));

  const accept = (socket: Duplex, isPiped = false): void => {
    clients.add(socket);
    leaveWhenIdle(LINGER_MS);
    new Connection(socket, opening, health, log, isPiped);
    socket.on('close', () => {
      clients.delete(socket);
      leaveWhenIdle(LINGER_MS);
    });
  };

  const pipeListener = new PipeListener(socketPath, (pipes) => (leaving ? pipes.destroy() : accept(pipes, true)), log);

  const listen = (): void => {
    if (leaving) return;
    if (!existsSync(socketPath)) {
      preparePrivateFolder(dirname(socketPath));
      listener?.close();
      listener = createServer(accept).listen(socketPath);
    }
    pipeListener.open().catch((error: unknown) => log.error('pipes', error));
  };

  // `server stop` sends SIGINT, and a machine that shuts down SIGTERM.
  void stopSignal.then((signal) => stop('told to stop', signal === 'SIGTERM'));
  void wasReplaced.then(() => {
    // It can no longer end its sessions. `server stop` tells the next server to.
    if (leaving) process.exit(0);
    return leave('restarted', 'restarted', ({ sessions }) => sessions.save());
  });
  health.on('deleted', () => void stop('the repository was deleted'));
  // A cleaner of temporary files may take the socket. A client that misses it signals, but an agent's hook cannot wait.
  process.on('SIGUSR2', listen);
  setInterval(listen, SOCKET_CHECK_MS).unref();
  services?.sessions.on('change', () => leaveWhenIdle(LINGER_MS));
  if (services) await listing.follow(services.sessions, services.repository.store);
  leaveWhenIdle(FIRST_CLIENT_MS);
  listen();
}

/** Lets each client have what it has been sent. */
async function dismiss(clients: Set<Duplex>, lastWord: string): Promise<void> {
  // The answer to a restart is still on its way.
  await setImmediate();
  const end = (socket: Duplex): Promise<void> => {
    writeMessage(socket, { event: lastWord, data: null });
    return new Promise((resolve) => socket.end(resolve));
  };
  await Promise.race([Promise.all([...clients].map(end)), delay(LAST_WORDS_MS)]);
}

/** Work is under way that the server has to stay for. */
function isBusy(services: Services): boolean {
  const { lock, merges, readyOrders, checks, checkAhead, runningTasks, idempotentCalls } = services;
  const chores = [services.backlog, services.housekeeping, services.checkpointer, services.retention, services.spares];
  return [
    lock,
    merges,
    readyOrders,
    checks,
    checkAhead,
    services.following,
    runningTasks,
    idempotentCalls,
    swarmsOf(services),
    ...chores,
  ].some(({ isIdle }) => !isIdle);
}

/** Stops every session and keeps its work. Merges are cancelled, other operations get a moment to finish, and clients get answers. */
async function shutDown(services: Services, health: Health, isInterrupted: boolean): Promise<void> {
  const { repository, sessions, terminals, lock, lifecycle, merges, log } = services;
  const report = (error: unknown): void => log.error('leaving', error);
  services.housekeeping.close();
  setTimeout(() => services.cancellations.cancel(), LAST_OPERATIONS_MS).unref();
  const mergesEnded = Promise.all([merges.close(), services.checks.close()]).catch(report);
  // First, or a swarm would start its next tasks in place of those that are stopped.
  const tasksEnded = Promise.all([swarmsOf(services).close(isInterrupted), services.runningTasks.close()]).then(() =>
    services.idempotentCalls.close(),
  );
  await health.check();
  // Twice, since one of those operations may start a session.
  for (let round = 0; round < 2; round++) {
    await Promise.all(
      sessions.all.map((session) => lifecycle[isInterrupted ? 'interrupt' : 'stop'](session).catch(report)),
    );
    await Promise.all([mergesEnded, tasksEnded]);
    await lock.settled();
    await sessions.save();
  }
  await services.checkpointer.settled(undefined, LAST_OPERATIONS_MS);
  await terminals.leave(!health.displacement).catch(report);
  await services.shared.close().catch(report);
  // In case the file has been damaged since it was last saved.
  if (!health.displacement) await repository.store.apply({}).catch(report);
}
