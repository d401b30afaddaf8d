// npm runs this after an install in a clone, before it packs, and when it installs from a git URL.
import { copyFileSync, existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { installLocked, run } from './run.js';

/**
 * For `npm install -g GIT-URL`, npm links the global package to its temporary clone, unpacks through that link, and
 * deletes the clone (npm/cli#4148). This puts back the folder that the link replaced, with its dependencies.
 */
function undoLinkToClone() {
  const { npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: isInnerInstall } = process.env;
  if (!prefix || isInnerInstall || !basename(process.cwd()).startsWith('git-clone')) return;
  const installed = join(prefix, 'lib/node_modules/spinney');
  if (!existsSync(installed) || realpathSync(installed) !== process.cwd()) return;
  unlinkSync(installed);
  mkdirSync(installed);
  for (const file of ['package.json', 'package-lock.json']) copyFileSync(file, join(installed, file));
  installLocked(installed, '--omit=dev');
  unlinkSync(join(installed, 'package-lock.json'));
}

// Neither `npm pack` nor a global install fetches what the build needs.
if (!existsSync('node_modules/esbuild')) installLocked('.', '--include=dev');
run(process.execPath, 'scripts/build.js');
run(process.execPath, 'scripts/notices.js');
undoLinkToClone();
