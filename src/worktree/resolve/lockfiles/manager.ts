import { isDeepStrictEqual } from 'node:util';
import { isPlainObject, mapValues, union } from 'es-toolkit';
import type { Environment } from '../../../base/environment.ts';
import type { Sides } from '../sides.ts';

/** A package that a lockfile holds at one version. The project's own packages are none. */
export interface Pin {
  name: string;
  version: string;
  /** Its checksum, or else where it comes from. */
  source?: string;
}

export interface Lock {
  /** Another release of the tool may write another format, which the project's own release could not read. */
  format: string;
  pins: Pin[];
}

/** All that is known of making one kind of lockfile again. */
export interface Manager {
  program: string;
  /** Their names. A workspace has one in each member. */
  manifests: string[];
  /** The tool's settings, by the ends of their paths. Each function takes out what would run the project's code. */
  configs: Record<string, (text: string) => string>;
  /** It throws if the text is no such lockfile, or one that must not be made again. */
  read(text: string): Lock;
  /** Lockfiles for the tool to start from, the likeliest first. They hold both sides' pins, and are not in its own layout. */
  drafts(texts: Sides): string[];
  /** Tried in turn until one succeeds. `files` are those beside the lockfile. */
  commands(files: string[]): string[][];
  variables: Environment;
  /** What `--version` must print, where a wrong release would do harm. */
  release?: RegExp;
}

export type Table = Record<string, unknown>;

export function asItIs(text: string): string {
  return text;
}

export function emptied(): string {
  return '';
}

export function tableOf(value: unknown): Table {
  return isPlainObject(value) ? value : {};
}

/** Merges data by key. Where both sides have changed one value, it is ours, for the tool to put right. */
export function mergeData(sides: Sides<unknown>): unknown {
  const { base, ours, theirs } = sides;
  if (isDeepStrictEqual(base, ours)) return theirs;
  if (isDeepStrictEqual(base, theirs)) return ours;
  if (!isPlainObject(ours) || !isPlainObject(theirs)) return ours ?? theirs;
  return mergeTables(sides, mergeData);
}

/** Merges tables by key, and by default takes each value whole from one side. */
export function mergeTables<T>(
  sides: Sides<unknown>,
  merge: (values: Sides<unknown>, key: string) => unknown = takeWhole,
): Record<string, T> {
  const tables = mapValues(sides, tableOf);
  const entries = union(Object.keys(tables.ours), Object.keys(tables.theirs)).map((key) => {
    const values = mapValues(tables, (table) => table[key]);
    return [key, merge(values, key)];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** What one side has dropped stays, since the other's new packages may need it. The tool prunes the rest. */
export function takeWhole({ base, ours, theirs }: Sides<unknown>): unknown {
  return isDeepStrictEqual(base, ours) ? (theirs ?? ours) : (ours ?? theirs);
}
