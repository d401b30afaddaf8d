import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { partition } from 'es-toolkit';
import { expect } from 'vitest';
import { HAS_PROC } from '../../src/os/processes/process.ts';
import { hasEnded, type SessionInfo } from '../../src/protocol/sessions.ts';
import { eventually } from '../support/eventually.ts';
import { isRunning, test } from '../support/scenario.ts';
import type { Screen } from '../support/screen.ts';
import { Dice } from './dice.ts';
import { reach } from './faults-support.ts';
import { processesIn, surplus } from './gauges.ts';
import { isFull, seed } from './plan.ts';
import { DISRUPTIONS, freeze, kill, ODDS } from './survival-disruptions.ts';
import { ERRANDS, Errand, installErrands } from './survival-errands.ts';
import { descriptorsOf, expectNoLitter, expectNoNotes, expectNoStrays } from './survival-leaks.ts';
import { Agent, installResidents, Listener, Printer, type Resident, Typist } from './survival-residents.ts';
import { Stage } from './survival-stage.ts';

/** Every other round ends in the terminal server's death, and the rest in a search for leaks. */
const ROUNDS = isFull ? 20 : 2;
const DISRUPTIONS_A_ROUND = 50;
/** The short run's first round outlasts the ten seconds that a death may lose. */
const SHORT_ROUNDS_MS = [14_000, 6000];
const MAX_PAUSE_MS = 1000;
/** Only bounds a failure. */
const TIMEOUT_MS = (isFull ? 120 : 10) * 60_000;

/** Loops that run side by side until they are told to end. The first failure in any of them fails all who wait. */
class Load {
  private readonly loops: Promise<void>[] = [];
  private isEnding = false;

  repeat(step: (count: number) => Promise<void>): void {
    const loop = async (): Promise<void> => {
      for (let count = 1; !this.isEnding; count++) await step(count);
    };
    this.loops.push(loop());
    this.loops.at(-1).catch(() => {});
  }

  /** Rejects as soon as the work or a loop fails. */
  during<T>(work: Promise<T>): Promise<T> {
    return Promise.race([work, Promise.all(this.loops).then(() => work)]);
  }

  async end(): Promise<void> {
    this.isEnding = true;
    await Promise.all(this.loops);
  }
}

class Run {
  private readonly typist: Typist;
  private readonly agents: Agent[];
  private readonly residents: Resident[];
  private readonly loads: Load[] = [];
  private descriptors: string[] = [];

  constructor(
    private readonly stage: Stage,
    private readonly open: () => Promise<Screen>,
  ) {
    const [one, other] = stage.repos;
    installResidents(stage);
    installErrands(stage);
    this.typist = new Typist(stage, one, 'typist');
    this.agents = [new Agent(stage, one, 'status'), new Agent(stage, other, 'hooks')];
    const printers = stage.repos.map((repo, at) => new Printer(stage, repo, `printer-${at}`));
    this.residents = [this.typist, new Listener(stage, other, 'listener'), ...printers, ...this.agents];
  }

  async play(): Promise<void> {
    await this.setUp();
    for (let round = 1; round <= ROUNDS; round++) await this.playRound(round);
    await this.tearDown();
  }

  async dispose(): Promise<void> {
    const ending = Promise.allSettled(this.loads.map((load) => load.end()));
    this.stage.dispose();
    await Promise.race([ending, delay(5000, undefined, { ref: false })]);
  }

  private async setUp(): Promise<void> {
    const { stage } = this;
    for (const resident of this.residents) await resident.start();
    // No death may bring these two back.
    for (const repo of stage.repos) {
      await stage.ask(repo, 'new', { name: 'stopped', plain: true, command: ['cat'] });
      await stage.ask(repo, 'stop', { session: 'stopped' });
      await stage.ask(repo, 'new', { name: 'failed', plain: true, command: ['sh', '-c', 'exit 9'] });
      await stage.ask(repo, 'wait', { sessions: ['failed'], state: 'exited' });
    }
    await this.openUi();
    this.descriptors = await descriptorsOf(stage);
    // A successor has other standard streams.
    await stage.json(stage.repos[0], 'server', 'restart');
    await this.typist.typeAndSee();
    this.descriptors.push(...surplus(await descriptorsOf(stage), this.descriptors));
  }

  private readonly openUi = async (): Promise<void> => {
    this.typist.screen = await this.open();
    this.stage.ptysOfUis.add(this.typist.screen.pty.ptsName);
    await this.typist.screen.sees(/┏.*typist/);
    await this.typist.typeAndSee();
  };

  private async playRound(round: number): Promise<void> {
    const { stage } = this;
    const endsInDeath = round % 2 === 1;
    const [steady, errands] = [new Load(), new Load()];
    this.loads.splice(0, 2, steady, errands);
    stage.note(`--- round ${round}`);
    for (const resident of this.residents) {
      const dice = new Dice(`${seed}/${round}/${resident.name}`);
      steady.repeat(() => resident.act(dice));
    }
    for (const [at, repo] of stage.repos.entries()) {
      errands.repeat((count) => {
        const name = `e${round}-${at}-${count}`;
        const dice = new Dice(`${seed}/${name}`);
        return new Errand(stage, repo, name, dice).perform(dice.weighted(ERRANDS));
      });
    }

    const dice = new Dice(`${seed}/${round}`);
    const deadline = isFull ? Number.POSITIVE_INFINITY : Date.now() + SHORT_ROUNDS_MS[round - 1];
    for (let done = Number(endsInDeath); done < DISRUPTIONS_A_ROUND && Date.now() < deadline; ) {
      const [kind, repo] = [dice.weighted(ODDS), dice.pick(stage.repos)];
      await delay(dice.below(MAX_PAUSE_MS));
      stage.note(`${kind} (${repo})`);
      const own = new Dice(`${seed}/${round}/${done}/${dice.below(1e6)}`);
      const target = { stage, dice: own, repo, typist: this.typist, agents: this.agents, openUi: this.openUi };
      if ((await steady.during(errands.during<unknown>(DISRUPTIONS[kind](target)))) === false) continue;
      stage.count(kind);
      done++;
    }

    await errands.during(steady.end());
    await errands.during(Promise.all(this.residents.map((resident) => resident.check())));
    if (endsInDeath) await this.killTerminalServer(errands);
    else await this.searchForLeaks(errands);
    for (const repo of stage.repos)
      expect(stage.box.read(join(repo, '.git/spinney/server.log'))).not.toMatch(
        / (uncaught|unhandled|the terminal of \S+): /,
      );
    if (isFull) console.log(`Round ${round} of ${ROUNDS} has passed.`);
  }

  private async allSessions(): Promise<(SessionInfo & { repo: string })[]> {
    const lists = this.stage.repos.map(async (repo) =>
      (await this.stage.sessions(repo)).map((session) => ({ ...session, repo })),
    );
    return (await Promise.all(lists)).flat();
  }

  private async killTerminalServer(errands: Load): Promise<void> {
    const { stage, residents } = this;
    const startsOf = (name: string): number[] => stage.ran('starts', name);
    const { pid } = await stage.terminalServer();
    const before = await this.allSessions();
    stage.note('terminal server killed');
    stage.isBereaved = true;
    const errandsEnded = errands.end();
    await freeze(pid);
    const diedAt = Date.now();
    const running = before.filter(({ name }) => startsOf(name).some(isRunning));
    await kill(pid);
    stage.count('terminal server killed');
    await errandsEnded;

    // Of a session that was just starting or ending, either answer is true.
    const [paused, after] = await eventually(async () => {
      const [rows, sessions] = partition(await this.allSessions(), ({ queued }) => !!queued?.isPaused);
      expect(sessions.filter(({ state }) => !hasEnded(state))).toEqual([]);
      return [rows, sessions];
    });
    // A swarm that no command was following keeps its waiting tasks. They are dropped, so that each start can be counted.
    for (const { repo, name } of paused) {
      expect(startsOf(name), `the starts of ${name}`).toEqual([]);
      await stage.discard(repo, name);
    }
    stage.count('tasks paused', paused.length);
    const now = ({ id }: SessionInfo): SessionInfo => after.find((session) => session.id === id);
    for (const session of running) expect(now(session)?.interrupted, `${session.name} was interrupted`).toBeTruthy();
    for (const session of before.filter(({ state }) => hasEnded(state)).filter(now)) {
      const { name, state, exitCode } = session;
      expect(now(session)).toMatchObject({ name, state, exitCode, interrupted: null });
    }
    for (const resident of residents) {
      const { name, state } = resident;
      expect(after.find((session) => session.name === name)).toMatchObject({ name, interrupted: state });
      expect(isRunning(resident.pid), `${name} has outlived its terminal`).toBe(false);
      await resident.checkRemains(diedAt);
    }

    const due = after.map(({ name, interrupted }) => [name, startsOf(name).length + Number(!!interrupted)] as const);
    for (const repo of stage.repos) {
      const { sessions, failed } = await stage.json(repo, 'resume', '--interrupted');
      const interrupted = after.filter((session) => session.repo === repo && session.interrupted);
      expect([sessions.map(({ name }) => name), failed]).toEqual([interrupted.map(({ name }) => name), []]);
      stage.count('sessions resumed', sessions.length);
    }
    await eventually(() => expect(due.map(([name]) => [name, startsOf(name).length])).toEqual(due));
    for (const { repo, name } of after) if (/^e\d/.test(name)) await stage.discard(repo, name);
    for (const resident of residents) await resident.beginLife();
    await this.typist.screen.sees('ready');
    await this.typist.typeAndSee();
    stage.isBereaved = false;
  }

  private async searchForLeaks(errands: Load): Promise<void> {
    const { stage, residents } = this;
    await errands.end();
    const others = (await this.allSessions()).filter(({ name }) => !residents.some((each) => each.name === name));
    expect(others.map(({ name, state, exitCode }) => `${name} ${state} ${exitCode}`)).toEqual(
      stage.repos.flatMap(() => ['stopped stopped null', 'failed exited 9']),
    );
    const programs = residents.map(({ pid }) => pid);
    await expectNoStrays(stage, programs, this.typist.screen.pty.pid);
    await eventually(async () => expect(surplus(await descriptorsOf(stage), this.descriptors)).toEqual([]));
    await expectNoLitter(stage);
  }

  private async tearDown(): Promise<void> {
    const { stage } = this;
    // These keep the project servers from leaving in order, which would drop any notes.
    const clients = await Promise.all(stage.repos.map((repo) => reach(stage.box, repo)));
    await this.typist.screen.dispose();
    for (const { repo, name } of await this.allSessions()) await stage.discard(repo, name);
    await Promise.all(stage.repos.map((repo) => expectNoNotes(stage, repo))).finally(() => {
      for (const client of clients) client.close();
    });
    await eventually(() => expect(processesIn(stage.box.home)).toEqual([]));
  }
}

test.runIf(HAS_PROC)(
  `no program or line is lost, whichever process is killed or replaced (SEED=${seed})`,
  { timeout: TIMEOUT_MS },
  async ({ box, open, annotate }) => {
    const stage = new Stage(box);
    const run = new Run(stage, open);
    const began = Date.now();
    try {
      await run.play();
    } catch (error) {
      const logs = stage.repos.map((repo) => join(repo, '.git/spinney/server.log')).filter((log) => box.has(log));
      const tails = logs.flatMap((log) => [`--- ${log}`, ...box.read(log).split('\n').slice(-40)]);
      console.error([`SEED=${seed}`, ...stage.steps.slice(-40), ...tails].join('\n'));
      throw error;
    } finally {
      await run.dispose();
    }
    const counts = Object.entries(stage.tally).map(([what, count]) => `${what}: ${count}`);
    await annotate([`${Math.round((Date.now() - began) / 1000)} s`, ...counts.sort()].join('\n'));
  },
);
