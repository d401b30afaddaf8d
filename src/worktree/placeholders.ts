import type { Stats } from 'node:fs';
import { join } from 'node:path';
import { listIfPresent, statIfPresent } from '../base/files.ts';
import type { Git } from '../git/git.ts';

/**
 * On Linux, Claude Code's sandbox keeps a command from creating these files by mounting over them, and a mount needs
 * something to stand on. So while a command runs, and after a kill, each missing one is an empty read-only file: a
 * placeholder. A file that a person or git made is writable, so it is work even when it is empty.
 */
const IN_CLAUDES_FOLDER = [
  ...['agents', 'commands', 'hooks', 'output-styles', 'routines', 'skills', 'workflows'],
  ...['launch.json', 'loop.md', 'scheduled_tasks.json', 'settings.json', 'settings.local.json'],
];
export const PLACEHOLDER_NAMES = [
  ...['.bash_profile', '.bashrc', '.profile', '.zprofile', '.zshrc', '.ripgreprc'],
  ...['.gitconfig', '.gitmodules', '.idea', '.vscode', '.mcp.json'],
  ...IN_CLAUDES_FOLDER.map((name) => `.claude/${name}`),
];

/** In any folder, since they appear where the agent was started. The rest of its own folder varies with its version. */
const CANDIDATE = new RegExp(`(^|/)(${PLACEHOLDER_NAMES.join('|').replaceAll('.', '\\.')}|\\.claude/[^/]+)$`);
/** It makes this folder for its own writes, has git ignore it, and leaves it empty. */
const SCRATCH_FOLDER = /(^|\/)\.claude\/\.cc-writes\/$/;
/** All hidden files and folders. With a pattern for each name, git takes three times as long. */
const PATHSPECS = ['.*', '*/.*'];
/** An entry of `ls-files -t --stage` for an empty file that is checked out, by SHA-1 or SHA-256. */
const EMPTY_ENTRY = /^H 100644 (?:e69de29bb2d1d6434b8b|473a0f4c3be8a93681a2)\w+ 0\t(.*)$/s;

export function isPlaceholder(stats: Stats | undefined): boolean {
  return !!stats?.isFile() && stats.size === 0 && (stats.mode & 0o222) === 0;
}

/** Of the files and folders that git has listed, the placeholders. One that has gone since was a placeholder too. */
export async function placeholdersAmong(checkout: string, entries: string[]): Promise<string[]> {
  const paths = entries
    .flatMap((entry) => (/(^|\/)\.claude\/$/.test(entry) ? IN_CLAUDES_FOLDER.map((name) => entry + name) : entry))
    // A name that is not UTF-8 cannot be looked up, and would seem to have gone.
    .filter((path) => CANDIDATE.test(path) && !path.includes('\ufffd'));
  const stats = await Promise.all(paths.map((path) => statIfPresent(join(checkout, path))));
  const found = paths.filter((_, at) => !stats[at] || isPlaceholder(stats[at]));
  for (const folder of entries.filter((entry) => SCRATCH_FOLDER.test(entry)))
    if ((await listIfPresent(join(checkout, folder))).length === 0) found.push(folder);
  return found;
}

/** The placeholders that `git add` has put in an index. */
export async function stagedPlaceholders(git: Git): Promise<string[]> {
  const entries = await git.fields(['ls-files', '-z', '-t', '--stage', '--', ...PATHSPECS]);
  return placeholdersAmong(
    git.cwd,
    entries.flatMap((entry) => EMPTY_ENTRY.exec(entry)?.[1] ?? []),
  );
}
