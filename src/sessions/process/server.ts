import type { Socket } from 'node:net';
import { SpinneyError } from '../../base/errors.ts';
import { BUILD } from '../../base/install.ts';
import { asChore } from '../../os/v8-tuning.ts';
import { SOCKET_CHECK_MS } from '../../protocol/connection/claim.ts';
import { type Install, OWN_INSTALL } from '../../protocol/connection/installs.ts';
import type { JoinMethod, LastingMethods, OwnerMethods } from '../../protocol/terminal-server.ts';
import type { ViewMethod } from '../../protocol/view.ts';
import { Connection } from './connection.ts';
import { type Holder, handOver } from './hand-over.ts';
import { type Address, Listener } from './listener.ts';
import { Projects } from './projects.ts';

/** A power cut loses about this much of each pane's output. */
const SAVE_MS = 8000;
/** Whoever started us may be slow to connect on a busy machine. */
const FIRST_CLIENT_MS = 10_000;

type Methods = LastingMethods & JoinMethod & Pick<OwnerMethods, 'reclaim'>;
type Handlers = { [M in keyof Methods]: (params: Methods[M]['params']) => unknown };

/** Holds the panes of all of a user's projects. It leaves as soon as it has no project and no client. */
export class TerminalServer implements Holder {
  readonly projects: Projects;
  readonly connections = new Set<Connection>();
  readonly listener: Listener;
  isPaused = false;
  saving = Promise.resolve();
  private handingOver?: Promise<void>;
  private hasHandedOver = false;
  private readonly timers: NodeJS.Timeout[] = [];

  constructor(readonly address: Address) {
    this.projects = new Projects(address.socket);
    this.listener = new Listener(address, (socket) => this.accept(socket));
  }

  run(): void {
    this.isPaused = false;
    for (const panes of this.projects.all) panes.resume();
    for (const connection of this.connections) connection.release();
    this.projects.startServers();
    // Or restarts in quick succession would put it off for ever.
    void this.saveScreens();
    this.timers.push(
      setInterval(() => this.isPaused || this.saveScreens(), SAVE_MS),
      // A cleaner of temporary files may take the socket.
      setInterval(
        () => this.isPaused || this.listener.open().catch((error) => this.report('socket', error)),
        SOCKET_CHECK_MS,
      ),
      setTimeout(() => this.leaveIfUnused(), FIRST_CLIENT_MS),
    );
  }

  /** It has no log of its own, so each project's gets this. */
  report(context: string, error: unknown): void {
    for (const owner of this.projects.owners) owner.reportFault(context, error);
  }

  /** As at a shutdown. Its programs are hung up on. */
  async leave(): Promise<void> {
    await this.handingOver?.catch(() => {});
    if (!this.hasHandedOver) {
      await this.saveScreens();
      this.listener.remove();
    }
    process.exit(0);
  }

  private saveScreens(): Promise<void> {
    const saveAll = async (): Promise<void> => {
      for (const panes of this.projects.all) await panes.saveScreens();
    };
    this.saving = this.saving.then(() => asChore(saveAll));
    return this.saving;
  }

  private leaveIfUnused(): void {
    if (this.isPaused) return;
    const saves = this.projects.all.flatMap((panes) => [...panes.saves]);
    if (saves.length > 0) return void Promise.all(saves).then(() => setImmediate(() => this.leaveIfUnused()));
    this.projects.dropUnused();
    if (this.connections.size > 0 || this.projects.all.length > 0) return;
    this.listener.remove();
    process.exit(0);
  }

  private accept(socket: Socket): void {
    const connection: Connection = new Connection(socket, (method, params) => {
      if (!Object.hasOwn(handlers, method)) throw new Error(`There is no method "${method}".`);
      return handlers[method as keyof Methods](params as never);
    });
    const handlers = this.handlersFor(connection);
    if (this.isPaused) connection.hold();
    this.connections.add(connection);
    socket.once('close', () => {
      this.connections.delete(connection);
      // After the others that listen for this.
      setImmediate(() => this.leaveIfUnused());
    });
  }

  private handlersFor(connection: Connection): Handlers {
    const { projects } = this;
    const { socket } = connection;
    let clientsBuild: string | undefined;
    const requireOwnBuild = (): void => {
      if (clientsBuild === BUILD) return;
      throw new SpinneyError('other-build', 'The terminal server is of another build.', 'Run: spinney server restart');
    };
    return {
      hello({ build }) {
        clientsBuild = build;
        return { pid: process.pid, install: OWN_INSTALL };
      },
      handOver: ({ install }) => this.handOver(install),
      hangUp: ({ key }) => projects.hangUp(key),
      async post({ key, id, topic, message }) {
        const { panes, owner } = projects.require(key);
        const pane = panes.find(id);
        return { answer: pane?.status ? await pane.signals.post(topic, message, owner !== undefined) : null };
      },
      join({ key }) {
        requireOwnBuild();
        // The client then asks its project server where the panes are.
        if (!projects.has(key)) return void socket.destroy();
        const joined = projects.require(key).panes.viewers.join(socket);
        connection.isViewer = true;
        connection.handler = (method, params) => joined.call(method as ViewMethod, params);
      },
      reclaim: async (origin) => {
        requireOwnBuild();
        const owner = await projects.reclaim(socket, origin);
        connection.handler = (method, params) =>
          method === 'handOver' ? this.handOver((params as { install: Install }).install) : owner.call(method, params);
        return owner.reclaim();
      },
    };
  }

  private handOver(install: Install): Promise<void> {
    this.handingOver ??= handOver(this, install).then(
      // After the answer has been sent.
      () => void setImmediate(() => this.retire()),
      (error: unknown) => {
        this.handingOver = undefined;
        throw error;
      },
    );
    return this.handingOver;
  }

  /** All that is left is to wait for the programs that we started. The process ends with the last of them. */
  private retire(): void {
    this.hasHandedOver = true;
    process.title = 'spinney-reaper';
    this.projects.stopStartingServers();
    this.listener.close();
    for (const timer of this.timers) clearTimeout(timer);
    for (const { socket } of this.connections) socket.end(() => socket.destroy());
  }
}
