import { unlessFailing } from './errors.ts';
import { HOME_VARIABLES } from './known-agents.ts';

export type Environment = Record<string, string>;

/** With any of these set, git acts on the repository that they name, whatever folder it runs in. */
const GIT_LOCATION = [
  'GIT_DIR',
  'GIT_WORK_TREE',
  'GIT_COMMON_DIR',
  'GIT_INDEX_FILE',
  'GIT_OBJECT_DIRECTORY',
  'GIT_ALTERNATE_OBJECT_DIRECTORIES',
  'GIT_QUARANTINE_PATH',
  'GIT_NAMESPACE',
  'GIT_PREFIX',
  'GIT_GRAFT_FILE',
  'GIT_SHALLOW_FILE',
  'GIT_IMPLICIT_WORK_TREE',
];

/** What tells a program which session it runs in. It must not be inherited by another session or a server. */
const SESSION_IDENTITY =
  /^SPINNEY_(SESSION|SESSION_ID|PROJECT|WORKTREE|BRANCH|PORT|PROMPT|IN_HOOK|IN_SETUP|IN_EDITOR|ADMIN_DIR|STATE_DIR|INSTRUCTIONS|HOOK|MCP)$/;

/** Copilot CLI sets it for a plugin's programs, and our hooks tell its payloads from other agents' by that. */
export const COPILOT_PLUGIN_VARIABLE = 'COPILOT_PLUGIN_ROOT';

const OF_THE_USER =
  /^(SPINNEY_|XDG_|DIRENV_|GIT_CONFIG)|^(HOME|SHELL|TMPDIR|GNUPGHOME|SSH_AUTH_SOCK|GIT_CEILING_DIRECTORIES|MISE_TRUSTED_CONFIG_PATHS)$/;

export const OF_THE_ACTIVE_VENV = /^(VIRTUAL_ENV(_PROMPT)?|_OLD_VIRTUAL_\w+|PIPENV_ACTIVE|POETRY_ACTIVE)$/;

/** Set for the git hooks that one of our operations runs. */
export const IN_HOOK_VARIABLE = 'SPINNEY_IN_HOOK';

/** Set for setup and checks. bin/git-shim takes any interest that those show in the hooks for an installer's. */
export const IN_SETUP: Environment = { SPINNEY_IN_SETUP: '1' };

/** In the state folder. With the slash, git makes no file of that name once the folder has gone. */
export const GIT_TRACE_FOLDER = 'spinney-git/commands/';

/** It names what is the user's or ours and not a project's, such as a login, even where that lies in a checkout. */
export function isUsersOwn(name: string): boolean {
  return OF_THE_USER.test(name) || HOME_VARIABLES.includes(name);
}

export function omitVariables(env: NodeJS.ProcessEnv, drop: (name: string) => boolean): Environment {
  const entries = Object.entries(env).filter(([name, value]) => value !== undefined && !drop(name));
  return Object.fromEntries(entries) as Environment;
}

/** These variables, for one session's agent alone, with a note of what they were. */
export function shadowing(env: Environment, variables: Environment): Environment {
  const before = Object.keys(variables).map((name) => [name, env[name] ?? null]);
  return { ...variables, SPINNEY_SHADOWED: JSON.stringify(before) };
}

/** Puts back what `shadowing` replaced. */
export function unshadow(env: NodeJS.ProcessEnv): void {
  const before: [string, string | null][] = unlessFailing(() => JSON.parse(env.SPINNEY_SHADOWED ?? '[]')) ?? [];
  for (const [name, value] of [...before, ['SPINNEY_SHADOWED', null] as const])
    if (value === null) delete env[name];
    else env[name] = value;
}

/** The environment, less whatever ties it to one checkout or one session. */
export function unbound(env: NodeJS.ProcessEnv): Environment {
  const tied = [...GIT_LOCATION, COPILOT_PLUGIN_VARIABLE];
  if (env.GIT_TRACE2?.endsWith(GIT_TRACE_FOLDER)) tied.push('GIT_TRACE2');
  const rest = omitVariables(env, (name) => tied.includes(name) || SESSION_IDENTITY.test(name));
  unshadow(rest);
  return rest;
}
