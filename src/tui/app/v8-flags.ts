import { setFlagsFromString } from 'node:v8';

/** The first screens are drawn by then. */
const START_MS = 1000;

/** No one starts the UI for us, so it sets V8's flags itself. Call it once all is loaded: a changed flag voids compiled forms. */
export function setV8Flags(): void {
  // The young generation stays as small as it is.
  setFlagsFromString('--semi-space-growth-factor=1');
  // To optimise code that is about to cool down would take a core from the first frame.
  setFlagsFromString('--no-turbofan');
  setTimeout(() => setFlagsFromString('--turbofan'), START_MS).unref();
}
