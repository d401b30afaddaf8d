import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Argument, Command, Option } from 'commander';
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
import { type Candidate, SHELLS } from './shells.ts';

const MAX_REFS = 5000;

/** What must be looked up. The shell itself looks for files and folders. */
type Stored = 'sessions' | 'agents' | 'refs' | 'branches' | 'allBranches' | 'hosts';
type Source = Stored | 'files' | 'folders';

/** What may come at the cursor. */
interface Expectation {
  wants: Source | Candidate[];
  /** What comes before the value in the same word, as in `--agent=`. */
  lead?: string;
  /** Names that the command has been given already. */
  given?: string[];
  /** What is typed is a file, unless it begins one of these. */
  orFiles?: boolean;
  /** The value of `-C`, as it was typed. */
  folder?: string;
}

/** By the word in a command's usage, as in `--from <ref>`. */
const SOURCES: Record<string, Source> = {
  name: 'sessions',
  session: 'sessions',
  agent: 'agents',
  ref: 'refs',
  branch: 'branches',
  existing: 'allBranches',
  host: 'hosts',
  file: 'files',
  path: 'files',
  dir: 'folders',
};

function valuesFor(placeholder: string, choices?: string[]): Expectation['wants'] {
  const listed = choices ?? (placeholder.includes('|') ? placeholder.split('|') : undefined);
  return listed?.map((word) => ({ word })) ?? SOURCES[placeholder] ?? [];
}

function valuesOf({ flags, long, argChoices }: Option): Expectation['wants'] {
  if (flags.endsWith('|last>')) return [{ word: 'last' }];
  return long === '--name' ? [] : valuesFor(/[<[](\w*)/.exec(flags)?.[1] ?? '', argChoices);
}

function operandsOf(command: Command, argument: Argument, before: string[]): Expectation['wants'] {
  // These names are not those of sessions that exist.
  if (command.name() === 'new') return [];
  if (command.name() === 'host' && before.length > 0) return ['rm', 'check'].includes(before.join(' ')) ? 'hosts' : [];
  return valuesFor(argument.name(), argument.argChoices);
}

function commandsOf(command: Command): Candidate[] {
  const commands = command.createHelp().visibleCommands(command);
  return commands.map((each) => ({ word: each.name(), about: each.description() }));
}

function flagsOf(command: Command): Candidate[] {
  const options = command.createHelp().visibleOptions(command);
  return options.map(({ long, short, description }) => ({ word: long ?? short ?? '', about: description }));
}

/** The option that a word names, and the part of the word before its value, if that is in it too. */
function optionIn({ options }: Command, word: string): { option?: Option; lead?: string } {
  const [flag = ''] = /^--[^=]*|^-./.exec(word) ?? [];
  const option = options.find(({ long, short }) => flag === long || flag === short);
  if (!option || option.isBoolean() || option.negate) return {};
  return flag === word ? { option } : { option, lead: flag === option.long ? `${flag}=` : flag };
}

/** `words` follow the program's name. The last is the one being typed, and may be empty. */
export function expectationAt(root: Command, words: string[]): Expectation {
  const typed = words.at(-1) ?? '';
  const operands: string[] = [];
  let command = root;
  let folder: string | undefined;
  /** An option whose value is the next word. */
  let pending: Option | undefined;
  let isAfterDashes = false;
  const takes = (word: string): boolean => pending !== undefined && (pending.required || !word.startsWith('-'));

  for (const word of words.slice(0, -1)) {
    const subcommand = command.commands.find((each) => each.name() === word);
    if (takes(word)) {
      if (pending?.short === '-C') folder = word;
      pending = undefined;
    } else if (word.startsWith('-') && !isAfterDashes) {
      const { option, lead } = optionIn(command, word);
      if (lead === '-C') folder = word.slice(lead.length);
      pending = lead ? undefined : option;
      isAfterDashes = word === '--';
    } else if (subcommand && operands.length === 0 && !isAfterDashes) {
      command = subcommand;
    } else {
      operands.push(word);
    }
  }

  if (pending && takes(typed)) return { folder, wants: valuesOf(pending) };
  if (isAfterDashes && command.usage().includes('COMMAND')) return { wants: 'files' };
  if (typed.startsWith('-') && !isAfterDashes) {
    const { option, lead } = optionIn(command, typed);
    return option && lead ? { folder, lead, wants: valuesOf(option) } : { wants: flagsOf(command) };
  }
  if (command === root || command.name() === 'help') return { wants: operands.length === 0 ? commandsOf(root) : [] };
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[operands.length] ?? (last?.variadic ? last : undefined);
  if (argument?.name() === 'name|path') return { folder, wants: 'sessions', orFiles: true };
  return { folder, given: operands, wants: argument ? operandsOf(command, argument, operands) : [] };
}

type Named = Pick<SessionInfo, 'name' | 'agent' | 'host'>;

/** A Tab must be quick and must start no server. So the look-ups read what the server would, and check none of it. */
async function readLoosely<T>(path: string): Promise<Partial<T>> {
  return parse(new TextDecoder().decode(await orAbsent(readFile(path)))) ?? {};
}

async function readHosts({ stateDir }: Project): Promise<Host[]> {
  return (await readLoosely<{ hosts: Host[] }>(join(stateDir, 'hosts.json'))).hosts ?? [];
}

/** Those of a host are as they were last seen. */
async function sessions(project: Project): Promise<Candidate[]> {
  const { sessions: all = [] } = await readLoosely<{ sessions: Named[] }>(join(project.stateDir, 'sessions.json'));
  const { tasks = [] } = await readLoosely<{ tasks: Named[] }>(join(project.stateDir, 'backlog.json'));
  all.push(...tasks.map(({ name }) => ({ name, agent: 'queued', host: null })));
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
  if (source === 'allBranches') return refs(project, 'refs/heads', 'refs/remotes');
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
  const words = shell.wordsIn(args);
  const expectation = expectationAt(root, words);
  const { wants, orFiles } = expectation;
  if (wants === 'files' || wants === 'folders') return [wants];
  const candidates = await candidatesFor(wants, expectation).catch(() => []);
  if (orFiles && !candidates.some(({ word }) => word.startsWith(words.at(-1) ?? ''))) return ['files'];
  return ['words', ...shell.linesFor(candidates, args)];
}

export async function complete(root: Command, args: string[]): Promise<void> {
  process.stdout.write(`${(await answerTo(root, args)).join('\n')}\n`);
}
