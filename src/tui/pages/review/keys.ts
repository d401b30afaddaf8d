import type { Hint } from '../../widgets/key-hints.tsx';
import { hintsOf, type Key, type KeyTable, PAGE_KEYS } from '../../widgets/keys.ts';
import type { Review } from './review.ts';

export const REVIEW_KEYS = {
  file: { keys: [']'], back: ['['], description: 'next, previous file', hint: 'file' },
  hunk: { keys: ['}'], back: ['{'], description: 'next, previous hunk', hint: 'hunk' },
  nextComment: { keys: ['>'], back: ['<'], description: 'next, previous comment' },
  pan: { keys: ['l', 'Right'], back: ['h', 'Left'], description: 'right, left along a line that is too long to show' },
  lists: {
    keys: ['Tab'],
    back: ['Shift+Tab'],
    description: 'to the files, the commits, and back to the diff',
    label: 'Tab',
    hint: 'lists',
  },
  search: { keys: ['/'], description: 'search (case-sensitive if you type a capital)', hint: 'search' },
  match: { keys: ['n'], back: ['N'], description: 'next, previous match', hint: 'match' },
  fold: { keys: ['z'], description: 'fold or unfold this file', hint: 'fold' },
  context: { keys: ['+', '='], back: ['-'], description: 'more, less context', hint: 'context' },
  comment: { keys: ['c'], description: 'comment on this line or file, or edit this comment', hint: 'comment' },
  enter: { keys: ['Enter'], description: 'the same; in a list, go to the diff', hint: 'to the diff' },
  select: { keys: ['v'], description: 'select lines to comment on', hint: 'select' },
  delete: { keys: ['d'], description: 'delete this comment', hint: 'delete' },
  restore: { keys: ['u'], description: 'bring back the comments last deleted or sent' },
  send: { keys: ['s'], description: 'send the comments to the agent, as one prompt', hint: 'send' },
  edit: { keys: ['e'], description: 'open this line in your editor', hint: 'editor' },
  reload: { keys: ['r'], description: 'read the changes again', hint: 'reload' },
  merge: { keys: ['m'], description: 'merge', hint: 'merge' },
  discard: { keys: ['x'], description: 'discard', hint: 'discard' },
  back: { keys: ['Esc'], description: 'leave the selection, the list, the search, then the review', hint: 'cancel' },
  close: { keys: ['q', 'Ctrl+c'], description: 'leave the review', hint: 'close' },
  help: { keys: ['?'], description: 'show these keys', hint: 'keys' },
} satisfies KeyTable;

/** The review has more keys than fit, so it hints at those of most use where the cursor is. */
export function reviewHints({ row, comments, search, selectedFrom }: Review, isInList: boolean): Hint[] {
  const keys = REVIEW_KEYS;
  const as = (key: Key, hint: string): Key => ({ ...key, hint });
  if (selectedFrom !== undefined)
    return hintsOf([as(PAGE_KEYS.move, 'select'), as(keys.comment, 'comment on these lines'), keys.back]);
  if (isInList)
    return hintsOf([as(PAGE_KEYS.move, 'choose'), keys.enter, as(keys.lists, 'next list'), keys.close, keys.help]);
  return hintsOf([
    search && keys.match,
    ...(row?.kind === 'comment' ? [as(keys.comment, 'edit'), keys.delete] : [keys.comment]),
    comments.written.length > 0 && keys.send,
    ...[keys.file, keys.merge, keys.discard, keys.lists, keys.search, keys.hunk, keys.edit, keys.select],
    ...[keys.fold, keys.context, keys.reload, keys.close, keys.help],
  ]);
}
