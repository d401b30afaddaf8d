import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Sandbox } from '../support/sandbox.ts';

/** A line added to a file, or a file deleted. No two are alike, and none takes back another. */
export interface Edit {
  id: string;
  kind: 'tracked' | 'untracked' | 'staged' | 'ignored' | 'deletion';
  file: string;
  /** A fork may have it too. */
  isShared?: boolean;
  /** So an undo of one session's merge may have taken it from the target, though the other's merge stands. */
  mayBeTakenOut?: boolean;
}

/** Gives a file's text, or nothing if there is no such file. */
export type Files = (file: string) => string | undefined;

export function filesAt(checkout: string): Files {
  return (file) => (existsSync(join(checkout, file)) ? readFileSync(join(checkout, file), 'utf8') : undefined);
}

export function missingFrom(files: Files, edits: Edit[]): string[] {
  const isThere = ({ id, kind, file }: Edit) =>
    kind === 'deletion' ? files(file) === undefined : files(file)?.split('\n').includes(id);
  return edits.filter((edit) => !isThere(edit)).map(({ id, kind, file }) => `${id} (${kind}, ${file})`);
}

/** Few enough that sessions meet in them, and conflict. */
export const SHARED_FILES = ['a.txt', 'b.slow', 'c.txt', 'd.txt', 'e.slow', 'f.txt', 'g.txt', 'h.txt'].map(
  (name) => `shared/${name}`,
);
export const USERS_FILE = 'users.txt';
/** Where there is a check, it fails on one in ten of the new files. */
export const BAD_FILES = 'new/e*3.*';
const DELETABLE_FILES = 12;

/** What has been done, and so what must never be lost. It knows nothing of how Spinney stores it. */
export class Model {
  readonly steps: string[] = [];
  /** The sessions that are believed to be open. Clients race, so some are not. */
  readonly open = new Set<string>();
  /** The user's edits in the main checkout. */
  readonly usersEdits: Edit[] = [];
  /** Each merge that was reported as done, with the edits that its session had when it was asked for. */
  readonly merges: { name: string; commit: string; edits: Edit[] }[] = [];
  /** Every session that was asked for, with all that it was asked to do. */
  private readonly asked = new Map<string, Edit[]>();
  private readonly deletable = Array.from({ length: DELETABLE_FILES }, (_, index) => `old/${index}.txt`);
  private lastId = 0;
  isChecked = false;

  constructor(private readonly box: Sandbox) {
    for (const file of [...SHARED_FILES, USERS_FILE, ...this.deletable]) box.write(file, `${file}\n`);
    box.commit('Files to work on');
    box.write(join(box.home, 'done'), '');
  }

  get names(): string[] {
    return [...this.asked.keys()];
  }

  newId(prefix: string): string {
    return `${prefix}${++this.lastId}`;
  }

  newSession(): string {
    const name = this.newId('s');
    this.asked.set(name, []);
    return name;
  }

  /** A fork has at least what its original had when it was asked for, less ignored files. */
  newFork(original: string): string {
    const name = this.newSession();
    const copied = this.editsOf(original).filter(({ kind }) => kind !== 'ignored');
    this.asked.set(name, copied);
    return name;
  }

  /** Call it once a fork is over, since it may also have got edits that were made meanwhile. */
  share(original: string): void {
    for (const edit of this.asked.get(original)) edit.isShared = true;
  }

  noteUndo(): void {
    for (const edit of [...this.asked.values()].flat()) edit.mayBeTakenOut ||= edit.isShared;
  }

  /** Writes a new file into a worktree, as the user might while no server is running. */
  editByHand(name: string): void {
    const id = this.newId('e');
    const file = `new/${id}.txt`;
    this.box.write(this.box.in(name, file), `${id}\n`);
    this.asked.get(name).push({ id, kind: 'untracked', file });
    appendFileSync(join(this.box.home, 'done'), `${id}\n`);
    this.steps.push(`user: adds ${file} to ${name}`);
  }

  newEdit(name: string, dice: Dice): Edit {
    const id = this.newId('e');
    const kind = dice.weighted({
      tracked: 3,
      untracked: 3,
      staged: 2,
      ignored: 1,
      deletion: this.deletable[0] ? 1 : 0,
    });
    const fileFor = {
      tracked: () => dice.pick(SHARED_FILES),
      untracked: () => `new/${id}.${dice.pick(['txt', 'slow'])}`,
      staged: () => `staged/${id}.txt`,
      ignored: () => `notes/${id}.txt`,
      deletion: () => this.deletable.pop(),
    };
    const edit = { id, kind, file: fileFor[kind]() };
    this.asked.get(name).push(edit);
    return edit;
  }

  /** The ids of the steps that agents have finished. An agent that is stopped in time leaves one undone. */
  get done(): Set<string> {
    return new Set(this.box.read(join(this.box.home, 'done')).split('\n'));
  }

  editsOf(name: string): Edit[] {
    const { done } = this;
    return this.asked.get(name).filter(({ id }) => done.has(id));
  }
}
