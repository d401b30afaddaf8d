const NAMES: Record<string, string> = {
  '\r': 'Enter',
  '\x1b\r': 'Alt+Enter',
  '\t': 'Tab',
  '\x1b[Z': 'Shift+Tab',
  '\x1b': 'Esc',
  '\x7f': 'Backspace',
  '\b': 'Backspace',
  '\0': 'Ctrl+space',
  '\x1b[1~': 'Home',
  '\x1b[3~': 'Delete',
  '\x1b[4~': 'End',
  '\x1b[5~': 'PageUp',
  '\x1b[6~': 'PageDown',
};
const CURSOR_KEYS: Record<string, string> = { A: 'Up', B: 'Down', C: 'Right', D: 'Left', H: 'Home', F: 'End' };

/** As in "Enter", "Ctrl+b" or "n". A sequence that has no name is its own. */
export function nameOf(key: string): string {
  const named = NAMES[key] ?? CURSOR_KEYS[/^\x1b[[O](.)$/.exec(key)?.[1] ?? ''];
  if (named) return named;
  const code = key.charCodeAt(0);
  return key.length === 1 && code < 0x20 ? `Ctrl+${String.fromCharCode(code + 0x40).toLowerCase()}` : key;
}

export function isText(key: string): boolean {
  return !/^\p{Cc}/u.test(key);
}

/** The keys that the `prefix` setting stands for. The first is the one that the screen names. */
export function prefixKeys(setting: string | undefined, env: NodeJS.ProcessEnv): string[] {
  if (setting) return [`Ctrl+${setting.toLowerCase().replace(/^(ctrl\+|c-)/, '')}`];
  // tmux keeps Ctrl+b for itself.
  return env.TMUX ? ['Ctrl+q', 'Ctrl+b'] : ['Ctrl+b', 'Ctrl+q'];
}
