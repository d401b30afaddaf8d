import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { Install } from '../../protocol/connection/installs.ts';
import { writeMessage } from '../../protocol/connection/wire.ts';
import { DRAIN_MS, serverBusy } from '../../protocol/terminal-server.ts';
import type { Connection } from './connection.ts';
import type { Address } from './listener.ts';
import type { Projects } from './projects.ts';
import { startSuccessor } from './successor.ts';

/** A project server that says nothing for this long is frozen. It leaves when it thaws. */
const SILENCE_MS = 3000;
const POLL_MS = 10;
/** How long a client may take to send the last of its keys. */
const LAST_KEYS_MS = 1000;

/** What a hand-over needs of the server. */
export interface Holder {
  address: Address;
  projects: Projects;
  connections: Set<Connection>;
  /** While it is set, new connections wait, and no screen is saved. */
  isPaused: boolean;
  /** Resolves when no screen is being saved. */
  saving: Promise<void>;
}

/** Has each project server finish what it cannot pass on, such as a merge. */
async function drain(projects: Projects): Promise<void> {
  const began = performance.now();
  for (; ; await delay(POLL_MS)) {
    const waitedMs = performance.now() - began;
    for (const owner of projects.owners.filter(({ retiring }) => !retiring)) {
      owner.retiring = 'asked';
      owner.emit('retire', null);
    }
    const busy = projects.owners.find(
      ({ retiring }) => retiring === 'draining' || (retiring === 'asked' && waitedMs < SILENCE_MS),
    );
    if (!busy) return;
    if (waitedMs > DRAIN_MS) throw serverBusy(busy.panes.origin.project.root);
  }
}

/** They end their connections themselves, so that every key they have sent is read first. */
async function dismissViewers(connections: Set<Connection>): Promise<void> {
  const sockets = [...connections].filter(({ isViewer }) => isViewer).map(({ socket }) => socket);
  for (const socket of sockets) writeMessage(socket, { event: 'handingOver', data: null });
  const closed = Promise.all(sockets.map((socket) => once(socket, 'close').catch(() => {})));
  await Promise.race([closed, delay(LAST_KEYS_MS, undefined, { ref: false })]);
  for (const socket of sockets) socket.destroy();
}

async function passPanes({ address, projects, connections }: Holder, install: Install): Promise<void> {
  for (const connection of connections) connection.hold();
  projects.stopStartingServers();
  const { all } = projects;
  await Promise.all(all.flatMap(({ saves }) => [...saves]));
  try {
    const estate = { address, projects: all.map((panes) => panes.pause()) };
    const successor = await startSuccessor(install, estate, projects.descriptors);
    try {
      renameSync(successor.path, address.socket);
    } catch (error) {
      await successor.kill();
      throw error;
    }
    successor.goAhead();
    // First, since letting go of the panes answers calls that wait for them, and wrongly.
    for (const owner of projects.owners) owner.emit('replaced', null);
    for (const [at, given] of estate.projects.entries()) all[at]?.handOver(given);
  } catch (error) {
    for (const panes of all) panes.resume();
    throw error;
  }
}

/** Resolves once a server of that install has all panes. If it rejects, all carries on here as it was. */
export async function handOver(holder: Holder, install: Install): Promise<void> {
  const { projects, connections } = holder;
  try {
    await drain(projects);
    holder.isPaused = true;
    await holder.saving;
    await dismissViewers(connections);
    await passPanes(holder, install);
  } catch (error) {
    holder.isPaused = false;
    for (const owner of projects.owners) {
      owner.retiring = undefined;
      owner.emit('stay', null);
    }
    for (const connection of connections) connection.release();
    projects.startServers();
    throw error;
  }
}
