/** Each action's name in the `keys` setting, and the keys that it has unless that says otherwise. */
export const DEFAULT_KEYS = {
  new: ['n'],
  newFrom: ['N'],
  adopt: ['G'],
  release: [],
  shell: ['c'],
  shellHere: ['t'],
  dev: ['D'],
  editor: ['e'],
  fork: ['f'],
  timeline: ['T'],
  send: ['i'],
  mark: ['*'],
  markAll: ['#'],
  rename: [','],
  activity: ['A'],
  stop: ['q'],
  resume: ['r'],
  resumeInterrupted: ['Ctrl+r'],
  newQueued: ['Q'],
  backlog: ['U'],
  review: ['v'],
  conflicts: ['C'],
  check: ['V'],
  merge: ['m'],
  queue: ['M'],
  fix: ['F'],
  whenReady: ['W'],
  checkAhead: ['B'],
  sync: ['S'],
  push: ['P'],
  pullRequest: ['O'],
  cleanUp: ['X'],
  race: ['R'],
  discard: ['x'],
  undo: ['u'],
  cancel: ['Ctrl+c'],
  copyMode: ['[', 'PageUp'],
  paste: [']'],
  palette: [':'],
  help: ['?'],
  detach: ['d'],
  inbox: ['I', 'Tab'],
  waiting: ['a'],
  left: ['h', 'Left'],
  down: ['j', 'Down'],
  up: ['k', 'Up'],
  right: ['l', 'Right'],
  jump: [...'1234567890'],
  next: ['o'],
  previous: ['p'],
  last: [';'],
  find: ['w'],
  filter: ['/'],
  sidebar: ['s'],
  zoom: ['z'],
  layout: ['Space'],
  allProjects: ['g'],
  swapBack: ['{'],
  swapForward: ['}'],
  resizeLeft: ['H', 'Ctrl+Left'],
  resizeDown: ['J', 'Ctrl+Down'],
  resizeUp: ['K', 'Ctrl+Up'],
  resizeRight: ['L', 'Ctrl+Right'],
  evenOut: ['E'],
  hide: ['-'],
  showAll: ['+'],
  hideSidebar: ['b'],
} satisfies Record<string, string[]>;

export type ActionName = keyof typeof DEFAULT_KEYS;

export const ACTION_NAMES = Object.keys(DEFAULT_KEYS) as ActionName[];

const FUNCTION_KEYS = Array.from({ length: 12 }, (_, index) => `F${index + 1}`);
const NAMED_KEYS = [
  ...'Space Enter Tab Backspace Delete Insert Home End PageUp PageDown Up Down Left Right'.split(' '),
  ...FUNCTION_KEYS,
];
/** The short forms are tmux's. */
const MODIFIERS = { Ctrl: /^(ctrl|control|c)$/i, Alt: /^(alt|meta|option|m)$/i, Shift: /^(shift|s)$/i };

/** One spelling for each key: "c-X" gives "Ctrl+x", and "shift+h" gives "H". Undefined if it is no key. */
export function spellKey(written: string): string | undefined {
  const [, lead = '', base = ''] = /^((?:[a-z]+[+-])*)(.+)$/isu.exec(written.normalize()) ?? [];
  const words = lead.split(/[+-]/).slice(0, -1);
  if (!words.every((word) => Object.values(MODIFIERS).some((form) => form.test(word)))) return undefined;
  const held = Object.entries(MODIFIERS)
    .filter(([, form]) => words.some((word) => form.test(word)))
    .map(([modifier]) => modifier);
  const named = base === ' ' ? 'Space' : NAMED_KEYS.find((name) => name.toLowerCase() === base.toLowerCase());
  if (named) return [...held, named].join('+');
  if (!/^[^\p{C}\p{Z}]$/u.test(base)) return undefined;
  if (held.includes('Ctrl')) return [...held, base.toLowerCase()].join('+');
  if (!held.includes('Shift')) return [...held, base].join('+');
  // What Shift makes of any other character depends on the keyboard.
  return /\p{LC}/u.test(base) ? [...held.slice(0, -1), base.toUpperCase()].join('+') : undefined;
}

/** A key that acts without the prefix must be none that a user types with. */
export function isChord(key: string): boolean {
  return /^(Ctrl|Alt)\+.|^Shift\+(?!Enter|Tab|Space|Backspace)/.test(key) || FUNCTION_KEYS.includes(key);
}
