import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { uniq } from 'es-toolkit';
import { IN_HOOK_VARIABLE, unbound } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { exists, isWithin, listIfPresent, orAbsent, statIfPresent } from '../base/files.ts';
import { nonEmptyLines, shortId } from '../base/text.ts';
import { currentBranch } from '../git/refs.ts';
import { tipCommits } from '../git/target.ts';
import { copyAll, copyTree } from '../os/bulk-files.ts';
import { endProcessTree, TERMINATE } from '../os/processes/end-processes.ts';
import { birthOf } from '../os/processes/process.ts';
import { walk } from '../os/walk.ts';
import { basesOf } from './create/start-point.ts';
import { gitWithHooks } from './environment/environment.ts';
import { emptyFromTrash, settleInTrash, trashedAdmin, trashedFiles, trashFolder } from './remove/trash/trash.ts';
import type { Repository, WorktreeHooks } from './repository.ts';
import { adminDir, adminNamedBy, adminsFolder, hasOurAdmin, setLocked, writeMarker } from './store/admin-folder.ts';
import { isNonGit, type Removal, type Worktree } from './store/records.ts';

// The user's WorktreeCreate and WorktreeRemove hooks, which make and delete checkouts in place of git.

type HookName = 'WorktreeCreate' | 'WorktreeRemove';

const DEFAULT_TIMEOUT_SECONDS = 300;
/** Only the end of a chatty hook's output matters. */
const MAX_OUTPUT_CHARS = 16_000;
const MAX_REPORTED_LINES = 10;
/** A hook may leave a daemon holding its output open. */
const OUTPUT_GRACE_MS = 1000;

function hookFailure(name: HookName, what: string, said: string[] = []): SpinneyError {
  const hint = `Correct "hooks.${name}", then try again.`;
  return new SpinneyError('hook-failed', `The ${name} hook ${what}.`, hint, said.slice(-MAX_REPORTED_LINES));
}

/** Hooks run one at a time, since what they call may not bear two at once. */
async function inTurn<T>({ locks }: Repository, run: () => Promise<T>): Promise<T> {
  await locks.claim('worktree hooks');
  return locks.unlocked(run);
}

/** Returns the lines that it printed. The usual runner would wait for a daemon, and give no time to clean up. */
async function runHook(
  repository: Repository,
  hooks: WorktreeHooks,
  name: HookName,
  worktree: Worktree,
): Promise<string[]> {
  const { project, signal } = repository;
  const { id, path } = worktree;
  const { timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = hooks;
  const env = { ...unbound(repository.env), [IN_HOOK_VARIABLE]: '1' };
  // In a Unix session of its own, so that a time-out ends what it started.
  const child = spawn('/bin/sh', ['-c', hooks[name] ?? ''], { cwd: project.root, env, detached: true });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => {
      output[stream] = (output[stream] + text).slice(-MAX_OUTPUT_CHARS);
    });
  }
  const fields = name === 'WorktreeCreate' ? { name: worktree.name } : { worktree_path: path };
  const payload = { session_id: id, transcript_path: null, cwd: project.root, hook_event_name: name, ...fields };
  child.stdin.on('error', () => {}).end(`${JSON.stringify(payload)}\n`);
  const leaders = child.pid === undefined ? [] : [{ pid: child.pid, birth: birthOf(child.pid) ?? null }];
  let timedOut = false;
  const end = (): void => void endProcessTree({ leaders }, { steps: TERMINATE });
  const timer = setTimeout(() => {
    timedOut = true;
    end();
  }, timeoutSeconds * 1000);
  signal?.addEventListener('abort', end);
  const closed = once(child, 'close').catch(() => {});
  const [code] = await once(child, 'exit').finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener('abort', end);
  });
  await Promise.race([closed, delay(OUTPUT_GRACE_MS)]);
  if (code === 0 && !timedOut) return nonEmptyLines(output.stdout);
  signal?.throwIfAborted();
  const what = timedOut ? `took more than ${timeoutSeconds} s, and was ended` : `failed with exit code ${code}`;
  throw hookFailure(name, what, nonEmptyLines(output.stderr));
}

/** Has the hook make a worktree. If that is a linked one of this repository, all that git can do works there too. */
export async function createByHook(repository: Repository, hooks: WorktreeHooks, planned: Worktree): Promise<Worktree> {
  const { project, store, git } = repository;
  const lines = await inTurn(repository, () => runHook(repository, hooks, 'WorktreeCreate', planned));
  const printed = lines.at(-1)?.trim();
  if (!printed) throw hookFailure('WorktreeCreate', "printed nothing, where its last line must be the worktree's path");
  if (!isAbsolute(printed) || !(await orAbsent(stat(printed)))?.isDirectory())
    throw hookFailure('WorktreeCreate', 'must end by printing the absolute path of a folder', [printed]);
  const path = await realpath(printed);
  const inUse = [project.root, project.commonDir, ...store.worktrees.map((other) => other.path)];
  if (inUse.some((other) => isWithin(other, path)) || isWithin(path, project.commonDir)) {
    const what = "gave a folder that is, or holds, the project or another session's worktree";
    throw hookFailure('WorktreeCreate', what, [path]);
  }
  const admin = await adminNamedBy(path);
  if (!admin || dirname(admin) !== adminsFolder(project))
    return { ...planned, path, hooked: true, branch: '', target: null };
  const [branch, base = planned.base] = await Promise.all([currentBranch(git.at(path)), git.at(path).commitOf('HEAD')]);
  const shared = await basesOf(git, base, await tipCommits(git, planned.target));
  const bases = uniq([...(planned.bases ?? []), ...shared]);
  const worktree = { ...planned, path, hooked: true, adminId: basename(admin), branch: branch ?? '', base, bases };
  await writeMarker(project, worktree);
  return worktree;
}

/** A hook is not told where to start. Only a fast-forward is safe, since its branch may not be new. */
export async function advanceTo(repository: Repository, worktree: Worktree, commit: string): Promise<void> {
  const inWorktree = await gitWithHooks(repository, worktree);
  if (!isNonGit(worktree)) {
    await inWorktree.attempt(['merge', '--ff-only', '--quiet', commit], { runsHooks: true, signal: repository.signal });
    if ((await inWorktree.commitOf('HEAD')) === commit) return;
  }
  throw new SpinneyError(
    'hook-failed',
    `What the WorktreeCreate hook made cannot be brought forward to ${shortId(commit)}.`,
    'Have the hook start from an ancestor of that commit, or start the session without --from.',
  );
}

/** Carries out a journalled removal by the user's hook. The hook deletes, so the trash gets a copy first. */
export async function removeByHook(repository: Repository, removal: Removal, hooks: WorktreeHooks): Promise<void> {
  const { project } = repository;
  const { worktree } = removal;
  try {
    const keepCopy = async (): Promise<void> => {
      const folder = trashFolder(project, removal);
      await mkdir(join(folder, 'partial'), { recursive: true });
      if (await hasOurAdmin(project, worktree))
        await copyTree(adminDir(project, worktree), trashedAdmin(project, removal));
      await copyAll(worktree.path, join(folder, 'partial'), await listIfPresent(worktree.path), repository.signal);
      await rename(join(folder, 'partial'), join(folder, 'files'));
    };
    if (removal.keepsFiles) await repository.locks.unlocked(keepCopy);
    await setLocked(project, worktree, false);
    await inTurn(repository, () => runHook(repository, hooks, 'WorktreeRemove', worktree));
    if (await orAbsent(stat(worktree.path))) throw hookFailure('WorktreeRemove', `left ${worktree.path} in place`);
  } finally {
    await settleHookRemoval(repository, removal);
  }
}

async function holdsAllOf(copy: string, folder: string): Promise<boolean> {
  for await (const { path, stats } of walk(copy, '')) {
    const original = await statIfPresent(join(folder, path));
    if (!original || (stats.isFile() && stats.size !== original.size)) return false;
  }
  return true;
}

/** Records how far a hook got, also after a crash. If it failed after deleting a part, the copy stays. */
export async function settleHookRemoval(repository: Repository, removal: Removal): Promise<void> {
  const { project, store } = repository;
  const { worktree } = removal;
  if (await exists(worktree.path)) {
    const copy = await trashedFiles(project, removal);
    if (copy && !(await holdsAllOf(copy, worktree.path)))
      await store.apply({ record: { ...removal, phase: 'trashed' } });
    else await emptyFromTrash(repository, removal);
    return;
  }
  // A hook that only deletes the folder leaves git's entry behind.
  if (await hasOurAdmin(project, worktree)) {
    await rm(trashedAdmin(project, removal), { recursive: true, force: true });
    await mkdir(trashFolder(project, removal), { recursive: true });
    await rename(adminDir(project, worktree), trashedAdmin(project, removal));
  }
  await settleInTrash(repository, removal);
}
