import type { Signal } from '../../protocol/terminal-server.ts';

/** Beyond this many that no project server has heard, the oldest go. */
const MAX_SIGNALS = 1000;
/** How long an agent's hook waits for a project server that may be frozen. */
const ANSWER_MS = 2000;

type Unnumbered = Signal extends infer Each ? (Each extends Signal ? Omit<Each, 'number'> : never) : never;
type UserInput = Extract<Signal, { kind: 'input' }>['user'];

export interface SavedSignals {
  unheard: Signal[];
  count: number;
  standbyAnswers: Record<string, string>;
}

/** The signs of what a pane's program is doing, kept until its project server has heard them. */
export class Signals {
  private readonly waiting = new Map<number, (answer: string | null) => void>();
  private lastInput?: UserInput | 'other';

  constructor(
    private readonly onAdd: () => void,
    readonly saved: SavedSignals = { unheard: [], count: 0, standbyAnswers: {} },
  ) {}

  after(number: number): Signal[] {
    return this.saved.unheard.filter((signal) => signal.number > number);
  }

  add(signal: Unnumbered): void {
    const { saved } = this;
    this.lastInput = undefined;
    if (saved.unheard.push({ time: Date.now(), ...signal, number: ++saved.count }) > MAX_SIGNALS) saved.unheard.shift();
    this.onAdd();
  }

  /** A run of like keys is one signal, so that typing does not wake the project server. Each Enter may begin a turn. */
  addInput(user: UserInput, enteredAt?: number): void {
    if (enteredAt !== undefined) {
      this.add({ kind: 'input', user, isEnter: true, time: enteredAt });
    } else if (this.lastInput !== (user ?? 'other')) {
      this.add({ kind: 'input', user });
      this.lastInput = user ?? 'other';
    }
  }

  /** The project server may have changed its mind, so the next key is news again. */
  endRun(): void {
    this.lastInput = undefined;
  }

  /** Without `isHeard`, no project server is there to be waited for. */
  post(topic: string, message: unknown, isHeard: boolean): Promise<string | null> {
    const { standbyAnswers } = this.saved;
    const standby = (Object.hasOwn(standbyAnswers, topic) && standbyAnswers[topic]) || null;
    this.add({ kind: 'post', message });
    const number = this.saved.count;
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.answer(number, standby), isHeard ? ANSWER_MS : 0);
      this.waiting.set(number, (answer) => {
        clearTimeout(timer);
        resolve(answer);
      });
    });
  }

  answer(number: number, answer: string | null): boolean {
    this.waiting.get(number)?.(answer);
    return this.waiting.delete(number);
  }

  heard(number: number): void {
    this.saved.unheard = this.after(number);
  }
}
