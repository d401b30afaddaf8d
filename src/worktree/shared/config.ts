import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { exists, statIfPresent } from '../../base/files.ts';
import { ownConfigFile, readSharedConfig, sharedConfigFile } from '../environment/git-config.ts';
import { type Git, splitFields } from '../git.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { useOfWorktree } from './blame.ts';
import { commandsSince, forgetCommands } from './git-trace.ts';

/** What `git remote`, `git submodule` and `git maintenance` are told when they write the section of their own name. */
const WRITING_VERB = /^(add|set-.*|remove|rm|rename|(--|de)?init|sync|register|start)$/;
/** Git adds up the values of these, so a worktree's own could not replace the shared one. */
const ADDS_UP = /^remote\..*\.(url|pushurl)$/;
/** A command that changed the config has logged something within this long of the change. */
const LOGGED_WITHIN_MS = 2000;
/** Longer than the time between two looks. */
const TRACE_KEPT_MS = 90_000;

type Values = Map<string, string[]>;

async function valuesIn(git: Git, text: string): Promise<Values> {
  const values: Values = new Map();
  for (const entry of splitFields(await git.run(['config', '--file=-', '--list', '-z'], { input: text }))) {
    const [key = '', ...lines] = entry.split('\n');
    values.set(key, [...(values.get(key) ?? []), lines.length > 0 ? lines.join('\n') : 'true']);
  }
  return values;
}

async function setValues(git: Git, file: string, key: string, [first, ...rest]: string[]): Promise<void> {
  // It fails where there is nothing to unset.
  if (first === undefined) await git.attempt(['config', '--file', file, '--unset-all', '--', key]);
  else await git.run(['config', '--file', file, '--replace-all', '--', key, first]);
  for (const value of rest) await git.run(['config', '--file', file, '--add', '--', key, value]);
}

/** Whether a git command would have left a key with these values. */
function writes(argv: string[], key: string, values: string[]): boolean {
  const [section = '', ...rest] = key.split('.');
  const words = argv.map((word) => word.toLowerCase());
  if (!words.includes('config')) {
    const isAboutIt =
      [section, `${section}--helper`].some((name) => words.includes(name)) &&
      (section !== 'remote' || argv.includes(rest.slice(0, -1).join('.')));
    return isAboutIt && argv.some((word) => WRITING_VERB.test(word));
  }
  const at = words.findIndex((word) => `${key.toLowerCase()}.`.startsWith(`${word}.`));
  const removes = words.some((word) => /^(--)?(unset|re\w+-section)/.test(word));
  return at !== -1 && (removes || (values.length > 0 && at + 1 < argv.length));
}

/** To take back a change of remote under a running program would send its next push elsewhere. */
function mustStay({ branch }: Worktree, argv: string[], key: string, old: string[]): boolean {
  const changesRemote = key.startsWith('remote.') && (old.length > 0 || argv.includes('rename'));
  return changesRemote || key.startsWith(`branch.${branch}.`);
}

/** Moves what worktrees write to the shared config into their own, and takes all else for the user's. */
export class SharedConfig {
  /** As the user last had it. It is parsed only once it has changed. */
  private kept?: { text?: string; values?: Values };
  /** When it first came to differ from that. */
  private changedAtMs?: number;
  /** One may be removed between its write and our look. */
  private lastSeen: Worktree[] = [];

  constructor(private readonly repository: Repository) {}

  /** When it was last written, if it has changes that are yet to be sorted. */
  async look(): Promise<number | undefined> {
    const { project, ledger } = this.repository;
    const text = await readSharedConfig(project);
    this.kept ??= { text };
    if (text === this.kept.text) {
      this.changedAtMs = undefined;
      this.lastSeen = [...ledger.worktrees];
      return undefined;
    }
    const writtenAtMs = (await statIfPresent(sharedConfigFile(project)))?.mtimeMs ?? Date.now();
    this.changedAtMs ??= writtenAtMs;
    return writtenAtMs;
  }

  /** Sorts the changes. Returns the keys that were put back as they were. */
  async sort(setups: { worktree: Worktree; sinceMs: number }[]): Promise<string[]> {
    if ((await this.look()) === undefined) return [];
    const { repository, changedAtMs = 0 } = this;
    const { project, git, ledger } = repository;
    const text = await readSharedConfig(project);
    const [was, is] = await Promise.all([
      this.kept?.values ?? valuesIn(git, this.kept?.text ?? ''),
      valuesIn(git, text),
    ]);
    const settingUp = setups.map(({ worktree }) => worktree);
    const sinceMs = Math.min(changedAtMs - LOGGED_WITHIN_MS, ...setups.map((setup) => setup.sinceMs));
    const commands = await commandsSince(project, sinceMs);
    const candidates = [...settingUp, ...ledger.worktrees, ...this.lastSeen];
    const undone: string[] = [];
    for (const key of new Set([...was.keys(), ...is.keys()])) {
      const [old = [], fresh = []] = [was.get(key), is.get(key)];
      if (isDeepStrictEqual(old, fresh)) continue;
      const writers = commands.flatMap(({ argv, checkout }) => {
        const worktree = writes(argv, key, fresh) ? candidates.find(({ path }) => path === checkout) : undefined;
        return worktree && (settingUp.includes(worktree) || !mustStay(worktree, argv, key, old)) ? [worktree] : [];
      });
      if (writers.length === 0 && (await useOfWorktree(repository, fresh.join()))) writers.push(...settingUp);
      if (writers.length === 0) continue;
      const added = old.length > 0 && ADDS_UP.test(key) ? [] : fresh.filter((value) => !old.includes(value));
      for (const file of new Set(writers.map((worktree) => ownConfigFile(project, worktree))))
        if (await exists(dirname(file))) await setValues(git, file, key, added);
      await setValues(git, sharedConfigFile(project), key, old);
      is.set(key, old);
      undone.push(key);
    }
    this.kept = { text: undone.length > 0 ? undefined : text, values: is };
    this.changedAtMs = undefined;
    return undone;
  }

  trimTrace(): Promise<void> {
    const neededSinceMs = (this.changedAtMs ?? Infinity) - LOGGED_WITHIN_MS;
    return forgetCommands(this.repository.project, Math.min(neededSinceMs, Date.now() - TRACE_KEPT_MS));
  }
}
