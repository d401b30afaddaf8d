import { chmodSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

/** Gives the project an origin, and returns a colleague's clone of that, on a branch that the project has not fetched. */
function withColleague(box: Sandbox, branch = 'ann/fix') {
  const [origin, clone] = [join(box.folder, 'origin.git'), join(box.folder, 'ann')];
  box.git('clone', '--quiet', '--bare', '.', origin);
  box.git('remote', 'add', 'origin', origin);
  box.git('fetch', '--quiet', 'origin');
  box.git('clone', '--quiet', '-c', 'user.email=ann@example.com', origin, clone);
  const git = (...args: string[]) => box.git('-C', clone, ...args);
  git('switch', '--quiet', '-c', branch);
  const push = (file: string) => {
    box.write(join(clone, file), `${file}\n`);
    const commit = box.commit(`Add ${file}`, clone);
    git('push', '--quiet', '--force', 'origin', 'HEAD');
    return commit;
  };
  return { git, push, first: push('ann.txt'), tip: (name = branch) => box.git('-C', origin, 'rev-parse', name) };
}

function commitIn(box: Sandbox, name: string): string {
  box.write(box.in(name, 'mine.txt'), 'mine\n');
  return box.commit('Add mine', box.in(name));
}

async function failure(box: Sandbox, command: string, ...args: string[]) {
  return JSON.parse((await box.attempt([command, '--json', ...args])).stdout).error;
}

describe('--branch', () => {
  test("works on a colleague's branch, and takes turns with them", async ({ box }) => {
    const ann = withColleague(box);
    const config = box.read('.git/config');
    const session = await box.json('new', '--branch', 'ann/fix', '--', 'cat');
    expect(session).toMatchObject({ name: 'fix', branch: 'ann/fix', target: 'main', ahead: 1 });
    const [mine, hers] = [commitIn(box, 'fix'), ann.push('more.txt')];
    expect((await failure(box, 'push', 'fix')).hint).toContain('spinney sync fix --from ann/fix');
    expect(await box.run('sync', 'fix')).toContain('Merged 1 commit of origin/ann/fix into fix.');
    await box.run('push', 'fix');
    expect(box.git('rev-parse', `${ann.tip()}^1`, `${ann.tip()}^2`)).toBe(`${mine}\n${hers}`);
    expect(box.read('.git/config')).toBe(config);
  });

  test("never replaces a colleague's commits, and never brings back those that they replaced", async ({ box }) => {
    const ann = withColleague(box);
    await box.idle('fix', '--branch', 'origin/ann/fix');
    box.gitIn('fix', 'commit', '--quiet', '--amend', '-m', 'Reworded');
    expect(await box.json('sync', 'fix')).not.toHaveProperty('pulled');
    expect((await failure(box, 'push', 'fix', '--force')).code).toBe('others-commits');
    box.gitIn('fix', 'reset', '--quiet', '--hard', ann.first);
    ann.git('reset', '--quiet', '--hard', 'main');
    ann.push('instead.txt');
    expect((await failure(box, 'sync', 'fix')).code).toBe('rewritten');
  });

  test('pushes to the upstream of a local branch, unless that is the target', async ({ box }) => {
    const ann = withColleague(box);
    const main = ann.tip('main');
    box.git('fetch', '--quiet');
    box.git('branch', '--track', 'hers', 'origin/ann/fix');
    box.git('branch', '--track', 'topic', 'origin/main');
    const latest = ann.push('more.txt');
    await box.idle('hers', '--branch', 'hers', '--fetch');
    await box.idle('topic', '--branch', 'topic');
    expect(box.gitIn('hers', 'rev-parse', 'HEAD')).toBe(latest);
    const commits = [commitIn(box, 'hers'), commitIn(box, 'topic')];
    await Promise.all([box.run('push', 'hers'), box.run('push', 'topic')]);
    expect([ann.tip(), ann.tip('topic'), ann.tip('main')]).toEqual([...commits, main]);
  });

  test('says what to do about a branch that it cannot use', async ({ box }) => {
    withColleague(box);
    box.git('remote', 'add', 'other', join(box.folder, 'origin.git'));
    box.git('fetch', '--quiet', '--all');
    const hintFor = async (branch: string) => (await failure(box, 'new', '--branch', branch, '--', 'cat')).hint;
    expect(await hintFor('ann/fix')).toBe('Name one: --branch origin/ann/fix or --branch other/ann/fix');
    expect(await hintFor('origin/main')).toContain('--from main');
    const own = join(box.folder, 'own');
    box.git('worktree', 'add', '--quiet', '--no-track', '-b', 'ann/fix', own, 'main');
    box.commit('Mine', own);
    expect(await hintFor('ann/fix')).toContain(`spinney adopt ${own}`);
    expect(() => box.git('-C', own, 'rebase', '--exec', 'exit 1', 'main')).toThrow();
    expect(await hintFor('ann/fix')).toContain('Finish or abort');
    box.git('worktree', 'remove', '--force', own);
    expect(await hintFor('origin/ann/fix')).toContain('git branch -f ann/fix');
  });

  test("asks before a colleague's code runs, and makes no branch until then", async ({ box }) => {
    withColleague(box);
    box.settings({ setupCommand: 'echo ran > "$HOME/ran"' });
    expect((await failure(box, 'new', '--branch', 'ann/fix', '--', 'cat')).code).toBe('untrusted');
    expect([box.branches(), box.has(join(box.home, 'ran'))]).toEqual([['main'], false]);
  });
});

describe('--with-changes', () => {
  const BINARY = Buffer.from([0, 255, 13, 10, 1]);
  const stateOf = (box: Sandbox, checkout = box.repo) =>
    [
      ['status', '--porcelain', '-uall'],
      ['diff', '--binary'],
      ['diff', '--cached', '--binary'],
    ].map((args) => box.git('--no-optional-locks', '-C', checkout, ...args));

  function makeChanges(box: Sandbox, checkout = box.repo): void {
    const at = (path: string) => join(checkout, path);
    box.write(at('app.txt'), 'staged\n');
    box.write(at('added.bin'), BINARY);
    box.git('-C', checkout, 'add', 'app.txt', 'added.bin');
    box.write(at('app.txt'), 'staged\nunstaged\n');
    box.write(at('new/-odd name.txt'), 'untracked\n');
    symlinkSync('app.txt', at('link'));
    chmodSync(at('.gitignore'), 0o755);
    rmSync(at('src/lib.txt'));
  }

  test('copies the work of the checkout that it is run in, staged as it is, and leaves that alone', async ({ box }) => {
    const own = join(box.folder, 'own');
    box.git('worktree', 'add', '--quiet', '-b', 'topic', own);
    const head = box.commit('On topic', own);
    makeChanges(box, own);
    const index = join(box.repo, '.git/worktrees/own/index');
    const traces = () => [stateOf(box, own), readFileSync(index), statSync(index).mtimeMs];
    const before = traces();
    const { stdout } = await box.attempt(['new', 'copy', '--json', '--with-changes', '--', 'cat'], {
      cwd: join(own, 'new'),
    });
    expect(JSON.parse(stdout)).toMatchObject({ target: 'topic', dirty: true });
    expect([box.gitIn('copy', 'rev-parse', 'HEAD'), stateOf(box, box.in('copy'))]).toEqual([head, before[0]]);
    expect(traces()).toEqual(before);
  });

  test("copies a session's work, but not what setup gave it", async ({ box }) => {
    box.write('.env', 'SECRET=1\n');
    await box.idle('first');
    makeChanges(box, box.in('first'));
    box.write(box.in('first', '.env'), 'SECRET=2\n');
    await box.attempt(['new', 'copy', '--with-changes', '--', 'cat'], { cwd: box.in('first') });
    expect(stateOf(box, box.in('copy'))).toEqual(stateOf(box, box.in('first')));
    expect([box.read(box.in('copy', '.env')), (await box.session('copy')).target]).toEqual(['SECRET=1\n', 'main']);
  });

  test('merges back over the changes that it was copied from, which an undo brings back even after a gc', async ({
    box,
  }) => {
    box.settings({ checkCommand: 'true' });
    makeChanges(box);
    await box.idle('copy', '--with-changes');
    box.write('later.txt', 'not copied\n');
    const before = stateOf(box);
    box.write(box.in('copy', 'app.txt'), 'finished\n');
    await box.run('merge', 'copy');
    expect([box.read('app.txt'), box.git('status', '--porcelain')]).toEqual(['finished\n', '?? later.txt']);
    box.git('gc', '--quiet', '--prune=now');
    await box.run('undo');
    expect(stateOf(box)).toEqual(before);
  });

  test("leaves the user's secrets and settings out of the work, though git does not ignore them", async ({ box }) => {
    for (const file of ['.env.local', '.npmrc', '.claude/settings.local.json', '.env.example']) box.write(file, '{}\n');
    await box.idle('copy', '--with-changes');
    expect(['.env.local', '.npmrc'].map((file) => box.read(box.in('copy', file)))).toEqual(['{}\n', '{}\n']);
    await box.run('merge', 'copy');
    expect(box.git('show', '--name-only', '--format=')).toBe('.env.example');
  });

  test('puts the changes back if git refuses the merge', async ({ box }) => {
    makeChanges(box);
    await box.idle('copy', '--with-changes');
    const before = stateOf(box);
    box.hook('reference-transaction', '! grep -q refs/heads/main');
    expect((await failure(box, 'merge', 'copy')).code).toBe('target-blocked');
    expect(stateOf(box)).toEqual(before);
  });

  test('does not merge over an edit that was made after the copy', async ({ box }) => {
    makeChanges(box);
    await box.idle('copy', '--with-changes');
    box.write('new/-odd name.txt', 'edited since\n');
    const before = stateOf(box);
    expect(await failure(box, 'merge', 'copy')).toMatchObject({
      code: 'target-blocked',
      details: ['new/-odd name.txt'],
    });
    expect([stateOf(box), box.read('new/-odd name.txt')]).toEqual([before, 'edited since\n']);
  });
});
