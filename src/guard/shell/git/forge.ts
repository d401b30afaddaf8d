// What the command lines of GitHub and GitLab can do to branches and to git's settings.
import type { Denial } from '../../tool-call.ts';
import { Options } from '../options.ts';
import type { Run } from '../state.ts';
import { REPOSITORY_SETTINGS, USER_SETTINGS } from './judge-settings.ts';

const VALUED = '-R --repo -X --method -f --raw-field -F --field -H --header --input -q --jq --hostname';
const BRANCH_ENDPOINT =
  /\/(git\/refs\/heads\/|contents\/|repository\/(branches|files)\/|merge(s|-upstream)?$|(rename|update-branch)$)/;
const REPOSITORY_IN_PATH = /(?:^\/?repos|^https:\/\/[^/]+)\/([\w.-]+\/[\w.-]+)\//;
const BRANCH_MUTATION = /\b(mergePullRequest|enablePullRequestAutoMerge|mergeBranch|updateRefs?|deleteRef)\b/;

const MOVES_BRANCH: Denial = {
  reason: 'It would move or delete a branch on the remote, which is for the user to decide.',
  hint: 'Push your own branch and open a pull request, then tell the user that it is ready.',
};

function denialOf(options: Options, { args }: Run): Denial | undefined {
  const [noun, verb = ''] = options.operands;
  const command = `${noun} ${verb}`;
  if (/^(pr merge|mr (merge|accept)|repo (sync|delete))$/.test(command)) return MOVES_BRANCH;
  if (command === 'pr close' && options.has('-d --delete-branch')) return MOVES_BRANCH;
  // With no number, these act on the branch that is checked out.
  if (/^(pr update-branch|mr rebase)$/.test(command) && options.operands.length > 2) return MOVES_BRANCH;
  if (command === 'repo set-default' && !options.has('-v --view')) return REPOSITORY_SETTINGS;
  if (/^repo (fork|create)$/.test(command) && options.has('--remote --source')) return REPOSITORY_SETTINGS;
  if (command === 'auth setup-git') return USER_SETTINGS;
  if (noun !== 'api') return undefined;
  if (verb === 'graphql') return BRANCH_MUTATION.test(args.join(' ')) ? MOVES_BRANCH : undefined;
  const method = options.value('-X --method') ?? (options.has('-f --raw-field -F --field --input') ? 'POST' : 'GET');
  return method.toUpperCase() !== 'GET' && BRANCH_ENDPOINT.test(verb) ? MOVES_BRANCH : undefined;
}

/**
 * Undefined for a call that is harmless in any repository. Unless it names a `repository`, as in `OWNER/NAME`, it acts
 * on the one that it runs in.
 */
export function forgeCallOf(run: Run): { denial: Denial; repository?: string } | undefined {
  const options = new Options(run.args, { valued: VALUED });
  const denial = options.has('--help') ? undefined : denialOf(options, run);
  const repository = options.value('-R --repo') ?? REPOSITORY_IN_PATH.exec(options.operands.at(-1) ?? '')?.[1];
  return denial && { denial, repository };
}
