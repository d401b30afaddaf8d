// scripts/build.js reads this file too, so it imports nothing.

/** For the server's command line. V8 accepts a compiled form only under the flags that saved it. */
export const SERVER_FLAGS = [
  // A small young generation keeps memory low; almost all that the server allocates dies at once.
  '--max-semi-space-size=2',
];

/** No one starts the UI for us, so it sets these on itself once it has loaded. A heap's sizes are fixed by then. */
export const UI_FLAGS = [
  // The young generation stays as small as it is.
  '--semi-space-growth-factor=1',
];
