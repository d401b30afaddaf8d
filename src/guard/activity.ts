import { appendFileSync, mkdirSync, renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { unlessFailing } from '../base/errors.ts';
import { fieldsOf } from '../base/fields.ts';
import { readIfPresent } from '../base/files.ts';
import { nonEmptyLines } from '../base/text.ts';
import type { Activity, CredentialRead, DeniedCall, WrittenFile } from '../protocol/activity.ts';
import { entryAt } from './disk.ts';

const VERSION = 1;
/** A full log replaces the one before it, so a session keeps between one and two times this. */
export const MAX_LOG_BYTES = 512 * 1024;
const MAX_TEXT_CHARS = 1000;

export type LogEvent =
  | ({ kind: 'write' } & Pick<WrittenFile, 'path' | 'outside' | 'confirmed' | 'deleted'>)
  | ({ kind: 'denial' } & Omit<DeniedCall, 'time'>)
  | ({ kind: 'read' } & Pick<CredentialRead, 'path' | 'tool'>)
  | { kind: 'gap' };

type Line = LogEvent & { time: string };

function logsOf(stateDir: string, sessionId: string): [older: string, current: string] {
  const current = join(stateDir, 'activity', `${encodeURIComponent(sessionId)}.jsonl`);
  return [`${current}.1`, current];
}

function lineFor(event: LogEvent): string {
  const shorten = (_: string, value: unknown): unknown =>
    typeof value === 'string' && value.length > MAX_TEXT_CHARS ? `${value.slice(0, MAX_TEXT_CHARS)}…` : value;
  return JSON.stringify({ version: VERSION, time: new Date().toISOString(), ...event }, shorten);
}

/** One append, so that the hooks of parallel calls need no lock. */
export function appendActivity(stateDir: string, sessionId: string, events: LogEvent[]): void {
  if (events.length === 0) return;
  const [older, current] = logsOf(stateDir, sessionId);
  const lines = events.map(lineFor);
  // Not recursive: a project that has been deleted must not come back.
  unlessFailing(() => mkdirSync(dirname(current), { mode: 0o700 }));
  if ((entryAt(current)?.size ?? 0) >= MAX_LOG_BYTES) {
    if (entryAt(older)) lines.unshift(lineFor({ kind: 'gap' }));
    // Another hook may have just done it.
    unlessFailing(() => renameSync(current, older));
  }
  appendFileSync(current, `${lines.join('\n')}\n`, { mode: 0o600 });
}

/** Passes over a line that was cut short, or that another release wrote. */
function parseLine(text: string): Line[] {
  const { version, ...line } = fieldsOf(unlessFailing(() => JSON.parse(text)));
  const subject = line.kind === 'denial' ? line.reason : line.kind === 'gap' ? '' : line.path;
  return version === VERSION && typeof line.time === 'string' && typeof subject === 'string' ? [line as Line] : [];
}

/** Moves the entry to the end, so that the map stays in order of time. */
function update<T extends { path: string }>(entries: Map<string, T>, entry: T): void {
  entries.delete(entry.path);
  entries.set(entry.path, entry);
}

export async function readActivity(stateDir: string, sessionId: string): Promise<Activity> {
  const texts = await Promise.all(logsOf(stateDir, sessionId).map(readIfPresent));
  const lines = nonEmptyLines(texts.join('\n')).flatMap(parseLine);
  const writes = new Map<string, WrittenFile>();
  const reads = new Map<string, CredentialRead>();
  const denials: DeniedCall[] = [];
  for (const line of lines) {
    if (line.kind === 'denial') {
      const { kind: _, ...denial } = line;
      denials.push(denial);
    } else if (line.kind === 'read') {
      const { path, tool, time } = line;
      update(reads, { path, tool, time, count: (reads.get(path)?.count ?? 0) + 1 });
    } else if (line.kind === 'write') {
      const { path, outside, deleted, time } = line;
      const before = writes.get(path);
      // Once `rm *.log` has run, its pattern names nothing. So the file's absence confirms it.
      const confirmed = line.confirmed || (!!deleted && !entryAt(path));
      if (before?.confirmed && !confirmed) continue;
      const count = !deleted && !before?.deleted && before?.confirmed === confirmed ? before.count + 1 : 1;
      update(writes, { path, outside, confirmed, time, count, ...(deleted && { deleted }) });
    }
  }
  const truncated = lines.some(({ kind }) => kind === 'gap');
  return { writes: [...writes.values()], denials, credentialReads: [...reads.values()], truncated };
}

export async function deleteActivity(stateDir: string, sessionId: string): Promise<void> {
  await Promise.all(logsOf(stateDir, sessionId).map((log) => rm(log, { force: true })));
}
