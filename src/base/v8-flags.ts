// scripts/build.js reads this file too, so it imports nothing.

/** Without these, V8 collects all garbage soon after a start that has made little. It still does so after heavy work. */
const QUIET_START = ['--no-memory-reducer-for-small-heaps', '--initial-old-space-size=32'];
/** Node does not promise to keep them, and will not start with a flag that it lacks. */
const LAST_NODE_TRIED = 26;

/** For the server's command line. V8 accepts a compiled form only under the flags that saved it. */
export const SERVER_FLAGS = [
  // A small young generation keeps memory low; almost all that the server allocates dies at once.
  '--max-semi-space-size=2',
  ...(Number.parseInt(process.versions.node, 10) <= LAST_NODE_TRIED ? QUIET_START : []),
];
