// Which of the repository's own refs a git command would write, beside the branch that it runs on.

import { Options, type Syntax } from '../options.ts';
import { type Arg, known } from '../state.ts';
import type { GitCall } from './call.ts';

export interface RefChange {
  /** In full. It may hold a `*`. */
  ref: Arg;
  /** `create` fails if the ref is there, `set` does not mind, and `change` is meant for one that is. */
  kind: 'create' | 'set' | 'change';
}

export const REBASE_SYNTAX: Syntax = { valued: '--onto -x --exec -s --strategy -X --strategy-option -C --empty' };
export const WORKTREE_SYNTAX: Syntax = { valued: '-b -B --reason --expire' };
export const BRANCH_SYNTAX: Syntax = {
  valued: '-u --set-upstream-to --contains --no-contains --merged --no-merged --points-at --sort --format',
};
const FETCH_SYNTAX: Syntax = {
  valued: `--refmap --depth --deepen --shallow-since --shallow-exclude --upload-pack --negotiation-tip -j --jobs -o
    --server-option --filter -s --strategy -X --strategy-option`,
};
const FILTER_SYNTAX: Syntax = {
  valued: `--setup --env-filter --tree-filter --index-filter --parent-filter --msg-filter --commit-filter -d
    --tag-name-filter --subdirectory-filter --original --state-branch`,
};

export const EVERY_BRANCH = 'refs/heads/*';
const ALL: RefChange[] = [{ ref: EVERY_BRANCH, kind: 'change' }];

/** A name as git reads it where a branch is expected. */
export function fullName(name: Arg): Arg {
  if (name === undefined || name.startsWith('refs/')) return name;
  return /^(heads|tags|remotes)\//.test(name) ? `refs/${name}` : `refs/heads/${name}`;
}

function branches(names: Arg[], kind: RefChange['kind']): RefChange[] {
  // Such as `@{-1}`, which git reads as the branch that was checked out before.
  return names.map((name) => ({ ref: name?.includes('@{') ? undefined : name && `refs/heads/${name}`, kind }));
}

function ofBranch(options: Options): RefChange[] {
  const { operands } = options;
  const isForced = options.has('-f --force -M -C');
  const made = (names: Arg[]): RefChange[] => branches(names, isForced ? 'set' : 'create');
  // A remote-tracking branch comes back with the next fetch.
  if (options.has('-r --remotes -l --list')) return [];
  if (options.has('-d -D --delete -u --set-upstream-to --unset-upstream --edit-description')) {
    return branches(operands, 'change');
  }
  if (options.has('-m -M --move')) return [...branches(operands.slice(0, -1), 'change'), ...made(operands.slice(-1))];
  return made(options.has('-c -C --copy') ? operands.slice(-1) : operands.slice(0, 1));
}

function ofNewBranch(options: Options, plain: string, forced: string): RefChange[] {
  return [...branches(options.values(plain), 'create'), ...branches(options.values(forced), 'set')];
}

function ofFetch({ args, input, overrides }: GitCall): RefChange[] {
  const options = new Options(args, FETCH_SYNTAX);
  if (options.has('--dry-run')) return [];
  if (options.has('--stdin') && input === undefined) return [{ ref: undefined, kind: 'set' }];
  const refspecs = [
    ...known([...options.operands.slice(1), ...options.values('--refmap')]),
    ...(options.has('--stdin') ? (input?.split('\n') ?? []) : []),
    ...overrides.filter((setting) => /^remote\.[^=]+\.fetch=/i.test(setting)),
  ];
  const destinations = refspecs.flatMap((refspec) => /:([^:]+)$/.exec(refspec)?.[1] ?? []);
  return destinations.map((name) => ({ ref: fullName(name), kind: 'set' }));
}

function ofUpdateRef({ args, input }: GitCall): RefChange[] {
  const options = new Options(args, { valued: '-m' });
  if (!options.has('--stdin')) {
    return options.operands.slice(0, 1).map((ref) => ({ ref, kind: options.has('-d') ? 'change' : 'set' }));
  }
  if (input === undefined || options.has('-z')) return [{ ref: undefined, kind: 'set' }];
  const orders = input.matchAll(/^(?:symref-)?(create|update|delete) "?([^\s"]+)/gm);
  return [...orders].map(([, verb, ref]) => ({ ref, kind: verb === 'delete' ? 'change' : 'set' }));
}

/** With `rebase.updateRefs`, git takes along each branch in the range that no worktree has checked out. */
function carriedAlong({ ask }: GitCall, upstream: string[]): RefChange[] {
  const format = '--format=%(if)%(worktreepath)%(then)%(else)%(refname)%(end)';
  const range = ['--merged=HEAD', ...upstream.map((each) => `--no-merged=${each}`)];
  const refs = ask('for-each-ref', format, ...range, 'refs/heads')?.match(/\S+/g) ?? [];
  return refs.map((ref) => ({ ref, kind: 'change' }));
}

function ofRebase(call: GitCall): RefChange[] {
  const options = new Options(call.args, REBASE_SYNTAX);
  if (options.has('--continue --abort --skip --quit --edit-todo --show-current-patch')) return [];
  const { operands } = options;
  const isFromRoot = options.has('--root');
  const named = branches(operands.slice(isFromRoot ? 0 : 1), 'set');
  if (options.has('--no-update-refs')) return named;
  if (options.has('--update-refs')) return ALL;
  if (!call.config.isOn('rebase.updaterefs')) return named;
  return [...named, ...carriedAlong(call, isFromRoot ? [] : [operands[0] ?? '@{upstream}'])];
}

/** A command that rewrites history moves each branch that its revisions end in. */
function ofRevisions(revisions: Arg[]): RefChange[] {
  if (revisions.some((each) => /^--(all|branches|glob|contained)/.test(each ?? ''))) return ALL;
  const ends = revisions.filter((each) => !/^[-^]/.test(each ?? '')).map((each) => each?.split('..').at(-1));
  return ends.map((end) => ({ ref: fullName(end), kind: 'set' }));
}

function ofReplay({ args }: GitCall): RefChange[] {
  const options = new Options(args, { valued: '--onto --advance --revert --ref --ref-action' });
  if (options.value('--ref-action') === 'print') return [];
  if (options.has('--contained')) return ALL;
  return ofRevisions(options.has('--onto') ? options.operands : options.values('--advance --revert'));
}

export function refChangesOf(call: GitCall): RefChange[] {
  const { subcommand, args } = call;
  const options = new Options(args, { valued: '-m' });
  const { operands } = options;
  switch (subcommand) {
    case 'branch':
      return ofBranch(new Options(args, BRANCH_SYNTAX));
    case 'checkout':
    case 'worktree':
      return ofNewBranch(new Options(args, WORKTREE_SYNTAX), '-b', '-B');
    case 'switch':
      return ofNewBranch(new Options(args, { valued: '-c -C --create --force-create' }), '-c', '-C --force-create');
    case 'fetch':
    case 'pull':
      return ofFetch(call);
    case 'update-ref':
      return ofUpdateRef(call);
    case 'symbolic-ref':
      return operands.length > 1 || options.has('-d --delete') ? [{ ref: operands[0], kind: 'change' }] : [];
    case 'rebase':
      return ofRebase(call);
    case 'reflog':
      if (!options.has('--updateref')) return [];
      return options.has('--all') ? ALL : ofRevisions(operands.slice(1).map((entry) => entry?.replace(/@\{.*/, '')));
    case 'replace':
      return operands.length === 0 || options.has('-l --list') ? [] : [{ ref: 'refs/replace/*', kind: 'change' }];
    case 'replay':
      return ofReplay(call);
    case 'subtree':
      return branches(new Options(args, { valued: '-b --branch' }).values('-b --branch'), 'set');
    case 'filter-branch':
      return ofRevisions(new Options(args, FILTER_SYNTAX).operands);
    case 'filter-repo':
      if (options.has('--analyze --dry-run')) return [];
      return options.has('--refs') ? ofRevisions(args.slice(args.indexOf('--refs') + 1)) : ALL;
    case 'tag':
      return operands.slice(0, 1).map((name) => ({ ref: name && `refs/tags/${name}`, kind: 'create' }));
    case 'fast-import':
      return ALL;
    default:
      return [];
  }
}
