import { run } from '../os/run.ts';
import { isInstalled } from '../os/search-path.ts';
import { Api } from './api.ts';
import { noForge, toolMissing } from './errors.ts';
import type { Forge } from './forge.ts';
import { GitHub } from './github/github.ts';
import { GitLab } from './gitlab/gitlab.ts';
import { GH, GLAB, hostNamedIn, runTool, type Tool, type ToolOptions } from './tools.ts';

const FORGES: { tool: Tool; open(api: Api): Forge }[] = [
  { tool: GH, open: (api) => new GitHub(api) },
  { tool: GLAB, open: (api) => new GitLab(api) },
];

/** The public hosts' other names, such as those that take ssh on port 443. */
const OTHER_NAME = /^(ssh|altssh|www)\.(?=git(hub|lab)\.com$)/;
const SSH_TIMEOUT_MS = 5000;

/** The forge of a repository. It uses no network, and never picks a host that the tool is not set up for. */
export async function forgeFor(site: URL, options: ToolOptions): Promise<Forge> {
  const direct = await forgeAt(site, options);
  if (direct) return direct;
  const real = await behindAlias(site, options);
  const aliased = real.host === site.host ? undefined : await forgeAt(real, options);
  if (aliased) return aliased;
  throw noForge(real);
}

async function forgeAt(site: URL, options: ToolOptions): Promise<Forge | undefined> {
  const { env } = options;
  const known = FORGES.find(({ tool }) => tool.publicHosts.test(site.host) || hostNamedIn(env, tool) === site.host);
  if (known && !(await isInstalled(known.tool.program, env, '/'))) throw toolMissing(known.tool);
  for (const { tool, open } of known ? [known] : FORGES)
    if (known || (await hasLogin(tool, site, options))) return open(new Api(tool, site, options));
  return undefined;
}

async function hasLogin(tool: Tool, site: URL, options: ToolOptions): Promise<boolean> {
  const { code, stdout } = await runTool(tool, site, tool.storedToken(site.host), options);
  return code === 0 && stdout.trim() !== '';
}

/** For a link. A company's alias is left alone, since it may stand for an address that serves only ssh. */
export async function publicSiteOf(site: URL, options: ToolOptions): Promise<URL> {
  const real = await behindAlias(site, options);
  return FORGES.some(({ tool }) => tool.publicHosts.test(real.host)) ? real : site;
}

/** The same repository on the host that the user's ssh config gives for that name. */
async function behindAlias(site: URL, { env, signal }: ToolOptions): Promise<URL> {
  const { stdout } = await run(['ssh', '-G', '--', site.hostname], { env, signal, timeoutMs: SSH_TIMEOUT_MS });
  const real = new URL(site);
  real.hostname = (/^hostname (.+)$/m.exec(stdout)?.[1] ?? site.hostname).replace(OTHER_NAME, '');
  return real;
}
