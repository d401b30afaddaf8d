// The programs that run from start to end, and what must stay true of each.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from 'vitest';
import type { AgentState, SessionState } from '../../src/protocol/sessions.ts';
import { eventually } from '../support/eventually.ts';
import { Puppet } from '../support/puppet.ts';
import { isRunning } from '../support/scenario.ts';
import type { Screen } from '../support/screen.ts';
import type { Dice } from './dice.ts';
import { NOTE_START, type Stage } from './survival-stage.ts';

/** The promise is "about ten seconds", and a busy machine is late. */
const MAX_LOST_MS = 12_000;
const TRIMMINGS = 'é漢字🙂';

/** Each write stops in the middle of a character, or else at a byte that moves through the escape sequences. */
const PRINTER = `let [count, rest] = [0, Buffer.alloc(0)];
setInterval(() => {
  const line = '\\x1b[38;5;' + (++count % 200) + 'm' + count + '\\x1b]0;line ' + count + '\\x07 ${TRIMMINGS} \\x1b[m' + Date.now() + '\\n';
  const bytes = Buffer.from(line);
  const cut = count % 4 ? bytes.indexOf('🙂') + (count % 4) : (count / 4) % bytes.length;
  process.stdout.write(Buffer.concat([rest, bytes.subarray(0, cut)]));
  rest = bytes.subarray(cut);
}, 40)`;

export function installResidents({ box }: Stage): void {
  box.write(join(box.folder, 'printer.cjs'), PRINTER);
  box.script('printer', `${NOTE_START}\nexec node "$TMPDIR/printer.cjs"`);
  box.script('echoer', `${NOTE_START}\nstty -echo; echo ready; exec cat`);
  Puppet.install(box, 'puppet');
  for (const agent of ['claude', 'reporter']) box.script(agent, `${NOTE_START}\nexec puppet "$@"`);
}

/** Says where two long lists first differ, which a diff of them would bury. */
export function expectSameLines(actual: string[], expected: string[], what: string): void {
  const first = [...expected, undefined].findIndex((line, at) => line !== actual[at]);
  const around = (lines: string[]): string[] => lines.slice(Math.max(0, first - 2), first + 3);
  if (first !== -1) expect(around(actual), `${what}, near line ${first + 1}`).toEqual(around(expected));
}

export abstract class Resident {
  state: SessionState = 'running';
  protected abstract readonly program: string[];
  private lives = 0;
  /** How many of this life's lines have been counted. */
  private counted = 0;

  constructor(
    protected readonly stage: Stage,
    readonly repo: string,
    readonly name: string,
  ) {}

  get pid(): number {
    return this.stage.ran('starts', this.name).at(-1);
  }

  async start(): Promise<void> {
    const started = await this.stage.json(this.repo, 'new', this.name, '--scrollback', '50000', ...this.program);
    expect(started).toMatchObject({ name: this.name });
    await this.beginLife();
  }

  /** Call it when it has been started or resumed. */
  async beginLife(): Promise<void> {
    this.lives++;
    this.counted = 0;
    await eventually(() => expect(this.stage.ran('starts', this.name)).toHaveLength(this.lives));
    await this.getReady();
  }

  /** It is the same process as ever, and Spinney knows what it is doing and all that it has printed. */
  async check(): Promise<void> {
    const { stage, repo, name, pid, state } = this;
    expect(isRunning(pid), `${name} runs`).toBe(true);
    expect(stage.ran('starts', name), `the starts of ${name}`).toHaveLength(this.lives);
    expect(stage.ran('setups', name), `the setups of ${name}`).toHaveLength(1);
    expect(await stage.session(repo, name)).toMatchObject({ name, pid, state, interrupted: null });
    await this.checkOutput();
  }

  /** After the terminal server's death. */
  async checkRemains(_diedAt: number): Promise<void> {}

  /** One step of its load. */
  abstract act(dice: Dice): Promise<void>;

  protected async getReady(): Promise<void> {}

  protected async checkOutput(): Promise<void> {}

  protected countLines(kind: string, lines: number): void {
    this.stage.count(kind, Math.max(0, lines - this.counted));
    this.counted = Math.max(lines, this.counted);
  }
}

export class Printer extends Resident {
  protected readonly program = ['--', 'printer'];
  private bornAt = 0;

  async act(): Promise<void> {
    await delay(3000);
    await this.check();
  }

  override async checkRemains(diedAt: number): Promise<void> {
    const lostMs = diedAt - (await this.readUpTo());
    expect(lostMs, `how much of ${this.name}'s output was lost, in ms`).toBeLessThan(MAX_LOST_MS);
  }

  protected override async getReady(): Promise<void> {
    this.bornAt = Date.now();
    await eventually(async () => expect((await this.stage.history(this.repo, this.name)).length).toBeGreaterThan(2));
  }

  protected override async checkOutput(): Promise<void> {
    const now = Date.now();
    // At once, since a wrong line will not come right.
    if ((await this.readUpTo()) > now - 1000) return;
    await eventually(async () => expect(await this.readUpTo(), `${this.name} goes on`).toBeGreaterThan(now));
  }

  /** Checks each line but the last, which is half printed. Returns when the newest was printed. */
  private async readUpTo(): Promise<number> {
    const lines = (await this.stage.history(this.repo, this.name)).slice(0, -1);
    const numbered = lines.map((line) => line.replace(/ \d{13}$/, ''));
    expectSameLines(
      numbered,
      lines.map((_, at) => `${at + 1} ${TRIMMINGS}`),
      this.name,
    );
    this.countLines('lines printed', lines.length);
    return Number(lines.at(-1)?.slice(-13) ?? this.bornAt);
  }
}

/** Echoes the lines that it is given. */
abstract class Echoer extends Resident {
  protected readonly program = ['--', 'echoer'];
  protected given: string[] = [];

  protected override async getReady(): Promise<void> {
    this.given = [];
    await eventually(async () => expect(await this.stage.history(this.repo, this.name)).toEqual(['ready']));
  }

  protected async echoed(): Promise<string[]> {
    return (await this.stage.history(this.repo, this.name)).slice(1);
  }
}

/** Its lines are typed into a real UI. */
export class Typist extends Echoer {
  screen?: Screen;
  private isResting = false;

  async act(dice: Dice): Promise<void> {
    await delay(20 + dice.below(60));
    if (!this.isResting) this.type();
    this.screen.raw = '';
  }

  /** One more line gets to the program, and its echo onto the screen. */
  async typeAndSee(): Promise<void> {
    const { isResting } = this;
    this.isResting = true;
    await this.screen.sees(this.type());
    this.isResting = isResting;
  }

  /** Keys that no UI has read yet would be lost with it, through no fault of its own. */
  async whileResting(act: () => Promise<void>): Promise<void> {
    this.isResting = true;
    await this.typeAndSee();
    await act();
    this.isResting = false;
  }

  protected override async checkOutput(): Promise<void> {
    await eventually(async () => expectSameLines(await this.echoed(), this.given, this.name));
    this.countLines('lines typed', this.given.length);
  }

  private type(): string {
    const line = `typed ${this.given.length + 1} ${TRIMMINGS}`;
    this.given.push(line);
    this.screen.type(line, '\r');
    return line;
  }
}

/** Its lines come by `spinney send`. One that says it was cut off may or may not have arrived, or lack its Enter. */
export class Listener extends Echoer {
  private readonly doubtful = new Set<string>();
  private sent = 0;

  async act(dice: Dice): Promise<void> {
    await delay(dice.below(1500));
    const line = `<${++this.sent} ${TRIMMINGS}>`;
    const { error } = await this.stage.json(this.repo, 'send', this.name, line);
    if (error) expect(error).toMatchObject({ code: 'cut-off' });
    if (error) this.doubtful.add(line);
    this.given.push(line);
  }

  protected override async checkOutput(): Promise<void> {
    await eventually(async () => {
      const echoed = (await this.echoed()).flatMap((line) => line.split(/(?<=>)/));
      const due = this.given.filter((line) => !this.doubtful.has(line) || echoed.includes(line));
      expectSameLines(echoed, due, this.name);
      this.countLines('lines sent', due.length);
    });
  }
}

const SIGNS: Record<AgentState, { hook: string; status: string }> = {
  working: { hook: 'UserPromptSubmit', status: 'working' },
  'needs-input': { hook: 'PermissionRequest', status: 'blocked' },
  idle: { hook: 'Stop', status: 'done' },
};

/** A scripted agent, which tells its state by hooks or by OSC 7501. */
export class Agent extends Resident {
  protected readonly program: string[];
  /** Resolves when the sign that it is giving has been given. */
  signing: Promise<unknown>;
  private readonly puppet: Puppet;

  constructor(
    stage: Stage,
    repo: string,
    private readonly by: 'hooks' | 'status',
  ) {
    super(stage, repo, by);
    this.program = by === 'hooks' ? ['--agent', 'claude'] : ['--', 'reporter'];
    this.puppet = new Puppet(stage.box, by);
  }

  async act(dice: Dice): Promise<void> {
    await delay(dice.below(2000));
    expect((await this.stage.session(this.repo, this.name)).state, `the state of ${this.name}`).toBe(this.state);
    await this.become(dice.pick((Object.keys(SIGNS) as AgentState[]).filter((state) => state !== this.state)));
  }

  protected override async getReady(): Promise<void> {
    const { box } = this.stage;
    const start = join(box.folder, `puppet-${this.name}.start`);
    await eventually(() => box.read(start));
    rmSync(start);
    await this.become('working');
  }

  private async become(state: AgentState): Promise<void> {
    const { stage, repo, name, puppet } = this;
    this.signing = this.by === 'hooks' ? puppet.hook(SIGNS[state].hook) : puppet.reports(SIGNS[state].status);
    await this.signing;
    this.state = state;
    await stage.ask(repo, 'wait', { sessions: [name], state, timeoutSeconds: 60 });
    stage.count('agent states');
  }
}
