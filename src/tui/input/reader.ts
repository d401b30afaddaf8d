import { type Input, InputDecoder } from './decoder.ts';

/** How long the rest of an escape sequence may take. A lone Esc is late by this much. */
const SEQUENCE_WAIT_MS = 15;
/** A paste whose end never comes must not swallow the keyboard for good. */
const PASTE_WAIT_MS = 5000;

/** Returns the function that takes the terminal's bytes. */
export function inputReader(onInput: (input: Input) => void): (bytes: Buffer) => void {
  const decoder = new InputDecoder();
  let timer: NodeJS.Timeout | undefined;
  let reads = 0;
  return (bytes) => {
    clearTimeout(timer);
    const read = ++reads;
    for (const input of decoder.push(bytes)) onInput(input);
    if (!decoder.awaiting) return;
    const flush = (): void => {
      if (read === reads) for (const input of decoder.flush()) onInput(input);
    };
    // Timers run before reads. If we were busy meanwhile, the rest may be waiting, and gets its turn first.
    timer = setTimeout(
      () => setImmediate(flush),
      decoder.awaiting === 'paste' ? PASTE_WAIT_MS : SEQUENCE_WAIT_MS,
    ).unref();
  };
}
