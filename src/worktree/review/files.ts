import { blobSizes } from '../../git/blobs.ts';
import type { Git } from '../../git/git.ts';
import type { FileChange } from '../../protocol/methods/review.ts';

const STATUSES: Record<string, FileChange['status']> = { A: 'added', D: 'deleted', R: 'renamed' };

export interface Listed {
  file: FileChange;
  blobs: [old: string, new: string];
  /** In a patch, a file that became a link, or the reverse, is a removal and then an addition. */
  sections: number;
}

/** Reads the output of `diff-tree -z --raw --numstat`: every file's modes and paths, then every file's counts. */
export function parseListing(fields: string[]): Listed[] {
  const listed: Listed[] = [];
  let at = 0;
  const next = (): string => fields[at++] ?? '';
  const modeOf = (mode = ''): string | null => (Number(mode) === 0 ? null : mode);
  while (fields[at]?.startsWith(':')) {
    const [oldMode, newMode, oldBlob = '', newBlob = '', letter = ''] = next().slice(1).split(' ');
    const status = STATUSES[letter.charAt(0)] ?? 'modified';
    const oldPath = status === 'renamed' ? next() : null;
    const file: FileChange = {
      ...{ path: next(), oldPath, status, oldMode: modeOf(oldMode), newMode: modeOf(newMode) },
      version: `${oldMode}:${oldBlob}..${newMode}:${newBlob}`,
      ...{ added: 0, removed: 0, omitted: null, bytes: null, patch: null },
    };
    listed.push({ file, blobs: [oldBlob, newBlob], sections: letter === 'T' ? 2 : 1 });
  }
  for (const { file, blobs } of listed) {
    const [added, removed] = next().split('\t');
    if (file.oldPath !== null) at += 2;
    if (added !== '-') Object.assign(file, { added: Number(added), removed: Number(removed) });
    else if (blobs[0] !== blobs[1]) file.omitted = 'binary';
  }
  return listed;
}

/** Gives each file without lines its sizes. Git calls any file over `maxBytes` binary, and those are told apart. */
export async function addSizes(git: Git, listed: Listed[], maxBytes: number): Promise<void> {
  const unread = listed.filter(({ file }) => file.omitted);
  const ids = unread.flatMap(({ blobs }) => blobs);
  const sizes = await blobSizes(git, ids);
  for (const { file, blobs } of unread) {
    file.bytes = { old: sizes.get(blobs[0]) ?? 0, new: sizes.get(blobs[1]) ?? 0 };
    if (Math.max(file.bytes.old, file.bytes.new) > maxBytes) file.omitted = 'too-large';
  }
}

/** The hunks of each section of a patch. Every line of content starts with a sign, so none can pass for a header. */
function sectionsOf(patch: Buffer): Buffer[] {
  const sections: Buffer[] = [];
  for (let start = 0; start < patch.length; ) {
    const end = patch.indexOf('\ndiff --git ', start) + 1 || patch.length;
    const section = patch.subarray(start, end);
    sections.push(section.subarray(section.indexOf('\n@@ ') + 1 || section.length));
    start = end;
  }
  return sections;
}

/** Gives files their hunks, the smallest first: within `maxBytes`, generated files must not crowd out the rest. */
export function addPatches(listed: Listed[], patch: Buffer, isCut: boolean, maxBytes: number): void {
  const sections = sectionsOf(patch);
  if (isCut) sections.pop();
  let at = 0;
  const parts = listed.map(({ file, sections: count }) => {
    const hunks = sections.slice(at, at + count);
    at += count;
    const isMissing = hunks.length < count && file.added + file.removed > 0;
    return { file, hunks, bytes: hunks.reduce((sum, { length }) => sum + length, isMissing ? maxBytes + 1 : 0) };
  });
  let total = 0;
  for (const { file, hunks, bytes } of parts.sort((one, other) => one.bytes - other.bytes)) {
    total += bytes;
    if (total > maxBytes) file.omitted = 'too-large';
    if (!file.omitted) file.patch = Buffer.concat(hunks).toString();
  }
}
