import { plural } from '../../../../base/text.ts';
import { fullName } from '../../../../protocol/hosts/names.ts';
import type { Diff, FileChange, LeftOut } from '../../../../protocol/review/methods.ts';
import { type Span, styled } from '../../../../terminal/cells/spans.ts';

const LETTERS: Record<FileChange['status'], Span> = {
  added: ['A', styled('green', 'bold')],
  deleted: ['D', styled('red', 'bold')],
  modified: ['M', styled('yellow', 'bold')],
  renamed: ['R', styled('magenta', 'bold')],
};
const MAX_LEFT_OUT = 20;
const KINDS: Record<string, string> = {
  '100644': 'file',
  '100755': 'executable file',
  '120000': 'symbolic link',
  '160000': 'submodule',
};

export function letterOf({ status }: FileChange): Span {
  return LETTERS[status];
}

export function titleOf({ path, oldPath }: FileChange): string {
  return oldPath === null ? path : `${oldPath} → ${path}`;
}

/** Each with a space before it. */
export function countsOf({
  added,
  removed,
  omitted,
}: Pick<FileChange, 'added' | 'removed'> & Partial<FileChange>): Span[] {
  const counts: Span[] = [];
  if (added > 0) counts.push([` +${added}`, styled('green')]);
  if (removed > 0) counts.push([` −${removed}`, styled('red')]);
  return counts.length === 0 && omitted ? [[omitted === 'binary' ? ' binary' : ' large']] : counts;
}

function sizeOf(bytes: number): string {
  if (bytes < 1024) return plural(bytes, 'byte');
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}

/** What a file's lines do not say. */
export function notesOn({ status, oldMode, newMode, omitted, bytes, patch }: FileChange): string[] {
  const notes: string[] = [];
  const [was, is] = [oldMode, newMode].map((mode) => mode && (KINDS[mode] ?? mode));
  const kind = is ?? was;
  if (was && is && was !== is) notes.push(`Mode changed: ${was} → ${is}`);
  else if (kind !== 'file') notes.push(`${kind?.charAt(0).toUpperCase()}${kind?.slice(1)}`);
  if (omitted) {
    const sizes = bytes ? [was && sizeOf(bytes.old), is && sizeOf(bytes.new)].filter(Boolean).join(' → ') : '';
    notes.push([omitted === 'binary' ? 'Binary' : 'Too large to show', sizes].filter(Boolean).join(': '));
  }
  if (patch === '' && status !== 'modified') notes.push(status === 'renamed' ? 'Its content is unchanged' : 'Empty');
  return notes;
}

export function describeLeftOut(leftOut: LeftOut[]): string[] {
  const lines = leftOut.slice(0, MAX_LEFT_OUT).map(({ path, reason }) => `Left out: ${path} is ${reason}.`);
  return leftOut.length > MAX_LEFT_OUT ? [...lines, `Left out: ${leftOut.length - MAX_LEFT_OUT} more.`] : lines;
}

export function describeNoChanges(diff: Diff): string {
  const { target } = diff;
  return `${fullName(diff)} has changed nothing${target ? ` since it left ${target}` : ''}.`;
}
