import { appendFile, mkdir, readFile, realpath, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { errnoOf } from '../../base/errors.ts';
import { isWithin, orAbsent, statIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';

type FileOutcome = 'created' | 'updated' | 'kept';
type StarterFile = { path: string; outcome: FileOutcome };

const SETTINGS = `// Spinney's settings for this project. To set one, take the // off its line.
// The values shown are the defaults, unless they are called examples.
// Agents, setupCommand, checkCommand, checkAhead, devCommand and hooks from this file run only after "spinney trust".
{
  // The default agent (an example). Unset: the first of claude, codex, gemini and opencode on PATH, else shell.
  // "agent": "claude",

  // Added or changed agents (an example). Each may have command, args and promptArgs.
  // "agents": { "mine": { "command": ["my-agent"], "promptArgs": ["--task={prompt}"] } },

  // Where work merges (an example). Unset: the remote's default branch, else the main checkout's.
  // "target": "main",

  // Where worktrees go (an example): absolute, under ~, or relative to the main checkout.
  // Unset: here, or beside the project if one of its tools would trip over them.
  // "worktreeDir": ".spinney/worktrees",

  // Put before a session's name to name its branch.
  // "branchPrefix": "worktree-",

  // How ignored .env* files reach a new worktree: "copy", "link" or "none".
  // "envFiles": "copy",

  // Whether dependencies are installed in a new worktree.
  // "install": true,

  // Keep a checkout and installs ready for the next session: true, false, or "auto" for once they have been slow.
  // "spare": "auto",

  // A shell command run in a new worktree, after the installs (an example).
  // "setupCommand": "make generate",

  // A shell command that must pass on the merged result before work lands (an example).
  // "checkCommand": "npm test",

  // Whether to run that check by itself after each agent's turn.
  // "checkAhead": false,

  // A shell command that runs a session's dev server for "spinney dev", on the port in $PORT (an example).
  // "devCommand": "npm run dev -- --port $PORT",

  // How work lands: "merge", "squash" or "rebase".
  // "mergeStrategy": "merge",

  // Resolve the conflicts in changelogs, package.json and lockfiles that need no one.
  // "resolveConflicts": true,

  // Ask GitHub or GitLab each minute how the pull requests of sessions stand.
  // "followPullRequests": true,

  // Shell commands that make and delete checkouts in place of git (examples), and the time limit for each.
  // "hooks": { "WorktreeCreate": ".spinney/create", "WorktreeRemove": ".spinney/remove", "timeoutSeconds": 300 },

  // Lines of history kept for each pane.
  // "scrollback": 5000,

  // How many sessions may run at once.
  // "maxSessions": 100,

  // A queued task starts when fewer sessions than this are at work.
  // "maxWorking": 5,

  // How deep sessions that start sessions may nest.
  // "maxDepth": 3,

  // For how many days a removed worktree can be brought back.
  // "trashDays": 14,

  // How large the trash may grow before its oldest entries go.
  // "trashMegabytes": 5000,

  // How large checkpoints may grow before the oldest go.
  // "checkpointMegabytes": 2000,
}
`;

const INCLUDES = `# Files to copy into each new worktree, in .gitignore syntax.
# A file is copied if it matches a line here and git ignores it.
# Ignored .env* files and tools' configs, such as .npmrc, are copied without being listed.
#
# For example:
# /config/local.yml
# /.husky/_/
`;

/** Writes the starter files that are missing. The only change to an existing file is a line added to .gitignore. */
export async function initProject(project: Project, worktreeDir: string): Promise<StarterFile[]> {
  const { root } = project;
  await mkdir(join(root, '.spinney'), { recursive: true });
  const settings = '.spinney/project.json';
  const files = [{ path: settings, outcome: await create(join(root, settings), SETTINGS) }];
  if (!project.hasGit || project.bare) return files;

  files.push({ path: '.worktreeinclude', outcome: await create(join(root, '.worktreeinclude'), INCLUDES) });
  const folder = await placeInCheckout(project, worktreeDir);
  const line = folder && ignorePatternFor(folder);
  if (line) files.push({ path: '.gitignore', outcome: await ignore(join(root, '.gitignore'), line) });
  return files;
}

/** The line that has git ignore a folder of the checkout. No pattern can hold a line break. */
export function ignorePatternFor(folder: string): string | undefined {
  // The slashes also take the special meaning from a leading # or ! and from a trailing space.
  return /[\r\n]/.test(folder) ? undefined : `/${folder.replace(/[\\*?[\]]/g, '\\$&')}/`;
}

/** The folder's path from the main checkout, if it lies among the checkout's files. It need not exist. */
export async function placeInCheckout({ root, commonDir, bare }: Project, folder: string): Promise<string | undefined> {
  const real = await withLinksResolved(folder);
  return bare || real === root || !isWithin(real, root) || isWithin(real, commonDir) ? undefined : relative(root, real);
}

async function withLinksResolved(path: string): Promise<string> {
  return (await orAbsent(realpath(path))) ?? join(await withLinksResolved(dirname(path)), basename(path));
}

async function create(path: string, content: string): Promise<FileOutcome> {
  try {
    await writeFile(path, content, { flag: 'wx' });
    return 'created';
  } catch (error) {
    if (errnoOf(error) === 'EEXIST') return 'kept';
    throw error;
  }
}

async function ignore(file: string, line: string): Promise<FileOutcome> {
  const pattern = line.slice(1, -1);
  if ((await create(file, `${line}\n`)) === 'created') return 'created';
  // Git reads neither a linked .gitignore nor one in UTF-16, so a line added to those could only do harm.
  if (!(await statIfPresent(file))?.isFile()) return 'kept';
  const text = (await readFile(file, 'utf8')).replace(/^\ufeff/, '');
  if (text.includes('\0')) return 'kept';

  const spellings = [line, `/${pattern}`, ...(/^[#!]/.test(pattern) ? [] : [pattern, `${pattern}/`])];
  if (text.split('\n').some((present) => spellings.includes(present.replace(/ *\r?$/, '')))) return 'kept';
  const ending = /\r?\n/.exec(text)?.[0] ?? '\n';
  // Appending leaves the bytes that are there alone, whatever their encoding.
  await appendFile(file, `${text === '' || text.endsWith('\n') ? '' : ending}${line}${ending}`);
  return 'updated';
}
