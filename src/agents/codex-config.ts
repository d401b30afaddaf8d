// Finds out how Codex is configured.
import { spawn } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parse } from 'smol-toml';
import { VERSION } from '../base/install.ts';
import { parseOrNothing } from '../base/state-file.ts';
import { homeOf } from '../base/user-folders.ts';
import { signal } from '../os/processes/process.ts';
import { takeOption } from './arguments.ts';
import type { AgentPlace, LaunchContext } from './profile.ts';

const PATIENCE_MS = 10_000;
const [GREETING, HOOKS, CONFIG, REQUIREMENTS] = [1, 2, 3, 4];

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

interface Reply {
  id?: number;
  result?: {
    data?: { hooks?: { key: string; source: string; currentHash: string }[] }[];
    config?: CodexConfig;
    requirements?: { allowedPermissionProfiles?: unknown } | null;
  };
}

/** Asks through its app server, which takes about a quarter of a second. It never fails. */
export async function askAppServer({ launcher, cwd, env }: LaunchContext, settingArgs: string[]): Promise<Answers> {
  const [program = '', ...args] = [...launcher, ...settingArgs, 'app-server'];
  // In a group of its own, since the command is usually a wrapper around the real program.
  const server = spawn(program, args, { cwd, env, detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
  const lines = createInterface({ input: server.stdout });
  const giveUp = (): void => lines.close();
  const timer = setTimeout(giveUp, PATIENCE_MS);
  server.on('error', giveUp).stdin.on('error', giveUp);
  const say = (message: object): boolean => server.stdin.write(`${JSON.stringify(message)}\n`);
  const answers = new Map<number | undefined, Reply['result']>();
  say({ id: GREETING, method: 'initialize', params: { clientInfo: { name: 'spinney', version: VERSION } } });
  for await (const line of lines) {
    const answer = parseOrNothing<Reply>(line) ?? {};
    // Whatever repeats our question is not Codex.
    if (answer.id === GREETING && !answer.result) break;
    answers.set(answer.id, answer.result);
    if ([HOOKS, CONFIG, REQUIREMENTS].every((id) => answers.has(id))) break;
    if (answer.id !== GREETING) continue;
    say({ method: 'initialized' });
    say({ id: HOOKS, method: 'hooks/list', params: { cwds: [cwd] } });
    say({ id: CONFIG, method: 'config/read', params: { cwd } });
    say({ id: REQUIREMENTS, method: 'configRequirements/read' });
  }
  clearTimeout(timer);
  server.stdin.end();
  server.stdout.destroy();
  if (server.pid && server.exitCode === null) signal(-server.pid, 'SIGTERM');

  const ours = answers.get(HOOKS)?.data?.[0]?.hooks?.filter(({ source }) => source === 'sessionFlags');
  const config = answers.get(CONFIG)?.config;
  return {
    hashes: ours && Object.fromEntries(ours.map(({ key, currentHash }) => [key, currentHash])),
    config: config && { ...config, isManaged: !!answers.get(REQUIREMENTS)?.requirements?.allowedPermissionProfiles },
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
export async function chosenProfile(context: LaunchContext): Promise<ConfigLayer> {
  const { value: name } = takeOption(context.args, '--profile', '-p');
  return name ? readConfig(join(codexHome(context), `${name}.config.toml`)) : {};
}
