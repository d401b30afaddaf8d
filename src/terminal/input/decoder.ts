import { MAX_PASTE_BYTES } from '../../base/limits.ts';
import { asCanonical, baseKeyIn, type Input, isPlainKey } from '../../protocol/keys.ts';

export type { Input };

/** The terminal's answer to a question, or what there was of one. */
type Reply = { reply: string };

const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';

function anyOf(flags: string, ...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), flags);
}

// These read one character for each byte, since the oldest mouse reports are not UTF-8.
const TOKEN = anyOf(
  'sy',
  /\x1b\[M[^\x1b]{3}/,
  // The Linux console and rxvt break the rules of control sequences.
  /\x1b\[(?:\[[A-E]|\d+\$)/,
  // Alt and an arrow, from PuTTY, rxvt and macOS's Terminal. As two keys, its Esc would stop an agent.
  /\x1b\x1b[[O][A-D]/,
  /\x1b\[[0-?]*[ -/]*[@-~]|\x1bO\d?[@-~]/,
  /\x1b\]\d+;[\da-fA-Frg:;/#?]*(?:\x07|\x1b\\)?/,
  // A sequence that was cut short.
  /\x1b\[[0-?]+[ -/]*/,
  /\x1b?(?:[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})/,
  /\x1b[\r -\x7f]|./,
);
/** Either a whole key, or the start of a sequence. Only time tells. */
const UNDECIDED = /^\x1b(?:\[\[?|\]|O\d?|\x1b[[O]?)?$/;
/** The start of something that is certain to go on. The counts keep it from growing for ever. */
const UNFINISHED = anyOf(
  '',
  /^\x1b\[(?:(?!\d+\$)[0-?]{1,200}[ -/]{0,2}|M[^\x1b]{0,2})$/,
  /^\x1b\]\d{1,4}(?:;[\da-fA-Frg:;/#?]{0,200}\x1b?)?$/,
  /^\x1b?(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/,
);
/** Any OSC, any private control sequence, a report of size or status, and a sequence without its end. */
const REPLY = /^\x1b(?:\].|\[[?>]|\[[0-?]+[ -/]*[tny]?$(?<!\$))/;
const MAY_START_REPLY = /^\x1b(?:\[(?:[?6]|$)|\](?:\d|$))/;
/** More than a key's worth, so no one has typed it. */
const STARTS_REPORT = /^\x1b(?:\]\d+;|\[[?<]\d|\[6;\d)/;
/** No one types this much between two reads. */
const MIN_PASTE_BYTES = 64;
const OLD_MOUSE_OFFSET = 32;

/** How long the rest of an escape sequence may take. A lone Esc is late by this much. */
const KEY_WAIT_MS = 15;
/** And by this much more while the terminal owes us replies, since it may be the start of one. */
const REPLY_WAIT_MS = 250;
/** A paste or a sequence whose end never comes must not swallow the keyboard for good. */
const END_WAIT_MS = 5000;

function asUtf8(bytes: string): string {
  return /[\x80-\xff]/.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes;
}

/** From a terminal that has no SGR mouse reports. It does not say which button was released. */
function asSgrMouse(report: string): string {
  const [code = 0, x, y] = [...report.slice(3)].map((byte) => (byte.charCodeAt(0) - OLD_MOUSE_OFFSET) & 0xff);
  const isRelease = (code & 0b1100011) === 3;
  return isRelease ? `\x1b[<${code - 3};${x};${y}m` : `\x1b[<${code};${x};${y}M`;
}

function isRestOfPaste(text: string): boolean {
  return !text.includes(PASTE_START) && (text.length >= MIN_PASTE_BYTES || text.includes(PASTE_END));
}

function classify(token: string): Input | Reply {
  if (token.startsWith('\x1b[M')) return token.length === 6 ? { key: asSgrMouse(token) } : { reply: token };
  if (REPLY.test(token)) return { reply: token };
  const [key, baseKey] = [asCanonical(asUtf8(token)), baseKeyIn(token)];
  return baseKey ? { key, baseKey } : { key };
}

/** Splits the terminal's input into keys, pastes and replies, however it was split across reads. */
export class InputDecoder {
  private rest = '';
  private pasted?: string;
  /** What was last taken for a key only because nothing followed it in time. */
  private timedOut = '';
  /** A paste was given up for lost, though its link may only have stalled. */
  private wasPasteCut = false;

  /** What the decoder is waiting for the end of. If it does not come, call `flush`. */
  get awaiting(): 'paste' | 'key' | 'sequence' | undefined {
    if (this.pasted !== undefined) return 'paste';
    if (this.rest === '') return undefined;
    return UNDECIDED.test(this.rest) ? 'key' : 'sequence';
  }

  /** Nothing that came before bears on the next byte. */
  get isIdle(): boolean {
    return this.rest === '' && this.pasted === undefined && this.timedOut === '' && !this.wasPasteCut;
  }

  /** Bytes that would bring another decoder to where this one is. */
  get undecoded(): string {
    return this.pasted === undefined ? this.rest : PASTE_START + this.pasted + this.rest;
  }

  mayStartReplyWith(bytes: Buffer): boolean {
    return MAY_START_REPLY.test(this.rest + bytes.toString('latin1'));
  }

  push(bytes: Buffer): (Input | Reply)[] {
    let text = this.rest + bytes.toString('latin1');
    if (this.timedOut && STARTS_REPORT.test(this.timedOut + text)) text = this.timedOut + text;
    if (this.wasPasteCut && isRestOfPaste(text)) this.pasted = '';
    this.timedOut = '';
    this.wasPasteCut = false;
    const inputs: (Input | Reply)[] = [];
    let at = 0;
    while (at < text.length) {
      if (this.pasted !== undefined) {
        const end = text.indexOf(PASTE_END, at);
        // The closing mark may itself be split.
        const upTo = end === -1 ? Math.max(at, text.length - PASTE_END.length + 1) : end;
        // One that is over the limit will be refused, so the rest of it need not be kept.
        if (this.pasted.length <= MAX_PASTE_BYTES) this.pasted += text.slice(at, upTo);
        at = upTo;
        if (end === -1) break;
        inputs.push({ paste: asUtf8(this.pasted) });
        this.pasted = undefined;
        at += PASTE_END.length;
        continue;
      }
      const ahead = text.slice(at);
      if (UNDECIDED.test(ahead) || UNFINISHED.test(ahead)) break;
      TOKEN.lastIndex = at;
      const token = TOKEN.exec(text)?.[0] ?? ahead;
      at += token.length;
      if (token === PASTE_START) this.pasted = '';
      else inputs.push(classify(token));
    }
    this.rest = text.slice(at);
    return inputs;
  }

  /** Takes what is waiting as complete. This is how a lone Esc is told from the start of a sequence. */
  flush(): Input[] {
    const { rest, pasted, awaiting } = this;
    this.rest = '';
    this.pasted = undefined;
    this.wasPasteCut = pasted !== undefined;
    if (pasted !== undefined) return [{ paste: asUtf8(pasted + rest) }];
    if (awaiting !== 'key') return [];
    const keys = rest.split(/(?=\x1b)/);
    this.timedOut = keys.at(-1) ?? '';
    return keys.map((key) => ({ key }));
  }
}

interface Listener {
  /** All that came together. */
  onInputs(inputs: Input[]): void;
  onReply(reply: string): void;
  isReplyDue(): boolean;
}

/** Takes the terminal's bytes, and decides by the clock what they leave open. */
export class InputReader {
  private readonly decoder = new InputDecoder();
  private timer?: NodeJS.Timeout;
  private reads = 0;
  /** What the decoder holds is a key, unless the next read makes a reply of it. */
  private isOverdue = false;

  constructor(private readonly listener: Listener) {}

  read(bytes: Buffer): void {
    const { decoder } = this;
    const key = bytes.length === 1 && decoder.isIdle ? String.fromCharCode(bytes[0] ?? 0) : '';
    // Most keys. Little of this code is in the processor's cache when one comes, so each call counts.
    if (isPlainKey(key)) return void this.listener.onInputs([{ key }]);
    this.stopWaiting();
    if (this.isOverdue && !decoder.mayStartReplyWith(bytes)) this.flush();
    this.isOverdue = false;
    this.deliver(decoder.push(bytes));
    if (decoder.awaiting === 'key') this.unlessMoreIsRead(KEY_WAIT_MS, () => this.decide());
    else if (decoder.awaiting) this.unlessMoreIsRead(END_WAIT_MS, () => this.flush());
  }

  /** Returns the bytes that it has made nothing of yet, one to a character. */
  stop(): string {
    this.stopWaiting();
    return this.decoder.undecoded;
  }

  private stopWaiting(): void {
    clearTimeout(this.timer);
    this.reads++;
  }

  private deliver(decoded: (Input | Reply)[]): void {
    const inputs: Input[] = [];
    for (const each of decoded) {
      if ('reply' in each) this.listener.onReply(each.reply);
      else inputs.push(each);
    }
    if (inputs.length > 0) this.listener.onInputs(inputs);
  }

  private flush(): void {
    this.isOverdue = false;
    this.deliver(this.decoder.flush());
  }

  private unlessMoreIsRead(waitMs: number, action: () => void): void {
    const { reads } = this;
    // Timers run before reads. If we were busy meanwhile, the rest may be waiting, and gets its turn first.
    this.timer = setTimeout(() => setImmediate(() => reads === this.reads && action()), waitMs).unref();
  }

  private decide(): void {
    this.isOverdue = this.listener.isReplyDue();
    if (this.isOverdue) this.unlessMoreIsRead(REPLY_WAIT_MS, () => this.flush());
    else this.flush();
  }
}
