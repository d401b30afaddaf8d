import { SpinneyError } from '../../base/errors.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { subjectOf } from '../merge/messages.ts';
import type { RunProgram } from '../repository.ts';
import { outputTail } from '../repository.ts';

/** GitHub takes 65,536, and one argument can hold about twice as many bytes. */
const MAX_BODY_CHARS = 30_000;
const OTHER_FORGES = /gitlab|bitbucket|codeberg|gitea|forgejo|sr\.ht|azure/;

interface Proposal {
  branch: string;
  base: string;
  /** The project that it is for, and the fork that holds the branch, if that is another. */
  site?: URL;
  fork?: URL;
}

/** As in "owner:branch", for a branch in a fork. */
function headOf({ branch, fork }: Proposal): string {
  return fork ? `${fork.pathname.split('/')[1]}:${branch}` : branch;
}

/** The page on which to open a pull request. GitHub's form is also Gitea's and Forgejo's. */
export function pullRequestLink(proposal: Proposal): string | undefined {
  const { site, fork = site } = proposal;
  if (!site) return undefined;
  const escaped = (name: string): string => name.replace(/[^/:]+/g, encodeURIComponent);
  const [branch, base] = [escaped(proposal.branch), escaped(proposal.base)];
  // These two start from the fork, and find its project themselves.
  if (site.hostname.includes('gitlab'))
    return `${fork}/-/merge_requests/new?merge_request%5Bsource_branch%5D=${branch}&merge_request%5Btarget_branch%5D=${base}`;
  if (site.hostname.includes('bitbucket')) return `${fork}/pull-requests/new?source=${branch}&dest=${base}`;
  return `${site}/compare/${base}...${escaped(headOf(proposal))}?expand=1`;
}

/** Undefined where its name does not say, as for a company's own server. */
export function isOnGitHub({ site }: Proposal): boolean | undefined {
  if (site?.hostname.includes('github')) return true;
  return site && OTHER_FORGES.test(site.hostname) ? false : undefined;
}

/** Opens a pull request with `gh`, or finds the one that is open. Returns its address. */
export async function openPullRequest(
  proposal: Proposal,
  { description, cwd, namesProject }: { description: string; cwd: string; namesProject: boolean },
  run: RunProgram,
): Promise<string> {
  const { branch, base, site } = proposal;
  const link = pullRequestLink(proposal);
  const title = subjectOf(description);
  const body = description.trim().slice(title.length).trim().slice(0, MAX_BODY_CHARS);
  // A name without a dot, or with a tail, is an alias in the user's ssh config.
  const host = site && /\.[a-z]+$/.test(site.hostname) ? `${site.host}/` : '';
  const project = site && namesProject ? [`--repo=${host}${site.pathname.slice(1)}`] : [];
  const options = [...project, `--head=${headOf(proposal)}`, `--base=${base}`, `--title=${title}`, `--body=${body}`];
  const ran = await run(['gh', 'pr', 'create', ...options], cwd, { GH_PROMPT_DISABLED: '1', GIT_TERMINAL_PROMPT: '0' });
  const output = ran.output.join('\n');
  // It fails if there is one already, and names that.
  const url = output.match(/https?:\/\/\S+\/pull\/\d+/g)?.at(-1);
  if (url) return url;
  if (ran.exitCode === 0) return nonEmptyLines(output).at(-1) ?? '';
  throw new SpinneyError(
    'pr-failed',
    `${branch} was pushed, but gh could not open a pull request.`,
    link ? `Put right what gh reports, or open it at ${link}` : 'Put right what gh reports, then push again.',
    outputTail(ran),
  );
}
