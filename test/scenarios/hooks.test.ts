import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { mercurialProject, runIn, subversionProject } from '../support/other-vcs.ts';
import { CHECKOUT } from '../support/sandbox.ts';
import { expectRefusal, isRunning, stateOf, test } from '../support/scenario.ts';

const field = (name: string) => `$(node -p 'JSON.parse(fs.readFileSync(0)).${name}')`;

const GIT_HOOKS = {
  WorktreeCreate: `name=${field('name')}; echo chatter; git worktree add -q -b "hooked/$name" "$HOME/$name"; echo "$HOME/$name"; echo`,
  WorktreeRemove: `path=${field('worktree_path')}; echo "$path" >> "$HOME/removed"; git worktree remove --force "$path"`,
};

const OTHER_VCS = { mercurial: [mercurialProject, 'hg'], subversion: [subversionProject, 'svn'] };

test.for(Object.entries(OTHER_VCS))(
  'the %s example works from start to undo, with no git repository',
  async ([example, [makeProject, program]], { box, open, skip }) => {
    const root = makeProject(box, skip);
    box.projects.push(root);
    box.env.EXAMPLE = join(CHECKOUT, 'examples/hooks', example);
    const hooks = { WorktreeCreate: '"$EXAMPLE/create"', WorktreeRemove: '"$EXAMPLE/remove"' };
    box.write(join(root, '.spinney/project.json'), JSON.stringify({ hooks, setupCommand: 'echo set up' }));
    const there = (...args: string[]) => box.attempt(args, { cwd: root });
    expectRefusal(await there('new'), 'you have not approved that', 'spinney trust');
    await there('trust');

    const { path } = await box.json('new', '-C', root, 'task', '--', 'sh', '-c', 'echo edited > app.txt; spinney ls');
    await there('wait', 'task');
    expect((await there('capture', 'task')).stdout).toMatch(/set up[\s\S]*task +running +sh +\(not git\) +unchecked/);
    expect((await box.json('ls', '-C', root)).sessions).toMatchObject([
      { state: 'exited', dirty: null, isolated: true },
    ]);
    expectRefusal(await there('merge', 'task'), 'is not a git worktree', 'its own version control');
    expectRefusal(
      await there('discard', 'task'),
      'cannot check for changes',
      'To discard it anyway: spinney discard task --yes',
    );
    expect((await there('sweep')).stdout).toMatch(/^kept/);

    const ui = await open({ cwd: root });
    await ui.sees('(not git)', 'unchecked');
    ui.press('x');
    await ui.sees('cannot check for changes');
    ui.type('y');
    await ui.sees('Discarded task');
    expect(box.has(path)).toBe(false);

    await there('undo');
    expect(runIn(box, path, program, 'status')).toMatch(/^M +app\.txt$/);
    expect(box.read(join(root, 'app.txt'))).toBe('one\n');
  },
);

test('hooks that make git worktrees fire on every path, and lose nothing', async ({ box }) => {
  box.settings({ hooks: GIT_HOOKS });
  const at = (name: string, file = '') => join(box.home, name, file);
  await box.ran('idle', 'true');
  await box.ran('worker', 'git commit -q --allow-empty -m mine; echo staged > app.txt; git add .; echo new > new.txt');
  expect(await box.sessions()).toMatchObject([
    { name: 'worker', path: at('worker'), branch: 'hooked/worker', dirty: true, ahead: 1 },
  ]);
  const before = stateOf(box, at('worker'));

  await box.run('discard', 'worker', '--yes');
  box.git('gc', '--quiet', '--prune=now');
  await box.run('undo');
  expect(stateOf(box, at('worker'))).toEqual(before);

  await box.run('fork', 'worker', 'twin');
  await box.until('exited', 'twin');
  expect(box.git('-C', at('twin'), 'log', '--format=%s')).toContain('mine\nFirst');
  await box.run('merge', 'twin');
  expect(box.read('new.txt')).toBe('new\n');
  expect(box.read(join(box.home, 'removed'))).toBe(
    ['idle', 'worker', 'twin', ''].map((name) => name && at(name)).join('\n'),
  );
  expect(box.has('.spinney')).toBe(false);
});

test('a create hook that misbehaves starts nothing, and says what it did', async ({ box }) => {
  const refused = async (WorktreeCreate: string, cause: string, more = {}) => {
    box.settings({ hooks: { WorktreeCreate, ...more } });
    const result = await box.attempt(['new', '--', 'cat']);
    expectRefusal(result, cause, 'hooks.WorktreeCreate');
    return result.stderr;
  };
  await refused('true', 'printed nothing');
  await refused('echo /no/such/folder', 'absolute path of a folder');
  await refused('pwd', 'is, or holds, the project');
  expect(await refused('echo "no licence" >&2; exit 4', 'failed with exit code 4')).toContain('no licence');
  await refused('sleep 600 & echo $! > "$HOME/pid"; wait', 'took more than 2 s', { timeoutSeconds: 2 });
  await eventually(() => expect(isRunning(Number(box.read(join(box.home, 'pid'))))).toBe(false));
  expect(await box.sessions()).toEqual([]);
});

test('a remove hook that fails, or only claims to, leaves the session; with none, the folder stays', async ({
  box,
}) => {
  const WorktreeCreate = 'mkdir "$HOME/plain"; echo "$HOME/plain"';
  box.settings({ hooks: { WorktreeCreate, WorktreeRemove: 'true' } });
  await box.ran('plain', 'echo work > work.txt');
  expectRefusal(await box.attempt(['discard', 'plain', '--yes']), 'in place', 'hooks.WorktreeRemove');
  expect([(await box.sessions()).length, await box.json('history')]).toEqual([1, { entries: [] }]);

  box.write(join(box.home, 'plain/half.txt'), 'half');
  box.settings({ hooks: { WorktreeCreate, WorktreeRemove: 'rm "$HOME/plain/half.txt"; exit 3' } });
  expectRefusal(await box.attempt(['discard', 'plain', '--yes']), 'exit code 3', 'hooks.WorktreeRemove');
  const [{ id }] = (await box.json('history')).entries;
  expect(box.read(`.git/spinney/trash/${id}/files/half.txt`)).toBe('half');

  box.settings({ hooks: { WorktreeCreate } });
  expect(await box.run('discard', 'plain', '--yes')).toContain('there is no WorktreeRemove hook');
  expect([await box.sessions(), box.read(join(box.home, 'plain/work.txt'))]).toEqual([[], 'work\n']);
});
