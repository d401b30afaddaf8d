import { plural } from '../../base/text.ts';
import { run } from '../../os/run.ts';
import { graphemes } from '../../terminal/cells/text.ts';
import type { Store } from '../app/store.ts';

/** A tool whose display has gone may wait for ever. */
const TOOL_TIMEOUT_MS = 3000;
/** As base64 this is just under the megabyte at which tmux drops a sequence. */
const MAX_OSC_52_BYTES = 750_000;
/** Longer text is not counted by glyph, which is slow. */
const MAX_SEGMENTED_CHARS = 1000;

interface Tool {
  command: string[];
  encoding?: BufferEncoding;
  env?: NodeJS.ProcessEnv;
}

/** By default tmux ignores OSC 52 from its programs, but sends its own for this. */
const TMUX: Tool = { command: ['tmux', 'load-buffer', '-w', '-'] };

/** In the order to try them. Over ssh they would fill the clipboard of the wrong machine. */
function toolsFor(env: NodeJS.ProcessEnv): Tool[] {
  if (env.SSH_CONNECTION || env.SSH_TTY) return [];
  const tools: Tool[] = [];
  if (process.platform === 'darwin') tools.push({ command: ['pbcopy'], env: { LC_ALL: 'en_US.UTF-8' } });
  if (env.WAYLAND_DISPLAY) tools.push({ command: ['wl-copy', '--type', 'text/plain'] });
  if (env.DISPLAY)
    tools.push({ command: ['xclip', '-selection', 'clipboard'] }, { command: ['xsel', '--clipboard', '--input'] });
  // It reads anything else in a legacy code page.
  if (env.WSL_DISTRO_NAME) tools.push({ command: ['clip.exe'], encoding: 'utf16le' });
  return tools;
}

async function feed({ command, encoding, env: own }: Tool, text: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  // Most leave a process behind to hold the text. It must not keep our output or our terminal.
  const apart = { ignoresOutput: true, detached: true, timeoutMs: TOOL_TIMEOUT_MS };
  const { code } = await run(command, { ...apart, env: { ...env, ...own }, input: Buffer.from(text, encoding) });
  return code === 0;
}

async function toPlatform(text: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  for (const tool of toolsFor(env)) if (await feed(tool, text, env)) return true;
  return false;
}

function amountOf(text: string): string {
  const lines = text.trimEnd().split('\n').length;
  if (lines > 1 || text.length > MAX_SEGMENTED_CHARS) return plural(lines, 'line');
  return plural(graphemes(text).length, 'character');
}

export class Clipboard {
  /** What was copied last, here or by a pane's program. */
  text?: string;
  private lastDelivery = Promise.resolve('');
  private isDeliveryWaiting = false;

  constructor(private readonly store: Store) {}

  /**
   * Returns a sentence that says where the text went. One delivery runs at a time, and of the texts that come meanwhile
   * only the last follows it: so they cannot land out of order, and a program that copies in a loop starts few tools.
   */
  copy(text: string, env: NodeJS.ProcessEnv = process.env): Promise<string> {
    this.text = text;
    if (this.isDeliveryWaiting) return this.lastDelivery;
    this.isDeliveryWaiting = true;
    this.lastDelivery = this.lastDelivery.then(() => {
      this.isDeliveryWaiting = false;
      return this.deliver(this.text ?? text, env);
    });
    return this.lastDelivery;
  }

  private async deliver(text: string, env: NodeJS.ProcessEnv): Promise<string> {
    const [isSent, isCopied] = await Promise.all([this.toTerminal(text, env), toPlatform(text, env)]);
    const amount = amountOf(text);
    if (isCopied) return `${amount} copied to the clipboard.`;
    const outcome = isSent ? 'sent to the terminal to copy' : 'kept: too much to send to the terminal';
    return `${amount} ${outcome}. ${this.store.keyHint('paste')} pastes.`;
  }

  /** No terminal says whether it took the text. */
  private async toTerminal(text: string, env: NodeJS.ProcessEnv): Promise<boolean> {
    if (Buffer.byteLength(text) > MAX_OSC_52_BYTES) return false;
    if (!env.TMUX || !(await feed(TMUX, text, env)))
      this.store.emit('write', `\x1b]52;c;${Buffer.from(text).toString('base64')}\x07`);
    return true;
  }
}
