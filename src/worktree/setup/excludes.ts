import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { readIfPresent } from '../../base/files.ts';
import { configHome } from '../../base/user-folders.ts';
import { adminDir } from '../admin.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';

const literally = (path: string): string => path.replace(/[\\*?[\] ]/g, '\\$&');

/**
 * Has `git add -A` in a worktree's panes pass over our links, and returns the variables that do it. info/exclude would
 * hide those files in the main checkout too. So the panes get an excludes file of their own, the user's global one plus
 * the links, which applies only inside this worktree.
 */
export async function hideLinks({ project, git, env }: Repository, worktree: Worktree): Promise<Environment> {
  const admin = adminDir(project, worktree);
  const [excludes, config] = [join(admin, 'spinney-excludes'), join(admin, 'spinney-config')];
  const configured = await git.ask(['config', '--type=path', 'core.excludesFile']);
  const usersOwn = await readIfPresent(
    resolve(worktree.path, configured ?? join(configHome(env), 'git', 'ignore')),
  ).catch(() => '');
  await writeFile(
    excludes,
    [
      usersOwn ?? '',
      ...[...worktree.links, ...Object.keys(worktree.copies)].map((link) => `/${literally(link)}`),
      '',
    ].join('\n'),
  );
  await writeFile(config, `[core]\n\texcludesFile = "${excludes.replace(/["\\]/g, '\\$&')}"\n`);
  const count = Number(env.GIT_CONFIG_COUNT) || 0;
  return {
    GIT_CONFIG_COUNT: `${count + 1}`,
    [`GIT_CONFIG_KEY_${count}`]: `includeIf.gitdir:${literally(admin)}.path`,
    [`GIT_CONFIG_VALUE_${count}`]: config,
  };
}
