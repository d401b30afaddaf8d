import type { PullRequestText } from '../../protocol/forge.ts';

/** Servers refuse a longer address. */
const MAX_LINK_CHARS = 8000;

interface Proposal extends Partial<PullRequestText> {
  branch: string;
  base: string;
  /** The project that it is for, and the fork that holds the branch, if that is another. */
  site: URL;
  fork?: URL;
  /** Where its name does not say so. */
  isGitLab?: boolean;
}

/** The page on which to open a pull request. GitHub's form is also Gitea's and Forgejo's. */
export function pullRequestLink(proposal: Proposal): string {
  const { site, fork, title, body } = proposal;
  const escaped = (name: string): string => name.replace(/[^/:]+/g, encodeURIComponent);
  const [branch, base] = [escaped(proposal.branch), escaped(proposal.base)];
  const filledIn = (link: string, titleField: string, bodyField: string): string => {
    const titled = title ? `${link}&${new URLSearchParams({ [titleField]: title })}` : link;
    const whole = body ? `${titled}&${new URLSearchParams({ [bodyField]: body })}` : titled;
    return whole.length <= MAX_LINK_CHARS ? whole : titled;
  };
  // These two start from the fork, and find its project themselves.
  if (proposal.isGitLab || site.hostname.includes('gitlab')) {
    const branches = `merge_request%5Bsource_branch%5D=${branch}&merge_request%5Btarget_branch%5D=${base}`;
    return filledIn(
      `${fork ?? site}/-/merge_requests/new?${branches}`,
      'merge_request[title]',
      'merge_request[description]',
    );
  }
  if (site.hostname.includes('bitbucket')) return `${fork ?? site}/pull-requests/new?source=${branch}&dest=${base}`;
  const head = fork ? `${escaped(fork.pathname.split('/')[1] ?? '')}:${branch}` : branch;
  return filledIn(`${site}/compare/${base}...${head}?expand=1`, 'title', 'body');
}
