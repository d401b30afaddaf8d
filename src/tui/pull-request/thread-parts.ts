// A review thread as the inbox and the review both show it. Its text is other people's, so none is read as Markdown.

import { compact } from 'es-toolkit';
import { revealed } from '../../base/text.ts';
import type { ShownThread, ThreadComment } from '../../protocol/forge.ts';
import type { Run } from '../../protocol/screen.ts';
import { PLAIN, type Style } from '../../terminal/cells/sgr.ts';
import { BOLD, DIM, glyphsOf, MAX_PROSE_COLUMNS, prose, type Span, styled } from '../../terminal/cells/spans.ts';
import { ACCENTED } from '../widgets/state-look.ts';

/** The review shows only so much of one row, so a longer paragraph becomes several. */
const PIECE = /.{1,500}$|.{250,499} |.{500}/gsu;
const INDENT: Span = ['    '];

export const THREAD = styled('yellow');

export interface ThreadPart {
  /** The `head` has its first author, and a `reply` has a later one. */
  role: 'head' | 'code' | 'reply' | 'words';
  text: string;
}

function authorOf({ author, isOwn }: ThreadComment): string {
  return isOwn ? `${author} (you)` : author;
}

function describePlace({ file, line, side, place }: ShownThread): string {
  if (file === null) return 'the whole pull request';
  const now = place ?? { path: file, line, side };
  if (now.line === null) return now.path;
  return now.side === 'old' ? `${now.path}, old line ${now.line}` : `${now.path}:${now.line}`;
}

/** `withCode` is for where the line that it is about does not stand above it. */
export function partsOfThread(thread: ShownThread, withCode: boolean): ThreadPart[] {
  const partsOf = (role: ThreadPart['role'], text: string): ThreadPart[] =>
    revealed(text)
      .split(/\r?\n/)
      .flatMap((line) => line.match(PIECE) ?? [''])
      .map((piece) => ({ role, text: piece }));
  return thread.comments.flatMap((comment, index) => [
    { role: index === 0 ? 'head' : 'reply', text: revealed(authorOf(comment)) },
    ...(index === 0 && withCode && thread.code ? partsOf('code', thread.code) : []),
    ...partsOf('words', comment.body.trimEnd()),
  ]);
}

/** Words stand further in than names, so that even without colour none can pass for a reply. */
function marginOf({ role }: ThreadPart, isChosen: boolean): Span {
  if (role === 'head') return isChosen ? ['[x] ', ACCENTED] : ['[ ] ', DIM];
  if (role === 'reply') return ['  ↪ ', DIM];
  return role === 'code' ? ['  │ ', DIM] : INDENT;
}

function styleOf({ role }: ThreadPart, { isResolved }: ShownThread): Style {
  if (isResolved) return DIM;
  if (role === 'code') return styled('cyan');
  return role === 'words' ? PLAIN : BOLD;
}

/** What follows the first author's name. */
function captionOf(thread: ShownThread): Span {
  const { file, place, isResolved, isSent } = thread;
  const notes = [file !== null && !place && 'outdated', isResolved && 'resolved', isSent && 'sent'];
  return [revealed(compact([` on ${describePlace(thread)}`, ...notes]).join(' · ')), DIM];
}

interface PartLook {
  columns: number;
  isChosen: boolean;
  /** Picks out what a search has found. */
  mark?(text: string, style: Style): Span[];
}

/** It wraps, and nothing is cut. */
export function linesOfPart(part: ThreadPart, thread: ShownThread, { columns, isChosen, mark }: PartLook): Run[][] {
  const { role, text } = part;
  const style = styleOf(part, thread);
  const spans: Span[] = [...(mark?.(text, style) ?? [[text, style]]), ...(role === 'head' ? [captionOf(thread)] : [])];
  return prose([spans], Math.min(MAX_PROSE_COLUMNS, columns - INDENT[0].length)).map((runs, index) => [
    ...glyphsOf([index === 0 || role === 'code' ? marginOf(part, isChosen) : INDENT]),
    ...runs,
  ]);
}
