import { deleteAll } from '../../os/bulk-files.ts';
import type { Manager, Workshop } from './manager.ts';
import { npm } from './npm.ts';

// Yarn leaves alone the packages that are in place. So what is kept for it is unpacked and never built, and its
// ordinary install does the rest in each checkout.

/** A dependency that is copied or made from the project's own sources. A tarball is one of the inputs. */
const FROM_SOURCES = /[@"'\s](file|exec):(?!\s|[^\s"']*\.(tgz|tar\.gz)\b)/;

function isSelfContained(lockfile: string): boolean {
  return !FROM_SOURCES.test(lockfile);
}

async function unpack({ commands, run }: Workshop, withoutScripts: string): Promise<void> {
  for (const command of commands) await run(command[1] === 'install' ? [...command, withoutScripts] : command);
}

const yarn: Manager = {
  program: 'yarn',
  lockfiles: ['yarn.lock'],
  canKeep: isSelfContained,
  async make(workshop) {
    await unpack(workshop, '--ignore-scripts');
    // Without this file, Yarn runs the scripts even of packages that it finds in place.
    await deleteAll(workshop.cwd, ['node_modules/.yarn-integrity']);
    return workshop.commands;
  },
};

const yarnBerry: Manager = {
  program: 'yarn',
  lockfiles: ['yarn.lock'],
  // Plug'n'Play unpacks nothing.
  canKeep: (lockfile, read) => isSelfContained(lockfile) && /^nodeLinker:\W*node-modules/m.test(read('.yarnrc.yml')),
  async make(workshop) {
    await unpack(workshop, '--mode=skip-build');
    return workshop.commands;
  },
};

/**
 * Those whose installs can be kept. The others make theirs from a cache of their own: a venv holds absolute paths, and so
 * do pnpm's launchers, which it writes again only as it unpacks a package.
 */
export const MANAGERS: Record<string, Manager> = { npm, yarn, 'yarn-berry': yarnBerry };
