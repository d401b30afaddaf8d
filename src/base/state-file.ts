import { EventEmitter } from 'node:events';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { z } from 'zod';
import { errnoOf, SpinneyError, unlessFailing } from './errors.ts';
import { orAbsent, readIfPresent } from './files.ts';
import { Queue } from './queue.ts';

interface StateFormat<T> {
  version: number;
  /** Must accept `{}`, which gives the state of a new project. */
  schema: z.ZodType<T>;
}

/** Damage is found by whatever happens to use a file, which seldom has a user to tell. */
export const damage = new EventEmitter<{ setAside: [path: string, aside: string, isKnown: boolean] }>();

/** Replaces a file whole, or fails and leaves it as it was. */
export async function replaceFile(
  path: string,
  text: string | Buffer,
  options: { mode?: number; fsync?: boolean },
): Promise<void> {
  // The library writes once and overlooks a short write, which is how a disk that is nearly full answers.
  await writeFileAtomic(path, '', { ...options, tmpfileCreated: (temporary) => writeFile(temporary, text) });
}

export async function replaceIfDifferent(
  path: string,
  text: string,
  options: { mode?: number; fsync?: boolean },
): Promise<void> {
  if ((await readIfPresent(path)) !== text) await replaceFile(path, text, options);
}

export function writePrivately(path: string, text: string): Promise<void> {
  return replaceFile(path, text, { mode: 0o600 });
}

/** For a file that is written afresh whenever it is needed, and so need not survive a crash. */
export async function writeInFolder(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await replaceFile(path, text, { mode: 0o600, fsync: false });
}

export function parseOrNothing<T = { version?: unknown }>(text: string): T | undefined {
  return unlessFailing(() => JSON.parse(text)) ?? undefined;
}

export function newerState(path: string, found: unknown, known: number): SpinneyError {
  return new SpinneyError(
    'newer-state',
    `${path} was written by a newer Spinney (format ${found}; this one reads ${known}).`,
    'Upgrade Spinney. Nothing was changed.',
  );
}

/** Returns where the damaged file is now. With `isKnown`, all that it held is still in memory. */
export async function setAside(path: string, isKnown = false): Promise<string> {
  const aside = `${path}.damaged-${Date.now()}`;
  await rename(path, aside);
  damage.emit('setAside', path, aside, isKnown);
  return aside;
}

/** A folder in a file's place reads as a file that is empty, and so damaged. */
function readState(path: string): Promise<string | undefined> {
  return readIfPresent(path).catch((error: unknown) => (errnoOf(error) === 'EISDIR' ? '' : Promise.reject(error)));
}

/** A damaged file is set aside, never overwritten. One from a newer release is refused and left alone. */
async function accept<T>(
  path: string,
  { version, schema }: StateFormat<T>,
  text?: string,
  isKnown = false,
): Promise<T | undefined> {
  if (text === undefined) return undefined;
  const stored = parseOrNothing(text);
  if (typeof stored?.version === 'number' && stored.version > version) throw newerState(path, stored.version, version);
  const parsed = schema.safeParse(stored);
  // Two readers may find the same damage.
  if (!parsed.success) await orAbsent(setAside(path, isKnown));
  return parsed.data;
}

/** A JSON file that carries its format version and is replaced atomically. Change `data`, then `save`. */
export class StateFile<T extends object> {
  private readonly saves = new Queue();

  private constructor(
    private readonly path: string,
    private readonly format: StateFormat<T>,
    readonly data: T,
    /** What we last read or wrote. */
    private text?: string,
  ) {}

  static async open<T extends object>(path: string, format: StateFormat<T>): Promise<StateFile<T>> {
    const text = await readState(path);
    const data = await accept(path, format, text);
    return data ? new StateFile(path, format, data, text) : new StateFile(path, format, format.schema.parse({}));
  }

  save(): Promise<void> {
    const text = `${JSON.stringify({ ...this.data, version: this.format.version }, null, 2)}\n`;
    return this.saves.run(async () => {
      const found = await readState(this.path);
      if (found === text) return;
      if (found !== this.text) await accept(this.path, this.format, found, true);
      await writePrivately(this.path, text);
      this.text = text;
    });
  }
}
