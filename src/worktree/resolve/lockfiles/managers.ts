import { basename, dirname } from 'node:path';
import type { Manager } from './manager.ts';
import { NPM } from './npm.ts';
import { PNPM } from './pnpm.ts';
import { CARGO, UV } from './toml-locks.ts';
import { isBerry, YARN_BERRY, YARN_CLASSIC } from './yarn.ts';

const MANAGERS = new Map([
  ['package-lock.json', NPM],
  ['npm-shrinkwrap.json', NPM],
  ['pnpm-lock.yaml', PNPM],
  ['yarn.lock', YARN_CLASSIC],
  ['Cargo.lock', CARGO],
  ['uv.lock', UV],
]);

/** Undefined if it is no lockfile that we know. Only its text tells one Yarn's from the other's. */
export function managerOf(lockfile: string, text = ''): Manager | undefined {
  const manager = MANAGERS.get(basename(lockfile));
  return manager === YARN_CLASSIC && isBerry(text) ? YARN_BERRY : manager;
}

/** The end of this path by which the manager knows it as one of its settings files. */
export function configAt({ configs }: Manager, path: string): string | undefined {
  return Object.keys(configs).find((name) => `/${path}`.endsWith(`/${name}`));
}

/** Whether a lockfile is made from this file. */
export function isMadeFrom(lockfile: string, path: string): boolean {
  const [manager, folder] = [managerOf(lockfile), dirname(lockfile)];
  if (!manager) return false;
  const isBelow = folder === '.' || path.startsWith(`${folder}/`);
  return configAt(manager, path) !== undefined || (isBelow && manager.manifests.includes(basename(path)));
}
