import { printable } from '../base/text.ts';
import type { Program } from './pty.ts';
import { QuestionWatch } from './question-watch.ts';
import { unattended } from './unattended.ts';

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
