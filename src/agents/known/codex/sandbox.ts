// Works out a sandbox for Codex in which git works.
import { join } from 'node:path';
import { isWithin } from '../../../base/files.ts';
import { takeOption } from '../../arguments.ts';
import type { GitAccess, LaunchContext } from '../../profile.ts';
import { type CodexConfig, type ConfigLayer, type OlderSandbox, readConfig } from './config.ts';

const WORKSPACE = ':workspace';
const WORKSPACE_MODE = 'workspace-write';
const OUR_PROFILE = 'spinney';

/** A conversation remembers the name of our profile, and loads only where that is defined. Each launch defines it anew. */
export const PROFILE_STAND_IN = {
  default_permissions: OUR_PROFILE,
  [`permissions.${OUR_PROFILE}`]: { extends: ':read-only' },
};

interface Sandbox {
  /** Config keys and their values. */
  settings: Record<string, unknown>;
  /** The user's arguments, less one that the settings replace. */
  args: string[];
  opensGitFolder?: boolean;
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
  const closed = access.readOnly.filter((path) => open.some((folder) => isWithin(path, folder)));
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
