// Reads what an agent keeps on disk: its settings and its transcripts.

import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { mapAsync, orderBy } from 'es-toolkit';
import { parse } from 'jsonc-parser';
import { glob } from 'tinyglobby';
import { statIfPresent } from '../base/files.ts';
import { parseOrNothing } from '../base/state-file.ts';
import type { Refusal } from '../protocol/methods/tasks.ts';

const MAX_SUBJECT_CHARS = 200;

/** An agent's own settings file. One that cannot be read is for that agent to report. */
export async function readJsonc<Value>(path: string): Promise<Value | undefined> {
  return parse(await readFile(path, 'utf8').catch(() => '')) ?? undefined;
}

/** A setting, from the first of its sources that has it. */
export function valueIn<Layer, Value>(layers: Layer[], pick: (layer: Layer) => Value | undefined): Value | undefined {
  return layers.map(pick).find((value) => value !== undefined);
}

export async function findFiles(folder: string, pattern: string): Promise<string[]> {
  return (await glob(pattern, { cwd: folder, absolute: true, dot: true, expandDirectories: false })).sort();
}

/** The transcripts that were written to since a time, the latest first, each with the line that says whose it is. */
export async function* transcriptsSince<Header>(
  since: number,
  folder: string,
  pattern: string,
): AsyncGenerator<{ transcript: string; header: Partial<Header> }> {
  const timeOf = async (path: string): Promise<number> => (await statIfPresent(path))?.mtimeMs ?? 0;
  const all = await mapAsync(await findFiles(folder, pattern), async (path) => ({ path, time: await timeOf(path) }));
  for (const { path, time } of orderBy(all, ['time'], ['desc'])) {
    if (time < since) return;
    const entries = entriesOf<Header>(path);
    // It may not be a transcript of a kind that we know.
    const first = await entries.next().catch(() => undefined);
    await entries.return(undefined);
    yield { transcript: path, header: first?.value ?? {} };
  }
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

export type ToolInput = Partial<Record<'command' | 'file_path' | 'notebook_path' | 'url', unknown>>;

export function refusal(tool: string, { command, file_path, notebook_path, url }: ToolInput = {}): Refusal {
  const subject = command ?? file_path ?? notebook_path ?? url;
  return { tool, subject: typeof subject === 'string' ? subject.slice(0, MAX_SUBJECT_CHARS) : null };
}
