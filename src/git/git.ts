import { dirname } from 'node:path';
import { simpleGit } from 'simple-git';
import { asBytes, fromBytes, STRAY_BYTE } from '../base/bytes.ts';
import { type Environment, IN_HOOK_VARIABLE, unbound } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { hooksFolder, type Project } from '../base/project.ts';
import { nonEmptyLines } from '../base/text.ts';
import { untilAborted } from './processes.ts';
import { ShellPool } from './shell-pool.ts';

/** A hook may leave a daemon holding git's output open. How long to wait for the rest of it once git has exited. */
const HOOK_OUTPUT_GRACE_MS = 1000;

/** The first with `git merge-tree --write-tree`. */
const OLDEST = { major: 2, minor: 38 };
const INSTALL_HINT = `Install git ${OLDEST.major}.${OLDEST.minor} or newer, and put it on PATH.`;

export interface GitResult {
  /** Null when a signal ended git. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

const ENDED: GitResult = { exitCode: null, stdout: '', stderr: '' };

export interface GitOptions {
  input?: string;
  /** For commands that run the user's hooks. Their output must not be relied on to be complete. */
  runsHooks?: boolean;
  /** Ends git and what it has started. It then counts as failed. */
  signal?: AbortSignal;
}

interface Context {
  cwd: string;
  env: Environment;
  project?: Project;
  /** Follows the arguments of each command. */
  pathspec?: string[];
  shellPool?: ShellPool;
}

/** The one way to run git: argument arrays, no optional locks, and no inherited GIT_DIR. */
export class Git {
  private constructor(private readonly context: Context) {}

  /** Searches upwards from `cwd` for the repository, as the user's own git would. */
  static around(cwd: string, env: NodeJS.ProcessEnv): Git {
    return new Git({ cwd, env: unbound(env) });
  }

  static of(project: Project, env: NodeJS.ProcessEnv): Git {
    return new Git({ cwd: project.root, env: unbound(env), project }).at(project.root);
  }

  get cwd(): string {
    return this.context.cwd;
  }

  /** Never searches upwards: in a nested worktree that lost its `.git`, git would find and change the main checkout. */
  at(checkout: string): Git {
    const there = new Git({ ...this.context, cwd: checkout, pathspec: [] });
    return there.with({ GIT_CEILING_DIRECTORIES: dirname(checkout) });
  }

  /** In place of the client's. */
  inEnvironment(env: Environment): Git {
    return new Git({ ...this.context, env, shellPool: undefined });
  }

  with(variables: Environment): Git {
    return new Git({ ...this.context, env: { ...this.context.env, ...variables } });
  }

  /** Limits each command to these paths, taken as they are written. With none, it is not limited. */
  about(paths: string[]): Git {
    return new Git({ ...this.context, pathspec: paths.length > 0 ? ['--', ...paths.map(pathspecFor)] : [] });
  }

  /** For many short commands that change nothing of the user's. While the pool is open, they cost less. */
  withShellPool(maxShells?: number): [Git, ShellPool] {
    const shellPool = new ShellPool(this.context.env, maxShells);
    return [new Git({ ...this.context, shellPool }), shellPool];
  }

  /** Runs a command, and leaves its exit code to the caller. */
  async attempt(given: string[], options: GitOptions = {}): Promise<GitResult> {
    const { cwd, env, project, pathspec = [], shellPool } = this.context;
    // With `safe.bareRepository=explicit`, git works in a bare repository only when given its name.
    if (cwd === project?.commonDir && !env.GIT_DIR) return this.with({ GIT_DIR: cwd }).attempt(given, options);
    const { input, runsHooks, signal } = options;
    if (signal?.aborted) return ENDED;
    const args = ['--no-optional-locks', ...(runsHooks ? [] : this.withoutOwnHooks), ...given, ...pathspec];
    if (signal) return untilAborted(signal, (mark) => this.spawn(args.toSpliced(1, 0, '-c', mark), options));
    if (!shellPool || runsHooks) return this.spawn(args, options);
    return (await shellPool.run({ args: ['-C', cwd, ...args], env, input })) ?? this.spawn(args, options);
  }

  /** Even writing the index runs a hook, and a worktree's hooks folder may have come with someone else's branch. */
  get withoutOwnHooks(): string[] {
    const { project, cwd } = this.context;
    return project && cwd !== project.root ? ['-c', `core.hooksPath=${hooksFolder(project)}`] : [];
  }

  private async spawn(args: string[], { input, runsHooks, signal }: GitOptions): Promise<GitResult> {
    const { cwd, env } = this.context;
    let exitCode: number | null | undefined;
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    let outputEnded: Promise<unknown> | undefined;
    const git = simpleGit({
      baseDir: cwd,
      // It is the user's own environment, and their identity, signing and filters depend on it.
      allowEnvironment: Object.keys(env),
      allowConfig: ['*'],
      unsafe: { allowUnsafeConfigEnvCount: true, allowAbbreviatedOptions: true },
      // With `false`, simple-git would wait for the output's end itself, but keep some memory of each call for good.
      completion: { onClose: true, onExit: runsHooks ? HOOK_OUTPUT_GRACE_MS : true },
      // Given an empty string, simple-git would leave git waiting for its input.
      input: () => (input === undefined ? undefined : Buffer.from(asBytes(input))),
      // By default, exit code 1 with nothing on stderr passes for success.
      errors: (_error, result) => {
        exitCode = result.exitCode;
        return undefined;
      },
    });
    git.outputHandler((_command, out, errors) => {
      outputEnded = Promise.all([collect(out, stdout), collect(errors, stderr)]);
      // simple-git sleeps 50 ms after any command that printed nothing. An empty chunk counts as printing.
      queueMicrotask(() => out.emit('data', Buffer.alloc(0)));
    });
    await git.env(runsHooks ? { ...env, [IN_HOOK_VARIABLE]: '1' } : env).raw(args);
    if (signal?.aborted && exitCode !== 0) return ENDED;
    if (!runsHooks) await outputEnded;
    if (exitCode === undefined || (exitCode ?? 0) < 0)
      throw new SpinneyError('no-git', 'git could not be started.', INSTALL_HINT);
    return { exitCode, stdout: fromBytes(Buffer.concat(stdout)), stderr: Buffer.concat(stderr).toString() };
  }

  /** The output, less its final newline. */
  async run(args: string[], options?: GitOptions): Promise<string> {
    const result = await this.attempt(args, options);
    if (result.exitCode !== 0) options?.signal?.throwIfAborted();
    if (result.exitCode !== 0) throw gitFailure(args, result);
    return result.stdout.replace(/\n$/, '');
  }

  /** For commands given `-z`. */
  async fields(args: string[], options?: GitOptions): Promise<string[]> {
    return splitFields(await this.run(args, options));
  }

  async lines(args: string[], options?: GitOptions): Promise<string[]> {
    return nonEmptyLines(await this.run(args, options));
  }

  /** Each line, split into its columns. */
  async rows(args: string[], separator = ' ', options?: GitOptions): Promise<string[][]> {
    return (await this.lines(args, options)).map((line) => line.split(separator));
  }

  /** For a command that takes its entries by `-z --stdin`. With none, it is not run. */
  async runOn(args: string[], entries: string[], signal?: AbortSignal): Promise<void> {
    if (entries.length > 0) await this.run([...args, '-z', '--stdin'], { ...nulInput(entries), signal });
  }

  async succeeds(args: string[]): Promise<boolean> {
    return (await this.attempt(args)).exitCode === 0;
  }

  /** For commands that say "no" with exit code 1. Any other failure is an error, never a "no". */
  async ask(args: string[]): Promise<string | undefined> {
    const result = await this.attempt(args);
    if (result.exitCode === 1) return undefined;
    if (result.exitCode !== 0) throw gitFailure(args, result);
    return result.stdout.replace(/\n$/, '');
  }

  /** The id of something that must exist. */
  idOf(revision: string): Promise<string> {
    return this.run(['rev-parse', '--verify', '--end-of-options', revision]);
  }

  /** Undefined if there is no such commit. */
  commitOf(revision: string): Promise<string | undefined> {
    return this.ask(['rev-parse', '--quiet', '--verify', '--end-of-options', `${revision}^{commit}`]);
  }

  async isAncestor(ancestor: string, descendant: string): Promise<boolean> {
    return (await this.ask(['merge-base', '--is-ancestor', ancestor, descendant])) !== undefined;
  }
}

/** Matches a path as it is written. No argument can hold a stray byte, so any byte matches in its place. */
export function pathspecFor(path: string): string {
  return path.isWellFormed() ? `:(literal)${path}` : path.replace(/[\\*?[:]/g, '\\$&').replace(STRAY_BYTE, '?');
}

/** The input of a command given `-z --stdin`. */
export function nulInput(entries: string[]): GitOptions {
  return { input: entries.map((entry) => `${entry}\0`).join('') };
}

/** The input of a command that reads a line at a time. */
export function lineInput(lines: string[]): GitOptions {
  return { input: lines.map((line) => `${line}\n`).join('') };
}

function collect(stream: NodeJS.ReadableStream, chunks: Buffer[]): Promise<void> {
  return new Promise((resolve) => stream.on('data', (chunk: Buffer) => chunks.push(chunk)).on('close', resolve));
}

/** For the output of a command given `-z`. */
export function splitFields(output: string): string[] {
  return output.split('\0').filter((field) => field !== '');
}

export function gitFailure(args: string[], { exitCode, stderr }: GitResult): SpinneyError {
  const command = args.find((arg) => /^[a-z][a-z-]*$/.test(arg));
  const message = `git ${command} failed (${exitCode === null ? 'killed' : `exit code ${exitCode}`}).`;
  return new SpinneyError('git-failed', message, 'Put right what git reports, then try again.', nonEmptyLines(stderr));
}

export function oldGit(version = 'on your PATH'): SpinneyError {
  return new SpinneyError('old-git', `git ${version} is older than ${OLDEST.major}.${OLDEST.minor}.`, INSTALL_HINT);
}

/** Returns its version. */
export async function requireNewEnough(git: Git): Promise<string> {
  const [version = '', major, minor] = /(\d+)\.(\d+)\S*/.exec(await git.run(['version'])) ?? [];
  if ((Number(major) - OLDEST.major || Number(minor) - OLDEST.minor) >= 0) return version;
  throw oldGit(version || undefined);
}
