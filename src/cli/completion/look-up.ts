// A Tab must be quick and must start no server. So these read what the server would, and check none of it.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { uniq } from 'es-toolkit';
import { parse } from 'jsonc-parser';
import { unbound } from '../../base/environment.ts';
import { orAbsent } from '../../base/files.ts';
import { AGENT_NAMES } from '../../base/known-agents.ts';
import type { Project } from '../../base/project.ts';
import { configHome } from '../../base/user-folders.ts';
import { LastKnown } from '../../client/fleet/last-known.ts';
import { run } from '../../os/run.ts';
import { fullName } from '../../protocol/hosts/names.ts';
import type { SessionInfo } from '../../protocol/sessions/model.ts';
import type { Host } from '../../ssh/host-list.ts';
import type { Candidate, Source } from './expect.ts';

/** The shell itself looks for the rest. */
export type Stored = Exclude<Source, 'files' | 'folders'>;

type Named = Pick<SessionInfo, 'name' | 'agent' | 'host'>;

const MAX_REFS = 5000;

async function readLoosely<T>(path: string): Promise<Partial<T>> {
  return parse(new TextDecoder().decode(await orAbsent(readFile(path)))) ?? {};
}

async function readHosts({ stateDir }: Project): Promise<Host[]> {
  return (await readLoosely<{ hosts: Host[] }>(join(stateDir, 'hosts.json'))).hosts ?? [];
}

/** Those of a host are as they were last seen. */
async function sessions(project: Project): Promise<Candidate[]> {
  const { sessions: all = [] } = await readLoosely<{ sessions: Named[] }>(join(project.stateDir, 'sessions.json'));
  for (const host of await readHosts(project))
    for (const session of await new LastKnown(project.stateDir, host).read()) all.push({ ...session, host: host.name });
  return all.map((session) => ({ word: fullName(session), about: session.agent }));
}

async function hosts(project: Project): Promise<Candidate[]> {
  return (await readHosts(project)).map(({ name, destination, path }) => ({
    word: name,
    about: `${destination}:${path}`,
  }));
}

async function agents(project?: Project): Promise<Candidate[]> {
  const paths = [join(configHome(process.env), 'spinney/config.json')];
  if (project) paths.push(join(project.root, '.spinney/project.json'));
  const files = await Promise.all(paths.map(readLoosely<{ agents: object }>));
  const added = files.flatMap((settings) => Object.keys(settings.agents ?? {}));
  return uniq([...AGENT_NAMES, 'shell', ...added]).map((word) => ({ word }));
}

async function refs({ commonDir }: Project, ...kinds: string[]): Promise<Candidate[]> {
  const args = ['--git-dir', commonDir, 'for-each-ref', `--count=${MAX_REFS}`, '--format=%(refname:strip=2)', ...kinds];
  const { stdout } = await run(['git', ...args], { env: unbound(process.env) });
  return uniq(stdout.split('\n')).map((word) => ({ word }));
}

export async function lookUp(source: Stored, project?: Project): Promise<Candidate[]> {
  if (source === 'agents') return agents(project);
  if (!project) return [];
  if (source === 'hosts') return hosts(project);
  if (source === 'sessions') return sessions(project);
  return source === 'branches' ? refs(project, 'refs/heads') : refs(project, 'refs/heads', 'refs/remotes', 'refs/tags');
}
