import type { Stats } from 'node:fs';
import { join } from 'node:path';
import { listIfPresent, statIfPresent, withinAny } from '../../base/files.ts';
import { isEmptyBlob } from '../blobs.ts';
import { type Git, pathspecFor } from '../git.ts';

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
/** An entry of `ls-files -t --stage` for a plain file that is checked out. */
const PLAIN_ENTRY = /^H 100644 (\w+) 0\t(.*)$/s;

export function isPlaceholder(stats: Stats | undefined): boolean {
  return !!stats?.isFile() && stats.size === 0 && (stats.mode & 0o222) === 0;
}

/** Of the files and folders that git has listed, the placeholders. One that has gone since was a placeholder too. */
export async function placeholdersAmong(checkout: string, entries: string[]): Promise<string[]> {
  const hidden = entries.filter((entry) => entry.startsWith('.') || entry.includes('/.'));
  const paths = hidden
    .flatMap((entry) => (/(^|\/)\.claude\/$/.test(entry) ? IN_CLAUDES_FOLDER.map((name) => entry + name) : entry))
    .filter((path) => CANDIDATE.test(path));
  const stats = await Promise.all(paths.map((path) => statIfPresent(join(checkout, path))));
  const found = paths.filter((_, at) => !stats[at] || isPlaceholder(stats[at]));
  for (const folder of hidden.filter((entry) => SCRATCH_FOLDER.test(entry)))
    if ((await listIfPresent(join(checkout, folder))).length === 0) found.push(folder);
  return found;
}

/** What `git add` has put in an index of the placeholders, and of the files at or under these other paths. */
export async function trackedNonWork(git: Git, others: string[]): Promise<string[]> {
  const entries = await git.fields(['ls-files', '-z', '-t', '--stage', '--', ...PATHSPECS, ...others.map(pathspecFor)]);
  const empty = entries.flatMap((entry) => {
    const [, id = '', path = ''] = PLAIN_ENTRY.exec(entry) ?? [];
    return isEmptyBlob(id) ? path : [];
  });
  const paths = entries.map((entry) => entry.slice(entry.indexOf('\t') + 1));
  return [...(await placeholdersAmong(git.cwd, empty)), ...paths.filter(withinAny(others))];
}
