import type { Hint } from '../widgets/key-hints.tsx';

/** For the status bar, which drops those before the last when they do not fit. */
export const HINTS = {
  moving: [
    ['? /', 'search'],
    ['v', 'select'],
    ['V', 'lines'],
    ['Ctrl+v', 'block'],
    ['g G', 'oldest, newest'],
    ['q', 'leave'],
  ] as Hint[],
  found: [
    ['n N', 'next, previous'],
    ['? /', 'search'],
    ['v', 'select'],
    ['Y', 'copy line'],
    ['q', 'leave'],
  ] as Hint[],
  selecting: [
    ['y', 'copy'],
    ['o', 'other end'],
    ['Esc', 'deselect'],
    ['q', 'leave'],
  ] as Hint[],
  searching: [
    ['Enter', 'go there'],
    ['Esc', 'cancel'],
  ] as Hint[],
  byMouse: (copyModeKey: string): Hint[] => [
    ['drag', 'copy'],
    [copyModeKey, 'search and select'],
    ['Esc or typing', 'back'],
  ],
};
