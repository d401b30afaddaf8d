// Call these once all is loaded, since a changed flag voids compiled forms. Set while running, a flag that this release of
// Node lacks is only a warning.

import { setFlagsFromString } from 'node:v8';

/** How much of a function V8 runs, in bytes of its code, before it thinks of optimising it. Its own figure is 135,168. */
const BUDGETS = {
  /** A key's code is short, and would otherwise be optimised only after thousands of keys. */
  soon: 1000,
  /** For a process that mostly waits, where optimising costs more than it saves. */
  late: 4_000_000,
};

export function tuneV8(optimise: keyof typeof BUDGETS): void {
  // It would let garbage pile up to three times what is in use.
  setFlagsFromString('--heap-growing-percent=50');
  // The young generation is small, and waking other threads for it costs more than the work.
  setFlagsFromString('--no-parallel-scavenge');
  // Later releases lack the flag, and have a cheaper compiler for code that is only warm.
  if (process.versions.node.startsWith('20.')) setFlagsFromString(`--interrupt-budget=${BUDGETS[optimise]}`);
}
