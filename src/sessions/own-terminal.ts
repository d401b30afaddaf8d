import type { Program } from './pty.ts';

/** Such as SSH_TTY, zsh's TTY and powerlevel10k's _P9K_TTY. */
const TERMINAL_VARIABLE = /^(\w+_)?TTY$/;
/** A shell drops these from its environment: dash the names that it could not set, and bash its prompts. */
const LOST_IN_A_SHELL = /^(PS[12]|\d.*|.*\W.*)$/;

/**
 * Has GPG_TTY, and whatever else named the outer terminal, name the program's own. A pty has no name until its program
 * has started, so a shell goes first. Only the variables' names, which are plain words, are shell text.
 */
export function onOwnTerminal({ command, cwd, env }: Program): Program {
  const outer = Object.keys(env).filter((name) => TERMINAL_VARIABLE.test(name) && env[name]?.startsWith('/'));
  const copies = outer.filter((name) => !LOST_IN_A_SHELL.test(name)).map((name) => `${name}="$GPG_TTY"`);
  const script = `GPG_TTY=$(command -p tty 2>/dev/null || tty); export GPG_TTY ${copies.join(' ')}; exec "$@"`;
  const lost = Object.entries(env).flatMap(([name, value]) => (LOST_IN_A_SHELL.test(name) ? `${name}=${value}` : []));
  // env would take a program with = in its name for one more variable.
  const restore = lost.length > 0 && !command[0]?.includes('=') ? ['/usr/bin/env', '--', ...lost] : [];
  return { command: ['/bin/sh', '-c', script, 'spinney', ...restore, ...command], cwd, env };
}
