import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { connect } from '../../src/client/connect.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { addOrigin, everIn, onTheForge } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import { ready, sh } from '../support/setting-up.ts';

const FIRST_SEED = Number(process.env.SEED ?? 1);
const HISTORIES = Number(process.env.SPINNEY_TEST_HISTORIES ?? 16);
const STEPS = 14;

const KINDS = [
  ...['write', 'write', 'edit', 'edit', 'delete', 'commit', 'commit', 'unignore', 'stage'],
  ...['sync', 'agent merges', 'stack', 'fork', 'land and keep', 'squash upstream'],
  ...[
    'main commits',
    'main commits',
    'main amends',
    'main resets',
    'main rebases',
    'main is pushed',
    'upstream commits',
  ],
];
const step = fc.tuple(fc.constantFrom(...KINDS), fc.nat(), fc.constantFrom('merge', 'squash', 'rebase'));

/** A repository, a remote and some sessions, and what the user, the agents and the forge do to them. */
class World {
  readonly names = ['s0'];
  /** Files that must never come to be in main, or on a pushed branch. */
  readonly forbidden = new Set(['dev.pem']);
  readonly log: string[] = [];
  private count = 0;

  constructor(
    readonly box: Sandbox,
    readonly call,
  ) {}

  /** Each change has a file or a line of its own, so that no two are alike by chance. */
  private fresh(prefix: string): string {
    return `${prefix}-${this.count++}`;
  }

  private hasOwnCommit(): boolean {
    return /^Add m-/.test(this.box.git('log', '-1', '--format=%s'));
  }

  /** The user rewrites the remote too, if it had that commit. */
  private rewriteMain(script: string): void {
    const { box } = this;
    const wasPushed = box.git('rev-list', 'main', '--not', 'origin/main') === '';
    if (!this.hasOwnCommit() || (wasPushed && box.git('rev-list', 'origin/main', '--not', 'main') !== '')) return;
    this.forbidden.add(box.git('show', '--format=', '--name-only'));
    sh(box, script + (wasPushed ? '; git push -qf' : ''));
  }

  async take([kind, pick, strategy]: [string, number, string]): Promise<void> {
    const { box, names, call } = this;
    const session = names[pick % names.length];
    const there = (script: string) => sh(box, script, box.in(session));
    const own = readdirSync(box.in(session)).filter((file) => file.startsWith('w-'));
    const file = own[pick % own.length];
    this.log.push(`${kind} (${session}, ${strategy})`);
    const started = async (method: string, params: object) => {
      const name = `s${names.length}`;
      await call(method, { ...params, name });
      await box.until('running', name);
      names.push(name);
    };
    /** No agent is there to resolve a conflict. */
    const abort = () => there('git merge --abort 2>/dev/null || true');
    const commit = 'git add -A; git commit -q --allow-empty -m Work';
    const actions = {
      write: () => there(`seq ${this.count}00 ${this.count}20 > ${this.fresh('w')}`),
      edit: () => file && there(`echo ${this.fresh('line')} >> ${file}`),
      delete: () => file && there(`rm ${file}`),
      stage: () => there('git add -A'),
      commit: () => there(commit),
      unignore: () => there(': > .gitignore'),
      sync: () => call('sync', { session }).then(abort),
      'agent merges': async () =>
        there(`${commit}; git merge -q --no-edit ${(await box.session(session)).target} || git merge --abort`),
      stack: () => started('new', { from: `worktree-${session}`, command: ['cat'] }),
      fork: () => started('fork', { session }),
      'land and keep': () => this.expectMergeAsReviewed(session, strategy, true),
      'squash upstream': async () => {
        if ((await box.session(session)).target !== 'main' || !(await this.expectPushAsReviewed(session))) return;
        const squash = `git merge -q --squash origin/worktree-${session} && git commit -q --allow-empty -m Squashed || git reset -q --hard`;
        onTheForge(box, `${squash}; git push -q origin :worktree-${session}`);
      },
      'main commits': () => this.commitOnMain(),
      'main amends': () =>
        this.rewriteMain(
          `git rm -q $(git show --format= --name-only); echo > ${this.fresh('a')}; git add a-*; git commit -q --amend -m Amended`,
        ),
      'main resets': () => this.rewriteMain('git reset -q --hard HEAD~'),
      'main rebases': () => sh(box, 'git rebase -q origin/main || git rebase --abort'),
      'main is pushed': () => sh(box, 'git push -q 2>/dev/null || true'),
      'upstream commits': () => onTheForge(box, `echo > ${this.fresh('u')}; git add .; git commit -qm Upstream`),
    };
    await actions[kind]();
  }

  commitOnMain(): void {
    const name = this.fresh('m');
    sh(this.box, `echo ${name} > ${name}; git add ${name}; git commit -qm 'Add ${name}'`);
  }

  private async review(session: string): Promise<string[]> {
    return changesIn(Buffer.from((await this.call('patch', { session })).base64, 'base64').toString());
  }

  /**
   * A change that another session has landed too, as a fork may, adds nothing, though review still shows it. So after
   * a fork, the result need only hold no more than review showed.
   */
  private expectAsReviewed(added: string[], shown: string[], session: string): void {
    expect(
      added.filter((change) => !shown.includes(change)),
      `what ${session} added unseen`,
    ).toEqual([]);
    if (!this.log.some((line) => line.startsWith('fork'))) expect(added, `what ${session} added`).toEqual(shown);
  }

  async expectMergeAsReviewed(session: string, strategy: string, keep: boolean): Promise<boolean> {
    const { box } = this;
    const { target, conflictsWithTarget } = await box.session(session);
    const [shown, before] = [await this.review(session), box.git('rev-parse', target)];
    const refusal = await this.call('merge', { session, strategy, keep }).then(
      () => undefined,
      (error) => error,
    );
    if (refusal?.code === 'target-diverged') return false;
    expect(refusal?.code, `the forecast of ${session}`).toBe(conflictsWithTarget ? 'conflict' : undefined);
    if (refusal) return false;
    // The commits of the target's remote branch that came along are the target's own.
    const upstream = target === 'main' ? box.git('merge-base', 'main', 'origin/main') : before;
    const without = sh(box, `git merge-tree --write-tree ${before} ${upstream} | head -1`);
    this.expectAsReviewed(changesIn(box.git('diff', '--no-renames', without, target)), shown, session);
    if (target === 'main') expect(everIn(box).filter((file) => this.forbidden.has(file))).toEqual([]);
    return true;
  }

  async expectPushAsReviewed(session: string): Promise<boolean> {
    const { box } = this;
    const { target } = await box.session(session);
    const shown = await this.review(session);
    const refusal = await this.call('push', { session, commit: true, force: true }).then(
      () => undefined,
      (error) => error,
    );
    expect([undefined, 'carries-commits', 'nothing-to-push']).toContain(refusal?.code);
    if (refusal) return false;
    const pushed = `origin/worktree-${session}`;
    const base = box.git('for-each-ref', `refs/remotes/origin/${target}`) ? `origin/${target}` : undefined;
    if (base) this.expectAsReviewed(changesIn(box.git('diff', '--no-renames', `${base}...${pushed}`)), shown, session);
    expect(everIn(box, pushed)).not.toContain('dev.pem');
    return true;
  }
}

/** Each added or removed line of a patch, with its file. */
function changesIn(patch: string): string[] {
  const changes = patch.split(/^diff --git /m).flatMap((section) => {
    const [, path] = /^\S+ b\/(\S+)/.exec(section) ?? [];
    return (section.match(/^[+-](?![+-]{2} ).*/gm) ?? []).map((line) => `${path}: ${line}`);
  });
  return changes.sort();
}

for (let seed = FIRST_SEED; seed < FIRST_SEED + HISTORIES; seed++) {
  test(`a merge or a push adds exactly what review shows (SEED=${seed})`, async ({ box, onTestFailed }) => {
    box.write('.gitignore', '*.pem\n');
    box.write('.worktreeinclude', 'dev.pem\n');
    box.commit('Ignore');
    box.write('dev.pem', 'PRIVATE\n');
    addOrigin(box);
    const client = await connect((await locateProject(box.repo, box.env)).project, box.env);
    const world = new World(box, (method, params) => client.call(method, params));
    onTestFailed(() => console.error(world.log.join('\n')));
    world.commitOnMain();
    await ready(box, 's0');
    await world.take(['write', 0, '']);
    const steps = fc.sample(step, { seed, numRuns: STEPS, unbiased: true });
    for (const each of steps) await world.take(each);

    for (const name of world.names) await world.expectPushAsReviewed(name);
    for (const [index, name] of world.names.entries()) await world.expectMergeAsReviewed(name, steps[index][2], false);
    client.close();
  });
}
