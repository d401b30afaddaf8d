// What must be gone once the load has ended.

import { readdirSync, readlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect } from 'vitest';
import { readPanesAddress } from '../../src/protocol/connection/panes-address.ts';
import { requestPipeBeside } from '../../src/protocol/connection/pipes.ts';
import { greetTerminalServer } from '../../src/server/panes/find-terminal-server.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { eventually } from '../support/eventually.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { serverOf } from './faults-support.ts';
import { holdingsOf, processesIn, ptysOf } from './gauges.ts';
import { freeze, kill } from './survival-disruptions.ts';
import type { Stage } from './survival-stage.ts';

/** The terminal server's ptys, pipes, sockets and files. All that this process starts inherits the ptys of its UIs. */
export async function descriptorsOf(stage: Stage): Promise<string[]> {
  const { pid } = await stage.terminalServer();
  const ptys = ptysOf(pid).filter((pty) => !stage.ptysOfUis.has(pty));
  return [...holdingsOf(pid).filter((kind) => kind !== 'thread' && !kind.endsWith('/ptmx')), ...ptys.map(() => 'pty')];
}

/** Beside the servers, the UI and these programs, there is only what they have started, and the programs' parents. */
export async function expectNoStrays(stage: Stage, programs: number[], ui: number): Promise<void> {
  const roots = [...programs, ui, ...(await Promise.all(stage.repos.map((repo) => stage.projectServer(repo))))];
  const { pid: terminalServer } = await stage.terminalServer();
  expect(programs.flatMap(ptysOf), "the programs' hold on other panes").toEqual([]);
  await eventually(() => {
    const all = new Map(processesIn(stage.box.home).map((each) => [each.pid, each]));
    const holders = [terminalServer, ...programs.map((pid) => all.get(pid).parent)];
    const belongs = (pid: number): boolean => roots.includes(pid) || (all.has(pid) && belongs(all.get(pid).parent));
    expect([...all.values()].filter(({ pid }) => !holders.includes(pid) && !belongs(pid))).toEqual([]);
  });
}

/** The temporary folder holds only the ways to the servers that are running. */
export async function expectNoLitter(stage: Stage): Promise<void> {
  const { socket } = await stage.terminalServer();
  const folder = dirname(socket);
  await eventually(async () => {
    const claims = await Promise.all(stage.repos.map((repo) => serverOf(stage.box, repo)));
    const inUse = [socket, ...claims.flatMap((claim) => [claim.socket, requestPipeBeside(claim.socket)])];
    const isNeeded = (entry): boolean =>
      entry.isSymbolicLink()
        ? readlinkSync(join(folder, entry.name)) === socket
        : entry.name === 'terminal-server.log' || inUse.includes(join(folder, entry.name));
    const litter = readdirSync(folder, { withFileTypes: true }).filter((entry) => !isNeeded(entry));
    const others = readdirSync(stage.box.folder).filter((name) => /^spinney-/.test(name) && name !== basename(folder));
    expect([...litter.map(({ name }) => name), ...others]).toEqual([]);
  });
}

/** What the terminal server keeps for a project. It asks as the next project server would, and lets go of the project. */
export async function leftForNextServer(box: Sandbox, repo = box.repo) {
  const { project } = await locateProject(repo, box.env);
  const { socket, key } = await readPanesAddress(project.stateDir);
  const { pid } = await serverOf(box, repo);
  const { connection } = await greetTerminalServer(socket);
  const notes: string[] = [];
  connection.on('event', (event, data: { name: string }) => event === 'note' && notes.push(data.name));
  await freeze(pid);
  try {
    const { panes } = await connection.call('reclaim', { key, project, env: box.env });
    await connection.call('leave', {});
    return { panes, notes };
  } finally {
    await kill(pid);
    connection.close();
  }
}

/** For when no session is left. */
export async function expectNoNotes({ box }: Stage, repo: string): Promise<void> {
  const { panes, notes } = await leftForNextServer(box, repo);
  // That one is about the repository, and stays.
  expect({ panes, notes: notes.filter((name) => name !== 'shared/config') }).toEqual({ panes: [], notes: [] });
}
