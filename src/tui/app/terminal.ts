import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import { onExit } from 'signal-exit';
import { SpinneyError } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';
import type { SettingsFile } from '../../config/schema.ts';
import { readDirectly, writeDirectly } from '../../os/direct-io.ts';
import type { Size } from '../../protocol/api.ts';
import { END_LINK } from '../../terminal/cells/decorations.ts';
import { isTooSmall, MIN_TERMINAL } from '../../terminal/cells/geometry.ts';

const titleSequence = (title: string): string => `\x1b]2;${printable(title)}\x1b\\`;

/** What we switch on, and how it is switched off, in the opposite order. */
const MODES: [on: string, off: string][] = [
  // Where titles cannot be saved, an empty one at least brings back the terminal's default.
  ['\x1b[22;0t', `${titleSequence('')}\x1b[23;0t`],
  // The alternate screen. It has its own stack of kitty's keyboard flags, so it comes before them.
  ['\x1b[?1049h', '\x1b[?1049l'],
  // No wrapping, so that drawing the last cell cannot scroll.
  ['\x1b[?7l', '\x1b[?7h'],
  // Bracketed paste, and reports of focus and of a change of theme.
  ['\x1b[?2004h\x1b[?1004h\x1b[?2031h', '\x1b[?2031l\x1b[?1004l\x1b[?2004l'],
  // modifyOtherKeys, which is the one that tmux knows.
  ['\x1b[>4;2m', '\x1b[>4m'],
  // kitty's unambiguous keys, with what they are under Shift and in the base layout.
  ['\x1b[>5u', '\x1b[<u'],
];
const MOUSE = {
  off: '\x1b[?1003l\x1b[?1002l\x1b[?1006l',
  buttons: '\x1b[?1003l\x1b[?1006h\x1b[?1002h',
  motion: '\x1b[?1006h\x1b[?1002h\x1b[?1003h',
};
const KEYPAD = { on: '\x1b=', off: '\x1b>' };

const ENTER = MODES.map(([on]) => on).join('');
const MODES_OFF = MODES.map(([, off]) => off)
  .reverse()
  .join('');
const LEAVE = `\x1b[?2026l${END_LINK}\x1b[0 q${MOUSE.off}${KEYPAD.off}${MODES_OFF}\x1b[m\x1b[?25h`;

/** What the terminal is asked for only some of the time. */
export interface TerminalModes {
  mouse: keyof typeof MOUSE;
  keypad: boolean;
  title: string;
}

/** Waits for its pipe to close, which happens however we die. The terminal is its descriptor 3. */
const WATCHDOG = 'read -r _; printf %s "$1" >&3; [ -z "$2" ] || stty "$2" <&3';

const MAX_SIZE: Size = { columns: 2000, rows: 2000 };

export function terminalSize(): Size {
  const { columns, rows } = process.stdout;
  // A pty that no one has sized reports zero.
  return { columns: Math.min(columns || 80, MAX_SIZE.columns), rows: Math.min(rows || 24, MAX_SIZE.rows) };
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
  private current: TerminalModes = { mouse: 'off', keypad: false, title: '' };

  constructor(onInput: (bytes: Buffer) => void, onResize: () => void, onHangUp: () => void) {
    // No handler of ours runs after SIGKILL or when Node itself aborts, so a tiny process stands by for those.
    const settings = spawnSync('stty', ['-g'], { stdio: ['inherit', 'pipe', 'ignore'], encoding: 'utf8' }).stdout ?? '';
    this.watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'spinney', LEAVE, settings.trim()], {
      stdio: ['pipe', 'ignore', 'ignore', 1],
    }).on('error', () => {});
    this.forgetExitHandler = onExit(() => this.restore());

    process.stdin.setRawMode(true);
    readDirectly(process.stdin, onInput);
    // A question before the UI opened has left it paused.
    process.stdin.on('end', onHangUp).on('error', onHangUp).resume();
    process.stdout.on('resize', onResize).on('error', onHangUp);
    this.write(ENTER);
  }

  write(output: string): void {
    if (output !== '' && this.isOurs) writeDirectly(process.stdout, output);
  }

  /** Writes a drawing, along with whatever else has changed. */
  update(drawing: string, modes: TerminalModes): void {
    const { mouse, keypad, title } = this.current;
    this.current = modes;
    this.write(
      (modes.mouse === mouse ? '' : MOUSE[modes.mouse]) +
        (modes.keypad === keypad ? '' : KEYPAD[modes.keypad ? 'on' : 'off']) +
        (modes.title === title ? '' : titleSequence(modes.title)) +
        drawing,
    );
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
