import type { Environment } from '../base/environment.ts';
import type { AgentSettings } from '../config/schema.ts';

export interface Profile {
  command: string[];
  /** The first prompt travels as an argument: typed into a program that is still starting, it would be lost. */
  promptArgs: (prompt: string) => string[];
}

export const SHELL = 'shell';

/** In the order in which the default agent is looked for. */
function builtIn(env: Environment): Record<string, Profile> {
  return {
    // Even after `--`, Claude Code runs a one-word prompt that names a subcommand. A trailing space stops that.
    claude: { command: ['claude'], promptArgs: (prompt) => ['--', /\s/.test(prompt) ? prompt : `${prompt} `] },
    codex: { command: ['codex'], promptArgs: (prompt) => ['--', prompt] },
    gemini: { command: ['gemini'], promptArgs: (prompt) => [`--prompt-interactive=${prompt}`] },
    // A prompt is prose, so a shell never gets to run it.
    [SHELL]: { command: [env.SHELL || '/bin/sh'], promptArgs: () => [] },
  };
}

/** The built-in profiles, changed and added to by the `agents` setting. */
export function profilesFor(custom: Record<string, AgentSettings>, env: Environment): Map<string, Profile> {
  const profiles = new Map(Object.entries(builtIn(env)));
  for (const [name, { command, args = [], promptArgs }] of Object.entries(custom)) {
    const base = profiles.get(name) ?? { command: [name], promptArgs: () => [] };
    profiles.set(name, {
      command: [...(command ?? base.command), ...args],
      promptArgs: promptArgs
        ? (prompt) => promptArgs.map((arg) => arg.split('{prompt}').join(prompt))
        : base.promptArgs,
    });
  }
  return profiles;
}
