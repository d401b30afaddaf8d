import { resolve } from 'node:path';
import { errorFrom, reportOf, SpinneyError } from '../base/errors.ts';
import type { Project } from '../base/project.ts';
import { shellWord } from '../base/text.ts';
import { runningServer } from '../client/project-server.ts';
import { relay } from '../client/relay.ts';
import { findTerminalServer } from '../client/terminal-server.ts';
import { plainProjectAt } from '../config/plain-project.ts';
import { ADD_COMMAND, addressOf, changeHosts, type Host, parseHost, readHosts, requireHost } from '../ssh/host-list.ts';
import { type HostFacts, probeHost } from '../ssh/probe.ts';
import { masterBirth, retireMaster } from '../ssh/ssh.ts';
import { ourNodeSuits } from '../ssh/upload.ts';
import { type Location, requireUsable } from '../worktree/project/locate.ts';
import { askInTerminal } from './ask.ts';
import { Invocation, meansNoRepository } from './invocation.ts';
import { printProgress } from './output.ts';

/** The code may live only on the host, so any folder will do as the project. */
async function projectOf(invocation: Invocation): Promise<Project> {
  try {
    return (await invocation.locate()).project;
  } catch (error) {
    if (!meansNoRepository(error)) throw error;
    return plainProjectAt(resolve(invocation.folder), process.env);
  }
}

function look(host: Host): Promise<HostFacts> {
  return probeHost(host, ['git'], { env: process.env, ask: askInTerminal, progress: printProgress });
}

/** Why only plain sessions can run there, if so. */
function limitOf({ folder, platform, isProject, hasNode, programs }: HostFacts): string | null {
  if (!programs.includes('git')) return 'it has no git';
  if (!isProject) return `${folder} is not in a git repository`;
  if (!hasNode && !ourNodeSuits(platform))
    return `it has no Node 20.20 or later, and ours is not built for ${platform}`;
  return null;
}

function reportOn(invocation: Invocation, host: Host, found: HostFacts, headline: string): void {
  const onlyPlain = limitOf(found);
  const start = `spinney new --host ${host.name}`;
  const next = onlyPlain
    ? `Only plain sessions can run there, since ${onlyPlain}. Start one with: ${start} --no-worktree`
    : `Start a session there with: ${start}`;
  invocation.report({ ...host, platform: found.platform, onlyPlain }, headline, next);
}

function requireFree(hosts: Host[], host: Host): void {
  const namesake = hosts.find(({ name }) => name.toLowerCase() === host.name.toLowerCase());
  if (namesake) {
    const message = `There is already a host called "${namesake.name}", at ${addressOf(namesake)}.`;
    const hint = `Choose another name, or forget that one first: spinney host rm ${namesake.name}`;
    throw new SpinneyError('name-taken', message, hint);
  }
  const twin = hosts.find((other) => addressOf(other) === addressOf(host));
  if (!twin) return;
  const message = `${addressOf(host)} is already the host "${twin.name}", and its sessions would be listed twice.`;
  throw new SpinneyError('name-taken', message, `Use that name, or forget it first: spinney host rm ${twin.name}`);
}

export async function add(invocation: Invocation, name: string, address: string): Promise<void> {
  const typed = parseHost(name, address);
  const project = await projectOf(invocation);
  requireFree(await readHosts(project), typed);
  const found = await look(typed).catch((error: unknown) => {
    if (!(error instanceof SpinneyError)) throw error;
    // There is no host to check yet.
    const hint = error.hint.replace(/run this in a terminal: .*/, 'run this command in a terminal.');
    throw errorFrom({ ...reportOf(error), hint: error.code === 'cancelled' ? 'It was not added.' : hint });
  });
  const host = { ...typed, path: found.folder };
  await changeHosts(project, (hosts) => {
    requireFree(hosts, host);
    return [...hosts, host];
  });
  reportOn(invocation, host, found, `Added ${name}: ${addressOf(host)}`);
}

export async function check(invocation: Invocation, name: string): Promise<void> {
  const host = requireHost(await readHosts(await projectOf(invocation)), name);
  reportOn(invocation, host, await look(host), `${name} answers: ${addressOf(host)}`);
}

export async function ls(invocation: Invocation): Promise<void> {
  const hosts = await readHosts(await projectOf(invocation));
  const rows = hosts.map((host) => [host.name, addressOf(host)]);
  invocation.reportTable({ hosts }, ['NAME', 'ADDRESS'], rows, `No hosts. Add one with: ${ADD_COMMAND}`);
}

/** Touches nothing on the host, and works when it cannot be reached. */
export async function rm(invocation: Invocation, name: string): Promise<void> {
  const project = await projectOf(invocation);
  const host = requireHost(await readHosts(project), name);
  await changeHosts(project, (hosts) => hosts.filter((other) => other.name !== name));
  const isShared = (await readHosts(project)).some(({ destination }) => destination === host.destination);
  if (!isShared && masterBirth(host, process.env)) await retireMaster(host, process.env);
  const forgot = `Forgot ${name}. Its sessions keep running, and their work is kept.`;
  invocation.report(host, forgot, `To see them again: spinney host add ${name} ${shellWord(addressOf(host))}`);
}

/** Without `mayStart`, the client only asks after the servers, which keep their build. */
export function runRelay(folder: string, mayStart: boolean): Promise<void> {
  const locate = async (): Promise<Location> => {
    const location = await new Invocation(folder, false).locate();
    const { project } = location;
    if ((await runningServer(project)) || (await findTerminalServer(project.stateDir))) return location;
    if (!mayStart) throw new SpinneyError('not-installed', 'No server is running.', 'Upload the current build.');
    await requireUsable(project, process.env);
    return location;
  };
  return relay(locate, !mayStart);
}
