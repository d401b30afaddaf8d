import { EventEmitter } from 'node:events';
import { rm } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import type { Environment } from '../../base/environment.ts';
import { type ErrorReport, reportOf, SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { BUILD } from '../../base/install.ts';
import type { Project } from '../../base/project.ts';
import { replaceFile } from '../../base/state-file.ts';
import { UMASK } from '../../os/umask.ts';
import { folderIdOf, SOCKET_CHECK_MS } from '../../protocol/connection/claim.ts';
import { isNewer, OWN_INSTALL } from '../../protocol/connection/installs.ts';
import { panesAddressFile, readPanesAddress, type StoredAddress } from '../../protocol/connection/panes-address.ts';
import type { PanesAddress } from '../../protocol/methods/panes.ts';
import type { OwnerEvents } from '../../protocol/terminal-server.ts';
import type { Log } from '../process/log.ts';
import { findTerminalServer, greetTerminalServer } from './find-terminal-server.ts';
import { type NoteStore, Notes } from './notes.ts';
import {
  TERMINALS_GONE,
  type TerminalConnection,
  type TerminalMethods,
  type TerminalParams,
  type TerminalResult,
} from './terminal-connection.ts';

const RETRY_MS = 100;
const MAX_ATTEMPTS = 3;
/** The rest wait until the sessions have been reclaimed. */
const URGENT_EVENTS = ['note', 'retire', 'replaced', 'stay'];

export type ReclaimedPane = TerminalResult<'reclaim'>['panes'][number];

type TerminalsEvents = { [E in keyof OwnerEvents]: [data: OwnerEvents[E]] } & {
  /** The terminal server has died, and every program with it. */
  lost: [];
};

/** This project's panes in the terminal server, which is reached when it is first needed. */
export class Terminals extends EventEmitter<TerminalsEvents> implements NoteStore {
  readonly notes = new Map<string, unknown>();
  private key = newId();
  private connection?: TerminalConnection;
  private connecting?: Promise<TerminalConnection>;
  private early?: [name: string, data: unknown][] = [];

  constructor(
    private readonly project: Project,
    private readonly log: Log,
  ) {
    super();
    // Each running task listens.
    this.setMaxListeners(0);
    this.on('note', ({ name, value }) => this.notes.set(name, value));
    this.on('fault', ({ context, stack }) => log.info(`${context}: ${stack}`));
  }

  get isConnected(): boolean {
    return this.connection !== undefined;
  }

  get server(): { pid: number; socket: string } | undefined {
    return this.connection && { pid: this.connection.pid, socket: this.connection.path };
  }

  notesOf<Shape>(prefix: string): Notes<Shape> {
    return new Notes(this, prefix);
  }

  /**
   * Takes up the panes that the last server left running. With `areExpected`, some of its programs still run, and a
   * terminal server whose socket was deleted gets the time to make it again.
   */
  async reclaim(areExpected: boolean): Promise<ReclaimedPane[]> {
    const stored = await readPanesAddress(this.project.stateDir);
    const deadline = Date.now() + (areExpected ? SOCKET_CHECK_MS + 1000 : 0);
    while (stored) {
      const greeted = await greetTerminalServer(stored.socket);
      if (!greeted && Date.now() >= deadline) break;
      try {
        if (!greeted) await delay(RETRY_MS);
        else if (greeted.install.build === BUILD) return await this.join(greeted.connection, stored.key);
        else if (isNewer(greeted.install, OWN_INSTALL)) throw heldByNewerBuild(greeted.install.folder);
        else
          await greeted.connection.call('handOver', { install: OWN_INSTALL }).finally(() => greeted.connection.close());
      } catch (error) {
        greeted?.connection.close();
        if (reportOf(error).code !== TERMINALS_GONE) throw error;
      }
    }
    return [];
  }

  /** Call it once the panes that were reclaimed are listened to. */
  startEvents(): void {
    const { early = [] } = this;
    this.early = undefined;
    for (const [name, data] of early) this.receive(name, data);
  }

  async address(): Promise<PanesAddress> {
    return { socket: (await this.connect()).path, key: this.key };
  }

  /** So that a terminal server starts while a worktree is being made. */
  prepare(): void {
    this.connect().catch(() => {});
  }

  /** Calls go out in the order in which they are made. */
  call<M extends keyof TerminalMethods>(method: M, params: TerminalParams<M>): Promise<TerminalResult<M>> {
    return this.connection?.call(method, params) ?? this.connect().then((each) => each.call(method, params));
  }

  /** For what matters only to the terminal server that is there now. */
  tell<M extends keyof TerminalMethods>(method: M, params: TerminalParams<M>): void {
    this.connection?.tell(method, params);
  }

  async note(name: string, value: unknown): Promise<void> {
    this.notes.set(name, value);
    await this.connection?.call('note', { name, value }).catch(() => {});
  }

  forget(prefix: string): void {
    for (const name of this.notes.keys()) if (name.startsWith(prefix)) this.notes.delete(name);
    this.tell('forget', { prefix });
  }

  /** For the next server and for hooks. On a full disk, the session is worth more than its safety net. */
  async saveAddress(socket = this.connection?.path): Promise<void> {
    const { stateDir } = this.project;
    try {
      if (!socket) return;
      const stored: StoredAddress = { socket, key: this.key, stateDir, folderId: await folderIdOf(stateDir) };
      await replaceFile(panesAddressFile(stateDir), JSON.stringify({ version: 1, ...stored }), {
        mode: 0o600,
        fsync: false,
      });
    } catch (error) {
      this.log.error('saving the address of the terminal server', error);
    }
  }

  /** For a server that has ended its sessions. */
  async leave(isInPlace: boolean): Promise<void> {
    await this.connecting?.catch(() => {});
    await this.connection?.call('leave', {}).catch(() => {});
    if (isInPlace) await rm(panesAddressFile(this.project.stateDir), { force: true });
  }

  private connect(): Promise<TerminalConnection> {
    this.connecting ??= this.find().catch((error: unknown) => {
      this.connecting = undefined;
      throw error;
    });
    return this.connecting;
  }

  private async find(): Promise<TerminalConnection> {
    for (let attempt = 1; ; attempt++) {
      const connection = await findTerminalServer();
      try {
        await this.saveAddress(connection.path);
        await this.join(connection, this.key);
        return connection;
      } catch (error) {
        // It was just leaving, or handing over.
        if (attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  private async join(connection: TerminalConnection, key: string): Promise<ReclaimedPane[]> {
    connection.on('event', (name, data) => this.receive(name, data));
    const origin = { key, project: this.project, env: process.env as Environment, umask: UMASK };
    const { panes } = await connection.call('reclaim', origin);
    // A swarm outlives a terminal server, and the next one needs its notes.
    if (!this.early) for (const [name, value] of this.notes) connection.tell('note', { name, value });
    this.key = key;
    this.connection = connection;
    this.connecting ??= Promise.resolve(connection);
    connection.isServerAlive = async () => {
      const greeted = await greetTerminalServer(connection.path);
      greeted?.connection.close();
      return greeted !== undefined;
    };
    connection.once('close', () => {
      this.connection = this.connecting = undefined;
      this.receive('lost', undefined);
    });
    return panes;
  }

  private receive(name: string, data: unknown): void {
    if (this.early && !URGENT_EVENTS.includes(name)) this.early.push([name, data]);
    else if (name === 'failure') this.log.info(`the terminal server refused: ${(data as ErrorReport).message}`);
    else (this as EventEmitter).emit(name, data);
  }
}

export function heldByNewerBuild(folder: string): SpinneyError {
  return new SpinneyError(
    'other-build',
    "This project's sessions are running under a newer build of Spinney. Nothing was changed.",
    `Use that build, or install it again if it is gone: ${folder}/bin/spinney.js`,
  );
}
