// Finds out how Codex is configured.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { homeOf } from '../../../base/user-folders.ts';
import { takeOption } from '../../arguments.ts';
import type { AgentPlace, LaunchContext, SettingsContext } from '../../profile.ts';
import { withAppServer } from './server.ts';

/** The sandbox's settings from before it had permission profiles. */
export interface OlderSandbox {
  writable_roots?: string[];
  network_access?: boolean;
  exclude_slash_tmp?: boolean;
  exclude_tmpdir_env_var?: boolean;
}

/** The part of its config that bears on a launch, with the user's `-c` options applied. */
export interface CodexConfig {
  developer_instructions?: string | null;
  shell_environment_policy?: { set?: Record<string, string> | null } | null;
  sandbox_mode?: string | null;
  sandbox_workspace_write?: OlderSandbox | null;
  default_permissions?: string | null;
  permissions?: Record<string, { extends?: string | null }> | null;
  mcp_servers?: Record<string, unknown> | null;
  projects?: Record<string, { trust_level?: string }> | null;
  /** An administrator says which permission profiles it may use. */
  isManaged: boolean;
}

export type ConfigLayer = Partial<CodexConfig>;

/** What only Codex can say. Each is unset if it would not. */
export interface Answers {
  /** The hash of each of our hooks, by its key. */
  hashes?: Record<string, string>;
  config?: CodexConfig;
}

interface HookList {
  data?: { hooks?: { key: string; source: string; currentHash: string }[] }[];
}

interface Requirements {
  requirements?: { allowedPermissionProfiles?: unknown } | null;
}

/** It never fails. */
export async function askAppServer(
  context: AgentPlace & Pick<LaunchContext, 'launcher'>,
  settingArgs: string[],
): Promise<Answers> {
  const { cwd } = context;
  const unanswered = (): undefined => undefined;
  const answers = await withAppServer(context, settingArgs, (ask) =>
    Promise.all([
      ask<HookList>('hooks/list', { cwds: [cwd] }).catch(unanswered),
      ask<{ config?: CodexConfig }>('config/read', { cwd }).catch(unanswered),
      ask<Requirements>('configRequirements/read').catch(unanswered),
    ]),
  ).catch(unanswered);
  const [hooks, read, required] = answers ?? [];
  const ours = hooks?.data?.[0]?.hooks?.filter(({ source }) => source === 'sessionFlags');
  return {
    hashes: ours && Object.fromEntries(ours.map(({ key, currentHash }) => [key, currentHash])),
    config: read?.config && { ...read.config, isManaged: !!required?.requirements?.allowedPermissionProfiles },
  };
}

export function codexHome({ env }: AgentPlace): string {
  return env.CODEX_HOME || join(homeOf(env), '.codex');
}

/** A file that is faulty is for Codex to report. */
export async function readConfig(path: string): Promise<ConfigLayer> {
  return readFile(path, 'utf8')
    .then(parse)
    .catch(() => ({}));
}

/** What `--profile` lays over the config, which Codex's app server will not read for us. */
export async function chosenProfile(context: SettingsContext): Promise<ConfigLayer> {
  const { value: name } = takeOption(context.args, '--profile', '-p');
  return name ? readConfig(join(codexHome(context), `${name}.config.toml`)) : {};
}
