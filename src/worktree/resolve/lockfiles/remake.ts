import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { mapValues, uniq } from 'es-toolkit';
import * as z from 'zod';
import { StateFile } from '../../../base/state-file.ts';
import { nonEmptyLines, printable } from '../../../base/text.ts';
import { blobSizes, writeBlob } from '../../../git/blobs.ts';
import type { RunResult } from '../../../os/run.ts';
import type { Repository } from '../../repository.ts';
import { asSaved, type Sides } from '../sides.ts';
import type { Lock, Manager } from './manager.ts';
import { isMadeFrom, managerOf } from './managers.ts';
import { faultOf } from './pins.ts';
import { inWorkshop, TOOL_TIMEOUT_MINUTES, type Workshop } from './workshop.ts';

const MAX_REMEMBERED = 100;
const MAX_QUOTED_CHARS = 240;

/** Each lockfile's blob by a hash of what it was made from, the oldest first. */
const schema = z.looseObject({ blobs: z.record(z.string(), z.string().regex(/^[0-9a-f]+$/)).default({}) });

function failureOf(program: string, { code, failure, stdout, stderr }: RunResult): Error {
  if (failure) return new Error(`${program} is not installed`);
  if (code === undefined) return new Error(`${program} did not finish in ${TOOL_TIMEOUT_MINUTES} minutes`);
  const lines = nonEmptyLines(`${stderr}\n${stdout}`).map((line) => line.trim());
  const first = lines.findIndex((line) => /error|ERR|×|YN00(?!00)/.test(line));
  const said = printable(lines.slice(Math.max(0, first)).join(' ')).slice(0, MAX_QUOTED_CHARS);
  return new Error(`${program} failed with "${said}"`);
}

async function requireRelease({ program, release }: Manager, workshop: Workshop): Promise<void> {
  if (!release) return;
  const result = await workshop.run(['--version']);
  if (result.code !== 0) throw failureOf(program, result);
  const version = printable(result.stdout.trim()).slice(0, MAX_QUOTED_CHARS);
  if (!release.test(version)) throw new Error(`the ${program} on your PATH is ${version}, which cannot write it`);
}

async function complete(manager: Manager, drafts: string[], locks: Sides<Lock>, workshop: Workshop): Promise<string> {
  await requireRelease(manager, workshop);
  let failure: Error | undefined;
  for (const draft of drafts) {
    for (const args of manager.commands(workshop.files)) {
      await workshop.write(draft);
      const result = await workshop.run(args);
      const made = result.code === 0 ? (await workshop.read()).replaceAll('\r\n', '\n') : undefined;
      const fault = made !== undefined && (made === draft ? 'did not write it' : faultOf(manager.read(made), locks));
      if (made !== undefined && !fault) return made;
      failure = fault ? new Error(`${manager.program} ${fault}`) : failureOf(manager.program, result);
      if (result.code === undefined) throw failure;
    }
  }
  throw failure;
}

async function keyOf({ git }: Repository, tree: string, path: string, texts: Sides): Promise<string> {
  const entries = await git.fields(['ls-tree', '-r', '-z', tree]);
  const inputs = entries.filter((entry) => isMadeFrom(path, entry.slice(entry.indexOf('\t') + 1)));
  return createHash('sha256')
    .update(JSON.stringify([path, texts, inputs]))
    .digest('hex');
}

export interface LockfileConflict {
  path: string;
  texts: Sides;
  /** It has the merged manifests. */
  tree: string;
  /** Throws if no tool may run on these files. */
  requireTrusted(): Promise<void>;
}

/**
 * Has a lockfile made again by its own tool, and returns the blob. It throws the reason if that fails. The same
 * conflict gets the same blob again, so that a check which has passed on the tree still counts.
 */
export async function remakeLockfile(repository: Repository, conflict: LockfileConflict): Promise<string> {
  const { project, git } = repository;
  const { path, texts, tree } = conflict;
  const memory = await StateFile.open(join(project.stateDir, 'made-lockfiles.json'), { version: 1, schema });
  const key = await keyOf(repository, tree, path, texts);
  const known = memory.data.blobs[key];
  if (known && (await blobSizes(git, [known])).has(known)) return known;

  const { plain, save } = asSaved(texts);
  const manager = managerOf(path, plain.ours);
  if (!manager || manager !== managerOf(path, plain.theirs)) throw new Error('the two sides use different tools');
  const [locks, drafts] = [mapValues(plain, manager.read), uniq(manager.drafts(plain))];
  await conflict.requireTrusted();
  const made = await inWorkshop(repository, { tree, path, manager }, (place) =>
    complete(manager, drafts, locks, place),
  );
  const blob = await writeBlob(git, Buffer.from(save(made)));
  memory.data.blobs = Object.fromEntries([...Object.entries(memory.data.blobs), [key, blob]].slice(-MAX_REMEMBERED));
  await memory.save();
  return blob;
}
