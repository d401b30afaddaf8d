import { inSandbox } from '../part.ts';
import type { Arena, Multiplexer, Pane } from './multiplexer.ts';

/** Runs a job on a multiplexer that has just started, and ends it afterwards. */
export function inArena<T>(multiplexer: Multiplexer, panes: Pane[], job: (arena: Arena) => Promise<T>): Promise<T> {
  return inSandbox(async (box) => {
    const arena = await multiplexer.start(box, panes);
    try {
      return await job(arena);
    } finally {
      await arena.close?.();
    }
  });
}

/** The same with several at once, each in a sandbox of its own. */
export function inArenas<T>(all: Multiplexer[], panes: Pane[], job: (arenas: Arena[]) => Promise<T>): Promise<T> {
  const [first, ...rest] = all;
  if (!first) return job([]);
  return inArena(first, panes, (arena) => inArenas(rest, panes, (others) => job([arena, ...others])));
}
