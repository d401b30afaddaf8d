import { createHash } from 'node:crypto';
import { join, resolve } from 'node:path';
import { readIfPresent } from '../../base/files.ts';
import { configHome, homeOf } from '../../base/user-folders.ts';
import { readConfig } from '../../git/config.ts';
import type { Git } from '../../git/git.ts';
import { ownBoot } from '../../os/processes/process.ts';
import type { GitHooks } from '../git-hooks/git-hooks.ts';
import type { Repository } from '../repository.ts';

const CORE_KEYS = [
  ...['autocrlf', 'eol', 'symlinks', 'filemode', 'ignorecase', 'ignorestat', 'precomposeunicode', 'protect.*'],
  ...['attributesfile', 'sparsecheckout', 'usereplacerefs'],
];
const CHECKOUT_KEYS = `^(core\\.(${CORE_KEYS.join('|')})|index\\.version|feature\\..*|attr\\.tree)$`;

/**
 * A hash of all that decides what `git` checks out, apart from the commit and the filters. Undefined where no spare will
 * do: in a sparse checkout, and where attributes come from another tree.
 */
export async function checkoutConditions({ project, env }: Repository, git: Git): Promise<string | undefined> {
  const [settings, version] = await Promise.all([readConfig(git, CHECKOUT_KEYS), git.run(['version'])]);
  const values = new Map(settings);
  const isSparse = !/^(false|no|off|0)$/i.test(values.get('core.sparsecheckout') ?? 'false');
  if (isSparse || values.has('attr.tree') || env.GIT_ATTR_SOURCE) return undefined;
  const usersFile = values.get('core.attributesfile')?.replace(/^~(?=\/)/, () => homeOf(env));
  const attributeFiles = [
    join(project.commonDir, 'info/attributes'),
    usersFile ? resolve(git.cwd, usersFile) : join(configHome(env), 'git/attributes'),
    '/etc/gitattributes',
  ];
  const attributes = await Promise.all(attributeFiles.map((path) => readIfPresent(path)));
  // Its files were never flushed to the disk, so a power cut may have damaged them.
  const boot = ownBoot();
  const all = [[...values].sort(), version, attributes, process.umask(), boot];
  return createHash('sha256').update(JSON.stringify(all)).digest('hex');
}

/** The user's code may copy in build outputs that are newer than a spare's files, which make would take for up to date. */
export async function rulesOutSpare(
  git: Git,
  commit: string,
  { setupCommand, hooks }: { setupCommand?: string; hooks?: GitHooks },
): Promise<boolean> {
  return !!setupCommand || !!(await hooks?.runsUsersCode('post-checkout', git, commit));
}
