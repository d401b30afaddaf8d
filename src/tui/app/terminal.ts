import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import { onExit } from 'signal-exit';
import { SpinneyError } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';
import type { SettingsFile } from '../../config/schema.ts';
import type { Size } from '../../protocol/api.ts';
import { isTooSmall, MIN_TERMINAL } from '../../terminal/cells/geometry.ts';
import { ENTER, LEAVE } from '../../terminal/cells/terminal-modes.ts';

/** Waits for its pipe to close, which happens however we die. The terminal is its descriptor 3. */
const WATCHDOG = 'read -r _; printf %s "$1" >&3; [ -z "$2" ] || stty "$2" <&3';

const TRUE_COLOUR_TERMS = /kitty|ghostty|alacritty|wezterm|^foot|-direct$/;
const MAX_SIZE: Size = { columns: 2000, rows: 2000 };

export function terminalSize(): Size {
  const { columns, rows } = process.stdout;
  // A pty that no one has sized reports zero.
  return { columns: Math.min(columns || 80, MAX_SIZE.columns), rows: Math.min(rows || 24, MAX_SIZE.rows) };
}

/** ssh passes TERM on, but not COLORTERM. */
export function hasTrueColour(env: NodeJS.ProcessEnv): boolean {
  return /^(truecolor|24bit)$/.test(env.COLORTERM ?? '') || TRUE_COLOUR_TERMS.test(env.TERM ?? '');
}

/** What to write to the terminal for an alert. A command is the server's to run. */
export function alertSequence(notify: SettingsFile['notify'], text: string, env: NodeJS.ProcessEnv): string {
  if (notify !== 'osc9' && notify !== 'osc777') return (notify ?? 'bell') === 'bell' ? '\x07' : '';
  const body = printable(text).replaceAll(';', ',');
  const sequence = notify === 'osc9' ? `\x1b]9;Spinney: ${body}\x07` : `\x1b]777;notify;Spinney;${body}\x07`;
  // tmux drops these unless they are wrapped for it to pass on.
  return env.TMUX ? `\x1bPtmux;\x1b${sequence}\x1b\\` : sequence;
}

export function requireTerminal(env: NodeJS.ProcessEnv): void {
  if (!process.stdin.isTTY || !process.stdout.isTTY || env.TERM === 'dumb') {
    throw new SpinneyError(
      'no-terminal',
      `The UI needs a terminal, and ${env.TERM === 'dumb' ? 'TERM is "dumb"' : 'its input or output is not one'}.`,
      'Run it in a terminal (over ssh, with -t). In a script, use commands such as "spinney new" and "spinney ls".',
    );
  }
  const size = terminalSize();
  if (!isTooSmall(size)) return;
  throw new SpinneyError(
    'small-terminal',
    `This terminal is ${size.columns}x${size.rows}, and the UI needs at least ${MIN_TERMINAL.columns}x${MIN_TERMINAL.rows}.`,
    'Make the window larger, or use commands such as "spinney ls".',
  );
}

/** The user's terminal, from when we take it over until it is given back as it was, on any way out. */
export class Terminal {
  private readonly watchdog: ChildProcess;
  private readonly forgetExitHandler: () => void;
  private isOurs = true;

  constructor(onResize: () => void, onHangUp: () => void) {
    // No handler of ours runs after SIGKILL or when Node itself aborts, so a tiny process stands by for those.
    const settings = spawnSync('stty', ['-g'], { stdio: ['inherit', 'pipe', 'ignore'], encoding: 'utf8' }).stdout ?? '';
    this.watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'spinney', LEAVE, settings.trim()], {
      stdio: ['pipe', 'ignore', 'ignore', 1],
    }).on('error', () => {});
    this.forgetExitHandler = onExit(() => this.restore());

    process.stdin.setRawMode(true);
    process.stdin.on('end', onHangUp).on('error', onHangUp);
    process.stdout.on('resize', onResize).on('error', onHangUp);
    this.write(ENTER);
  }

  write(output: string): void {
    if (output !== '' && this.isOurs) process.stdout.write(output);
  }

  /** Without a listener we leave its input unread, for the terminal server. */
  read(listener?: (bytes: Buffer) => void): void {
    process.stdin.removeAllListeners('data').pause();
    if (listener && this.isOurs) process.stdin.on('data', listener).resume();
  }

  restore(): void {
    if (!this.isOurs) return;
    this.isOurs = false;
    this.forgetExitHandler();
    this.watchdog.kill('SIGKILL');
    try {
      writeSync(1, LEAVE);
      process.stdin.setRawMode(false).pause();
    } catch {
      // The terminal itself has gone.
    }
  }
}
