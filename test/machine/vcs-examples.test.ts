import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import which from 'which';
import { mercurialProject, runIn, subversionProject } from '../support/other-vcs.ts';
import { CHECKOUT, type Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

const SYSTEMS = [
  { system: 'mercurial', program: 'hg', setUp: mercurialProject, log: ['log'], fetching: 'update' },
  { system: 'subversion', program: 'svn', setUp: subversionProject, log: ['log', '^/'], fetching: 'checkout' },
];

/** Copies an example into the project, and calls it as Spinney does. */
function install(box: Sandbox, system: string, root: string) {
  cpSync(join(CHECKOUT, 'examples/hooks', system), join(root, '.spinney'), { recursive: true });
  const call = (command: string, fields: object) => {
    const input = JSON.stringify({ session_id: 'abc', transcript_path: null, cwd: root, ...fields });
    return spawnSync('/bin/sh', ['-c', command], { cwd: root, env: box.env, input, encoding: 'utf8' });
  };
  return {
    home: `${root}-worktrees`,
    create: (name: string) => call('.spinney/create', { hook_event_name: 'WorktreeCreate', name }),
    remove: (path: string) => call('.spinney/remove', { hook_event_name: 'WorktreeRemove', worktree_path: path }),
  };
}

describe.for(SYSTEMS)('the $system example', ({ system, program, setUp, log, fetching }) => {
  test('commits outlive the checkout, and a copy that is moved back works again', ({ box, skip }) => {
    const root = setUp(box, skip);
    const { home, create, remove } = install(box, system, root);
    const checkout = join(home, 'fix login@2');
    expect(create('fix login@2')).toMatchObject({ status: 0, stdout: `${checkout}\n` });
    expect(box.read(join(checkout, 'app.txt'))).toBe('one\n');
    box.write(join(checkout, 'app.txt'), 'committed\n');
    runIn(box, checkout, program, 'commit', '-m', 'Second');
    box.write(join(checkout, 'app.txt'), 'not yet committed\n');

    const saved = join(box.folder, 'saved');
    cpSync(checkout, saved, { recursive: true, verbatimSymlinks: true });
    expect(remove(checkout).status).toBe(0);
    expect(readdirSync(home)).toEqual([]);
    expect(remove(checkout).status).toBe(0);
    expect(runIn(box, root, program, ...log)).toContain('Second');
    expect(box.read(join(root, 'app.txt'))).toBe('one\n');

    renameSync(saved, checkout);
    expect(runIn(box, checkout, program, 'status')).toMatch(/^M +app\.txt$/);
    runIn(box, checkout, program, 'commit', '-m', 'Third');
    expect(runIn(box, root, program, ...log)).toContain('Third');
  });

  test('runs whatever package.json says about modules', ({ box, skip }) => {
    const root = setUp(box, skip);
    const { home, create, remove } = install(box, system, root);
    for (const type of ['module', 'commonjs']) {
      box.write(join(root, 'package.json'), JSON.stringify({ type }));
      expect(create(type)).toMatchObject({ status: 0, stdout: `${join(home, type)}\n` });
      expect(remove(join(home, type)).status).toBe(0);
    }
    expect(readdirSync(home)).toEqual([]);
  });

  test('create refuses a bad name and a folder that exists', ({ box, skip }) => {
    const { home, create } = install(box, system, setUp(box, skip));
    for (const name of ['', '..', '../out', 'a/b']) expect(create(name)).toMatchObject({ status: 1, stdout: '' });
    expect(box.has(home)).toBe(false);
    box.write(join(home, 'taken/mine.txt'), 'mine\n');
    expect(create('taken')).toMatchObject({ status: 1, stdout: '' });
    expect(readdirSync(join(home, 'taken'))).toEqual(['mine.txt']);
  });

  test('create leaves nothing when it fails part of the way', ({ box, skip }) => {
    const { home, create } = install(box, system, setUp(box, skip));
    rmSync(join(box.bin, program));
    box.script(
      program,
      `"${which.sync(program)}" "$@" || exit\ncase " $* " in *" ${fetching} "*) echo "disk full" >&2; exit 1;; esac`,
    );
    expect(create('fix')).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('disk full') });
    expect(box.has(home)).toBe(false);
  });

  test('remove refuses what create would not have made', ({ box, skip }) => {
    const root = setUp(box, skip);
    const { home, create, remove } = install(box, system, root);
    create('fix');
    mkdirSync(join(home, 'plain'));
    mkdirSync(join(home, 'fix/sub'));
    symlinkSync(root, join(home, 'link'));
    const foreign = join(home, 'foreign');
    if (program === 'hg') runIn(box, home, 'hg', 'clone', root, foreign);
    else {
      runIn(box, box.folder, 'svnadmin', 'create', 'other');
      runIn(box, home, 'svn', 'checkout', `file://${box.folder}/other`, foreign);
    }
    const inside = ['plain', 'link', 'link/', 'fix/sub', 'fix/..'].map((path) => `${home}/${path}`);
    for (const path of [root, home, box.repo, foreign, ...inside]) {
      expect(remove(path), path).toMatchObject({ status: 1, stderr: expect.stringContaining('so it stays') });
      expect(box.has(path)).toBe(true);
    }
  });
});

test("a Mercurial share starts at the project's revision, not at another share's commit", ({ box, skip }) => {
  const { home, create } = install(box, 'mercurial', mercurialProject(box, skip));
  create('first');
  box.write(join(home, 'first/app.txt'), 'changed\n');
  runIn(box, join(home, 'first'), 'hg', 'commit', '-m', 'Second');
  create('second');
  expect(box.read(join(home, 'second/app.txt'))).toBe('one\n');
});
