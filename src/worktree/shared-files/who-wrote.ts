import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { listIfPresent, readIfPresent, statIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { shimFolder, traceFolder } from '../environment/git-config.ts';
import { ScratchWorktree } from '../merge/scratch-worktree.ts';
import type { Repository } from '../repository.ts';
import { isDependency } from '../setup/package-managers.ts';

// Nothing says who changed a file. These signs tell a worktree's change to git's shared files from the user's own.

/** File times come from a coarser clock than ours. */
export const CLOCK_SLACK_MS = 20;
/** What comes before a program's path in a script. */
const BEFORE_A_PROGRAM = /(^|[;&|(]|\b(exec|source|(ba|z)?sh|node|ruby|python[\d.]*)\s)\s*["']?$/;

function note({ project }: Repository): string {
  return join(shimFolder(project), 'asked-for-hooks');
}

/** Whether bin/git-shim has been asked where the hooks are since a time. */
export async function wasAskedForHooks(repository: Repository, sinceMs: number): Promise<boolean> {
  const stats = await statIfPresent(note(repository));
  return stats !== undefined && stats.mtimeMs >= sinceMs - CLOCK_SLACK_MS;
}

/** Once the asker has done its writing, so that the user's next change is not taken for its. */
export function forgetHooksRequest(repository: Repository): Promise<void> {
  return rm(note(repository), { force: true });
}

/** Whether a text names a worktree of ours, or even runs a program from one, and so would fail once that has gone. */
export async function useOfWorktree({ project, store }: Repository, text: string): Promise<'runs' | 'names' | 'none'> {
  const worktrees = [...store.worktrees, ...store.journal.map(({ worktree }) => worktree)];
  const scratches = (await ScratchWorktree.all(project)).map(({ lastPath }) => lastPath ?? '');
  const mentions = [...worktrees.map(({ path }) => path), ...scratches]
    .filter((path) => path !== '' && text.includes(path))
    .flatMap((path) => text.split('\n').map((line) => line.split(path)))
    .filter((parts) => parts.length > 1);
  const runs = ([before = '', after = '']: string[]): boolean =>
    BEFORE_A_PROGRAM.test(before) || isDependency(after.replace(/\s.*/, ''));
  return mentions.some(runs) ? 'runs' : mentions.length > 0 ? 'names' : 'none';
}

// Git's own log of the commands that run in worktrees, a file for each. Unlike bin/git-shim, it does not depend on the PATH.

/** Git quotes as a shell would, so a word can hold a line break. */
const WORDS = "((?:'[^']*'|\\\\.|[^\\n'\\\\])*)";
const [ARGUMENTS, CHECKOUT] = [new RegExp(`^start ${WORDS}`, 'm'), new RegExp(`^worktree ${WORDS}`, 'm')];

export interface TracedCommand {
  /** Such as `config`, even if it was run through an alias. */
  name: string;
  args: string[];
  checkout: string;
  failed: boolean;
  /** When it last logged anything. */
  atMs: number;
}

function wordsIn(text: string, line: RegExp): string[] {
  const words = line.exec(text)?.[1]?.match(/(?:'[^']*'|\\.|[^ '\\])+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|\\(.)/g, '$1$2'));
}

async function* tracesIn(project: Project): AsyncGenerator<{ file: string; atMs: number }> {
  for (const name of await listIfPresent(traceFolder(project))) {
    const file = join(traceFolder(project), name);
    yield { file, atMs: (await statIfPresent(file))?.mtimeMs ?? 0 };
  }
}

export async function commandsSince(project: Project, sinceMs: number): Promise<TracedCommand[]> {
  const commands: TracedCommand[] = [];
  for await (const { file, atMs } of tracesIn(project)) {
    const text = atMs >= sinceMs ? await readIfPresent(file) : undefined;
    if (!text) continue;
    const [argv, [checkout = '']] = [wordsIn(text, ARGUMENTS), wordsIn(text, CHECKOUT)];
    const [, name = ''] = /^cmd_name (\S+)/m.exec(text) ?? [];
    const failed = /^exit .* code:[1-9]/m.test(text);
    commands.push({ name, args: argv.slice(argv.indexOf(name) + 1), checkout, failed, atMs });
  }
  return commands;
}

export async function forgetCommands(project: Project, beforeMs: number): Promise<void> {
  for await (const { file, atMs } of tracesIn(project)) if (atMs < beforeMs) await rm(file, { force: true });
}

/** Without the folder, git logs nothing, as for an editor that was opened from a pane and outlives the server. */
export function endTrace(project: Project): Promise<void> {
  return rm(traceFolder(project), { recursive: true, force: true, maxRetries: 2 });
}

const OTHER_SCOPE = /^--(global|system|worktree|blob)/;
const TAKES_A_VALUE = /^(-t|-f|--type|--file|--default|--comment|--value)$/;
const CHANGES_SPELLING = /^(-t|--type|--bool|--int|--path|--expiry-date)/;
/** Written with or without dashes. */
const ACTION = /^(?:--)?(set|add|replace-all|unset(?:-all)?|(?:remove|rename)-section|get.*|list|edit)$/;
/** What the commands of HAS_SECTION are told when they write. */
const WRITING_VERB = /^(add|set-.*|remove|rm|rename|(--|de)?init|sync|register|start)$/;
const TRACKING = /^branch\..*\.(remote|pushremote|merge)$/;
/** These commands write the section of their own name. */
const HAS_SECTION = /^(remote|submodule(--helper)?|maintenance)$/;

interface ConfigWrite {
  action: string;
  /** A key and a value, or for a whole section its old and new names. */
  operands: string[];
  /** Git has stored the value as it was given. */
  isLiteral: boolean;
}

/** What a `git config` command did to the shared config, if anything. */
export function configWriteOf({ name, args, failed }: TracedCommand): ConfigWrite | undefined {
  if (name !== 'config' || failed) return undefined;
  const rest = [...args];
  let [action, isLiteral] = ['set', true];
  while (rest[0]?.startsWith('-') || ACTION.test(rest[0] ?? '')) {
    const [option = '', joined] = (rest.shift() ?? '').split(/=(.*)/s);
    const value = joined ?? (TAKES_A_VALUE.test(option) ? rest.shift() : undefined);
    if (OTHER_SCOPE.test(option) || (/^(-f|--file)$/.test(option) && basename(value ?? '') !== 'config'))
      return undefined;
    action = ACTION.exec(option)?.[1] ?? action;
    isLiteral &&= !CHANGES_SPELLING.test(option);
  }
  const isWrite = /^unset|section$/.test(action) || (/^(set|add|replace-all)$/.test(action) && rest.length > 1);
  return isWrite ? { action, operands: rest, isLiteral } : undefined;
}

export function isSameKey(one = '', other = ''): boolean {
  return one.toLowerCase() === other.toLowerCase();
}

/** Whether a command accounts for a key's going from its `old` values to its `fresh` ones. */
export function accountsFor(command: TracedCommand, key: string, old: string[], fresh: string[]): boolean {
  const { name, args } = command;
  const section = key.slice(0, key.lastIndexOf('.'));
  if (name !== 'config') {
    if (!HAS_SECTION.test(name) || !args.some((word) => WRITING_VERB.test(word))) return false;
    if (name !== 'remote') return key.startsWith(`${name.replace('--helper', '')}.`);
    // Branches follow their remote when it is renamed or removed.
    if (TRACKING.test(key)) return old.length > 0 && !command.failed && /^(rename|remove|rm)$/.test(args[0] ?? '');
    return args.some((word) => section === `remote.${word}`);
  }
  const write = configWriteOf(command);
  if (!write) return false;
  const [first, value = ''] = write.operands;
  if (write.action.endsWith('section')) return write.operands.some((each) => isSameKey(each, section));
  if (write.action.startsWith('unset')) return isSameKey(first, key) && fresh.length < old.length;
  return isSameKey(first, key) && (write.isLiteral ? fresh.includes(value) : fresh.length > 0);
}
