/** Takes an option out of the user's arguments, by any of its names. Of several, the last counts. */
export function takeOption(args: string[], ...names: string[]): { value?: string; rest: string[] } {
  const rest: string[] = [];
  let value: string | undefined;
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] ?? '';
    if (arg === '--') return { value, rest: [...rest, ...args.slice(at)] };
    if (names.includes(arg) && at + 1 < args.length) value = args[++at];
    else if (names.some((name) => arg.startsWith(`${name}=`))) value = arg.slice(arg.indexOf('=') + 1);
    else rest.push(arg);
  }
  return { value, rest };
}

/** Of the user's arguments, only these options with their values. Each is given by its names, the long one first. */
export function onlyOptions(args: string[], ...options: string[][]): string[] {
  return options.flatMap((names) => {
    const { value } = takeOption(args, ...names);
    return value === undefined ? [] : `${names[0]}=${value}`;
  });
}

/** The values of an option that may be repeated, and that takes every word up to the next option. */
export function listOption(args: string[], ...names: string[]): string[] {
  const values: string[] = [];
  let isInList = false;
  for (const arg of args) {
    const [name = ''] = arg.split('=');
    const isOption = arg.startsWith('-');
    if (isOption) isInList = names.includes(name);
    if (isInList) values.push(isOption ? arg.slice(name.length + 1) : arg);
  }
  return values.filter(Boolean);
}

/** From braille, since a space would be trimmed, and Claude Code holds back a prompt with a zero-width mark. */
export const BLANK = '\u2800';

/** A prompt whose first word looks like a slash command would be run as one, or dropped. */
export function notAsCommand(prompt: string): string {
  return /^\s*\/[^\s/]*(\s|$)/.test(prompt) ? `${BLANK}${prompt}` : prompt;
}

/** One that starts with ! would be run in a shell. */
export function notAsShell(prompt: string): string {
  return prompt.startsWith('!') ? `${BLANK}${prompt}` : prompt;
}

export function asText(prompt: string): string {
  return notAsShell(notAsCommand(prompt));
}
