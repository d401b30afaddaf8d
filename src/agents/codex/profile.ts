import { join } from 'node:path';
import { GUARDED_TOOLS } from '../../guard/tools.ts';
import { notAsCommand, notAsShell } from '../arguments.ts';
import { HOOK_TIMEOUT_SECONDS, hookTable, RUNNER } from '../hooks.ts';
import { MCP_SERVER } from '../mcp.ts';
import type { Profile, Start } from '../profile.ts';
import { codexRefusals } from '../refusals.ts';
import { CODEX_RULES } from '../state/rules.ts';
import { headerOf, matching, writtenSince } from '../transcripts.ts';
import { type Survey, survey } from './app-server.ts';
import { chosenProfile, codexHome, sandboxFor } from './sandbox.ts';

const HOOKS = hookTable({
  runner: RUNNER,
  before: 'PreToolUse',
  after: 'PostToolUse',
  tools: GUARDED_TOOLS.codex,
  reported: ['SessionStart', 'UserPromptSubmit', 'PermissionRequest', 'Stop'],
  timeout: HOOK_TIMEOUT_SECONDS,
  guardOptions: { onFailure: 'block' },
});

/** JSON's strings and numbers are TOML's too. */
function toml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toml).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, each]) => `${JSON.stringify(key)}=${toml(each)}`)}}`;
}

const setting = (key: string, value: unknown): string[] => ['-c', `${key}=${toml(value)}`];

const HOOK_ARGS = Object.entries(HOOKS).flatMap(([event, groups]) => setting(`hooks.${event}`, groups));
const MCP_ARGS = setting('mcp_servers.spinney', {
  ...MCP_SERVER,
  env_vars: ['SPINNEY_PROJECT', 'SPINNEY_SESSION_ID', 'XDG_STATE_HOME'],
});
const REPLACES_GUARD = /^(--config=|-c=?)?hooks(\.PreToolUse)?\s*=/;

/** Its switch to trust all hooks would run the user's unreviewed ones too. Without hashes, it asks the user. */
function trustArgs(hashes: Record<string, string> = {}): string[] {
  const trusted = Object.entries(hashes).map(([key, hash]) => [key, { trusted_hash: hash }]);
  return trusted.length > 0 ? setting('hooks.state', Object.fromEntries(trusted)) : [];
}

/** The user's own `-c` options, which change what its config says. Not their hooks, which would pass for ours. */
function overridesIn(args: string[]): string[] {
  return args.flatMap((arg, at) => {
    const value = /^(-c|--config)$/.test(args[at - 1] ?? '') ? arg : /^(?:--config=|-c=?)(.+)/s.exec(arg)?.[1];
    return value && !/^\s*"?hooks\b/.test(value) ? ['-c', value] : [];
  });
}

/** This replaces a setting of the user's, so it is given only if we know theirs, and can add to it. */
async function instructionArgs(start: Start, { hashes = {}, config }: Survey): Promise<string[]> {
  if (!start.isolation || !config || Object.keys(hashes).length > 0) return [];
  const theirs = (await chosenProfile(start)).developer_instructions ?? config.developer_instructions ?? '';
  return setting('developer_instructions', `${theirs}\n\n${start.isolation.text}`.trim());
}

/** Its commands run in a login shell, whose profile may drop `spinney` and the worktree's own tools from the PATH. */
async function pathArgs(start: Start, { config }: Survey): Promise<string[]> {
  const { PATH } = start.env;
  const isTheirs = [config, await chosenProfile(start)].some((layer) => layer?.shell_environment_policy?.set?.PATH);
  return PATH && config && !isTheirs ? setting('shell_environment_policy.set.PATH', PATH) : [];
}

function whyUnguarded(args: string[], { hashes }: Survey): string | undefined {
  if (args.some((arg) => REPLACES_GUARD.test(arg))) return 'a -c option of yours replaces its hooks';
  const isOff =
    /--disable[= ]hooks\b|features\.hooks ?= ?false/.test(args.join(' ')) ||
    (hashes && Object.keys(hashes).length === 0);
  return isOff ? 'its hooks are turned off' : undefined;
}

export const codex: Profile = {
  promptArgs: (prompt) => ['--', notAsShell(prompt)],
  // A lone dash would mean its standard input.
  headlessArgs: (prompt) => ['--', prompt === '-' ? '- ' : prompt],
  async prepare(start) {
    const { beginning, args, cwd, isHeadless } = start;
    const found = await survey(start, [...HOOK_ARGS, ...overridesIn(args)]);
    const withoutHooks = whyUnguarded(args, found);
    const sandbox = found.config && (await sandboxFor(start, found.config, !withoutHooks));
    // Without -C, it offers to go back to the folder where the conversation began.
    const conversation = 'from' in beginning ? [beginning.kind, beginning.from.id, '-C', cwd] : [];
    // Our settings keep it off its shared server anyway. Unless told so, it warns of that.
    const alone = beginning.kind === 'asTyped' || args.includes('--no-daemon') ? [] : ['--no-daemon'];
    const subcommand = beginning.kind === 'asTyped' && args.includes('exec') ? [] : ['exec'];
    return {
      args: [
        ...(isHeadless ? subcommand : [...conversation, ...alone]),
        ...HOOK_ARGS,
        ...(start.withMcp ? MCP_ARGS : []),
        ...trustArgs(found.hashes),
        ...(await instructionArgs(start, found)),
        ...(await pathArgs(start, found)),
        ...Object.entries(sandbox?.settings ?? {}).flatMap(([key, value]) => setting(key, value)),
        ...(sandbox?.args ?? args),
      ],
      withoutHooks,
      opensGitFolder: sandbox?.opensGitFolder,
    };
  },
  asText: (prompt) => notAsShell(notAsCommand(prompt)),
  refusals: codexRefusals,
  hasHooks: true,
  // A resume or a fork ignores `developer_instructions`, which is why those serve only when hooks are off.
  isToldAt: ['SessionStart'],
  ownsConversation: /^(resume|fork)$/,
  async discover(since, place) {
    const sessions = join(codexHome(place), 'sessions');
    const all = await matching(sessions, [/^\d+$/, /^\d+$/, /^\d+$/, /^rollout-.*\.jsonl$/]);
    for (const transcript of await writtenSince(since, all)) {
      const { payload } = await headerOf<{ payload: { id: string; cwd: string; source: unknown } }>(transcript);
      if (payload?.cwd === place.cwd && ['cli', 'exec'].includes(String(payload.source)))
        return { id: payload.id, transcript };
    }
    return undefined;
  },
  rules: CODEX_RULES,
};
