import { existsSync, readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { expect } from 'vitest';
import type { Client } from '../../src/client/client.ts';
import type { HistoryEntry } from '../../src/protocol/methods/landing.ts';
import { gitFolderOf } from '../support/live-repository.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { BAD_FILES, type Edit, type Files, filesAt, type Model, missingFrom } from './work-model.ts';

const listed = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder).sort() : []);
const lines = (text: string): string[] => text.split('\n').filter(Boolean);

/** Reads a commit, or with `--cached` the main checkout's index. No file of the model is empty. */
function filesOf(box: Sandbox, source: string): Files {
  const files = new Map<string, string>();
  for (const line of lines(box.git('grep', '--null', '-e', '', source))) {
    const [path, text] = line.replace(`${source}:`, '').split('\0');
    files.set(path, `${files.get(path) ?? ''}${text}\n`);
  }
  return (file) => files.get(file);
}

const mustLand = (edits: Edit[]): Edit[] => edits.filter((edit) => edit.kind !== 'ignored' && !edit.mayBeTakenOut);

/** The entry that brings a session back. A rollback's is of a worktree that never was one. */
function entryOf(entries: HistoryEntry[], name: string): HistoryEntry | undefined {
  return entries.find((entry) => entry.name === name && entry.cause !== 'rollback' && !entry.isKept);
}

/** Judges a repository at rest by what its user can see: files, git, the list of sessions and the history. */
export class Oracle {
  /** The sessions that have been seen to exist. Any other may have been rolled back. */
  private readonly made = new Set<string>();

  constructor(
    private readonly box: Sandbox,
    private readonly model: Model,
  ) {}

  /** Gives the sessions that are open. */
  async check(client: Client): Promise<string[]> {
    const { sessions } = await client.call('list', {});
    const { entries } = await client.call('history', {});
    const open = sessions.map(({ name }) => name).sort();
    expect(sessions.filter(({ problem }) => problem).map(({ name, problem }) => `${name}: ${problem}`)).toEqual([]);
    await this.checkNothingIsHalfMade(open);
    this.checkMainCheckout();
    this.checkEdits(open, entries);
    this.checkMerges(entries);
    expect(this.box.git('fsck', '--no-dangling', '--no-progress'), 'git fsck').toBe('');
    expect(this.box.read('.git/spinney/server.log'), 'the log').not.toMatch(/^\S+ recovery: |\n\s+at /m);
    return open;
  }

  /** Brings back every session that is in the history, to see that its edits come with it. */
  async restoreAll(client: Client): Promise<void> {
    const { entries } = await client.call('history', {});
    for (const name of this.model.names) {
      const entry = entryOf(entries, name);
      if (!entry || this.model.editsOf(name).length === 0) continue;
      this.model.steps.push(`oracle: restores ${name}`);
      await client.call('undo', { id: entry.id, merge: 'leave' });
      this.checkWorktree(name);
    }
  }

  private async checkNothingIsHalfMade(open: string[]): Promise<void> {
    const { box } = this;
    const isSession = (name: string) => !/^(\.gitignore|[.-]check-.*)$/.test(name);
    const checkouts = box.git('worktree', 'list', '--porcelain').match(/(?<=^worktree ).*/gm);
    const everything = await gitFolderOf(box.repo);
    expect({
      folders: listed(box.in('')).filter(isSession),
      checkouts: checkouts
        .slice(1)
        .map((path) => basename(path))
        .filter(isSession)
        .sort(),
      branches: box
        .branches()
        .filter((branch) => branch !== 'main')
        .sort(),
      locks: everything.filter((path) =>
        /^(?!spinney).*\.lock$|^packed-refs\.new$|^worktrees\/s[^/]*\/locked$/.test(path),
      ),
    }).toEqual({ folders: open, checkouts: open, branches: open.map((name) => `worktree-${name}`), locks: [] });
  }

  private checkMainCheckout(): void {
    const { box } = this;
    const edits = this.model.usersEdits;
    expect(missingFrom(filesAt(box.repo), edits), "the user's edits that are lost").toEqual([]);
    const staged = edits.filter(({ kind }) => kind === 'staged');
    expect(missingFrom(filesOf(box, '--cached'), staged), "the user's edits that are no longer staged").toEqual([]);

    const isUsers = (line: string) => /^(\+|\?\? )u\d+(\.txt)?$/.test(line);
    const changes = [
      ...[[], ['--cached']].flatMap((side) => lines(box.git('diff', '--unified=0', ...side))),
      ...lines(box.git('status', '--porcelain', '--untracked-files=all')),
    ].filter((line) => /^([+-](?![+-]{2} )|\?\?)/.test(line));
    expect(
      changes.filter((line) => !isUsers(line)),
      "changes in the main checkout that are not the user's",
    ).toEqual([]);
    expect([box.git('symbolic-ref', 'HEAD'), box.has('.git/MERGE_HEAD')]).toEqual(['refs/heads/main', false]);
  }

  private checkEdits(open: string[], entries: HistoryEntry[]): void {
    const { box, model, made } = this;
    const target = filesOf(box, 'main');
    for (const name of [...open, ...model.open]) made.add(name);
    for (const name of model.names) {
      const entry = entryOf(entries, name);
      if (open.includes(name)) this.checkWorktree(name);
      else if (!entry) expect(made.has(name), `${name} is gone, and is not in the history`).toBe(false);
      else if (entry.cause !== 'discard') {
        const missing = missingFrom(target, mustLand(model.editsOf(name)));
        expect(missing, `${name} went by ${entry.cause}, with edits that the target lacks`).toEqual([]);
      }
    }
  }

  private checkWorktree(name: string): void {
    const { box, model } = this;
    expect(missingFrom(filesAt(box.in(name)), model.editsOf(name)), `the edits that ${name} has lost`).toEqual([]);
    // Agents only add lines, so the index is behind its HEAD if a commit would take any away.
    const reversed = lines(box.gitIn(name, 'diff', '--cached', '--numstat')).filter(
      (line) => !/\t0\t|\told\//.test(line),
    );
    expect(reversed, `what the next commit in ${name} would take back`).toEqual([]);
  }

  private checkMerges(entries: HistoryEntry[]): void {
    const { box, model } = this;
    for (const { name, commit, edits } of model.merges.splice(0))
      expect(missingFrom(filesOf(box, commit), mustLand(edits)), `what the merge of ${name} left out`).toEqual([]);
    if (model.isChecked)
      expect(lines(box.git('ls-files', BAD_FILES)), 'what has landed and fails the check').toEqual([]);
    const landed = lines(box.git('rev-list', 'main'));
    const phantoms = entries.filter(({ merge }) => merge && !landed.includes(merge.commit));
    expect(phantoms, 'merges in the history that the target lacks').toEqual([]);
  }
}
