// scripts/build.js reads this file too, so it imports nothing.

/** For the server's command line. V8 accepts a compiled form only under the flags that saved it. */
export const SERVER_FLAGS = [
  // A small young generation keeps memory low; almost all that the server allocates dies at once.
  '--max-semi-space-size=2',
];
