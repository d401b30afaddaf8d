import { type Input, InputDecoder, type Reply } from './decoder.ts';

/** How long the rest of an escape sequence may take. A lone Esc is late by this much. */
const KEY_WAIT_MS = 15;
/** And by this much more while the terminal owes us replies, since it may be the start of one. */
const REPLY_WAIT_MS = 250;
/** A paste or a sequence whose end never comes must not swallow the keyboard for good. */
const END_WAIT_MS = 5000;

export interface Listener {
  onInput(input: Input): void;
  onReply(reply: string): void;
  isReplyDue(): boolean;
}

/** Returns the function that takes the terminal's bytes. */
export function inputReader(listener: Listener): (bytes: Buffer) => void {
  const decoder = new InputDecoder();
  let timer: NodeJS.Timeout | undefined;
  let reads = 0;
  /** What the decoder holds is a key, unless the next read makes a reply of it. */
  let isOverdue = false;

  const deliver = (inputs: (Input | Reply)[]): void => {
    for (const input of inputs) {
      if ('reply' in input) listener.onReply(input.reply);
      else listener.onInput(input);
    }
  };
  const flush = (): void => {
    isOverdue = false;
    deliver(decoder.flush());
  };
  const unlessMoreIsRead = (waitMs: number, action: () => void): void => {
    const read = reads;
    // Timers run before reads. If we were busy meanwhile, the rest may be waiting, and gets its turn first.
    timer = setTimeout(() => setImmediate(() => read === reads && action()), waitMs).unref();
  };
  const decide = (): void => {
    isOverdue = listener.isReplyDue();
    if (isOverdue) unlessMoreIsRead(REPLY_WAIT_MS, flush);
    else flush();
  };

  return (bytes) => {
    clearTimeout(timer);
    reads++;
    if (isOverdue && !decoder.mayStartReplyWith(bytes)) flush();
    isOverdue = false;
    deliver(decoder.push(bytes));
    if (decoder.awaiting === 'key') unlessMoreIsRead(KEY_WAIT_MS, decide);
    else if (decoder.awaiting) unlessMoreIsRead(END_WAIT_MS, flush);
  };
}
