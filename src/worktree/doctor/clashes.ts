import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { escapeRegExp, partition } from 'es-toolkit';
import { listIfPresent } from '../../base/files.ts';
import { parseOrNothing } from '../../base/state-file.ts';
import { excludes, iniValues, matchesInside, scriptValues, startsAbove, withoutComments } from './config-text.ts';

/** The top of the main checkout, as a runner started there sees it. */
interface ProjectFiles {
  /** Where the worktrees are, from the top. */
  folder: string;
  /** Whether it lies in a dot-folder. */
  hidden: boolean;
  manifest: Record<string, unknown>;
  scripts: string[];
  /** The text of the files whose names match, if there are any. */
  read(name: RegExp): Promise<string | undefined>;
}

interface Tool {
  name: string;
  collects(files: ProjectFiles): Promise<boolean>;
  /** Absent when only moving the worktrees helps. */
  setting?(folder: string): string;
}

/** Mocha looks only in ./test, and `go test ./...` stops at a worktree's own go.mod, so neither is here. */
const RUNNERS: Tool[] = [
  {
    // It enters dot-folders and does not read .gitignore.
    name: 'Jest',
    async collects(files) {
      const { folder } = files;
      const config = await configOf(files, 'jest');
      if (config === undefined) return false;
      return (
        startsAbove(scriptValues(config, 'rootDir'), folder) &&
        startsAbove(scriptValues(config, 'roots'), folder) &&
        matchesInside(scriptValues(config, 'testMatch'), folder) &&
        !excludes(scriptValues(config, '(?:module|test)PathIgnorePatterns'), folder)
      );
    },
    // Unlike testPathIgnorePatterns, this also stops the clashes between copies of a package or a mock.
    setting: (folder) =>
      `Add ${JSON.stringify(`<rootDir>/${escapeRegExp(folder)}/`)} to modulePathIgnorePatterns in Jest's config`,
  },
  {
    // It too enters dot-folders and does not read .gitignore.
    name: 'Vitest',
    async collects(files) {
      const { folder } = files;
      const own = await configOf(files, 'vitest');
      if (own === undefined) return false;
      const whole = own || withoutComments((await files.read(/^vite\.config\.\w+$/)) ?? '');
      const config = (/\btest["']?\s*:[\s\S]*/.exec(whole)?.[0] ?? '').replace(VITEST_SECTIONS, '');
      const roots = scriptValues(config, 'dir|root|projects');
      return (
        (startsAbove(roots, folder) || matchesInside(roots, folder)) &&
        matchesInside(scriptValues(config, 'include'), folder) &&
        !excludes(scriptValues(config, 'exclude'), folder)
      );
    },
    setting: (folder) => `Set test.exclude to [...configDefaults.exclude, "${folder}/**"] in Vitest's config`,
  },
  {
    // It obeys .gitignore, but only while testDir is unset.
    name: 'Playwright',
    async collects({ folder, read }) {
      const config = withoutComments((await read(/^playwright\.config\.\w+$/)) ?? '');
      const roots = scriptValues(config, 'testDir');
      return roots.length > 0 && startsAbove(roots, folder) && !excludes(scriptValues(config, 'testIgnore'), folder);
    },
    setting: (folder) => `Set testDir to the folder that holds the tests, and not one above ${folder}`,
  },
  {
    // Node 20 enters dot-folders. Later versions search by glob, which does not.
    name: 'node --test',
    collects: async ({ hidden, scripts }) =>
      (!hidden || process.versions.node.startsWith('20.')) && runsWithoutPaths(scripts, /\bnode\b[^&|;]* --test(?!\S)/),
    setting: () => 'Name the test files after "node --test" in package.json',
  },
  {
    name: 'bun test',
    async collects({ folder, hidden, scripts, read }) {
      const roots = iniValues((await read(/^bunfig\.toml$/)) ?? '', 'root');
      return !hidden && runsWithoutPaths(scripts, /\bbun test\b/) && startsAbove(roots, folder);
    },
  },
  {
    name: 'AVA',
    async collects(files) {
      const { folder, hidden } = files;
      const config = await configOf(files, 'ava');
      if (hidden || config === undefined) return false;
      const [negated, included] = partition(scriptValues(config, 'files'), (glob) => glob.startsWith('!'));
      const excluded = negated.map((glob) => glob.slice(1));
      return matchesInside(included, folder) && !excludes(excluded, folder);
    },
    setting: (folder) => `Add "!${folder}/**" to files in AVA's config`,
  },
  {
    // It skips dot-folders only through the default of norecursedirs, which setting that key replaces.
    name: 'pytest',
    async collects({ folder, read }) {
      const own = await read(/^(\.?pytest\.(ini|toml)|conftest\.py)$/);
      const shared = (await read(/^(pyproject\.toml|tox\.ini|setup\.cfg|requirements.*\.txt)$/)) ?? '';
      if (own === undefined && !/\bpytest\b/.test(shared)) return false;
      const config = `${own ?? ''}\n${shared}`;
      const skipped = iniValues(config, 'norecursedirs');
      const options = iniValues(config, 'addopts').join(' ');
      const ignored = options.match(/(?<=--ignore(?:-glob)?[= ])\S+/g) ?? [];
      const exclusions = [...(skipped.length > 0 ? skipped : PYTEST_SKIPS), ...ignored];
      return startsAbove(iniValues(config, 'testpaths'), folder) && !excludes(exclusions, folder);
    },
    setting: (folder) => `Add --ignore=${folder} to addopts in pytest's config`,
  },
];

/** Plugins and coverage have an `include` and an `exclude` of their own. */
const VITEST_SECTIONS = /\b(coverage|typecheck|benchmark|optimizeDeps)["']?\s*:\s*\{([^{}]|\{[^{}]*\})*\}/g;
const PYTEST_SKIPS = ['.*', 'build', 'dist', 'node_modules', 'venv'];

/** Empty for a runner on its defaults. Nothing if the project does not use it, or its scripts point it elsewhere. */
async function configOf({ manifest, scripts, read }: ProjectFiles, program: string): Promise<string | undefined> {
  const uses = scripts.filter((script) => script.split(/[\s/]/).includes(program));
  const pointsElsewhere = (script: string): boolean => / (-c|--(config|dir|root|roots|rootDir))[ =]/.test(script);
  if (uses.length > 0 && uses.every(pointsElsewhere)) return undefined;
  const text = await read(new RegExp(`^${program}\\.config\\.\\w+$`));
  if (text !== undefined) return withoutComments(text);
  if (manifest[program]) return JSON.stringify(manifest[program]);
  const installed = [manifest.dependencies, manifest.devDependencies].some((list) => program in Object(list));
  return installed || uses.length > 0 ? '' : undefined;
}

function runsWithoutPaths(scripts: string[], command: RegExp): boolean {
  const onlyOptions = new RegExp(`${command.source}(\\s+-\\S+)*\\s*($|[&|;])`);
  return scripts.some((script) => onlyOptions.test(script));
}

/** A tool that takes a worktree inside the main checkout for a part of it. */
interface Clash {
  name: string;
  message: string;
  /** Absent when only moving the worktrees helps. */
  setting?: string;
}

/** These search downwards, and can rewrite what they find. */
const FORMATTERS: Tool[] = [
  {
    // Its flat config enters dot-folders and does not read .gitignore.
    name: 'ESLint',
    async collects({ folder, read }) {
      const config = await read(/^eslint\.config\.\w+$/);
      return config !== undefined && !excludes(scriptValues(withoutComments(config), 'ignores'), folder);
    },
    setting: (folder) => `Add "${folder}/" to ignores in ESLint's config`,
  },
  {
    // It reads only the ignore files at the top.
    name: 'Prettier',
    async collects({ folder, manifest, read }) {
      const isUsed =
        'prettier' in Object(manifest.devDependencies) || !!(await read(/^\.prettierrc|^prettier\.config\./));
      const ignored = (await read(/^\.(git|prettier)ignore$/))?.split(/\r?\n/) ?? [];
      return isUsed && !excludes(ignored, folder);
    },
    setting: (folder) => `Add /${folder}/ to .prettierignore`,
  },
];

/** These search upwards from a worktree, and come to the main checkout's files. */
const UPWARD_SEARCHERS: Record<string, (files: ProjectFiles) => Promise<boolean>> = {
  // A crate that its own workspace excludes is claimed by the next one above.
  Cargo: async ({ read }) => {
    const [workspace = ''] =
      /^\[workspace\][\s\S]*?(?=^\[|$(?![\s\S]))/m.exec((await read(/^Cargo\.toml$/)) ?? '') ?? [];
    return iniValues(workspace, 'exclude').length > 0;
  },
  Go: async ({ read }) => (await read(/^go\.work$/)) !== undefined,
  // The main checkout's node_modules links to its own packages, which stand in for any that a worktree lacks.
  Node: async ({ manifest, read }) =>
    !!manifest.workspaces || /^packages:/m.test((await read(/^pnpm-workspace\.yaml$/)) ?? ''),
  mise: async ({ read }) => (await read(/^\.?mise(\.local)?\.toml$/)) !== undefined,
  direnv: async ({ read }) => /^\s*source_up/m.test((await read(/^\.envrc$/)) ?? ''),
};

/** The project's tools that would be misled by worktrees in `folder`, a path from its top. */
export async function findClashes(root: string, folder: string): Promise<Clash[]> {
  const files = await projectFilesOf(root, folder);
  const clashes: Clash[] = [];
  for (const tool of [...RUNNERS, ...FORMATTERS]) {
    if (!(await tool.collects(files))) continue;
    const does = RUNNERS.includes(tool) ? 'collects the tests' : 'works on the files';
    const message = `Run in the main checkout, ${tool.name} also ${does} of every worktree in ${folder}.`;
    clashes.push({ name: tool.name, message, setting: tool.setting?.(folder) });
  }
  for (const [name, searchesUp] of Object.entries(UPWARD_SEARCHERS)) {
    const message = `Run in a worktree in ${folder}, ${name} also finds the main checkout's files above it.`;
    if (await searchesUp(files)) clashes.push({ name, message });
  }
  return clashes;
}

async function projectFilesOf(root: string, folder: string): Promise<ProjectFiles> {
  const files = await listIfPresent(root);
  const textOf = async (file: string): Promise<string> => new TextDecoder().decode(await readFile(join(root, file)));
  const read = async (name: RegExp): Promise<string | undefined> => {
    // A file that cannot be read, or is malformed, is for the runner to complain of.
    const texts = files.filter((file) => name.test(file)).map((file) => textOf(file).catch(() => ''));
    return texts.length > 0 ? (await Promise.all(texts)).join('\n') : undefined;
  };
  const manifest: Record<string, unknown> = Object(parseOrNothing((await read(/^package\.json$/)) ?? ''));
  const scripts = Object.values(manifest.scripts ?? {}).map(String);
  return { folder, hidden: `/${folder}`.includes('/.'), manifest, scripts, read };
}
