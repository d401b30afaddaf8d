import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { mapAsync, uniq } from 'es-toolkit';
import { listIfPresent, orAbsent } from '../../base/files.ts';
import { type Git, lineInput } from '../../git/git.ts';
import { NO_SIDE_EFFECTS } from '../../git/index-file.ts';
import { deleteAll } from '../../os/bulk-files.ts';
import { walk } from '../../os/walk.ts';
import type { Operation } from './manifest.ts';

// A turn can end in the middle of a merge, a rebase, a pick or a bisect. A checkpoint keeps git's notes of that.

const FILES = /^(rebase-(merge|apply)|sequencer|MERGE_(HEAD|MODE|MSG)|SQUASH_MSG|BISECT_(LOG|START|TERMS|NAMES))$/;
/** These need not be files. */
const REFS = ['CHERRY_PICK_HEAD', 'REVERT_HEAD', 'REBASE_HEAD', 'MERGE_AUTOSTASH'];
const REF_FOLDERS = ['refs/bisect', 'refs/rewritten'];

async function filesIn(admin: string): Promise<string[]> {
  return (await listIfPresent(admin)).filter((name) => FILES.test(name)).sort();
}

export async function readOperation(git: Git, admin: string): Promise<Operation | undefined> {
  const files: Operation['files'] = [];
  const named: string[] = [];
  for (const top of await filesIn(admin)) {
    for await (const { path, stats } of walk(admin, top)) {
      const content = stats.isFile() ? await orAbsent(readFile(join(admin, path))) : undefined;
      if (content) files.push([path, content.toString('base64')]);
      named.push(...(content?.toString().match(/\b[0-9a-f]{40,64}\b/g) ?? []));
    }
  }
  if (files.length === 0) return undefined;
  const heads = await mapAsync(REFS, async (name) => [name, await git.commitOf(name)]);
  const others = await git.rows(['for-each-ref', '--format=%(refname) %(objectname)', ...REF_FOLDERS]);
  const refs = [...heads, ...others].flatMap(([name, id]): Operation['refs'] => (name && id ? [[name, id]] : []));
  const candidates = lineInput(uniq([...named, ...refs.map(([, id]) => id)]));
  const found = await git.rows(['cat-file', '--batch-check'], ' ', candidates);
  return { files, refs, commits: found.flatMap(([id = '', type]) => (type === 'commit' ? id : [])) };
}

export async function replaceOperation(git: Git, admin: string, from?: Operation, to?: Operation): Promise<void> {
  const updateRef = (...args: string[]): Promise<string> => git.run([...NO_SIDE_EFFECTS, 'update-ref', ...args]);
  for (const [name] of from?.refs ?? []) await updateRef('-d', name);
  await deleteAll(admin, await filesIn(admin));
  for (const [path, content] of to?.files ?? []) {
    await mkdir(dirname(join(admin, path)), { recursive: true });
    await writeFile(join(admin, path), Buffer.from(content, 'base64'));
  }
  for (const [name, id] of to?.refs ?? []) await updateRef(name, id);
}
