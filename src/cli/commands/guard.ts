import type { CommandSpec } from '../command.ts';

/** A bare `spinney guard` never gets here: main.ts runs it without loading the other commands. */
export const guard: CommandSpec = {
  usage: 'guard',
  summary: "check an agent's tool call, given as JSON on stdin (a pre-tool hook)",
  example: 'spinney guard < payload.json',
  async run() {
    await (await import('../../guard/run.ts')).runGuard();
  },
};
