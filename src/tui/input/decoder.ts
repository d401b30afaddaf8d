import { StringDecoder } from 'node:string_decoder';

/** A key is the exact text that the terminal sent for it. */
export type Input = { key: string } | { paste: string };

const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';
/** A control sequence, an SS3 key, an Alt chord, or any one character. */
const KEY = /\x1b\[[0-?]*[ -/]*[@-~]|\x1bO[@-~]|\x1b[^\x00-\x0c\x0e-\x1f]|./suy;
/** The start of a sequence, which runs to the end of what has been read. */
const UNFINISHED = /\x1b(\[[0-?]*[ -/]*|O)?$/y;

/** Splits the terminal's input into keys and pastes, however it was split across reads. */
export class InputDecoder {
  private readonly utf8 = new StringDecoder('utf8');
  private rest = '';
  private pasted?: string[];

  /** What the decoder is waiting for the end of. If it does not come, call `flush`. */
  get awaiting(): 'paste' | 'sequence' | undefined {
    if (this.pasted) return 'paste';
    return this.rest === '' ? undefined : 'sequence';
  }

  push(bytes: Buffer): Input[] {
    const text = this.rest + this.utf8.write(bytes);
    const inputs: Input[] = [];
    let at = 0;
    while (at < text.length) {
      if (this.pasted) {
        const end = text.indexOf(PASTE_END, at);
        // The closing mark may itself be split.
        const upTo = end === -1 ? Math.max(at, text.length - PASTE_END.length + 1) : end;
        this.pasted.push(text.slice(at, upTo));
        at = upTo;
        if (end === -1) break;
        inputs.push({ paste: this.pasted.join('') });
        this.pasted = undefined;
        at += PASTE_END.length;
        continue;
      }
      UNFINISHED.lastIndex = KEY.lastIndex = at;
      if (UNFINISHED.test(text)) break;
      const key = KEY.exec(text)?.[0] ?? text.slice(at);
      at += key.length;
      if (key === PASTE_START) this.pasted = [];
      else inputs.push({ key });
    }
    this.rest = text.slice(at);
    return inputs;
  }

  /** Takes what is waiting as complete. This is how a lone Esc is told from the start of a sequence. */
  flush(): Input[] {
    const { rest, pasted } = this;
    this.rest = '';
    this.pasted = undefined;
    if (pasted) return [{ paste: pasted.join('') + rest }];
    return rest === '' ? [] : [{ key: rest }];
  }
}
