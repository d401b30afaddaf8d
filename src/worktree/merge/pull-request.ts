import { SpinneyError } from '../../base/errors.ts';
import { nonEmptyLines } from '../../base/text.ts';
import type { Git } from '../../git/git.ts';
import { subjectOf } from './messages.ts';
import { lastWords, type RunProgram } from './programs.ts';

/** GitHub takes 65,536, and one argument can hold about twice as many bytes. */
const MAX_BODY_CHARS = 30_000;

export interface Proposal {
  branch: string;
  base: string;
}

/** The web address of a remote, without any user or password in it. */
function siteOf(remoteUrl: string): URL | undefined {
  const [, host, path] = /^(?:[^/@]+@)?([^/:]+):(?!\/\/)\/?(.+)$/.exec(remoteUrl) ?? [];
  const address = host ? `ssh://${host}/${path}` : remoteUrl;
  if (!URL.canParse(address)) return undefined;
  const { protocol, hostname, origin, pathname } = new URL(address);
  if (!hostname) return undefined;
  return new URL((protocol.startsWith('http') ? origin : `https://${hostname}`) + pathname.replace(/(\.git)?\/*$/, ''));
}

/** The page on which to open a pull request. GitHub's form is also Gitea's and Forgejo's. */
export function pullRequestLink(remoteUrl: string, proposal: Proposal): string | undefined {
  const site = siteOf(remoteUrl);
  if (!site) return undefined;
  const escaped = (name: string): string => name.split('/').map(encodeURIComponent).join('/');
  const [branch, base] = [escaped(proposal.branch), escaped(proposal.base)];
  if (site.hostname.includes('gitlab'))
    return `${site}/-/merge_requests/new?merge_request%5Bsource_branch%5D=${branch}&merge_request%5Btarget_branch%5D=${base}`;
  if (site.hostname.includes('bitbucket')) return `${site}/pull-requests/new?source=${branch}&dest=${base}`;
  return `${site}/compare/${base}...${branch}?expand=1`;
}

export async function linkFor(git: Git, remote: string, proposal: Proposal): Promise<string | undefined> {
  // The first has `insteadOf` applied, which may expand a short name, or lead to a mirror on disk.
  const urls = [await git.run(['remote', 'get-url', '--', remote]), await git.ask(['config', `remote.${remote}.url`])];
  return urls.map((url) => url && pullRequestLink(url, proposal)).find(Boolean);
}

/** Opens a pull request with `gh`, or finds the one that is open. Returns its address. */
export async function openPullRequest(
  { branch, base }: Proposal,
  { description, cwd, link }: { description: string; cwd: string; link?: string },
  run: RunProgram,
): Promise<string> {
  const title = subjectOf(description);
  const body = description.trim().slice(title.length).trim().slice(0, MAX_BODY_CHARS);
  const options = [`--head=${branch}`, `--base=${base}`, `--title=${title}`, `--body=${body}`];
  const ran = await run(['gh', 'pr', 'create', ...options], cwd, { GH_PROMPT_DISABLED: '1', GIT_TERMINAL_PROMPT: '0' });
  // It fails if there is one already, and names that.
  const url = ran.output
    .join('\n')
    .match(/https?:\/\/\S+\/pull\/\d+/g)
    ?.at(-1);
  if (url) return url;
  if (ran.exitCode === 0) return nonEmptyLines(ran.output.join('\n')).at(-1) ?? '';
  throw new SpinneyError(
    'pr-failed',
    `${branch} was pushed, but gh could not open a pull request.`,
    link ? `Put right what gh reports, or open it at ${link}` : 'Put right what gh reports, then push again.',
    lastWords(ran),
  );
}
