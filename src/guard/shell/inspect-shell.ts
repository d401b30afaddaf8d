import { resolve } from 'node:path';
import { unlessFailing } from '../../base/errors.ts';
import { entryAt, follow, realOrGiven } from '../disk.ts';
import { judgeWrite } from '../judge-write.ts';
import { isIsolated, isOurCheckout, type ProjectPaths } from '../project-paths.ts';
import { type Denial, type Findings, noFindings } from '../tool-call.ts';
import { type FileUse, fileUseOf } from './file-programs.ts';
import { type Created, changesStash, filesRemovedBy, type GitCall, gitCallOf, noteNewRepository } from './git/call.ts';
import { judgeCheckout } from './git/judge-checkout.ts';
import { RepositoryJudge } from './git/judge-repository.ts';
import { REBASE_SYNTAX } from './git/refs.ts';
import { stepsOf } from './interpreter.ts';
import { judgeRemoval, judgeRemovalOfAll } from './judge-removal.ts';
import { Options } from './options.ts';
import { TEMPORARY_NAME } from './output.ts';
import { type Arg, known, located, newShell, type Run, type Step, withVariables } from './state.ts';

/** An alias may call itself. */
const MAX_ALIAS_DEPTH = 5;
/** These are no files, and would resolve to the guard's own descriptors. */
const DEVICE = /^\/(dev\/(null|zero|tty|std(in|out|err)|(fd|tcp|udp)\/.*)|proc\/self\/fd\/\d+)$/;

/** Takes a script's steps in order, since one can clear the way for the next. */
class Inspection {
  readonly findings = noFindings();
  private readonly gone = new Set<string>();
  private readonly wiped: string[] = [];
  private readonly created: Created = { repositories: [], anywhere: false, refs: new Set(), worktrees: new Map() };
  private readonly repository?: RepositoryJudge;
  private aliasDepth = 0;

  constructor(
    private readonly script: string,
    private readonly project: ProjectPaths,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    if (isIsolated(project)) this.repository = new RepositoryJudge(project, this.created, env);
  }

  take(step: Step): void {
    if (step.kind !== 'run') {
      const paths = known([located(step.path, step.shell.cwd)]);
      this.useFiles(step.kind === 'read' ? { reads: paths } : { writes: paths });
    } else if (step.program === 'git') {
      this.git(step);
    } else if (step.program === 'gh' || step.program === 'glab') {
      this.forge(step);
    } else if (step.program === 'spinney' && step.args[0] === 'unlink') {
      for (const path of known([located(step.args[1], step.shell.cwd)])) this.gone.add(this.endOf(path, true) ?? path);
    } else {
      const use = fileUseOf(step);
      this.remove(use, step);
      this.useFiles(use);
      this.created.anywhere ||= step.args.includes('clone');
    }
  }

  /** Only the one command is kept, since the rest of a script may hold a file's contents. */
  private deny(denial: Denial | undefined, { program, args }: Run): void {
    this.findings.denial ??= denial && { ...denial, command: [program, ...args.map((arg) => arg ?? '…')].join(' ') };
  }

  private endOf(path: string, keepsLastLink: boolean): string | undefined {
    return unlessFailing(() => follow(path, { keepsLastLink, gone: this.gone }).end);
  }

  private useFiles({ reads = [], writes = [], replaces = [] }: FileUse): void {
    const { findings, project, gone } = this;
    findings.reads.push(...reads.filter(entryAt).map((path) => resolve(path)));
    for (const path of [...writes, ...replaces].filter((each) => !DEVICE.test(each))) {
      const keepsLastLink = replaces.includes(path);
      if (isIsolated(project)) findings.denial ??= judgeWrite(path, project, { keepsLastLink, gone });
      const end = this.endOf(path, keepsLastLink);
      if (end && !end.includes(TEMPORARY_NAME)) findings.writes.push(end);
      if (end && keepsLastLink) gone.add(end);
    }
  }

  private remove({ removes = [], recursive = false }: FileUse, run: Run): void {
    const { project } = this;
    const isMove = run.program === 'mv';
    const cwd = isMove ? undefined : run.shell.cwd && realOrGiven(run.shell.cwd);
    // What cannot be resolved cannot be removed either.
    const removals = removes.flatMap((path) => known([this.endOf(path, true)]).map((end) => ({ path, end })));
    const ends = removals.map(({ end }) => end);
    this.findings.removes = this.findings.removes.concat(ends);
    if (removes.length === 0 || !isIsolated(project)) return;
    for (const removal of removals) this.deny(judgeRemoval({ ...removal, recursive, cwd }, project), run);
    for (const end of ends) this.gone.add(end);
    if (!recursive || isMove) return;
    this.wiped.push(...ends);
    this.deny(judgeRemovalOfAll(this.wiped, this.script, project), run);
  }

  private forge(run: Run): void {
    const [noun, verb] = run.args;
    if (verb === 'checkout' && (noun === 'pr' || noun === 'mr'))
      this.git({ ...run, program: 'git', args: ['switch', undefined] });
    this.deny(this.repository?.forge(run, gitCallOf({ ...run, args: [] }, this.created, this.project, this.env)), run);
    this.created.anywhere ||= verb === 'clone';
  }

  private git(run: Run): void {
    const { project, findings } = this;
    const call = gitCallOf(run, this.created, project, this.env);
    const sharesStash = call.checkouts.slice(0, 1).every((top) => isOurCheckout(top, project));
    findings.changesStash ||= sharesStash && changesStash(call);
    if (isIsolated(project) && !findings.denial)
      this.deny(judgeCheckout(call, this.script, project) ?? this.repository?.git(call), run);
    findings.removes = findings.removes.concat(filesRemovedBy(call).flatMap((path) => this.endOf(path, true) ?? []));
    noteNewRepository(call, this.created);
    if (this.aliasDepth >= MAX_ALIAS_DEPTH) return;
    this.aliasDepth++;
    for (const step of stepsBehindGit(call)) this.take(step);
    this.aliasDepth--;
  }
}

export function inspectShell(script: string, cwd: string, project: ProjectPaths, env: NodeJS.ProcessEnv): Findings {
  const inspection = new Inspection(script, project, env);
  for (const step of stepsOf(script, newShell(cwd, env), env)) inspection.take(step);
  return inspection.findings;
}

/** No alias can replace one of git's own commands, so these need no look-up. */
const COMMON_GIT_COMMANDS = new Set(
  `add am apply archive bisect blame branch cat-file check-ignore checkout cherry cherry-pick clean clone commit config
  describe diff diff-tree fetch for-each-ref format-patch fsck grep help init log ls-files ls-remote ls-tree merge
  merge-base merge-tree mv pull push range-diff rebase reflog remote reset restore rev-list rev-parse revert rm shortlog
  show show-ref stash status submodule switch symbolic-ref tag update-index update-ref version worktree`.split(/\s+/),
);
const WORD = /(?:"[^"]*"|'[^']*'|\S)+/g;

/** Git runs a script at the top of the checkout, and hands its own `-c` down to it. */
function stepsOfScript(script: string, parameters: Arg[], call: GitCall): Step[] {
  const quoted = call.overrides.map((each) => `'${each.replaceAll("'", "'\\''")}'`);
  const shell = withVariables(call.shell, quoted.length > 0 ? [['GIT_CONFIG_PARAMETERS', quoted.join(' ')]] : []);
  return stepsOf(script, { ...shell, cwd: call.checkouts.at(-1), parameters }, call.env);
}

/** The commands that a git command stands for, or runs. */
function stepsBehindGit(call: GitCall): Step[] {
  const { subcommand, args, globals, shell, input } = call;
  if (subcommand === 'rebase') {
    const scripts = known(new Options(args, REBASE_SYNTAX).values('-x --exec'));
    return scripts.flatMap((script) => stepsOfScript(script, [], call));
  }
  if (subcommand === undefined || COMMON_GIT_COMMANDS.has(subcommand)) return [];
  const alias = call.config.value(`alias.${subcommand.toLowerCase()}`);
  if (!alias) return [];
  if (alias.startsWith('!')) return stepsOfScript(`${alias.slice(1)} "$@"`, args, call);
  const words = (alias.match(WORD) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
  return [{ kind: 'run', program: 'git', args: [...globals, ...words, ...args], shell, input }];
}
