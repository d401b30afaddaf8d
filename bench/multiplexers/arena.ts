import { cleaningUp } from '../clean-up.ts';
import { inSandbox } from '../part.ts';
import type { Arena, Multiplexer, Pane } from './multiplexer.ts';

/** Runs a job on a multiplexer that has just started, and ends it afterwards. */
export function inArena<T>(multiplexer: Multiplexer, panes: Pane[], job: (arena: Arena) => Promise<T>): Promise<T> {
  return inSandbox((box) => {
    const starting = multiplexer.start(box, panes);
    // One that fails to start has ended itself.
    const close = async (): Promise<void> => (await starting.catch(() => undefined))?.close?.();
    return cleaningUp(close, async () => job(await starting));
  });
}

/** The same with several at once, each in a sandbox of its own. */
export function inArenas<T>(all: Multiplexer[], panes: Pane[], job: (arenas: Arena[]) => Promise<T>): Promise<T> {
  const [first, ...rest] = all;
  if (!first) return job([]);
  return inArena(first, panes, (arena) => inArenas(rest, panes, (others) => job([arena, ...others])));
}
