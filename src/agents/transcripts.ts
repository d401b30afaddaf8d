import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { listIfPresent, statIfPresent } from '../base/files.ts';
import { parseOrNothing } from '../base/state-file.ts';

/** The paths under a folder whose parts match these patterns, one to each level. */
export async function matching(folder: string, [pattern, ...deeper]: RegExp[]): Promise<string[]> {
  if (!pattern) return [folder];
  const names = (await listIfPresent(folder)).filter((name) => pattern.test(name));
  return (await Promise.all(names.map((name) => matching(join(folder, name), deeper)))).flat();
}

/** Those that were written to since a time, the latest first. */
export async function writtenSince(since: number, paths: string[]): Promise<string[]> {
  const dated = await Promise.all(
    paths.map(async (path) => ({ path, time: (await statIfPresent(path))?.mtimeMs ?? 0 })),
  );
  return dated
    .filter(({ time }) => time >= since)
    .sort((one, other) => other.time - one.time)
    .map(({ path }) => path);
}

/** Each line of a transcript, but for one that was cut short. */
export async function* entriesOf<Entry>(path: string): AsyncGenerator<Entry> {
  const input = createReadStream(path);
  try {
    for await (const line of createInterface({ input })) {
      const entry = parseOrNothing<Entry>(line);
      if (entry) yield entry;
    }
  } finally {
    input.destroy();
  }
}

/** A transcript's first line, which says whose it is. */
export async function headerOf<Header>(path: string): Promise<Partial<Header>> {
  try {
    for await (const entry of entriesOf<Header>(path)) return entry;
  } catch {
    // It is not a transcript of a kind that we know.
  }
  return {};
}
