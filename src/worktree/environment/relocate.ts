import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { escapeRegExp } from 'es-toolkit';
import { unlessFailing } from '../../base/errors.ts';
import { isWithin } from '../../base/files.ts';
import { homeOf } from '../../base/user-folders.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';

/** Has every path in a text that names another checkout name the same place in one worktree. */
export type Relocate = (text: string) => string;

const NAME_CHARACTER = '[\\p{L}\\p{N}_.~+@-]';

/** Folders such as "shop copy" beside "shop". In a text, nothing else tells their paths from two words. */
function namesakesOf(folder: string): string[] {
  const names = unlessFailing(() => readdirSync(dirname(folder))) ?? [];
  return names.filter((name) => name.startsWith(basename(folder))).map((name) => join(dirname(folder), name));
}

/** The main checkout and every session's worktree. */
export function checkoutsOf({ project, store }: Repository): string[] {
  return [project.root, ...store.worktrees.map(({ path }) => path)];
}

/** `aliases` are further spellings of those checkouts, as through a link. */
export function relocator(repository: Repository, worktree: Worktree, aliases: string[] = []): Relocate {
  const { project, env } = repository;
  // In a repository of dotfiles, nearly every path of the user's would pass for the project's.
  if (isWithin(homeOf(env), project.root)) return (text) => text;
  const checkouts = [...checkoutsOf(repository), ...aliases];
  const others = [project.root, ...aliases].flatMap(namesakesOf).filter((folder) => !checkouts.includes(folder));
  const staying = [worktree.path, project.commonDir, ...others];
  // Checkouts nest, so the longest must be tried first.
  const folders = [...staying, ...checkouts].sort((a, b) => b.length - a.length);
  // A path may follow a compiler's option at once, as in -I/path. But /app is not in postgres://app or $(base)/app.
  const start = `(?<=^|(?!${NAME_CHARACTER}).|(?:^|\\s)-[A-Za-z])(?<!:/|[)}])`;
  // One that goes on with /.. names something beside the checkout.
  const end = `(?!${NAME_CHARACTER}|/\\.\\.(?!${NAME_CHARACTER}))`;
  const pattern = new RegExp(`${start}(?:${folders.map(escapeRegExp).join('|')})${end}`, 'gsu');
  return (text) => text.replace(pattern, (folder) => (staying.includes(folder) ? folder : worktree.path));
}
