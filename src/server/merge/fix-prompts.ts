import { abridged, printable } from '../../base/text.ts';
import type { QueueItem, SyncResult } from '../../protocol/landing/methods.ts';

const MAX_FILES = 50;
/** At four bytes each, these still fit in a prompt. */
const MAX_OUTPUT_CHARS = 20_000;

function listOf(files: string[]): string {
  return abridged(files, MAX_FILES)
    .map((file) => `- ${printable(file).slice(0, 300)}`)
    .join('\n');
}

export function resolvePrompt({ target, conflicts }: SyncResult): string {
  return [
    `I have merged ${printable(target)} into your branch, and these files conflict:`,
    listOf(conflicts),
    'Resolve each conflict so that what both sides meant is kept, and leave no conflict markers. Check that the result ' +
      'works, then finish the merge with "git add" and "git commit --no-edit". Do not abort it, and do not use git stash.',
  ].join('\n\n');
}

export function fixPrompt({ name, error }: QueueItem, output: string[], checkCommand?: string): string {
  const { code, message = '', details = [] } = error ?? {};
  if (code === 'conflict-markers') {
    return `Your work could not be merged, because these files still hold conflict markers. Resolve them.\n\n${listOf(details)}`;
  }
  const isCheck = code === 'check-failed';
  return [
    `Your work could not be merged. ${printable(message)}`,
    isCheck && checkCommand && `The check is: ${printable(checkCommand).slice(0, 1000)}`,
    `This is the end of the output:\n\n${output.join('\n').slice(-MAX_OUTPUT_CHARS)}`,
    isCheck &&
      `If it passes in your worktree, it fails together with newer work: "spinney sync ${name}" brings that in.`,
    'Find the cause and fix it.',
  ]
    .filter(Boolean)
    .join('\n\n');
}
