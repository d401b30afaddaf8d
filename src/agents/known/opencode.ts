import { parse } from 'jsonc-parser';
import { takeOption } from '../arguments.ts';
import { modelOption } from '../modes.ts';
import type { Profile } from '../profile.ts';

/** For its first generation. It cannot be resumed: its `--continue` may take another worktree's conversation. */
export const opencode: Profile = {
  promptArgs: (prompt) => [`--prompt=${prompt}`],
  withModel: modelOption('--model', '-m'),
  planning: {
    // Its planner asks before an edit, which `--auto` would answer.
    withArgs: (args) => ['--agent=plan', ...takeOption(args, '--agent').rest.filter((arg) => arg !== '--auto')],
  },
  prepare({ args, isolation, env }) {
    if (!isolation) return { args };
    const config: { instructions?: string[] } = { ...parse(env.OPENCODE_CONFIG_CONTENT ?? '') };
    const instructions = [...(config.instructions ?? []), isolation.file];
    return { args, env: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, instructions }) } };
  },
  isUntested: true,
};
