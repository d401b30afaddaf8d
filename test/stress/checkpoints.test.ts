import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { reportOf } from '../../src/base/errors.ts';
import type { Project } from '../../src/base/project.ts';
import type { Client } from '../../src/client/client.ts';
import { reachServer } from '../../src/client/project-server.ts';
import type { CheckpointInfo, Point } from '../../src/protocol/methods/checkpoints.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { eventually } from '../support/eventually.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import { AGENT, addProject, PROGRAMS, randomScript } from './checkpoints-edits.ts';
import { apartFrom, type State, stateOf } from './checkpoints-model.ts';
import { Dice } from './dice.ts';
import { isFull, seed } from './plan.ts';
import { Killer } from './work-killer.ts';

/** Only bounds a failure, on however busy a machine. */
const TIMEOUT_MS = 20 * 60_000;
const REPOSITORIES = isFull ? 8 : 1;
const STEPS = isFull ? 80 : 30;
const MAX_SESSIONS = 3;

const WEIGHTS = {
  ...{ turn: 8, userEdit: 2, checkpoint: 2, rewind: 4, undo: 2, fork: 1, revertAndUndo: 3 },
  ...{ deleteAndRestore: 1, discardAndUndo: 1, collectGarbage: 1, kill: 1, killInRewind: 2 },
};
type Step = keyof typeof WEIGHTS;

/** Where a rewind may be killed, and the highest count for it. Most git calls only read, so the others get their own. */
const POINTS: [at: string, maxCount: number][] = [
  ['*', 30],
  ['*', 30],
  ['*:update-ref', 2],
  ['*:read-tree', 2],
  ['*:checkout-index', 2],
  ['*:update-index', 4],
  ['inside:*', 1],
];

/** What the test knows of a session. */
interface Known {
  name: string;
  /** By checkpoint id, what the worktree held at that moment. */
  states: Map<string, State>;
  /** The last rewind, until it is undone. */
  rewound?: { undo: string; from: State };
}

/** One repository's life: random steps, and then a return to every checkpoint. */
class Run {
  readonly log: string[] = [];
  private readonly sessions: Known[] = [];
  private readonly dice: Dice;
  private readonly killer: Killer;
  private client: Client;
  private scripts = 0;
  private returns = 0;
  private cutRewinds = 0;
  private finishedRewinds = 0;

  constructor(
    private readonly box: Sandbox,
    private readonly project: Project,
    seed: number,
  ) {
    this.dice = new Dice(`checkpoints/${seed}`);
    for (const program of PROGRAMS) box.allow(program);
    addProject(box);
    this.killer = new Killer(box);
    box.script('agent', AGENT);
    box.settings({ agents: { agent: {} } });
    if (this.dice.oneIn(2)) box.write('.env', 'KEY=1\n');
  }

  /** Gives a summary. */
  async play(): Promise<string> {
    const { dice, sessions } = this;
    this.client = await reachServer(this.project, this.box.env);
    try {
      await this.meet(await this.client.call('new', { name: 's1', agent: 'agent' }));
      // Even a short run takes each kind of step.
      const steps = Array.from({ length: STEPS }, () => dice.weighted(WEIGHTS));
      for (const step of Object.keys(WEIGHTS) as Step[])
        if (!steps.includes(step)) steps.splice(dice.below(steps.length), 0, step);
      for (const step of ['turn' as const, ...steps]) {
        const session = dice.pick(sessions);
        this.log.push(`${session.name}: ${step}`);
        await this[step](session);
      }
      this.log.push('--- the end');
      this.collectGarbage();
      for (const session of sessions) await this.returnToEach(session);
    } finally {
      this.killer.disarm();
      this.client.close();
    }
    return `${this.returns} returns to a checkpoint, ${this.cutRewinds} rewinds cut off, ${this.finishedRewinds} of those finished`;
  }

  async turn(session: Known): Promise<void> {
    const { name } = session;
    const before = this.stateOf(session);
    const text = this.writeScript();
    await this.client.call('prompt', { session: name, text });
    const ended = await eventually(async () => {
      const found = (await this.list(session)).find(({ prompt, turn }) => prompt === text && turn !== null);
      if (!found) throw new Error(`No checkpoint ends the turn "${text}".`);
      return found;
    });
    this.learn(session, ended.before, before);
    this.learn(session, ended.id, this.stateOf(session));
  }

  userEdit({ name }: Known): void {
    const { box } = this;
    const env = { ...box.env, SPINNEY_BRANCH: `worktree-${name}` };
    execFileSync('sh', [join(box.home, 'scripts', this.writeScript())], { cwd: box.in(name), env, stdio: 'ignore' });
  }

  async checkpoint(session: Known): Promise<void> {
    const { id } = await this.client.call('checkpoint', { session: session.name });
    this.learn(session, id, this.stateOf(session));
  }

  async rewind(session: Known): Promise<void> {
    const { id, point } = await this.choosePoint(session);
    await this.returnTo(session, id, point);
  }

  async undo(session: Known): Promise<void> {
    if (!session.rewound) await this.rewind(session);
    const { undo, from } = session.rewound;
    const [newer, earlier] = [this.stateOf(session), await this.list(session)];
    const { undone } = await this.client.call('undo', { id: undo, merge: 'leave' });
    session.rewound = undefined;
    expect(this.stateOf(session)).toEqual(from);
    if (undone.saved) this.learn(session, undone.saved, newer);
    await this.learnSaved(session, earlier, newer);
  }

  async fork(session: Known): Promise<void> {
    if (this.sessions.length === MAX_SESSIONS) return this.turn(session);
    const { id, point } = await this.choosePoint(session);
    const original = this.stateOf(session);
    const name = `s${this.sessions.length + 1}`;
    const wanted = session.states.get(id);
    const forking = this.client.call('fork', { session: session.name, name, ...point });
    // A rebase that went on there would move the original's branch.
    if (wanted.branch === 'detached' && wanted.operation.length > 0)
      return expect(forking).rejects.toMatchObject({ code: 'unfinished' });
    const got = this.stateOf(await this.meet(await forking));
    expect(got).toEqual({ ...this.afterSetup(wanted), branch: 'own' });
    expect(this.stateOf(session)).toEqual(original);
  }

  /** Of one file or hunk, in all of the work or in a turn. */
  async revertAndUndo(session: Known): Promise<void> {
    const { dice, client } = this;
    const { id } = await this.choosePoint(session);
    const range = { session: session.name, ...dice.pick([{}, { only: 'uncommitted' }, { checkpoint: id }]) };
    const { files } = await client.call('diff', range);
    if (files.length === 0) return;
    const { path, oldPath, version, patch } = dice.pick(files);
    const hunks = patch && dice.oneIn(2) ? dice.pick(patch.split(/(?<=\n)(?=@@)/)) : undefined;
    this.log.push(`  ${JSON.stringify({ ...range, path, hunks })}`);
    const from = this.stateOf(session);
    const result = await client.call('revert', { ...range, path, version, hunks }).catch(reportOf);
    if ('undo' in result) {
      const now = this.stateOf(session);
      expect(now).not.toEqual(from);
      expect(apartFrom(now, [path, oldPath])).toEqual(apartFrom(from, [path, oldPath]));
      await client.call('undo', { id: result.undo, merge: 'leave' });
    } else {
      // Only a change of the past can have been overtaken.
      const fair = ['in-the-way', 'unfinished', ...('checkpoint' in range ? ['stale'] : [])];
      expect(fair, result.message).toContain(result.code);
    }
    expect(this.stateOf(session)).toEqual(from);
  }

  async deleteAndRestore(session: Known): Promise<void> {
    const { box, dice } = this;
    await this.checkpoint(session);
    const wanted = this.stateOf(session);
    rmSync(box.in(session.name), { recursive: true });
    if (dice.oneIn(2)) {
      this.log.push('  and git forgets it');
      box.git('worktree', 'unlock', box.in(session.name));
      box.git('worktree', 'prune');
      this.collectGarbage();
    }
    await this.client.call('rebuild', { session: session.name });
    await this.wake(session);
    expect(this.stateOf(session)).toEqual(this.afterSetup(wanted));
  }

  async discardAndUndo(session: Known): Promise<void> {
    const wanted = this.stateOf(session);
    const { undo } = await this.client.call('discard', { session: session.name, confirmed: true });
    if (this.dice.oneIn(2)) this.collectGarbage();
    await this.client.call('undo', { id: undo, merge: 'leave' });
    await this.wake(session);
    expect(this.stateOf(session)).toEqual(wanted);
  }

  /** Whatever a checkpoint needs must survive this. Git would also break a merge that is under way, so those are spared. */
  collectGarbage(): void {
    const { box } = this;
    const present = this.sessions.filter(({ name }) => box.has(box.in(name)));
    const spared = present.flatMap((each) => this.stateOf(each).operation.flatMap((line) => line.split(' ')[1] ?? []));
    for (const commit of spared) box.git('update-ref', `refs/spared/${commit}`, commit);
    box.git('reflog', 'expire', '--expire=now', '--expire-unreachable=now', '--all');
    box.git('gc', '--quiet', '--prune=now');
    for (const commit of spared) box.git('update-ref', '-d', `refs/spared/${commit}`);
  }

  async kill(): Promise<void> {
    await this.box.kill('project');
    await this.reconnect();
  }

  /** The next server leaves the worktree at one end of the rewind, and from the far end an undo leads back. */
  async killInRewind(session: Known): Promise<void> {
    const { dice, killer } = this;
    if (dice.oneIn(2)) this.userEdit(session);
    const { id, point } = await this.choosePoint(session);
    const from = this.stateOf(session);
    const [at, maxCount] = dice.pick(POINTS);
    killer.arm({ at, count: 1 + dice.below(maxCount) });
    const failure = await this.client.call('rewind', { session: session.name, ...point }).then(() => null, reportOf);
    const blown = killer.disarm();
    if (failure && !blown) throw new Error(failure.message);
    session.rewound = undefined;
    if (blown) {
      this.log.push(`  killed at ${blown.point}`);
      await blown.gitEnded();
      await this.reconnect();
    }
    if (failure) this.cutRewinds++;
    await this.wake(session);
    const now = this.stateOf(session);
    if (!failure || !isDeepStrictEqual(now, from)) {
      expect(now).toEqual(session.states.get(id));
      const [{ id: undo }] = (await this.client.call('history', {})).entries;
      session.rewound = { undo, from };
      await this.undo(session);
      if (failure) this.finishedRewinds++;
    }
    // Even a short run has one that the next server must finish.
    if (!failure || this.finishedRewinds === 0) await this.killInRewind(session);
  }

  private async returnToEach(session: Known): Promise<void> {
    for (const id of [...session.states.keys()]) {
      this.log.push(`${session.name}: return to ${id}`);
      await this.returnTo(session, id, { checkpoint: id });
    }
  }

  private async returnTo(session: Known, id: string, point: Point): Promise<void> {
    const [from, earlier] = [this.stateOf(session), await this.list(session)];
    const { rewind } = await this.client.call('rewind', { session: session.name, ...point });
    expect(this.stateOf(session)).toEqual(session.states.get(id));
    expect(rewind).toMatchObject({ checkpoint: id, leftOut: [] });
    this.returns++;
    session.rewound = { undo: rewind.undo, from };
    await this.learnSaved(session, earlier, from);
  }

  /** The state that a rewind has left is in the first checkpoint that it added, or else in the one that it was at. */
  private async learnSaved(session: Known, earlier: CheckpointInfo[], state: State): Promise<void> {
    const added = (await this.list(session)).find(({ id }) => !earlier.some((each) => each.id === id));
    this.learn(session, (added ?? earlier.findLast(({ dropped }) => !dropped)).id, state);
  }

  /** A checkpoint that is named twice must be of the same state both times. */
  private learn({ states }: Known, id: string, state: State): void {
    this.log.push(`  ${id} is ${states.has(id) ? 'the same' : 'new'}`);
    expect(state).toEqual(states.get(id) ?? state);
    states.set(id, state);
  }

  /** Named by its turn, if it has one. */
  private async choosePoint(session: Known): Promise<{ id: string; point: Point }> {
    const id = this.dice.pick([...session.states.keys()]);
    const { turn } = (await this.list(session)).find((each) => each.id === id);
    this.log.push(`  to ${id} (turn ${turn})`);
    return { id, point: turn === null ? { checkpoint: id } : { turn } };
  }

  private async meet({ name }: { name: string }): Promise<Known> {
    const session: Known = { name, states: new Map() };
    this.sessions.push(session);
    await this.wake(session);
    const start = await eventually(async () => (await this.list(session)).find(({ turn }) => turn === 0).id);
    this.learn(session, start, this.stateOf(session));
    return session;
  }

  private async wake({ name }: Known): Promise<void> {
    const { sessions } = await this.client.call('list', {});
    if (['stopped', 'exited'].includes(sessions.find((each) => each.name === name).state))
      await this.client.call('resume', { session: name });
    await this.client.call('wait', { sessions: [name], state: 'idle', timeoutSeconds: 60 });
  }

  /** Setup copies the main checkout's .env to a worktree that has none, even if its copy had been deleted. */
  private afterSetup(state: State): State {
    const copied = this.box.has('.env') && { '.env': expect.stringMatching(/^\d+ KEY=1\n$/) };
    return { ...state, files: { ...copied, ...state.files } };
  }

  private async reconnect(): Promise<void> {
    this.client.close();
    this.client = await reachServer(this.project, this.box.env);
  }

  private async list({ name }: Known): Promise<CheckpointInfo[]> {
    return (await this.client.call('checkpoints', { session: name })).checkpoints;
  }

  private stateOf({ name }: Known): State {
    return stateOf(this.box, name);
  }

  private writeScript(): string {
    const name = `edit${++this.scripts}`;
    const { bytes, summary } = randomScript(this.dice, name);
    this.box.write(join(this.box.home, 'scripts', name), bytes);
    this.log.push(`    ${summary}`);
    return name;
  }
}

for (let own = seed; own < seed + REPOSITORIES; own++) {
  test(`every checkpoint restores byte for byte (SEED=${own})`, { timeout: TIMEOUT_MS }, async ({ box, annotate }) => {
    const run = new Run(box, (await locateProject(box.repo, box.env)).project, own);
    const summary = await run.play().catch((error: unknown) => {
      const log = box.read('.git/spinney/server.log').split('\n').slice(-30);
      console.error([`SEED=${own}`, ...run.log, '--- the log', ...log].join('\n'));
      throw error;
    });
    await annotate(summary);
  });
}
