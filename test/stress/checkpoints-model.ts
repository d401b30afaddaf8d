// What a worktree holds, read from the disk and by plain git. It shares no code with Spinney.

import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { isEmptyBlob } from '../../src/git/blobs.ts';
import { placeOf, type Sandbox } from '../support/sandbox.ts';

const OPERATIONS = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REBASE_HEAD'];

export interface State {
  /** By path, each file's mode and bytes, or a link's text. Names and bytes are in latin1. */
  files: Record<string, string>;
  head: string;
  /** Its own branch is "own", so that a fork's state can be compared too. */
  branch: string;
  /** With the stages of conflicts. */
  index: string[];
  /** Tells a file that is only intended to be added from an empty one. */
  staged: string[];
  /** What git is in the middle of. */
  operation: string[];
}

const pathIn = (entry: string): string => entry.slice(entry.indexOf('\t') + 1);

function filesUnder(top: string, folder: string, isTracked: (path: string) => boolean): [string, string][] {
  const place = (path: string): Buffer => Buffer.concat([Buffer.from(`${top}/`), Buffer.from(path, 'latin1')]);
  return readdirSync(place(folder), 'latin1').flatMap((name): [string, string][] => {
    const path = join(folder, name);
    const stats = lstatSync(place(path));
    if (path === '.git') return [];
    if (stats.isDirectory()) return filesUnder(top, path, isTracked);
    if (stats.isSymbolicLink()) return [[path, `link ${readlinkSync(place(path), 'latin1')}`]];
    // Of a file that it tracks, git sees only whether it is executable.
    const mode = stats.mode & (isTracked(path) ? 0o100 : 0o777);
    return [[path, `${mode.toString(8)} ${readFileSync(place(path), 'latin1')}`]];
  });
}

export function stateOf(box: Sandbox, name: string): State {
  const cwd = box.in(name);
  const git = (args: string[], input?: string): string[] =>
    execFileSync(placeOf('git'), ['--no-optional-locks', ...args], { cwd, env: box.env, input, encoding: 'latin1' })
      .split(args.includes('-z') ? '\0' : '\n')
      .filter(Boolean);
  const [admin] = git(['rev-parse', '--absolute-git-dir']);
  const [head, ...others] = git(['cat-file', '--batch-check'], ['HEAD', ...OPERATIONS].join('\n'));
  const entries = git(['ls-files', '-z', '--stage', '-v']);
  const tracked = new Set(entries.map(pathIn));
  const files = Object.fromEntries(filesUnder(cwd, '', (path) => tracked.has(path)));
  const [staged, withIntents] = ['invisible', 'visible'].map((how) =>
    git(['diff', '-z', '--cached', '--name-status', '--no-renames', `--ita-${how}-in-index`]).join('\0'),
  );
  // Git neither reports nor uses the mode of an entry that is only meant to be added.
  const isIntent = (line: string): boolean =>
    isEmptyBlob(line.split(' ')[2]) && withIntents !== staged && `${withIntents}\0`.includes(`\0${pathIn(line)}\0`);
  const index = entries.map((line) => (isIntent(line) ? line.replace(/\d+/, 'any') : line));
  const isRebasing = existsSync(join(admin, 'rebase-merge'));
  const operation = OPERATIONS.map((ref, at) => `${ref} ${others[at]}`).filter(
    // Git leaves that one behind when a rebase has ended.
    (line) => !line.endsWith(' missing') && (isRebasing || !line.startsWith('REBASE_HEAD')),
  );
  // It fails if any object of theirs is lost.
  git(['rev-list', '--objects', '--quiet', '--indexed-objects', '--single-worktree', 'HEAD', '--']);
  return {
    ...{ files, head, index, staged, operation: isRebasing ? ['rebase', ...operation] : operation },
    branch: git(['branch', '--show-current'])[0]?.replace(`worktree-${name}`, 'own') ?? 'detached',
  };
}

/** The files and the index, less these paths, which are as Spinney gives them. */
export function apartFrom({ files, index, head }: State, paths: (string | null)[]): Partial<State> {
  const inLatin1 = (character: string): string =>
    character.isWellFormed()
      ? Buffer.from(character).toString('latin1')
      : String.fromCharCode(character.charCodeAt(0) & 0xff);
  const names = paths.filter(Boolean).map((path) => [...path].map(inLatin1).join(''));
  return {
    files: Object.fromEntries(Object.entries(files).filter(([path]) => !names.includes(path))),
    index: index.filter((line) => !names.includes(pathIn(line))),
    head,
  };
}
