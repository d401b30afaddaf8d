import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { realpath, stat } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { IN_HOOK_VARIABLE, unbound } from '../../base/environment.ts';
import { SpinneyError } from '../../base/errors.ts';
import { isWithin, orAbsent } from '../../base/files.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { endProcessTree, TERMINATE } from '../../os/processes/end-processes.ts';
import { birthOf } from '../../os/processes/process.ts';
import type { Repository, WorktreeHooks } from '../repository.ts';
import type { Worktree } from '../store/records.ts';

type HookName = 'WorktreeCreate' | 'WorktreeRemove';

const DEFAULT_TIMEOUT_SECONDS = 300;
/** Only the end of a chatty hook's output matters. */
const MAX_OUTPUT_CHARS = 16_000;
const MAX_REPORTED_LINES = 10;
/** A hook may leave a daemon holding its output open. */
const OUTPUT_GRACE_MS = 1000;

function hookFailure(name: HookName, what: string, said: string[] = []): SpinneyError {
  return new SpinneyError(
    'hook-failed',
    `The ${name} hook ${what}.`,
    `Correct "hooks.${name}", then try again.`,
    said.slice(-MAX_REPORTED_LINES),
  );
}

/** Hooks run one at a time, since what they call may not bear two at once. */
async function inTurn<T>({ locks }: Repository, run: () => Promise<T>): Promise<T> {
  await locks.claim('worktree hooks');
  return locks.unlocked(run);
}

/** Returns the lines that it printed. The usual runner would wait for a daemon, and give no time to clean up. */
async function runHook(
  { project, env, signal }: Repository,
  hooks: WorktreeHooks,
  name: HookName,
  id: string,
  fields: object,
): Promise<string[]> {
  const { timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = hooks;
  // In a Unix session of its own, so that a time-out ends what it started.
  const child = spawn('/bin/sh', ['-c', hooks[name] ?? ''], {
    cwd: project.root,
    env: { ...unbound(env), [IN_HOOK_VARIABLE]: '1' },
    detached: true,
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => {
      output[stream] = (output[stream] + text).slice(-MAX_OUTPUT_CHARS);
    });
  }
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

/** Returns the folder that the hook made. */
export async function runCreateHook(
  repository: Repository,
  hooks: WorktreeHooks,
  { id, name }: Worktree,
): Promise<string> {
  const { project, store } = repository;
  const lines = await inTurn(repository, () => runHook(repository, hooks, 'WorktreeCreate', id, { name }));
  const printed = lines.at(-1)?.trim();
  if (!printed) throw hookFailure('WorktreeCreate', "printed nothing, where its last line must be the worktree's path");
  if (!isAbsolute(printed) || !(await orAbsent(stat(printed)))?.isDirectory()) {
    throw hookFailure('WorktreeCreate', 'must end by printing the absolute path of a folder', [printed]);
  }
  const path = await realpath(printed);
  const inUse = [project.root, project.commonDir, ...store.worktrees.map((other) => other.path)];
  if (inUse.some((other) => isWithin(other, path)) || isWithin(path, project.commonDir)) {
    const what = "gave a folder that is, or holds, the project or another session's worktree";
    throw hookFailure('WorktreeCreate', what, [path]);
  }
  return path;
}

export async function runRemoveHook(
  repository: Repository,
  hooks: WorktreeHooks,
  { id, path }: Worktree,
): Promise<void> {
  await inTurn(repository, () => runHook(repository, hooks, 'WorktreeRemove', id, { worktree_path: path }));
  if (await orAbsent(stat(path))) throw hookFailure('WorktreeRemove', `left ${path} in place`);
}
