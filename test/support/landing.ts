import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from './eventually.ts';
import { placeOf, type Sandbox } from './sandbox.ts';
import { sh } from './setting-up.ts';

/** Replaces a word of app.txt, in a session's worktree or else in the main checkout. */
export function change(box: Sandbox, name: string | null, from: string, to: string): void {
  const file = name ? box.in(name, 'app.txt') : 'app.txt';
  box.write(file, box.read(file).replace(from, to));
}

export function subjects(box: Sandbox, ...range: string[]): string[] {
  return box.git('log', '--topo-order', '--format=%s', ...range).split('\n');
}

/** A bare repository on disk, as `origin`. */
export function addOrigin(box: Sandbox): string {
  const origin = join(box.folder, 'origin.git');
  box.git('init', '--quiet', '--bare', origin);
  box.git('remote', 'add', 'origin', origin);
  box.git('push', '--quiet', '--set-upstream', 'origin', 'main');
  return origin;
}

/** Leaves `origin/main` a commit ahead of `main`, and returns that commit. */
export function advanceOrigin(box: Sandbox): string {
  box.write('theirs.txt', 'theirs\n');
  const commit = box.commit('Theirs');
  box.git('push', '--quiet');
  box.git('reset', '--quiet', '--hard', 'HEAD~');
  return commit;
}

/** Shell text that notes its process in `~/waiting`, and waits for `letGo`. */
export const WAIT = 'echo $$ >> "$HOME/waiting"; until [ -e "$HOME/go" ] || [ ! -e "$HOME" ]; do sleep 0.05; done';

/** The process that has reached `WAIT`. */
export function waiting(box: Sandbox): Promise<number> {
  return eventually(() => {
    const pid = Number.parseInt(box.read(join(box.home, 'waiting')), 10);
    expect(pid).toBeGreaterThan(0);
    return pid;
  });
}

export function letGo(box: Sandbox): void {
  box.write(join(box.home, 'go'), '');
}

/** Waits until a session that runs `cat` has been sent all of these. */
export async function wasTold(box: Sandbox, name: string, ...texts: string[]): Promise<void> {
  await eventually(async () => {
    const screen = (await box.pane(name, { history: true })).replaceAll('\n', '');
    for (const text of texts) expect(screen).toContain(text);
  });
}

/** The paths that review shows. */
export async function reviewed(box: Sandbox, name: string): Promise<string[]> {
  return (await box.json('diff', name, '--stat')).files.map(({ path }) => path);
}

/** Every path that any commit in a branch's history has. `repository` is where to look. */
export function everIn(box: Sandbox, branch = 'main', repository = box.repo): string[] {
  return [
    ...new Set(box.git('-C', repository, 'log', '-m', '--format=', '--name-only', branch, '--').split('\n')),
  ].filter(Boolean);
}

/** Commits a file in the main checkout, or in a session's worktree. */
export function commitFile(box: Sandbox, file: string, name?: string, text = `${file}\n`): string {
  box.write(name ? box.in(name, file) : file, text);
  return box.commit(`Add ${file}`, name ? box.in(name) : box.repo);
}

/** Runs shell text in another clone of `origin`, as a colleague or the forge would. It then pushes, and the project fetches. */
export function onTheForge(box: Sandbox, script: string, remote = 'origin'): void {
  const clone = mkdtempSync(join(box.folder, 'forge-'));
  box.git('clone', '--quiet', box.git('remote', 'get-url', remote), clone);
  sh(box, `${script}; git push -q --force origin HEAD`, clone);
  box.git('fetch', '--quiet', '--prune', remote);
}

/** Runs shell text just before the server's first git command whose arguments match a shell pattern. */
export function justBefore(box: Sandbox, pattern: string, script: string): void {
  rmSync(join(box.bin, 'git'));
  const git = `git() { '${placeOf('git')}' "$@"; }`;
  const once = `mkdir "$HOME/once" 2>/dev/null && (for name in $(env | sed -n 's/^\\(GIT_[A-Z_0-9]*\\)=.*/\\1/p'); do unset $name; done; ${git}; cd '${box.repo}'; ${script}) >&2`;
  box.script('git', `case " $* " in ' --no-optional-locks '${pattern}) ${once};; esac\nexec '${placeOf('git')}' "$@"`);
}

/** Leaves nothing that no ref names. */
export function collectAllGarbage(box: Sandbox): void {
  box.git('reflog', 'expire', '--expire=now', '--all');
  box.git('gc', '--quiet', '--prune=now');
}
