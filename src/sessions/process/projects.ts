import { once } from 'node:events';
import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { SpinneyError } from '../../base/errors.ts';
import { Owner } from '../owner.ts';
import { type Origin, ProjectPanes } from '../project-panes.ts';
import { Keeper } from './keeper.ts';

/** A dead server's last calls may still be unread when the next one comes. */
const LAST_CALLS_MS = 1000;

interface Held {
  panes: ProjectPanes;
  keeper: Keeper;
  owner?: Owner;
}

/** The projects that the terminal server holds panes for, and the server of each. */
export class Projects {
  private readonly held = new Map<string, Held>();

  constructor(private readonly socketPath: string) {}

  get all(): ProjectPanes[] {
    return [...this.held.values()].map(({ panes }) => panes);
  }

  get owners(): Owner[] {
    return [...this.held.values()].flatMap(({ owner }) => owner ?? []);
  }

  get descriptors(): number[] {
    return this.all.flatMap(({ descriptors }) => descriptors);
  }

  has(key: string): boolean {
    return this.held.has(key);
  }

  require(key: string): Held {
    const held = this.held.get(key);
    if (held) return held;
    throw new SpinneyError('no-panes', 'This terminal server has no panes of that project.', 'Try again.');
  }

  add(panes: ProjectPanes): Held {
    const keeper = new Keeper(
      () => panes.origin,
      () => this.descriptors,
    );
    const held = { panes, keeper };
    this.held.set(panes.origin.key, held);
    return held;
  }

  async reclaim(socket: Socket, origin: Origin): Promise<Owner> {
    const former = this.held.get(origin.key)?.owner?.socket;
    if (former) await Promise.race([once(former, 'close').catch(() => {}), delay(LAST_CALLS_MS)]);
    former?.destroy();
    if (socket.destroyed) throw new Error('The project server has gone.');
    const held = this.held.get(origin.key) ?? this.add(new ProjectPanes(origin, this.socketPath));
    const owner = new Owner(socket, held.panes);
    held.panes.moveTo(origin);
    held.owner = owner;
    held.keeper.onReclaimed();
    socket.prependOnceListener('close', () => {
      if (held.owner !== owner) return;
      held.owner = undefined;
      if (owner.hasLeft) held.panes.dispose();
      this.keep(held);
    });
    return owner;
  }

  async hangUp(key: string): Promise<void> {
    const held = this.held.get(key);
    if (!held || held.owner) return;
    held.keeper.stop();
    await held.panes.saveScreens();
    held.panes.dispose();
  }

  /** Starts a server for each project that needs one. */
  startServers(): void {
    for (const held of this.held.values()) this.keep(held);
  }

  /** For a hand-over, during which a new project server would only have to wait. */
  stopStartingServers(): void {
    for (const { keeper } of this.held.values()) keeper.stop();
  }

  /** Lets go of the projects that have nothing running, and no one connected. */
  dropUnused(): void {
    for (const [key, { panes, owner }] of this.held) {
      if (owner || panes.needsServer || panes.viewers.count > 0) continue;
      panes.dispose();
      this.held.delete(key);
    }
  }

  private keep({ panes, keeper, owner }: Held): void {
    if (!owner && panes.needsServer) keeper.start();
  }
}
