import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { filterAsync } from 'es-toolkit';
import { glob } from 'tinyglobby';
import { exists, listIfPresent } from '../../base/files.ts';
import { deleteAll, findFolders } from '../../os/bulk-files.ts';
import type { Manager, Workshop } from './manager.ts';
import { npm } from './npm.ts';

// pnpm and Yarn leave alone the packages that are in place. So what is kept for them is unpacked and never built, and
// their ordinary install does the rest in each checkout.

/** A dependency that is copied or made from the project's own sources. A tarball is one of the inputs. */
const FROM_SOURCES = /[@"'\s](file|exec):(?!\s|[^\s"']*\.(tgz|tar\.gz)\b)/;

function isSelfContained(lockfile: string): boolean {
  return !FROM_SOURCES.test(lockfile);
}

async function unpack({ commands, run }: Workshop, withoutScripts: string): Promise<void> {
  for (const command of commands) await run(command[1] === 'install' ? [...command, withoutScripts] : command);
}

/** pnpm would take such a package for built, or patch it twice, if it found it in place. */
async function isBuiltByPnpm(folder: string, lockfile: string): Promise<boolean> {
  const manifest = new TextDecoder().decode(await readFile(join(folder, 'package.json')));
  const { name, version, scripts } = JSON.parse(manifest);
  if (scripts?.preinstall || scripts?.install || scripts?.postinstall) return true;
  if (lockfile.includes(`${name}@${version}(patch_hash=`)) return true;
  return (await exists(join(folder, 'binding.gyp'))) || exists(join(folder, '.hooks'));
}

const pnpm: Manager = {
  program: 'pnpm',
  lockfiles: ['pnpm-lock.yaml'],
  canKeep: isSelfContained,
  async make(workshop) {
    const { cwd, commands, filesNamingIt } = workshop;
    await unpack(workshop, '--ignore-scripts');
    const store = join(cwd, 'node_modules/.pnpm');
    const where = { cwd: store, followSymbolicLinks: false, deep: 4 };
    const manifests = await glob(['*/node_modules/*/package.json', '*/node_modules/@*/*/package.json'], where);
    if (manifests.length === 0) throw new Error('pnpm has put its packages in an unusual place.');
    const lockfile = await readFile(join(cwd, 'pnpm-lock.yaml'), 'utf8');
    const built = await filterAsync(manifests, (path) => isBuiltByPnpm(join(store, dirname(path)), lockfile));
    await deleteAll(store, ['lock.yaml', 'node_modules', ...built.map((path) => path.replace(/\/.*/, ''))]);
    // With no record of an install, pnpm makes every link and launcher, and those hold absolute paths.
    const ofMembers = (await findFolders(cwd, 'node_modules')).filter((path) => path !== 'node_modules');
    const atTop = (await listIfPresent(join(cwd, 'node_modules'))).filter((name) => name !== '.pnpm');
    await deleteAll(cwd, [...ofMembers, ...atTop.map((name) => `node_modules/${name}`)]);
    const launchers = (await filesNamingIt()).filter((path) => path.includes('/node_modules/.bin/'));
    await deleteAll(cwd, launchers);
    return commands;
  },
};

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

/** Those whose installs can be kept. What the others make, such as a venv, cannot be moved, or lies in a shared cache. */
export const MANAGERS: Record<string, Manager> = { npm, pnpm, yarn, 'yarn-berry': yarnBerry };
