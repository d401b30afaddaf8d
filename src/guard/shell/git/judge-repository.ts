// All worktrees share the repository's branches, remotes and settings. A session may change only its own branch.
import { isFolder, realOrGiven } from '../../disk.ts';
import { commonDirOf, type IsolatedPaths, isOurCheckout } from '../../project-paths.ts';
import type { Denial } from '../../tool-call.ts';
import { Options } from '../options.ts';
import { type Arg, located, type Run } from '../state.ts';
import { askGit, asksForHelp, Config, type Created, type GitCall } from './call.ts';
import { forgeCallOf } from './forge.ts';
import { judgeSettings } from './judge-settings.ts';
import { type Push, pushOf } from './push.ts';
import { fullName, type RefChange, refChangesOf, WORKTREE_SYNTAX } from './refs.ts';

const HEADS = 'refs/heads/';
const TAGS = 'refs/tags/';
/** Replacements change every branch's history. The others are Spinney's trash, and other checkouts' own refs. */
const RESERVED = /^(refs\/(\*|replace\/|spinney\/)|main-worktree\/|worktrees\/)/;
const MOVES_HEAD = /^(am|cherry-pick|commit|merge|pull|rebase|reset|revert)$/;
const REMOTE_URL = /^remote\..+\.(push)?url$/;

const UNKNOWN_BRANCH: Denial = {
  reason: "Only running it would tell which branch it changes, and that may not be this session's.",
  hint: "Spell out the branch's name.",
};

function nameOf(ref: string): string {
  if (!ref.startsWith(HEADS)) return `${ref}, which all worktrees share`;
  return ref.includes('*') ? 'other branches' : `the branch ${ref.slice(HEADS.length)}`;
}

/** One spelling for all the URLs or paths of a repository. */
function addressOf(url: string, from: string): string {
  const path = located(url.replace(/^file:\/\//, ''), from);
  if (path && isFolder(path)) return commonDirOf(path) ?? realOrGiven(path);
  return url
    .replace(/^(\w+:\/\/)?([^@/]*@)?|(\.git)?\/*$/g, '')
    .replace(/:(\d+\/)?/, '/')
    .toLowerCase();
}

export class RepositoryJudge {
  constructor(
    private readonly project: IsolatedPaths,
    private readonly created: Created,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  git(call: GitCall): Denial | undefined {
    if (asksForHelp(call)) return undefined;
    const isOurs = this.isOurs(call);
    const push = pushOf(call, this.created);
    if (push) return isOurs || this.reachesUs(push, call) ? this.judgePush(push, call) : undefined;
    return (isOurs ? this.judgeRefs(call) : undefined) ?? judgeSettings(call, isOurs, this.project);
  }

  /** `place` is a git call in the same folder. */
  forge(run: Run, place: GitCall): Denial | undefined {
    const { denial, repository } = forgeCallOf(run) ?? {};
    if (!denial) return undefined;
    if (!repository) return this.isOurs(place) ? denial : undefined;
    const ending = `/${addressOf(repository, '/dev/null')}`;
    return this.addresses().some((address) => `/${address}`.endsWith(ending)) ? denial : undefined;
  }

  private isOurs({ checkouts: [top] }: GitCall): boolean {
    return top === undefined || this.created.worktrees.has(top) || isOurCheckout(top, this.project);
  }

  private ask(...args: string[]): Arg {
    return askGit(args, this.project.own.path, this.env);
  }

  /** The project's repository, and its remotes. */
  private addresses(): string[] {
    const { commonDir, root } = this.project;
    const urls = new Config(() => this.ask('config', '--list', '-z')).matching(REMOTE_URL);
    return [commonDir, ...urls.map((url) => addressOf(url, root))];
  }

  /** A second clone is no unrelated repository when it pushes to the same place. */
  private reachesUs({ remote }: Push, { config, checkouts: [top] }: GitCall): boolean {
    if (!remote || !top) return false;
    const isNew = !isFolder(top) || this.created.repositories.includes(top);
    const named = isNew
      ? undefined
      : (config.value(`remote.${remote}.pushurl`) ?? config.value(`remote.${remote}.url`));
    return this.addresses().includes(addressOf(named ?? remote, top));
  }

  /** The user may have put the worktree on another branch, and a subagent's worktree has one of its own. */
  private isOwn(ref: string): boolean {
    const { own, secondWorktree } = this.project;
    if (ref === fullName(own.branch)) return true;
    if (ref === fullName(own.target)) return false;
    return ref === askGit(['symbolic-ref', '--quiet', 'HEAD'], secondWorktree ?? own.path, this.env);
  }

  private exists(ref: string): boolean {
    return this.ask('for-each-ref', '--count=1', ref) !== '';
  }

  private mayWrite(ref: string, kind: RefChange['kind']): boolean {
    if (RESERVED.test(ref)) return false;
    if (ref.startsWith(TAGS)) this.created.refs.add(ref);
    if (!ref.startsWith(HEADS) || this.created.refs.has(ref)) return true;
    if (ref.includes('*')) return false;
    if (kind === 'change') return this.isOwn(ref);
    if (this.exists(ref)) return kind === 'create' || this.isOwn(ref);
    this.created.refs.add(ref);
    return true;
  }

  /** A worktree that the script itself adds is not on disk yet, and its commits move the branch that it is on. */
  private inNewWorktree({ subcommand = '', args, cwd, checkouts: [top = ''] }: GitCall): RefChange[] {
    const { worktrees } = this.created;
    const options = new Options(args, WORKTREE_SYNTAX);
    const [first, folder, start] = options.operands;
    const branch = (name: Arg): Arg => (options.has('-b -B -c -C -d --detach') ? undefined : name);
    const path = subcommand === 'worktree' && first === 'add' ? located(folder, cwd) : undefined;
    if (path) worktrees.set(realOrGiven(path), branch(start));
    if (worktrees.has(top) && /^(checkout|switch)$/.test(subcommand)) worktrees.set(top, branch(first));
    const ref = fullName(worktrees.get(top));
    return ref && MOVES_HEAD.test(subcommand) ? [{ ref, kind: 'set' }] : [];
  }

  private judgeRefs(call: GitCall): Denial | undefined {
    const changes = [...this.inNewWorktree(call), ...refChangesOf(call)];
    const refused = changes.find(({ ref, kind }) =>
      ref === undefined ? kind !== 'create' : !this.mayWrite(ref, kind),
    );
    if (!refused) return undefined;
    if (refused.ref === undefined) return UNKNOWN_BRANCH;
    const instead: Record<string, string> = {
      fetch: 'Run a plain "git fetch", and use the remote-tracking branch, such as origin/main.',
      rebase: 'Rebase only the branch that you are on, with --no-update-refs.',
    };
    return {
      reason: `It would change ${nameOf(refused.ref)}, and this session may change only its own branch.`,
      hint:
        instead[call.subcommand ?? ''] ??
        'Commit on the branch that you are on, or make one under a new name. Leave merging and deleting to the user.',
    };
  }

  /** A remote branch under another name is the session's if it began at a commit that the session made. */
  private wasPublishedAs(ref: string, remote: Arg): boolean {
    const { branch, target } = this.project.own;
    if (ref === fullName(target) || this.exists(ref)) return false;
    const log = (of: string): string[] => this.ask('log', '-g', '--format=%H %gs', of, '--')?.split('\n') ?? [];
    const oldest = log(`refs/remotes/${remote}/${ref.slice(HEADS.length)}`).at(-1);
    const [, first] = /^(\w+) update by push/.exec(oldest ?? '') ?? [];
    return first !== undefined && log(`${HEADS}${branch}`).some((entry) => entry.startsWith(`${first} commit`));
  }

  private judgePush({ remote, refs }: Push, { subcommand }: GitCall): Denial | undefined {
    for (const ref of refs) {
      if (ref === undefined) return UNKNOWN_BRANCH;
      if (!ref.startsWith(HEADS) && !RESERVED.test(ref)) continue;
      if (this.isOwn(ref) || this.wasPublishedAs(ref, remote)) continue;
      return {
        reason: `"git ${subcommand}" could change ${nameOf(ref)} on the remote, and this session may change only its own branch.`,
        hint:
          'Run "git push -u origin HEAD" in your worktree, and leave merging to the user. ' +
          'To publish under a new name, run "git push --force-with-lease=NAME: origin HEAD:NAME".',
      };
    }
    return undefined;
  }
}
