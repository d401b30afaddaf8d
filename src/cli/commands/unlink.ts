import { realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { orAbsent } from '../../base/files.ts';
import type { CommandSpec } from '../command.ts';

export const unlink: CommandSpec = {
  usage: 'unlink <path>',
  summary: 'replace a linked file in this worktree with a copy of its own',
  example: 'spinney unlink .env',
  async run(invocation, { operands: [given = ''] }) {
    const absolute = resolve(invocation.folder, given);
    // Only the folder is resolved: the path itself is the link.
    const path = join((await orAbsent(realpath(dirname(absolute)))) ?? dirname(absolute), basename(absolute));
    const result = await invocation.call('unlink', { path });
    invocation.report(result, `${given} is now ${result.name}'s own copy.`);
  },
};
