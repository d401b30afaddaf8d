import { constants, lstatSync, type Stats } from 'node:fs';
import { cp, lstat, mkdir, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { uniq } from 'es-toolkit';
import { asBytes } from '../base/bytes.ts';
import { SpinneyError, unlessFailing } from '../base/errors.ts';
import { exists, orAbsent, type Span } from '../base/files.ts';
import { nonEmptyLines } from '../base/text.ts';
import { type RunResult, run } from './run.ts';

// Work on many files at once. The system's own programs are several times as quick as Node, and do not run on the
// thread that carries keys.

const STATS_PER_TURN = 500;
/** A smaller file is copied sooner than a program is started. */
const MIN_CLONED_BYTES = 1024 * 1024;

interface ToolOrder {
  cwd?: string;
  /** Given to `xargs -0`, which passes their bytes on as arguments. */
  paths?: string[];
  signal?: AbortSignal;
}

async function runTool(command: string[], { cwd, paths, signal }: ToolOrder = {}): Promise<RunResult> {
  if (paths?.length === 0) return { code: 0, stdout: '', stderr: '' };
  // Detached, so that a cancel also reaches what xargs has started.
  const options = { cwd, input: paths?.join('\0'), signal, detached: signal !== undefined };
  const result = await run(paths ? ['xargs', '-0', ...command] : command, options);
  // Its silence would pass for a whole copy, or for a search that found nothing.
  if (result.code === undefined) throw result.failure ?? new Error(`${command[0]} was killed.`);
  return result;
}

/** Undefined for a path that is not there. Links are not followed. */
export async function statAll(folder: string, paths: string[]): Promise<(Stats | undefined)[]> {
  const found: (Stats | undefined)[] = [];
  for (const path of paths) {
    if (found.length % STATS_PER_TURN === STATS_PER_TURN - 1) await setImmediate();
    found.push(unlessFailing(() => lstatSync(asBytes(`${folder}/${path}`), { throwIfNoEntry: false })));
  }
  return found;
}

/** The disk space that these files and folders take. One that is missing or may not be read takes none. */
export async function bytesUnder(paths: string[], signal?: AbortSignal): Promise<number> {
  const { stdout } = await runTool(['du', '-skc', '--', ...paths], { signal });
  return (Number.parseInt(nonEmptyLines(stdout).at(-1) ?? '', 10) || 0) * 1024;
}

function pathsIn(found: string): string[] {
  return found.split('\0').flatMap((path) => (path ? [path.slice('./'.length)] : []));
}

/** The folders of this name at any depth, by their paths from `top`. It does not look inside them. */
export async function findFolders(top: string, name: string): Promise<string[]> {
  const { stdout } = await runTool(['find', '.', '-name', name, '-type', 'd', '-prune', '-print0'], { cwd: top });
  return pathsIn(stdout);
}

/** The symbolic links in these folders of `top`. */
export async function findLinks(top: string, folders: string[]): Promise<string[]> {
  const places = folders.map((folder) => `./${folder}`);
  return pathsIn((await runTool(['find', ...places, '-type', 'l', '-print0'], { cwd: top })).stdout);
}

/** The files in these folders of `top` that hold any of the texts, which no other process gets to see. */
export async function findFilesHolding(
  top: string,
  folders: string[],
  texts: string[],
  signal: AbortSignal,
): Promise<string[]> {
  // The input that Node gives a program is a socket, which cannot be opened by that name.
  const search = [
    'sh',
    '-c',
    'cat | grep -rlF --null -f /dev/stdin -- "$@"',
    'sh',
    ...folders.map((each) => `./${each}`),
  ];
  const { code, stdout, stderr } = await run(search, { cwd: top, input: texts.join('\n'), signal, detached: true });
  if (code !== 0 && code !== 1) throw new Error(`Some files could not be searched. ${stderr}`);
  return pathsIn(stdout);
}

/**
 * The files under `top` that were last changed in none of these spans of time. It uses a few files in `scratch`, a folder
 * on the same disk. Undefined if it cannot tell, as where the disk keeps only whole seconds.
 */
export async function findChangedOutside(top: string, spans: Span[], scratch: string): Promise<string[] | undefined> {
  const times = spans.flatMap(({ fromMs, toMs }) => [fromMs, toMs]);
  const markOf = (ms: number): string => join(scratch, `at-${ms}`);
  try {
    for (const ms of times) {
      await writeFile(markOf(ms), '');
      await utimes(markOf(ms), ms / 1000, ms / 1000);
      if (Math.abs((await stat(markOf(ms))).mtimeMs - ms) > 1) return undefined;
    }
    const tests = spans.flatMap(({ fromMs, toMs }) => [
      '(',
      '-cnewer',
      markOf(toMs),
      '-o',
      '!',
      '-cnewer',
      markOf(fromMs),
      ')',
    ]);
    const { code, stdout } = await runTool(['find', '.', '!', '-type', 'd', ...tests, '-print0'], { cwd: top });
    return code === 0 ? pathsIn(stdout) : undefined;
  } finally {
    await Promise.all(times.map((ms) => rm(markOf(ms), { force: true })));
  }
}

/**
 * Of these folders and what lies directly in them, all that has changed since a time, by paths from `top`. One that
 * has gone or may not be read is passed over. Undefined if it cannot tell, as with a `find` that is not GNU's.
 */
export async function findChangedIn(top: string, folders: string[], sinceMs: number): Promise<string[] | undefined> {
  // xargs puts the paths last, and find wants them first.
  const find = ['sh', '-c', 'exec find "$@" -maxdepth 1 -newerct "$0" -print0', `@${Math.floor(sinceMs / 1000)}`];
  const result = await runTool(find, { cwd: top, paths: folders.map((folder) => `./${folder}`) }).catch(() => {});
  const isHarmless = (line: string): boolean => /^find: .*(No such file or directory|Permission denied)$/.test(line);
  return result && nonEmptyLines(result.stderr).every(isHarmless) ? uniq(pathsIn(result.stdout)) : undefined;
}

/** Node's copy does not clone on APFS. Leaves nothing behind if it fails, as it may on another file system. */
async function cloneOnMac(from: string, to: string): Promise<boolean> {
  // Into a folder that exists, cp would copy one level too deep.
  if (await exists(to)) return false;
  const stats = await lstat(from);
  if (!stats.isDirectory() && stats.size < MIN_CLONED_BYTES) return false;
  await mkdir(dirname(to), { recursive: true });
  const { code } = await run(['/bin/cp', '-cRPp', '--', from, to]);
  if (code !== 0) await rm(to, { recursive: true, force: true });
  return code === 0;
}

/** For a few files, or into a folder that exists. Keeps modes, times and links, and shares blocks where the disk can. */
export async function copyTree(from: string, to: string): Promise<void> {
  if (process.platform === 'darwin' && (await cloneOnMac(from, to))) return;
  const filter = async (path: string): Promise<boolean> => {
    const stats = await lstat(path);
    return !stats.isSocket() && !stats.isFIFO();
  };
  return cp(from, to, {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    filter,
  });
}

/** For a large folder, which `cp` copies several times as quickly, and can stop copying. `to` must not exist. */
export async function copyLargeTree(
  from: string,
  to: string,
  { signal, isBackground }: { signal: AbortSignal; isBackground?: boolean },
): Promise<void> {
  const isMac = process.platform === 'darwin';
  if (isMac && (await cloneOnMac(from, to))) return;
  const copy = ['cp', ...(isMac ? ['-RPp'] : ['-a', '--reflink=auto']), '--', from, to];
  const { code, stderr } = await run(isBackground ? ['nice', '-n19', ...copy] : copy, { signal });
  if (code !== 0) throw new Error(`${from} could not be copied. ${stderr}`);
}

/** Waits until all that was written to a folder's disk would survive a power cut. */
export async function flushDisk(folder: string, signal: AbortSignal): Promise<void> {
  await run(process.platform === 'darwin' ? ['sync'] : ['sync', '-f', folder], { signal });
}

/** Copies files and folders to the same places under `to`, with their modes and times. One that has gone is passed over. */
export async function copyAll(from: string, to: string, paths: string[], signal?: AbortSignal): Promise<void> {
  if (process.platform === 'darwin') {
    // Its cp has no --parents.
    for (const path of paths) if (!signal?.aborted) await orAbsent(copyTree(join(from, path), join(to, path)));
    return signal?.throwIfAborted();
  }
  const copy = ['cp', '-a', '--parents', '--remove-destination', '--reflink=auto', '-t', to, '--'];
  const { stderr } = await runTool(copy, { cwd: from, paths, signal });
  const failures = nonEmptyLines(stderr).filter((line) => !line.endsWith('No such file or directory'));
  if (failures.length > 0)
    throw new SpinneyError('system', 'Some files could not be copied.', 'Put that right, then try again.', failures);
}

/** Links are removed, never followed. */
export async function deleteAll(folder: string, paths: string[]): Promise<void> {
  const remove = (): Promise<RunResult> => runTool(['rm', '-rf', '--'], { cwd: folder, paths });
  if ((await remove()).code === 0) return;
  // Some tools, Go for one, make their folders read-only.
  const unlock = ['-prune', '-type', 'd', '-exec', 'chmod', '-R', 'u+rwX', '{}', '+'];
  for (const path of paths)
    if (await exists(join(folder, path))) await runTool(['find', join(folder, path), ...unlock]);
  const { code, stderr } = await remove();
  if (code !== 0)
    throw new SpinneyError(
      'system',
      'Some files could not be deleted.',
      'Delete them yourself.',
      nonEmptyLines(stderr),
    );
}

export async function deleteTree(path: string): Promise<void> {
  if (await exists(path)) await deleteAll(dirname(path), [basename(path)]);
}

/** Removes those of these folders that are empty, the deepest first. */
export async function deleteEmptyFolders(top: string, folders: string[]): Promise<void> {
  await runTool(['rmdir', '--'], { cwd: top, paths: folders.toSorted().reverse() });
}
