import { readFile } from 'node:fs/promises';
import { parse } from 'jsonc-parser';

/** An agent's own settings file. One that cannot be read is for that agent to report. */
export async function readJsonc<Value>(path: string): Promise<Value | undefined> {
  return parse(await readFile(path, 'utf8').catch(() => '')) ?? undefined;
}

/** A setting, from the first of its sources that has it. */
export function valueIn<Layer, Value>(layers: Layer[], pick: (layer: Layer) => Value | undefined): Value | undefined {
  return layers.map(pick).find((value) => value !== undefined);
}
