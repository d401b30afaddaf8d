import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { TestContext } from 'vitest';
import type { Sandbox } from './sandbox.ts';
import { need } from './scenario.ts';

/** Runs a program from the sandbox's PATH that must succeed, and returns its output. */
export function runIn(box: Sandbox, cwd: string, program: string, ...args: string[]): string {
  return execFileSync(program, args, { cwd, env: box.env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
}

/** A Mercurial repository with app.txt committed, outside any git repository. */
export function mercurialProject(box: Sandbox, skip: TestContext['skip']): string {
  need(box, 'hg', skip);
  const root = join(box.folder, 'hg shop');
  box.write(join(box.home, '.hgrc'), '[ui]\nusername = Test <test@localhost>\n');
  box.write(join(root, 'app.txt'), 'one\n');
  runIn(box, root, 'hg', 'init');
  runIn(box, root, 'hg', 'commit', '--addremove', '-m', 'First');
  return root;
}

/** A Subversion working copy with app.txt committed, outside any git repository. */
export function subversionProject(box: Sandbox, skip: TestContext['skip']): string {
  need(box, 'svn', skip);
  need(box, 'svnadmin', skip);
  const root = join(box.folder, 'svn shop');
  const repository = join(box.folder, 'svn repository');
  runIn(box, box.folder, 'svnadmin', 'create', repository);
  runIn(box, box.folder, 'svn', 'checkout', pathToFileURL(repository).href, root);
  box.write(join(root, 'app.txt'), 'one\n');
  runIn(box, root, 'svn', 'add', 'app.txt');
  runIn(box, root, 'svn', 'commit', '-m', 'First');
  runIn(box, root, 'svn', 'update');
  return root;
}
