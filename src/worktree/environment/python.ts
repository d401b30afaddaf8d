import { realpath } from 'node:fs/promises';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { compact, filterAsync, flatMapAsync, uniq } from 'es-toolkit';
import { type Environment, omitVariables } from '../../base/environment.ts';
import { exists, isWithin, listIfPresent, readIfPresent } from '../../base/files.ts';
import { homeOf } from '../../base/user-folders.ts';
import type { Worktree } from '../store/records.ts';
import type { Relocate } from './relocate.ts';

const OF_THE_ACTIVE_VENV = /^(VIRTUAL_ENV(_PROMPT)?|_OLD_VIRTUAL_\w+|PIPENV_ACTIVE|POETRY_ACTIVE)$/;
/** The files by which an editable install names its source. */
const EDITABLE = /\.pth$|\.egg-link$|^__editable__.*_finder\.py$/;

/** The folders from which the editable installs in a Python installation import. */
async function editableSources(prefix: string): Promise<string[]> {
  const sources: string[] = [];
  const list = (folder: string): Promise<string[]> => listIfPresent(folder).catch(() => []);
  for (const python of (await list(join(prefix, 'lib'))).filter((name) => /^(python|pypy)/.test(name))) {
    const packages = join(prefix, 'lib', python, 'site-packages');
    for (const name of (await list(packages)).filter((each) => EDITABLE.test(each))) {
      const text = (await readIfPresent(join(packages, name)).catch(() => '')) ?? '';
      // A finder maps each package to its own folder, where the others list the folder above.
      const mapped = /^MAPPING\b.*/m.exec(text)?.[0].match(/(?<=: ['"])\/[^'"]+/g) ?? [];
      sources.push(...(text.match(/^\/.*/gm) ?? []), ...mapped.map(dirname));
    }
  }
  return sources;
}

/** Puts the worktree's own venv in the place of the active one, which an install there would otherwise change. */
async function withOwnVenv(env: Environment, top: string, relocate: Relocate, cwd: string): Promise<Environment> {
  const active = env.VIRTUAL_ENV;
  if (!active) return env;
  const twin = relocate(active);
  const isProjects = isWithin(twin, top);
  const places = [...(isProjects ? [twin, join(dirname(twin), '.venv')] : []), join(cwd, '.venv'), join(top, '.venv')];
  const [own] = await filterAsync(places, (place) => exists(join(place, 'pyvenv.cfg')));
  const importsProject = (await editableSources(active)).some((source) => relocate(source) !== source);
  if (!own && !isProjects && !importsProject) return env;
  // Setup may yet make it.
  const bin = join(own ?? places[0] ?? '', 'bin');
  const path = (env.PATH ?? '')
    .split(delimiter)
    .map((folder) => (join(folder, '.') === join(active, 'bin') ? bin : folder));
  return {
    ...omitVariables(env, (name) => OF_THE_ACTIVE_VENV.test(name)),
    ...(own && { VIRTUAL_ENV: own }),
    PATH: path.join(delimiter),
  };
}

/** Has Python import a worktree's code wherever it would import another checkout's. */
export async function withOwnPython(
  client: Environment,
  { path }: Worktree,
  relocate: Relocate,
  cwd: string,
): Promise<Environment> {
  const env = await withOwnVenv(client, path, relocate, cwd);
  // These hold the user's other tools too, so they stay, behind the worktree's own folders.
  const onPath = (env.PATH ?? '').split(delimiter).filter((bin) => isAbsolute(bin) && relocate(bin) === bin);
  const shared = [env.CONDA_PREFIX, env.PYTHONUSERBASE || join(homeOf(env), '.local'), ...onPath.map(dirname)];
  const sources = await flatMapAsync(uniq(compact(shared)), editableSources);
  const own = sources.filter((source) => relocate(source) !== source).map(relocate);
  const PYTHONPATH = [env.PYTHONPATH, ...own].filter(Boolean).join(delimiter);
  // uv would point that one venv at whichever checkout ran it last.
  const uvs = env.UV_PROJECT_ENVIRONMENT;
  const isUvsShared = uvs !== undefined && !isWithin(resolve(path, relocate(uvs)), path);
  return { ...env, ...(own.length > 0 && { PYTHONPATH }), ...(isUvsShared && { UV_PROJECT_ENVIRONMENT: '.venv' }) };
}

/** The Python that the client's venv was made from, and so the one to make a worktree's from. */
export async function basePython({ VIRTUAL_ENV }: NodeJS.ProcessEnv): Promise<string | undefined> {
  const real = VIRTUAL_ENV && (await realpath(join(VIRTUAL_ENV, 'bin/python3')).catch(() => undefined));
  return real || undefined;
}
