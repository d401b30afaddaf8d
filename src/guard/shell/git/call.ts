import { dirname, join } from 'node:path';
import { errnoOf } from '../../../base/errors.ts';
import { isWithin } from '../../../base/files.ts';
import { configEntries } from '../../../base/git-config-list.ts';
import { checkoutAround, isFolder, realOrGiven } from '../../disk.ts';
import type { ProjectPaths } from '../../project-paths.ts';
import { Options } from '../options.ts';
import { type Arg, known, located, type Run, type Shell } from '../state.ts';

const GIT_TIMEOUT_MS = 10_000;
const GLOBAL_VALUED = '-C -c --git-dir --work-tree --namespace --config-env --attr-source';

export interface GitCall {
  subcommand: Arg;
  args: Arg[];
  input: Arg;
  shell: Shell;
  /** The guard's own, which the script has not changed. */
  env: NodeJS.ProcessEnv;
  /** The options before the subcommand. */
  globals: Arg[];
  /** Where it runs, after `-C`, resolved. */
  cwd: Arg;
  /** The checkouts whose files, index or HEAD it acts on. Empty when that cannot be told. */
  checkouts: string[];
  /** The settings on its command line, as `KEY=VALUE`. */
  overrides: string[];
  /** All settings as it will see them. */
  config: Config;
  /** Puts a question to git there. */
  ask(...args: string[]): Arg;
}

/** What earlier commands of the same script will have made. */
export interface Created {
  repositories: string[];
  /** A clone can put a repository in any folder that is still missing. */
  anywhere: boolean;
  refs: Set<string>;
  /** More worktrees of the project, each with the branch that it was asked to check out. */
  worktrees: Map<string, Arg>;
}

function checkoutFor(cwd: string, created: Created): string {
  const found = checkoutAround(cwd) ?? '/';
  const made = [...created.worktrees.keys(), ...created.repositories].find(
    (folder) => isWithin(cwd, folder) && isWithin(folder, found),
  );
  return made ?? (found === '/' || (created.anywhere && !isFolder(cwd)) ? cwd : found);
}

function checkoutOfGitDir(gitDir: string, { own, others, commonDir, root }: ProjectPaths): string {
  const owner = [own, ...others].find((each) => each && (gitDir === each.admin || gitDir === join(each.path, '.git')));
  return owner?.path ?? (gitDir === commonDir ? root : gitDir.endsWith('/.git') ? dirname(gitDir) : gitDir);
}

function overridesOf(options: Options, { variables }: Shell): string[] {
  const fromVariables = known(options.values('--config-env')).map((setting) =>
    setting.replace(/[^=]*$/, (name) => variables.get(name) ?? ''),
  );
  return [...known(options.values('-c')), ...fromVariables];
}

export function gitCallOf(run: Run, created: Created, project: ProjectPaths, env: NodeJS.ProcessEnv): GitCall {
  const { args, shell, input } = run;
  const options = new Options(args, { valued: GLOBAL_VALUED, ordered: true });
  const real = (path: Arg): Arg => path && realOrGiven(path);
  const cwd = real(options.values('-C').reduce((from, to) => located(to, from), shell.cwd));
  const named = (option: string, variable: string): Arg =>
    real(located(options.value(option) || shell.variables.get(variable) || undefined, cwd));
  const gitDir = named('--git-dir', 'GIT_DIR');
  // Told only where its data is, git takes the current folder for the checkout.
  const workTree = named('--work-tree', 'GIT_WORK_TREE') ?? (gitDir && cwd);
  const owner = gitDir ? checkoutOfGitDir(gitDir, project) : cwd && checkoutFor(cwd, created);
  const folder = cwd && isFolder(cwd) ? cwd : project.own?.path;
  const there = { ...env, ...(gitDir && { GIT_DIR: gitDir }) };
  const overrides = overridesOf(options, shell);
  // A setting can name a program to run, so the command's own go only to a git that does nothing but list them.
  const listing = [...overrides.flatMap((each) => ['-c', each]), 'config', '--list', '-z'];
  const variables = Object.fromEntries([...shell.variables].filter(([name]) => name.startsWith('GIT_CONFIG_')));
  const config = new Config(() => askGit(listing, folder, { ...there, ...variables }));
  const [subcommand, ...rest] = options.has('-h --help --version') ? [] : options.operands;
  const globals = args.slice(0, args.length - options.operands.length);
  const checkouts = known([owner, workTree]);
  const ask = (...question: string[]): Arg => askGit(question, folder, there);
  return { subcommand, args: rest, input, shell, env, globals, cwd, checkouts, overrides, config, ask };
}

export function noteNewRepository({ subcommand, args, cwd }: GitCall, created: Created): void {
  if (subcommand === 'clone' || subcommand === 'submodule' || subcommand === 'worktree') created.anywhere = true;
  if (subcommand !== 'init') return;
  const { operands } = new Options(args, { valued: '-b --initial-branch --template --separate-git-dir' });
  const folder = operands.length > 0 ? located(operands[0], cwd) : cwd;
  if (folder) created.repositories.push(realOrGiven(folder));
}

/** The files that `git rm` or `git mv` takes from the working tree. */
export function filesRemovedBy({ subcommand, args, cwd }: GitCall): string[] {
  const options = new Options(args);
  if ((subcommand !== 'rm' && subcommand !== 'mv') || options.has('--cached -n --dry-run')) return [];
  const operands = subcommand === 'mv' ? options.operands.slice(0, -1) : options.operands;
  return known(operands.map((path) => located(path, cwd)));
}

export function stashVerb({ args }: GitCall): string | undefined {
  return args.length === 0 || args[0]?.startsWith('-') ? 'push' : args[0];
}

export function asksForHelp({ args: [first] }: GitCall): boolean {
  return first === '-h' || first === '--help';
}

export function changesStash(call: GitCall): boolean {
  if (call.subcommand !== 'stash' || asksForHelp(call)) return false;
  return /^(push|save|pop|drop|clear|store|branch)$/.test(stashVerb(call) ?? '');
}

/** What git prints, or undefined if it fails. Only a rare command needs this, so the means are loaded late. */
export function askGit(args: string[], cwd: Arg, env: NodeJS.ProcessEnv): Arg {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const limits = { timeout: GIT_TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: Number.POSITIVE_INFINITY } as const;
  const { status, stdout, error } = spawnSync('git', args, { cwd, env, encoding: 'utf8', ...limits });
  // Silence must not pass for "there is no such alias".
  if (errnoOf(error) === 'ETIMEDOUT') throw new Error('git did not answer in time');
  return status === 0 ? stdout.trimEnd() : undefined;
}

/** Git's settings. A key is spelled as git lists it: in lower case, but for a middle part. */
export class Config {
  private entries?: [key: string, value: string][];

  /** `list` gives the output of `git config --list -z`, and is called only if a setting is asked for. */
  constructor(private readonly list: () => Arg) {}

  matching(pattern: RegExp): string[] {
    return this.where((key) => pattern.test(key));
  }

  values(key: string): string[] {
    return this.where((each) => each === key);
  }

  value(key: string): string | undefined {
    return this.values(key).at(-1);
  }

  isOn(key: string): boolean {
    return !/^(false|no|off|0|)$/i.test(this.value(key) ?? '');
  }

  private where(isWanted: (key: string) => boolean): string[] {
    this.entries ??= configEntries(this.list() ?? '');
    return this.entries.filter(([key]) => isWanted(key)).map(([, value]) => value);
  }
}
