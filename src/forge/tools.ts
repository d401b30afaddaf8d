import { omit } from 'es-toolkit';
import { type RunResult, run } from '../os/run.ts';

/** A forge's command-line program, which holds the user's login. */
export interface Tool {
  forge: 'GitHub' | 'GitLab';
  program: 'gh' | 'glab';
  homepage: string;
  /** The forge's own hosts, which need no setting up. */
  publicHosts: RegExp;
  /** The variables that name a company's own server, the strongest first. */
  hostVariables: string[];
  /** Those that hold a token, which the tool would send to this host even if it is meant for another. */
  strayTokens(host: string, named: string | undefined): string[];
  /** The arguments that print the token that is stored for a host. They need no network. */
  storedToken(host: string): string[];
  /** What sends it to this site, and keeps it from asking, paging, updating and reporting. */
  variablesFor(site: URL): NodeJS.ProcessEnv;
}

export interface ToolOptions {
  /** The user's, with their PATH and logins. */
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

export const GH: Tool = {
  forge: 'GitHub',
  program: 'gh',
  homepage: 'https://cli.github.com',
  publicHosts: /^github\.com$/,
  hostVariables: ['GH_HOST'],
  strayTokens: (host, named) =>
    host === named || host === 'github.com'
      ? []
      : ['GH_TOKEN', 'GITHUB_TOKEN', 'GH_ENTERPRISE_TOKEN', 'GITHUB_ENTERPRISE_TOKEN'],
  storedToken: (host) => ['auth', 'token', `--hostname=${host}`],
  variablesFor: ({ host }) => ({
    GH_HOST: host,
    GH_PROMPT_DISABLED: '1',
    GH_NO_UPDATE_NOTIFIER: '1',
    GH_TELEMETRY: 'false',
  }),
};

export const GLAB: Tool = {
  forge: 'GitLab',
  program: 'glab',
  homepage: 'https://gitlab.com/gitlab-org/cli',
  publicHosts: /^gitlab\.com$/,
  hostVariables: ['GITLAB_HOST', 'GITLAB_URI', 'GL_HOST'],
  strayTokens: (host, named = 'gitlab.com') =>
    host === named ? [] : ['GITLAB_TOKEN', 'GITLAB_ACCESS_TOKEN', 'OAUTH_TOKEN', 'GITLAB_API_HOST'],
  storedToken: (host) => ['config', 'get', 'token', `--host=${host}`],
  variablesFor: ({ host }) => ({
    GITLAB_HOST: host,
    GLAB_NO_PROMPT: '1',
    GLAB_CHECK_UPDATE: 'false',
    GLAB_SEND_TELEMETRY: 'false',
  }),
};

const TIMEOUT_MS = 60_000;
/** These would mix colours or traces into an answer. */
const NOISY = ['GH_FORCE_TTY', 'CLICOLOR_FORCE', 'GH_DEBUG', 'GLAB_DEBUG', 'GLAB_DEBUG_HTTP', 'DEBUG'];

/** The server that the user's environment points the tool at. */
export function hostNamedIn(env: NodeJS.ProcessEnv, { hostVariables }: Tool): string | undefined {
  const named = hostVariables.map((name) => env[name]).find(Boolean);
  return named?.replace(/^https?:\/\/|\/.*$/g, '').toLowerCase();
}

/** Runs outside any repository, so that no file of a project can redirect the tool. */
export function runTool(
  tool: Tool,
  site: URL,
  args: string[],
  { env, signal, input }: ToolOptions & { input?: string },
): Promise<RunResult> {
  const kept = omit(env, [...NOISY, ...tool.strayTokens(site.host, hostNamedIn(env, tool))]);
  const quiet = { ...kept, ...tool.variablesFor(site), NO_COLOR: '1', DO_NOT_TRACK: '1' };
  return run([tool.program, ...args], { env: quiet, input, signal, detached: true, timeoutMs: TIMEOUT_MS });
}
