import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { difference, union, uniq } from 'es-toolkit';
import { exists, statIfPresent } from '../../base/files.ts';
import { configEntries } from '../../base/git-config-list.ts';
import type { Git } from '../../git/git.ts';
import { ownConfigFile, readSharedConfig, sharedConfigFile } from '../environment/git-config.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';
import {
  accountsFor,
  CLOCK_SLACK_MS,
  commandsSince,
  configWriteOf,
  forgetCommands,
  isSameKey,
  type TracedCommand,
  useOfWorktree,
} from './who-wrote.ts';

/** Git adds up the values of these, so a worktree's own could not replace the shared one. */
const ADDS_UP = /^(remote\..*)\.(url|pushurl)$/;
/** A command that changed the config has logged something within this long of the change. */
const LOGGED_WITHIN_MS = 2000;
/** Longer than the time between two looks. */
const TRACE_KEPT_MS = 90_000;

type Values = Map<string, string[]>;
type Change = { key: string; old: string[]; fresh: string[] };
type Command = TracedCommand & { worktree: Worktree; isSetups: boolean };

export interface Setup {
  worktree: Worktree;
  sinceMs: number;
}

async function valuesIn(git: Git, text: string): Promise<Values> {
  const values: Values = new Map();
  for (const [key, value] of configEntries(await git.run(['config', '--file=-', '--list', '-z'], { input: text })))
    values.set(key, [...(values.get(key) ?? []), value]);
  return values;
}

async function setValues(git: Git, file: string, key: string, [first, ...rest]: string[]): Promise<void> {
  // It fails where there is nothing to unset.
  if (first === undefined) await git.attempt(['config', '--file', file, '--unset-all', '--', key]);
  else await git.run(['config', '--file', file, '--replace-all', '--', key, first]);
  for (const value of rest) await git.run(['config', '--file', file, '--add', '--', key, value]);
}

/**
 * Whoever changes a remote in a pane means it for the repository. Git knows no remote of one worktree, and to take the
 * change back would send their next push elsewhere. A branch's settings go with the branch.
 */
function isMeantForAll({ name, worktree, isSetups }: Command, key: string): boolean {
  return !isSetups && (name === 'remote' || key.startsWith('remote.') || key.startsWith(`branch.${worktree.branch}.`));
}

/** The config as the user last had it. */
export interface KeptConfig {
  text: string;
  writtenAtMs: number;
}

/** Programs outlive a server, so the next one must not take what they have written for the user's. */
interface Memory {
  recall(): KeptConfig | undefined;
  keep(config: KeptConfig): void;
}

/** Moves what worktrees write to the shared config into their own, and takes all else for the user's. */
export class SharedConfig {
  /** When it was first written since. */
  private changedAtMs?: number;
  /** One may be removed between its write and our look. */
  private lastSeen: Worktree[] = [];

  constructor(
    private readonly repository: Repository,
    private readonly memory: Memory,
  ) {}

  /** When it was last written, if that is yet to be sorted out. */
  async look(): Promise<number | undefined> {
    const { project, store } = this.repository;
    const writtenAtMs = (await statIfPresent(sharedConfigFile(project)))?.mtimeMs ?? 0;
    if (!this.memory.recall()) this.memory.keep({ text: await readSharedConfig(project), writtenAtMs });
    if (writtenAtMs === this.memory.recall()?.writtenAtMs) {
      this.lastSeen = [...store.worktrees];
      return undefined;
    }
    this.changedAtMs ??= writtenAtMs;
    return writtenAtMs;
  }

  async sortOut(setups: Setup[]): Promise<void> {
    const writtenAtMs = await this.look();
    if (writtenAtMs === undefined) return;
    const { project, git } = this.repository;
    const [before = '', now] = [this.memory.recall()?.text, await readSharedConfig(project)];
    const commands = await this.commandsOf(setups);
    this.changedAtMs = undefined;
    let isUndone = false;
    if (now !== before || commands.some(configWriteOf)) {
      const [was, is] = await Promise.all([valuesIn(git, before), valuesIn(git, now)]);
      await this.dropOverrides(commands, was);
      for (const key of union([...was.keys()], [...is.keys()])) {
        const change = { key, old: was.get(key) ?? [], fresh: is.get(key) ?? [] };
        if (isDeepStrictEqual(change.old, change.fresh)) continue;
        const writers = await this.writersOf(change, commands, setups);
        await (writers.length > 0 ? this.move(change, writers) : this.makeWayFor(change));
        isUndone ||= writers.length > 0;
      }
    }
    // After an undo, the next look takes up what is left: a write may have come meanwhile.
    this.memory.keep({ text: isUndone ? before : now, writtenAtMs });
  }

  trimTrace(): Promise<void> {
    const neededSinceMs = (this.changedAtMs ?? Infinity) - LOGGED_WITHIN_MS;
    return forgetCommands(this.repository.project, Math.min(neededSinceMs, Date.now() - TRACE_KEPT_MS));
  }

  private async commandsOf(setups: Setup[]): Promise<Command[]> {
    const { project, store } = this.repository;
    const recentMs = (this.changedAtMs ?? 0) - LOGGED_WITHIN_MS;
    const traced = await commandsSince(project, Math.min(recentMs, ...setups.map(({ sinceMs }) => sinceMs)));
    const worktrees = [...setups.map(({ worktree }) => worktree), ...store.worktrees, ...this.lastSeen];
    return traced.flatMap((command) => {
      const { checkout, atMs } = command;
      const worktree = worktrees.find(({ path }) => path === checkout);
      const isSetups = setups.some((each) => each.worktree === worktree && atMs >= each.sinceMs - CLOCK_SLACK_MS);
      return worktree && (isSetups || atMs >= recentMs) ? [{ ...command, worktree, isSetups }] : [];
    });
  }

  private async writersOf({ key, old, fresh }: Change, commands: Command[], setups: Setup[]): Promise<Worktree[]> {
    const writes = commands.filter((each) => accountsFor(each, key, old, fresh) && !isMeantForAll(each, key));
    const mayBeSetups = writes.length === 0 && setups.length > 0;
    const isSetups = mayBeSetups && (await useOfWorktree(this.repository, fresh.join())) !== 'none';
    return uniq((isSetups ? setups : writes).map(({ worktree }) => worktree));
  }

  private async move({ key, old, fresh }: Change, writers: Worktree[]): Promise<void> {
    const { project, git } = this.repository;
    const added = old.length > 0 && ADDS_UP.test(key) ? [] : difference(fresh, old);
    for (const file of writers.map((worktree) => ownConfigFile(project, worktree)))
      if (await exists(dirname(file))) await setValues(git, file, key, added);
    await setValues(git, sharedConfigFile(project), key, old);
  }

  /** A worktree that had a remote of the same name as the user's new one would push to both. */
  private async makeWayFor({ key, old }: Change): Promise<void> {
    const { project, git, store } = this.repository;
    const [, remote] = ADDS_UP.exec(key) ?? [];
    for (const worktree of remote && old.length === 0 ? store.worktrees : [])
      await git.attempt(['config', '--file', ownConfigFile(project, worktree), '--remove-section', '--', `${remote}`]);
  }

  /** A worktree that sets a key back to the shared value changes nothing there, and must lose its own value. */
  private async dropOverrides(commands: Command[], shared: Values): Promise<void> {
    const { project, git } = this.repository;
    for (const command of commands) {
      const { action, operands: [name, value] = [] } = configWriteOf(command) ?? {};
      const [key, values] = [...shared].find(([each]) => isSameKey(each, name)) ?? [];
      if (action !== 'set' || !key || !isDeepStrictEqual(values, [value])) continue;
      const file = ownConfigFile(project, command.worktree);
      if (((await statIfPresent(file))?.mtimeMs ?? Infinity) < command.atMs) await setValues(git, file, key, []);
    }
  }
}
