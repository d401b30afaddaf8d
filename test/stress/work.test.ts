import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { reportOf } from '../../src/base/errors.ts';
import type { Project } from '../../src/base/project.ts';
import type { Client } from '../../src/client/client.ts';
import { reachServer } from '../../src/client/project-server.ts';
import { signal, waitForExit } from '../../src/os/processes/process.ts';
import { hasEnded } from '../../src/protocol/sessions.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { eventually } from '../support/eventually.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { isRunning, test } from '../support/scenario.ts';
import { Dice } from './dice.ts';
import { isFull, seed } from './plan.ts';
import { type Fuse, Killer } from './work-killer.ts';
import { BAD_FILES, Model } from './work-model.ts';
import { Oracle } from './work-oracle.ts';
import { Actor, AGENT, editMainCheckout } from './work-steps.ts';

/** Only bounds a failure, on however busy a machine. */
const TIMEOUT_MS = 20 * 60_000;
const REPOSITORIES = isFull ? 5 : 1;
const ROUNDS = isFull ? 10 : 4;
/** Alone, a client gets further: no other's merge comes between its merge and its undo. */
const CLIENTS = [1, 2, 3, 4];
/** Of all clients together. If no fuse has blown by then, the server is killed under those still at work. */
const MAX_STEPS_A_ROUND = isFull ? 24 : 16;

/** Where a fuse may be laid, and the highest count for it. Most git calls only read, so the others get their own. */
const POINTS: [at: string, maxCount: number][] = [
  ['*', 200],
  ['*', 200],
  ['inside:*', 12],
  ['*:update-ref*', 6],
  ['*:worktree*', 10],
  ['inside:worktree:*', 5],
  ['*:merge', 4],
  ['inside:merge:*', 3],
  ['*:switch*', 3],
  ['*:reset*', 3],
];

/** One repository's life: rounds of work that each end in a kill, a recovery and the oracle's verdict. */
class Run {
  readonly model: Model;
  private readonly killer: Killer;
  private readonly oracle: Oracle;
  private readonly dice: Dice;
  /** Keeps the server from leaving between rounds. */
  private client: Client;
  private kills = 0;
  private operations = 0;

  constructor(
    private readonly box: Sandbox,
    private readonly project: Project,
    private readonly seed: number,
  ) {
    this.dice = new Dice(`${seed}`);
    this.model = new Model(box);
    this.killer = new Killer(box);
    this.oracle = new Oracle(box, this.model);
    box.script('agent', AGENT);
    // A worktree that a kill has left without a session gets a shell.
    box.env.SHELL = join(box.bin, 'agent');
    // With these, merges go through the scratch worktree, and sessions through a setup.
    this.model.isChecked = this.dice.oneIn(2);
    if (this.model.isChecked) box.settings({ checkCommand: `test -f app.txt && ! ls ${BAD_FILES}` });
    if (this.dice.oneIn(2)) box.write('.env', 'KEY=1\n');
  }

  /** Gives a summary. */
  async play(): Promise<string> {
    this.client = await reachServer(this.project, this.box.env);
    try {
      for (let round = 1; round <= ROUNDS; round++) {
        this.model.steps.push(`--- round ${round}`);
        const dice = new Dice(`${this.seed}/${round}`);
        await this.workUntilKilled(dice, round);
        await this.recover(dice);
      }
      await this.finish();
    } finally {
      this.killer.disarm();
      this.client.close();
    }
    return `${this.operations} operations, ${this.kills} kills`;
  }

  private fuse(dice: Dice, [at, maxCount] = dice.pick(POINTS)): Fuse {
    return { at, count: 1 + dice.below(maxCount), gitLingersSeconds: dice.pick([undefined, undefined, 0, 1]) };
  }

  private async workUntilKilled(dice: Dice, round: number): Promise<void> {
    const { box, model, killer } = this;
    await this.client.call('panesAddress', {});
    const { project: pid, terminal: terminalServer } = await box.servers();
    const isPowerCut = dice.oneIn(2);
    const clients = await Promise.all(
      Array.from({ length: dice.pick(CLIENTS) }, () => reachServer(this.project, box.env)),
    );
    // Git makes this file anew for each checkout, so it tells a worktree from a half-made one in its place.
    const birthOf = (name: string) => statSync(box.in(name, '.git'), { throwIfNoEntry: false })?.mtimeMs;
    const births = [...model.open].map((name) => ({ name, birth: birthOf(name) }));
    const user = (own: Dice) =>
      killer.betweenMoves((isSafe) => editMainCheckout(box, model, own, isSafe ? 'busy' : 'moving'));

    const [armAtStep, withGit] = [dice.below(MAX_STEPS_A_ROUND / 2), dice.oneIn(2)];
    const kill = (): void => {
      signal(terminalServer, 'SIGSTOP');
      signal(withGit ? -pid : pid, 'SIGKILL');
    };
    const arm = () =>
      dice.oneIn(4)
        ? killer.armAtWrite(1 + dice.below(12), pid, kill)
        : killer.arm({ ...this.fuse(dice), terminalServer });
    let steps = 0;
    const work = async (client: Client, index: number) => {
      const own = new Dice(`${this.seed}/${round}/${index}`);
      const actor = new Actor(`client ${index}`, box, model, client, own);
      try {
        while (client.isOpen && steps < MAX_STEPS_A_ROUND) {
          if (steps++ === armAtStep) arm();
          if (own.oneIn(4)) user(own);
          await actor.step();
        }
      } finally {
        if (client.isOpen) kill();
      }
    };
    try {
      const outcomes = await Promise.allSettled(clients.map(work));
      for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
      await eventually(() => expect(isRunning(pid)).toBe(false));
      this.operations += steps;
      model.steps.push(isPowerCut ? 'the terminal server dies too' : 'the agents run on');
      if (isPowerCut) signal(terminalServer, 'SIGKILL');
      if (isPowerCut) await waitForExit([terminalServer], TIMEOUT_MS);

      user(dice);
      for (const { name, birth } of births) if (dice.oneIn(2) && birthOf(name) === birth) model.editByHand(name);
    } finally {
      signal(terminalServer, 'SIGCONT');
    }
  }

  private async recover(dice: Dice): Promise<void> {
    const { box, model, killer } = this;
    const blown = [killer.disarm()];
    model.steps.push(`killed at ${blown[0]?.point ?? 'the end of the round'}`);
    if (dice.oneIn(2)) killer.arm(this.fuse(dice, ['*', 12]));
    for (;;) {
      const reached = await reachServer(this.project, box.env).catch(reportOf);
      const again = killer.disarm();
      if (again) model.steps.push(`killed in recovery at ${again.point}`);
      if (again) blown.push(again);
      else if ('code' in reached) throw new Error(reached.message);
      if ('code' in reached) continue;
      this.client = reached;
      if (!again) break;
      reached.close();
    }
    this.kills += blown.length;
    for (const each of blown) await each?.gitEnded();

    // The oracle judges a repository at rest.
    for (const { id, state } of (await this.client.call('list', {})).sessions)
      if (!hasEnded(state)) await this.client.call('stop', { session: id });
    await this.check();
    if (dice.oneIn(4)) this.collectGarbage();
    editMainCheckout(box, model, dice, 'quiet');
  }

  private async check(): Promise<void> {
    const open = await this.oracle.check(this.client);
    this.model.open.clear();
    for (const name of open) this.model.open.add(name);
  }

  /** Whatever Spinney still needs must survive this. */
  private collectGarbage(): void {
    this.model.steps.push('user: git gc');
    this.box.git('reflog', 'expire', '--expire-unreachable=now', '--all');
    this.box.git('gc', '--quiet', '--prune=now');
  }

  /** All that is in the history comes back, and then all that does not conflict lands. */
  private async finish(): Promise<void> {
    const { box, model, client } = this;
    model.steps.push('--- the end');
    this.collectGarbage();
    box.git('commit', '--quiet', '--allow-empty', '-m', 'Out of the way', '--', 'shared');
    await this.oracle.restoreAll(client);
    const sessions = model.names.filter((name) => box.has(box.in(name)));
    const { name } = await client.call('new', { name: model.newSession(), command: ['cat'] });
    box.write(box.in(name, 'last.txt'), 'last\n');
    await new Actor('last client', box, model, client, this.dice).mergeAll({ sessions: [...sessions, name] });
    expect(box.read('last.txt')).toBe('last\n');
    await this.check();
    expect(model.done.size).toBeGreaterThan(1);
  }
}

for (let own = seed; own < seed + REPOSITORIES; own++) {
  test(`no work is lost, wherever the server is killed (SEED=${own})`, { timeout: TIMEOUT_MS }, async ({
    box,
    annotate,
  }) => {
    const run = new Run(box, (await locateProject(box.repo, box.env)).project, own);
    const summary = await run.play().catch((error: unknown) => {
      const log = box.read('.git/spinney/server.log').split('\n').slice(-30);
      console.error([`SEED=${own}`, ...run.model.steps, '--- the log', ...log].join('\n'));
      throw error;
    });
    await annotate(summary);
  });
}
