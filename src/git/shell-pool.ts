import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Readable, Writable } from 'node:stream';
import { fromBytes } from '../base/bytes.ts';
import type { Environment } from '../base/environment.ts';

/** Enough for a status and a forecast at once. */
export const MAX_SHELLS = 3;
/** A shell reads one byte at a time. */
const MAX_REQUEST_CHARS = 8000;
/** Beyond this, a status is the shell's own: git was not found, or was killed. */
const GIT_FATAL = 128;

/**
 * A request is lines that are only ever data: their count, git's input, variables, "--" and git's arguments. The
 * answer is git's output, then its status and errors between two marks.
 */
const SCRIPT = `
  spinney_mark=$1
  while read -r spinney_count && IFS= read -r spinney_input; do
    set --
    while [ $# -lt "$spinney_count" ] && IFS= read -r spinney_line; do set -- "$@" "$spinney_line"; done
    [ $# -eq "$spinney_count" ] || exit
    { spinney_errors=$(
      exec 2>&1 >&3 3>&-
      while [ "$1" != -- ]; do export "$1"; shift; done
      shift
      [ -n "$spinney_input" ] || exec git "$@" </dev/null
      printf %b "$spinney_input" | (exec git "$@")
    ); } 3>&1
    printf '%s%d %s%s' "$spinney_mark" $? "$spinney_errors" "$spinney_mark"
  done`;

type Answer = { exitCode: number; stdout: string; stderr: string };

interface Command {
  args: string[];
  env: Environment;
  input?: string;
}

/** As `printf %b` reads it. */
function escaped(input: string): string {
  return input.replace(/[\\\0-\x1f\x7f]/g, (each) => `\\0${each.charCodeAt(0).toString(8).padStart(3, '0')}`);
}

class Shell {
  isAlive = true;
  private readonly mark = randomUUID();
  private readonly child: ChildProcessByStdio<Writable, Readable, null>;
  private chunks: Buffer[] = [];
  private tail = '';
  private answer?: (result?: Answer) => void;

  constructor(env: Environment) {
    this.child = spawn('/bin/sh', ['-c', SCRIPT, 'spinney-git', this.mark], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    const onEnd = (): void => {
      this.isAlive = false;
      this.finish();
    };
    this.child.on('error', onEnd).on('exit', onEnd).stdin.on('error', onEnd);
    this.child.stdout.on('data', (bytes: Buffer) => this.take(bytes));
  }

  get isFree(): boolean {
    return this.answer === undefined;
  }

  ask(request: string): Promise<Answer | undefined> {
    this.child.stdin.write(request);
    return new Promise((resolve) => {
      this.answer = resolve;
    });
  }

  /** It still answers what it has been asked. */
  end(): void {
    this.child.stdin.end();
  }

  private take(bytes: Buffer): void {
    const { mark } = this;
    this.chunks.push(bytes);
    this.tail = (this.tail + bytes.toString('latin1', Math.max(0, bytes.length - mark.length))).slice(-mark.length);
    if (this.tail !== mark) return;
    const [stdout = '', trailer = '', after] = fromBytes(Buffer.concat(this.chunks)).split(mark);
    if (after === undefined) return;
    const exitCode = Number.parseInt(trailer, 10);
    const isGits = exitCode <= 1 || exitCode === GIT_FATAL;
    this.finish(isGits ? { exitCode, stdout, stderr: trailer.slice(trailer.indexOf(' ') + 1) } : undefined);
  }

  private finish(result?: Answer): void {
    this.answer?.(result);
    this.answer = undefined;
    this.chunks = [];
    this.tail = '';
  }
}

/**
 * Starts git from a small waiting shell. To fork the server takes several times the work of a short git command, and
 * holds up every key meanwhile. Only for commands that may safely run twice, and run no hooks.
 */
export class ShellPool {
  /** Undefined while it is closed. */
  private shells?: Shell[];

  /** Each command's environment must be this one, with variables added or changed. */
  constructor(
    private readonly env: Environment,
    private readonly maxShells = MAX_SHELLS,
  ) {}

  open(): void {
    this.shells ??= [];
  }

  close(): void {
    for (const shell of this.shells ?? []) shell.end();
    this.shells = undefined;
  }

  /** Undefined if the command has to be run in the usual way instead. */
  async run({ args, env, input = '' }: Command): Promise<Answer | undefined> {
    const changed = Object.keys(env).filter((name) => env[name] !== this.env[name]);
    const lines = [...changed.map((name) => `${name}=${env[name]}`), '--', ...args];
    const request = `${[lines.length, escaped(input), ...lines].join('\n')}\n`;
    if (request.length > MAX_REQUEST_CHARS || !request.isWellFormed() || /\p{Cc}/u.test(lines.join('')))
      return undefined;
    return this.freeShell()?.ask(request);
  }

  private freeShell(): Shell | undefined {
    if (!this.shells) return undefined;
    this.shells = this.shells.filter(({ isAlive }) => isAlive);
    if (this.shells.length < this.maxShells && !this.shells.some(({ isFree }) => isFree))
      this.shells.push(new Shell(this.env));
    return this.shells.find(({ isFree }) => isFree);
  }
}
