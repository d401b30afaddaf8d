import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { parse } from 'smol-toml';
import { isWithin } from '../../base/files.ts';
import { homeOf } from '../../base/user-folders.ts';
import { takeOption } from '../arguments.ts';
import type { AgentPlace, GitAccess, Isolation, LaunchContext } from '../profile.ts';
import type { CodexConfig, ConfigLayer } from './app-server.ts';

const WORKSPACE = ':workspace';
const WORKSPACE_MODE = 'workspace-write';
const OUR_PROFILE = 'spinney';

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

function takeEither(args: string[], long: string, short: string): ReturnType<typeof takeOption> {
  const first = takeOption(args, long);
  const second = takeOption(first.rest, short);
  return { value: second.value ?? first.value, rest: second.rest };
}

/** A file that is faulty is for Codex to report. */
async function readConfig(path: string): Promise<ConfigLayer> {
  return readFile(path, 'utf8')
    .then(parse)
    .catch(() => ({}));
}

/** What `--profile` lays over the config, which Codex's app server will not read for us. */
export async function chosenProfile(context: LaunchContext): Promise<ConfigLayer> {
  const { value: name } = takeEither(context.args, '--profile', '-p');
  return name ? readConfig(join(codexHome(context), `${name}.config.toml`)) : {};
}

function trustOf(
  { cwd }: LaunchContext,
  { worktree, mainCheckout }: Isolation,
  config: CodexConfig,
): string | undefined {
  return [cwd, worktree, mainCheckout].map((path) => config.projects?.[path]?.trust_level).find(Boolean);
}

function writesWorkspace(profile: string, { permissions }: CodexConfig): boolean {
  const seen = new Set<string>();
  let name: string | null | undefined = profile;
  for (; name && name !== WORKSPACE && !seen.has(name); name = permissions?.[name]?.extends) seen.add(name);
  return name === WORKSPACE;
}

/** Only a permission profile can close a path inside an open folder. It ignores the older settings, so it restates them. */
function permissionProfile(base: string, access: GitAccess, config: CodexConfig): object {
  const older = (!config.default_permissions && config.sandbox_workspace_write) || {};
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
  const trust = trustOf(context, isolation, reported);
  // It reads a project's config only once the user has trusted it, which may be in a moment.
  const project = trust ? {} : await readConfig(join(cwd, '.codex/config.toml'));
  const older = { ...reported.sandbox_workspace_write, ...chosen.sandbox_workspace_write };
  const config = {
    ...reported,
    sandbox_mode: reported.sandbox_mode ?? chosen.sandbox_mode,
    sandbox_workspace_write: older,
  };
  const mayBeOverruled = [chosen, project].some(
    (layer) => layer.default_permissions || (layer.sandbox_mode ?? WORKSPACE_MODE) !== WORKSPACE_MODE,
  );

  const { value: flag, rest } = takeEither(args, '--sandbox', '-s');
  const named = flag ? undefined : config.default_permissions;
  const mode = flag ?? config.sandbox_mode;
  // Where trust is still open, the terminal asks first. A headless run would be read-only.
  const writesByDefault = trust ? trust === 'trusted' : !context.isHeadless || (context.isOwnTask && isGuarded);
  const writes = named ? writesWorkspace(named, config) : mode ? mode === WORKSPACE_MODE : writesByDefault;
  // These count where the profile does not, as after the user has chosen another mode in the session.
  const roots = [...(config.sandbox_workspace_write?.writable_roots ?? []), ...access.writable];
  const settings = { 'sandbox_workspace_write.writable_roots': roots };
  if (!writes || config.isManaged || (mayBeOverruled && !flag)) return { settings, args };
  const profile = permissionProfile(named ?? WORKSPACE, access, { ...config, default_permissions: named });
  return {
    settings: { ...settings, default_permissions: OUR_PROFILE, [`permissions.${OUR_PROFILE}`]: profile },
    args: rest,
    opensGitFolder: access.lockFolder !== undefined,
  };
}
