import { basename, dirname, join, relative } from 'node:path';
import { exists, isWithin } from '../base/files.ts';
import { newId } from '../base/ids.ts';
import { folderBeside, type Project } from '../base/project.ts';
import { StateFile } from '../base/state-file.ts';
import {
  type Landing,
  type Operation,
  type Removal,
  type StoredWorktrees,
  type Worktree,
  worktreesFormat,
} from './records.ts';

export interface Change {
  own?: Worktree;
  disown?: Worktree;
  /** Added to the journal, or replacing the entry with its id. */
  record?: Operation;
  forget?: Operation;
}

/** The worktrees that we made, and the journal of what we are doing and have done to them. */
export class Ledger {
  private constructor(private readonly file: StateFile<StoredWorktrees>) {}

  static async load({ root, stateDir }: Project): Promise<Ledger> {
    const file = await StateFile.open(join(stateDir, 'worktrees.json'), worktreesFormat);
    const { root: oldRoot = root, worktrees, journal } = file.data;
    const oldBeside = folderBeside({ root: oldRoot });
    const beside = oldRoot === root ? oldBeside : await findBeside(oldBeside, root);
    for (const worktree of [...worktrees, ...journal.map((entry) => entry.worktree)]) {
      if (isWithin(worktree.path, oldRoot)) worktree.path = join(root, relative(oldRoot, worktree.path));
      else if (isWithin(worktree.path, oldBeside)) worktree.path = join(beside, relative(oldBeside, worktree.path));
    }
    file.data.root = root;
    return new Ledger(file);
  }

  get worktrees(): readonly Worktree[] {
    return this.file.data.worktrees;
  }

  get journal(): readonly Operation[] {
    return this.file.data.journal;
  }

  /** What can be brought back, oldest first. */
  get trashed(): Removal[] {
    return this.journal.filter((entry): entry is Removal => entry.kind === 'remove' && entry.phase === 'trashed');
  }

  /** The merges that can be taken back, oldest first. */
  get landings(): Landing[] {
    return this.journal.filter((entry) => entry.kind === 'merge').sort((a, b) => a.time.localeCompare(b.time));
  }

  find(id: string | null): Worktree | undefined {
    return this.worktrees.find((worktree) => worktree.id === id);
  }

  /** In place, since others hold the same record. */
  async amend(worktree: Worktree, changes: Partial<Worktree>): Promise<void> {
    Object.assign(worktree, changes);
    await this.file.save();
  }

  /** All of the change reaches the disk, or none of it holds in memory either. */
  async commit({ own, disown, record, forget }: Change): Promise<void> {
    const { data } = this.file;
    const before = { ...data };
    data.worktrees = replaced(data.worktrees, own, disown);
    data.journal = replaced(data.journal, record, forget);
    try {
      await this.file.save();
    } catch (error) {
      Object.assign(data, before);
      throw error;
    }
  }
}

/** The worktrees beside a repository that was moved may have stayed, or come along under either name. */
async function findBeside(old: string, root: string): Promise<string> {
  for (const folder of [old, join(dirname(root), basename(old))]) if (await exists(folder)) return folder;
  return folderBeside({ root });
}

function replaced<T extends { id: string }>(items: T[], added?: T, removed?: T): T[] {
  const rest = items.filter(({ id }) => id !== added?.id && id !== removed?.id);
  return added ? [...rest, added] : rest;
}

export function entryFor(worktree: Worktree): { id: string; time: string; worktree: Worktree } {
  return { id: newId(), time: new Date().toISOString(), worktree };
}
