import type { Environment } from '../base/environment.ts';
import { printable } from '../base/text.ts';
import type { Program } from './pty.ts';
import { QuestionWatch } from './question-watch.ts';

const MAX_TYPED_AHEAD_CHARS = 1024 * 1024;
const TONES = { plain: '0', heading: '1', warning: '33', error: '31' };

/** What a session lends to its setup. */
interface PaneParts {
  /** No one is at the keyboard. */
  isTask: boolean;
  show(output: string): void;
  isAtLineStart(): boolean;
  /** Resolves with the exit code. */
  spawn(program: Program): Promise<number>;
  onChange(): void;
}

/** The use of a pane before its program starts. Once it is aborted, `run` and `ask` reject. */
export class SetupPane {
  /** What was typed while no program was there to read it. */
  typedAhead = '';
  private readonly aborter = new AbortController();
  private onKey?: (key: string) => void;
  /** Set while a program runs that someone could answer. */
  questions?: QuestionWatch;

  constructor(private readonly parts: PaneParts) {}

  get signal(): AbortSignal {
    return this.aborter.signal;
  }

  get isAsking(): boolean {
    return this.onKey !== undefined || this.questions?.isAsking === true;
  }

  abort(): void {
    this.aborter.abort();
  }

  input(data: string): void {
    if (this.onKey) this.onKey(data);
    else if (this.typedAhead.length < MAX_TYPED_AHEAD_CHARS) this.typedAhead += data;
  }

  print(line: string, tone: keyof typeof TONES = 'plain'): void {
    this.parts.show(`${this.parts.isAtLineStart() ? '' : '\r\n'}\x1b[0;${TONES[tone]}m${printable(line)}\x1b[m\r\n`);
  }

  /** Resolves with the exit code. */
  async run(program: Program): Promise<number> {
    this.signal.throwIfAborted();
    const { isTask, spawn, onChange } = this.parts;
    const exited = spawn(isTask ? unattended(program) : program);
    if (!isTask) this.questions = new QuestionWatch(onChange);
    onChange();
    const code = await exited;
    this.questions?.reset();
    this.questions = undefined;
    this.signal.throwIfAborted();
    return code;
  }

  /** Waits for one of these letters. */
  ask(letters: string): Promise<string> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      this.signal.addEventListener('abort', () => reject(this.signal.reason));
      this.onKey = (key) => {
        if (key.length !== 1 || !letters.includes(key)) return;
        this.onKey = undefined;
        this.parts.onChange();
        resolve(key);
      };
      this.parts.onChange();
    });
  }
}

/**
 * Runs its arguments with no input and no controlling terminal, as a CI job would. A shell cannot do that, since macOS
 * has no `setsid` program. The terminal's signals no longer reach the program, so they are passed on.
 */
const DETACH = `
const [program, ...args] = process.argv.slice(1);
const child = require('node:child_process').spawn(program, args, { detached: true, stdio: ['ignore', 1, 2] });
const signal = (name) => { try { process.kill(-child.pid, name); } catch {} };
for (const name of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(name, signal);
child.on('error', (error) => { console.error(error.message); process.exit(127); });
child.on('exit', (code, name) => { signal('SIGHUP'); process.exit(code ?? 128 + require('node:os').constants.signals[name]); });
`;

/** The same program, with nowhere to put a question: it takes the default or fails, and never waits. */
function unattended({ command, cwd, env }: Program): Program {
  // With no terminal, ssh and git would open a window to ask in. One who sets the variable has a helper that does not.
  const noWindow: Environment = env.SSH_ASKPASS_REQUIRE ? {} : { SSH_ASKPASS_REQUIRE: 'never', SSH_ASKPASS: '' };
  return {
    command: [process.execPath, '--input-type=commonjs', '--eval', DETACH, '--', ...command],
    cwd,
    env: { ...env, ...noWindow, GIT_TERMINAL_PROMPT: '0', GCM_INTERACTIVE: 'never' },
  };
}
