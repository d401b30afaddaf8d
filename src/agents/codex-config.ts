// Finds out how Codex is configured, and works out a sandbox in which git works.
import { spawn } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { parse } from 'smol-toml';
import { isWithin } from '../base/files.ts';
import { VERSION } from '../base/install.ts';
import { parseOrNothing } from '../base/state-file.ts';
import { homeOf } from '../base/user-folders.ts';
import { signal } from '../os/processes/process.ts';
import { takeOption } from './arguments.ts';
import type { AgentPlace, GitAccess, LaunchContext } from './profile.ts';

const WORKSPACE = ':workspace';
const WORKSPACE_MODE = 'workspace-write';
const OUR_PROFILE = 'spinney';
const PATIENCE_MS = 10_000;
const [GREETING, HOOKS, CONFIG, REQUIREMENTS] = [1, 2, 3, 4];

/** The sandbox's settings from before it had permission profiles. */
interface OlderSandbox {
  writable_roots?: string[];
  network_access?: boolean;
  exclude_slash_tmp?: boolean;
  exclude_tmpdir_env_var?: boolean;
}

/** The part of its config that bears on a launch, with the user's `-c` options applied. */
interface CodexConfig {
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

interface Sandbox {
  /** Config keys and their values. */
  settings: Record<string, unknown>;
  /** The user's arguments, less one that the settings replace. */
  args: string[];
  opensGitFolder?: boolean;
}

export function codexHome({ env }: AgentPlace): string {
  return env.CODEX_HOME || join(homeOf(env), '.codex');
}

/** A file that is faulty is for Codex to report. */
async function readConfig(path: string): Promise<ConfigLayer> {
  return readFile(path, 'utf8')
    .then(parse)
    .catch(() => ({}));
}

/** What `--profile` lays over the config, which Codex's app server will not read for us. */
export async function chosenProfile(context: LaunchContext): Promise<ConfigLayer> {
  const { value: name } = takeOption(context.args, '--profile', '-p');
  return name ? readConfig(join(codexHome(context), `${name}.config.toml`)) : {};
}

function writesWorkspace(profile: string, { permissions }: CodexConfig): boolean {
  const seen = new Set<string>();
  let name: string | null | undefined = profile;
  for (; name && name !== WORKSPACE && !seen.has(name); name = permissions?.[name]?.extends) seen.add(name);
  return name === WORKSPACE;
}

/** Only a permission profile can close a path inside an open folder. It ignores the older settings, so it restates them. */
function permissionProfile(base: string, access: GitAccess, older: OlderSandbox): object {
  const { admin, lockFolder } = access;
  const open = [...(older.writable_roots ?? []), ...(lockFolder ? [lockFolder, admin] : access.writable)];
  const closed = [
    ...[admin, lockFolder ?? dirname(dirname(admin))].map((folder) => join(folder, 'config.worktree')),
    ...access.readOnly,
  ].filter((path) => open.some((folder) => isWithin(path, folder)));
  if (older.exclude_slash_tmp) closed.push(':slash_tmp');
  if (older.exclude_tmpdir_env_var) closed.push(':tmpdir');
  return {
    extends: base,
    filesystem: Object.fromEntries([...closed.map((path) => [path, 'read']), ...open.map((path) => [path, 'write'])]),
    ...(older.network_access && { network: { enabled: true } }),
  };
}

/** Lets git work in a sandbox that may write the worktree. A read-only sandbox, or none, stays as the user has it. */
export async function sandboxFor(
  context: LaunchContext,
  reported: CodexConfig,
  chosen: ConfigLayer,
  isGuarded: boolean,
): Promise<Sandbox> {
  const { isolation, args, cwd } = context;
  const access = await isolation?.gitAccess?.();
  if (!isolation || !access) return { settings: {}, args };
  const places = [cwd, isolation.worktree, isolation.mainCheckout];
  const trust = places.map((path) => reported.projects?.[path]?.trust_level).find(Boolean);
  // It reads a project's config only once the user has trusted it, which may be in a moment.
  const project = trust ? {} : await readConfig(join(cwd, '.codex/config.toml'));
  const older = { ...reported.sandbox_workspace_write, ...chosen.sandbox_workspace_write };
  const mayBeOverruled = [chosen, project].some(
    (layer) => layer.default_permissions || (layer.sandbox_mode ?? WORKSPACE_MODE) !== WORKSPACE_MODE,
  );

  const { value: flag, rest } = takeOption(args, '--sandbox', '-s');
  const named = flag ? undefined : reported.default_permissions;
  const mode = flag ?? reported.sandbox_mode ?? chosen.sandbox_mode;
  // Where trust is still open, the terminal asks first. A headless run would be read-only.
  const writesByDefault = trust ? trust === 'trusted' : !context.isHeadless || (context.isOwnTask && isGuarded);
  const writes = named ? writesWorkspace(named, reported) : mode ? mode === WORKSPACE_MODE : writesByDefault;
  // These count where the profile does not, as after the user has chosen another mode in the session.
  const roots = [...(older.writable_roots ?? []), ...access.writable];
  const settings = { 'sandbox_workspace_write.writable_roots': roots };
  if (!writes || reported.isManaged || (mayBeOverruled && !flag)) return { settings, args };
  const profile = permissionProfile(named ?? WORKSPACE, access, named ? {} : older);
  return {
    settings: { ...settings, default_permissions: OUR_PROFILE, [`permissions.${OUR_PROFILE}`]: profile },
    args: rest,
    opensGitFolder: access.lockFolder !== undefined,
  };
}
