import { readFile, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { partition } from 'es-toolkit';
import picomatch from 'picomatch';
import { parse as parseToml } from 'smol-toml';
import { glob } from 'tinyglobby';
import { parse as parseYaml } from 'yaml';
import * as z from 'zod';
import { foldersOf, orAbsent, withoutSlash } from '../../base/files.ts';
import { parseOrNothing } from '../../base/state-file.ts';
import { MANAGER_VARIABLES, RECIPES, type Recipe } from './package-managers.ts';

export interface Install extends Pick<Recipe, 'manager' | 'commands'> {
  /** Relative to the checkout; '' is its top. */
  folder: string;
  env?: Record<string, string>;
}

/** Reaches `frontend` and `services/api`. Deeper lockfiles are seldom needed to work on a project. */
const MAX_DEPTH = 2;
/** Folders whose projects are samples or other people's code. */
const PASSED_OVER =
  /^(\..*|_*(fixtures?|tests?)_*|test-?data|specs?|examples?|samples?|templates?|docs?|vendor|third[_-]?party|node_modules)$/i;
export const MANIFESTS_AND_LOCKFILES = new Set(
  Object.values(RECIPES).flatMap((recipes) => recipes.flatMap(({ files }) => files)),
);

/** A folder's project in one ecosystem. */
interface Candidate {
  folder: string;
  ecosystem: string;
  recipe: Recipe;
  read(name: string): Promise<string>;
}

/** What to run in a fresh checkout, outer folders first. `tracked` are its files, if git manages it. */
export async function detectInstalls(checkout: string, tracked?: string[]): Promise<Install[]> {
  const nearTheTop = { cwd: checkout, deep: MAX_DEPTH, ignore: '**/node_modules', followSymbolicLinks: false };
  const candidates = await candidatesIn(checkout, tracked ?? (await glob('**', nearTheTop)));
  const workspaces = new Map<Candidate, Candidate>();
  for (const each of candidates) {
    // Yarn berry alone also installs the members of a member.
    const roots = candidates.filter(
      (root) => !workspaces.has(root) || workspaces.get(root)?.recipe.manager === 'yarn-berry',
    );
    const root = await workspaceOf(each, roots);
    if (root) workspaces.set(each, workspaces.get(root) ?? root);
  }
  const standsInForMember = (root: Candidate): boolean =>
    candidates.some((each) => workspaces.get(each) === root && !each.recipe.topOnly);
  return candidates
    .filter((each) => !workspaces.has(each) && (!each.recipe.topOnly || !each.folder || standsInForMember(each)))
    .map(({ folder, recipe: { manager, commands } }) => ({
      manager,
      folder,
      commands,
      env: MANAGER_VARIABLES[manager],
    }));
}

async function candidatesIn(checkout: string, files: string[]): Promise<Candidate[]> {
  const candidates: Candidate[] = [];
  for (const [folder, names] of await projectFolders(checkout, files)) {
    const read = async (name: string): Promise<string> =>
      new TextDecoder().decode(await readFile(join(checkout, folder, name)));
    const declared = names.has('package.json') ? declaredManager(await read('package.json')) : undefined;
    for (const [ecosystem, recipes] of Object.entries(RECIPES)) {
      const possible = recipes.filter((recipe) => recipe.files.every((name) => names.has(name)));
      const recipe = recipes.some(({ manager }) => manager === declared)
        ? possible.find(({ manager }) => manager === declared)
        : await firstByContent(possible, read);
      if (recipe) candidates.push({ folder, ecosystem, recipe, read });
    }
  }
  return candidates;
}

/** A manager that is run in a member acts on the whole workspace: `npm ci` there deletes the other members' packages. */
async function workspaceOf(member: Candidate, roots: Candidate[]): Promise<Candidate | undefined> {
  for (const root of roots) {
    const prefix = root.folder && `${root.folder}/`;
    if (root === member || root.ecosystem !== member.ecosystem || !member.folder.startsWith(prefix)) continue;
    const isIn = (manager: string): Promise<boolean> => isMember(manager, root, member.folder.slice(prefix.length));
    // npm looks upwards for its workspace, whichever manager that uses.
    if ((await isIn(root.recipe.manager)) || (member.recipe.manager === 'npm' && (await isIn('npm')))) return root;
  }
  return undefined;
}

/** Whether a path is a manifest or a lockfile, in a place where installs are looked for. */
export function mayLeadToInstall(path: string): boolean {
  if (!MANIFESTS_AND_LOCKFILES.has(path.slice(path.lastIndexOf('/') + 1))) return false;
  const parents = path.split('/').slice(0, -1);
  return parents.length <= MAX_DEPTH && !parents.some((parent) => PASSED_OVER.test(parent));
}

/** Each folder that may hold a project, with the manifests and lockfiles that are on disk there. */
async function projectFolders(checkout: string, files: string[]): Promise<[string, Set<string>][]> {
  const folders = new Map<string, Set<string>>();
  for (const file of files.filter(mayLeadToInstall)) {
    // A sparse checkout lists files that it does not have.
    if (!(await orAbsent(stat(join(checkout, file))))?.isFile()) continue;
    const folder = foldersOf(file).at(-1) ?? '';
    folders.set(folder, (folders.get(folder) ?? new Set<string>()).add(basename(file)));
  }
  return [...folders].sort(([a], [b]) => (a < b ? -1 : 1));
}

async function firstByContent(recipes: Recipe[], read: (name: string) => Promise<string>): Promise<Recipe | undefined> {
  for (const recipe of recipes) {
    if (!recipe.holding || recipe.holding.test(await read(recipe.files[0]))) return recipe;
  }
  return undefined;
}

/** The manager that a package.json names in its `packageManager` field, as in "pnpm@10.4.1". */
function declaredManager(manifest: string): string | undefined {
  // The manager itself reports a broken manifest, and better than we could.
  const field = parseOrNothing<{ packageManager?: unknown }>(manifest)?.packageManager;
  const [, name, major] = /^(npm|pnpm|yarn|bun)@(\d+)/.exec(typeof field === 'string' ? field : '') ?? [];
  return name === 'yarn' && Number(major) >= 2 ? 'yarn-berry' : name;
}

const globs = z.array(z.string()).default([]);
const tomlTable = z.object({ members: globs, exclude: globs });
type Members = z.infer<typeof tomlTable>;

async function listedIn({ read }: Candidate): Promise<string[]> {
  const { workspaces } = JSON.parse(await read('package.json'));
  return globs.parse(workspaces.packages ?? workspaces);
}

function withNegations(patterns: string[]): Members {
  const [negated, members] = partition(patterns, (pattern) => pattern.startsWith('!'));
  return { members, exclude: negated.map((pattern) => pattern.slice(1)) };
}

function matches(path: string, patterns: string[]): boolean {
  const plain = (text: string): string => text.replace(/^(\.?\/)+|\/+$/g, '');
  // As the managers do, look for a file in the folder: `packages/**` then takes in `packages` itself.
  const forFiles = patterns.map((pattern) => `${plain(pattern)}/manifest`);
  return picomatch.isMatch(`${plain(path)}/manifest`, forFiles, { nonegate: true });
}

/** Which subfolders each manager counts as members of a folder's workspace. It throws if there is no workspace. */
const MEMBERS_BY_MANAGER: Record<string, (root: Candidate) => Promise<Members>> = {
  async npm(root) {
    const all = await listedIn(root);
    // A later pattern takes back a negation that it falls under.
    const isTakenBack = (pattern: string, at: number): boolean =>
      pattern.startsWith('!') && all.slice(at + 1).some((later) => matches(later, [pattern.slice(1)]));
    return withNegations(all.filter((pattern, at) => !isTakenBack(pattern, at)));
  },
  // Yarn classic knows no negation.
  yarn: async (root) => ({ ...withNegations(await listedIn(root)), exclude: [] }),
  'yarn-berry': async (root) => withNegations(await listedIn(root)),
  bun: async (root) => withNegations(await listedIn(root)),
  pnpm: async ({ read }) => withNegations(globs.parse(parseYaml(await read('pnpm-workspace.yaml')).packages)),
  async uv({ read }) {
    const manifest = z.object({ tool: z.object({ uv: z.object({ workspace: tomlTable }) }) });
    return manifest.parse(parseToml(await read('pyproject.toml'))).tool.uv.workspace;
  },
  async cargo({ read }) {
    const { members, exclude } = tomlTable.parse(parseToml(await read('Cargo.toml')).workspace);
    return { members, exclude: exclude.map((folder) => `${withoutSlash(folder)}/**`) };
  },
};

/** `path` starts at the workspace's own folder. */
async function isMember(manager: string, root: Candidate, path: string): Promise<boolean> {
  try {
    const listed = await MEMBERS_BY_MANAGER[manager]?.(root);
    return listed !== undefined && matches(path, listed.members) && !matches(path, listed.exclude);
  } catch {
    // There is no workspace, or its manager will report a broken file better than we could.
    return false;
  }
}
