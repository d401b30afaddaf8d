// A Tab must be quick and must start no server. So these read what the server would, and check none of it.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import { uniq } from 'es-toolkit';
import { parse } from 'jsonc-parser';
import { unbound } from '../../base/environment.ts';
import { orAbsent } from '../../base/files.ts';
import { AGENT_NAMES } from '../../base/known-agents.ts';
import type { Project } from '../../base/project.ts';
import { printable } from '../../base/text.ts';
import { configHome } from '../../base/user-folders.ts';
import { LastKnown } from '../../client/fleet/last-known.ts';
import { run } from '../../os/run.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Host } from '../../ssh/host-list.ts';
import { Invocation } from '../invocation.ts';
import { type Candidate, type Expectation, expectationAt, type Source } from './expect.ts';
import { SHELLS } from './shells.ts';

/** The shell itself looks for the rest. */
type Stored = Exclude<Source, 'files' | 'folders'>;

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

async function lookUp(source: Stored, project?: Project): Promise<Candidate[]> {
  if (source === 'agents') return agents(project);
  if (!project) return [];
  if (source === 'hosts')
    return (await readHosts(project)).map((host) => ({ word: host.name, about: `${host.destination}:${host.path}` }));
  if (source === 'sessions') return sessions(project);
  return source === 'branches' ? refs(project, 'refs/heads') : refs(project, 'refs/heads', 'refs/remotes', 'refs/tags');
}

/** The shell has expanded nothing, and these two are how a folder is usually named. */
function expanded(folder: string): string {
  return folder.replace(/^~(?=\/|$)|\$\{?(\w+)\}?/g, (typed, variable = 'HOME') => process.env[variable] ?? typed);
}

async function candidatesFor(wants: Candidate[] | Stored, expectation: Expectation): Promise<Candidate[]> {
  const { folder = '.', given = [], lead = '' } = expectation;
  const locate = () => new Invocation(expanded(folder), false).locate().catch(() => undefined);
  const found = Array.isArray(wants) ? wants : await lookUp(wants, (await locate())?.project);
  return found
    .filter(({ word }) => word !== '' && word === printable(word) && !given.includes(word))
    .map(({ word, about }) => ({ word: lead + word, about }));
}

/** The answer to a shell's script. A failure is an empty one, since an error would land in the line being typed. */
async function answerTo(root: Command, [name = '', ...args]: string[]): Promise<string[]> {
  const shell = SHELLS.get(name);
  if (!shell) return [];
  const expectation = expectationAt(root, shell.wordsIn(args));
  const { wants } = expectation;
  if (wants === 'files' || wants === 'folders') return [wants];
  return ['words', ...shell.linesFor(await candidatesFor(wants, expectation).catch(() => []), args)];
}

export async function complete(root: Command, args: string[]): Promise<void> {
  process.stdout.write(`${(await answerTo(root, args)).join('\n')}\n`);
}
