import { useEffect, useState } from 'react';

/** A key that comes sooner than this after an item was pressed before the user could have seen that. */
const SEEING_MS = 400;
/** A key that is held down starts to repeat within this time. Letters of one sentence come closer together. */
const REPEAT_MS = 800;

/** A user who did not expect the change may be about to answer what they have just read. */
const NOTICING_MS = 2500;

/** Why keys that answer do nothing just now: the item is new, a key has just answered, or words are being typed. */
export type Doubt = 'new' | 'answered' | 'typing';

export interface Steadiness {
  /** Unset once what is shown has been there long enough, with the keyboard at rest, for a key to be meant for it. */
  doubt?: Doubt;
  raise(doubt: Doubt): void;
}

/** `shown` names what is on the screen. */
export function useSteady(shown: string, isSudden: boolean): Steadiness {
  const [wait, setWait] = useState({ shown, until: performance.now() + SEEING_MS, doubt: 'new' as Doubt | undefined });
  const raise = (doubt: Doubt, ms = doubt === 'new' ? SEEING_MS : REPEAT_MS): void =>
    setWait((last) => ({
      shown,
      until: Math.max(last.until, performance.now() + ms),
      doubt: doubt === 'new' ? (last.doubt ?? doubt) : doubt,
    }));
  if (wait.shown !== shown) raise('new', isSudden ? NOTICING_MS : SEEING_MS);
  useEffect(() => {
    if (!wait.doubt) return;
    const end = (): void => setWait((now) => (now === wait ? { ...wait, doubt: undefined } : now));
    const timer = setTimeout(end, wait.until - performance.now()).unref();
    return () => clearTimeout(timer);
  }, [wait]);
  return { doubt: wait.doubt, raise };
}
