import { dirname } from 'node:path';
import { simpleGit } from 'simple-git';
import { asBytes, fromBytes, STRAY_BYTE } from '../base/bytes.ts';
import { type Environment, IN_HOOK_VARIABLE, unbound } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { hooksFolder, type Project } from '../base/project.ts';
import { nonEmptyLines } from '../base/text.ts';
import { untilAborted } from './processes.ts';
import { Spawner } from './spawner.ts';

/** A hook may leave a daemon holding git's output open. How long to wait for the rest of it once git has exited. */
const HOOK_OUTPUT_GRACE_MS = 1000;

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

/** The one way to run git: argument arrays, no optional locks, and no inherited GIT_DIR. */
export class Git {
  private constructor(
    readonly cwd: string,
    private readonly env: Environment,
    private readonly project?: Project,
    private readonly pathspec: string[] = [],
    private readonly spawner?: Spawner,
  ) {}

  /** Searches upwards from `cwd` for the repository, as the user's own git would. */
  static around(cwd: string, env: NodeJS.ProcessEnv): Git {
    return new Git(cwd, unbound(env));
  }

  static of(project: Project, env: NodeJS.ProcessEnv): Git {
    return new Git(project.root, unbound(env), project).at(project.root);
  }

  /** Never searches upwards: in a nested worktree that lost its `.git`, git would find and change the main checkout. */
  at(checkout: string): Git {
    return new Git(
      checkout,
      { ...this.env, GIT_CEILING_DIRECTORIES: dirname(checkout) },
      this.project,
      [],
      this.spawner,
    );
  }

  /** In place of the client's. */
  inEnvironment(env: Environment): Git {
    return new Git(this.cwd, env, this.project, this.pathspec);
  }

  with(variables: Environment): Git {
    return new Git(this.cwd, { ...this.env, ...variables }, this.project, this.pathspec, this.spawner);
  }

  /** Limits each command to these paths, taken as they are written. With none, it is not limited. */
  about(paths: string[]): Git {
    return new Git(
      this.cwd,
      this.env,
      this.project,
      paths.length > 0 ? ['--', ...paths.map(pathspecFor)] : [],
      this.spawner,
    );
  }

  /** For many short commands that change nothing of the user's. While the spawner is open, they cost less. */
  withSpawner(): [Git, Spawner] {
    const spawner = new Spawner(this.env);
    return [new Git(this.cwd, this.env, this.project, this.pathspec, spawner), spawner];
  }

  async attempt(given: string[], options: GitOptions = {}): Promise<GitResult> {
    // With `safe.bareRepository=explicit`, git works in a bare repository only when given its name.
    if (this.cwd === this.project?.commonDir && !this.env.GIT_DIR)
      return this.with({ GIT_DIR: this.cwd }).attempt(given, options);
    const { input, runsHooks, signal } = options;
    if (signal?.aborted) return ENDED;
    const args = ['--no-optional-locks', ...(runsHooks ? [] : this.withoutOwnHooks), ...given, ...this.pathspec];
    if (signal) return untilAborted(signal, (mark) => this.spawn(args.toSpliced(1, 0, '-c', mark), options));
    if (!this.spawner || runsHooks) return this.spawn(args, options);
    return (
      (await this.spawner.run({ args: ['-C', this.cwd, ...args], env: this.env, input })) ?? this.spawn(args, options)
    );
  }

  /** Even writing the index runs a hook, and a worktree's hooks folder may have come with someone else's branch. */
  get withoutOwnHooks(): string[] {
    const { project, cwd } = this;
    return project && cwd !== project.root ? ['-c', `core.hooksPath=${hooksFolder(project)}`] : [];
  }

  private async spawn(args: string[], { input, runsHooks, signal }: GitOptions): Promise<GitResult> {
    let exitCode: number | null | undefined;
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    let outputEnded: Promise<unknown> | undefined;
    const git = simpleGit({
      baseDir: this.cwd,
      // It is the user's own environment, and their identity, signing and filters depend on it.
      allowEnvironment: Object.keys(this.env),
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
    await git.env(runsHooks ? { ...this.env, [IN_HOOK_VARIABLE]: '1' } : this.env).raw(args);
    if (signal?.aborted && exitCode !== 0) return ENDED;
    if (!runsHooks) await outputEnded;
    if (exitCode === undefined || (exitCode ?? 0) < 0) {
      throw new SpinneyError('no-git', 'git could not be started.', 'Install git 2.38 or newer, and put it on PATH.');
    }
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

  /** For commands that say "no" with exit code 1. Any other failure is an error, never a "no". */
  async ask(args: string[]): Promise<string | undefined> {
    const result = await this.attempt(args);
    if (result.exitCode === 1) return undefined;
    if (result.exitCode !== 0) throw gitFailure(args, result);
    return result.stdout.replace(/\n$/, '');
  }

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
export function listed(entries: string[]): GitOptions {
  return { input: entries.map((entry) => `${entry}\0`).join('') };
}

function collect(stream: NodeJS.ReadableStream, chunks: Buffer[]): Promise<void> {
  return new Promise((resolve) => stream.on('data', (chunk: Buffer) => chunks.push(chunk)).on('close', resolve));
}

export function splitFields(output: string): string[] {
  return output.split('\0').filter((field) => field !== '');
}

export function gitFailure(args: string[], { exitCode, stderr }: GitResult): SpinneyError {
  return new SpinneyError(
    'git-failed',
    `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith('-'))} failed (${exitCode === null ? 'killed' : `exit code ${exitCode}`}).`,
    'Put right what git reports, then try again.',
    nonEmptyLines(stderr),
  );
}
