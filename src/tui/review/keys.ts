import { actOn } from '../act-on.ts';
import { EMPTY_FIELD } from '../dialogs/field.ts';
import { type Span, styled } from '../draw/spans.ts';
import { deleteComment, offerToSend, restoreComments, startComment } from './commenting.ts';
import { openEditor } from './editor.ts';
import { changeContext, jump, move, nextList, pan, type Step, toggleFold, toMatch } from './moves.ts';
import { lineNear } from './placing.ts';
import type { Review } from './review.ts';

export interface ReviewKey {
  keys: string[];
  /** The keys that do the same in the other direction. */
  back?: string[];
  label: string;
  description: string;
  run(review: Review, step: Step): void;
}

function edit({ ui, session, row, rows, view, id }: Review): void {
  const file = row?.file;
  if (!session) {
    ui.say('Its session is gone, so there is nothing to edit.');
  } else if (!file || file.status === 'deleted') {
    ui.say(file ? `${file.path} was deleted, so there is nothing to edit.` : 'Put the cursor in a file first.');
  } else {
    const place = { path: file.path, line: lineNear(rows, view.cursor) };
    ui.update({ dialog: null });
    ui.attempt(() => openEditor(ui, session, place, () => actOn(ui, id, 'review')));
  }
}

function enter(review: Review): void {
  if (review.mode.kind === 'diff') startComment(review);
  else review.mode = { kind: 'diff' };
}

function leaveOneLevel(review: Review): void {
  if (review.selectedFrom !== undefined) review.selectedFrom = undefined;
  else if (review.mode.kind !== 'diff') review.mode = { kind: 'diff' };
  else if (review.search) review.search = undefined;
  else review.ui.update({ dialog: null });
}

function showHelp(review: Review): void {
  const width = Math.max(...REVIEW_KEYS.map(({ label }) => label.length)) + 2;
  const lines = REVIEW_KEYS.map(({ label, description }): Span[] => [
    [label.padEnd(width), styled('cyan', 'bold')],
    [description],
  ]);
  review.mode = { kind: 'sheet', title: 'Keys of the review', lines, scroll: 0 };
}

function key(label: string, description: string, run: ReviewKey['run'], keys = [label], back?: string[]): ReviewKey {
  return { label, description, run, keys, back };
}

/** A key and its opposite, as in "] [". */
function pair(label: string, description: string, run: ReviewKey['run'], ...aliases: string[][]): ReviewKey {
  const [forth = '', back = ''] = label.split(' ').map((name) => (name === 'Space' ? ' ' : name));
  return key(label, description, run, [forth, ...(aliases[0] ?? [])], [back, ...(aliases[1] ?? [])]);
}

/** The one table behind the review's dispatch and its help. */
export const REVIEW_KEYS: ReviewKey[] = [
  pair('j k', 'down, up; the arrows too', move, ['Down'], ['Up']),
  pair(
    'Space b',
    'a screen down, up; PageDown and PageUp too',
    ({ view }, step) => view.scroll(step),
    ['PageDown'],
    ['PageUp'],
  ),
  pair('Ctrl+d Ctrl+u', 'half a screen down, up', ({ view }, step) => view.scroll(step / 2)),
  pair('G g', 'the end, the start', ({ view, rows }, step) => view.moveTo(step * rows.length), ['End'], ['Home']),
  pair('] [', 'next, previous file', (review, step) => jump(review, 'file', step)),
  pair('} {', 'next, previous hunk', (review, step) => jump(review, 'hunk', step)),
  pair('> <', 'next, previous comment', (review, step) => jump(review, 'comment', step)),
  pair('l h', 'along a line that is too long to show; the arrows too', pan, ['Right'], ['Left']),
  key('Tab', 'to the files, the commits, and back to the diff', nextList, ['Tab'], ['Shift+Tab']),
  key('/', 'search; capitals make it mind case', (review) => {
    review.mode = { kind: 'search', field: EMPTY_FIELD, origin: review.view.cursor };
  }),
  pair('n N', 'next, previous match', (review, step) => toMatch(review, review.view.cursor + step, step)),
  key('z', 'fold or unfold this file', toggleFold),
  pair('+ -', 'more, less context', changeContext, ['=']),
  key('c', 'comment on this line or file, or edit this comment', startComment),
  key('Enter', 'the same; in a list, go to the diff', enter),
  key('v', 'select lines to comment on', (review) => {
    review.selectedFrom = review.selectedFrom === undefined ? review.view.cursor : undefined;
  }),
  key('d', 'delete this comment', deleteComment),
  key('u', 'bring back the comments last deleted or sent', restoreComments),
  key('s', 'send the comments to the agent, as one prompt', offerToSend),
  key('e', 'open this line in your editor', edit),
  key('r', 'read the changes again', (review) => void review.reload()),
  key('m', 'merge', ({ ui, id }) => actOn(ui, id, 'merge')),
  key('x', 'discard', ({ ui, id }) => actOn(ui, id, 'discard')),
  key('Esc', 'leave the selection, the list, the search, then the review', leaveOneLevel),
  key('q', 'leave the review', ({ ui }) => ui.update({ dialog: null }), ['q', 'Ctrl+c']),
  key('?', 'these keys', showHelp),
];
