import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { listIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { parseOrNothing } from '../../base/state-file.ts';
import { placeInCheckout } from '../project/init.ts';
import { iniValues, names, scriptValues, withoutComments } from './config-text.ts';
import { type Finding, passed } from './finding.ts';
import { type ProjectFiles, RUNNERS, type Tool } from './test-runners.ts';

const CHECK = 'test-runners';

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
      return (
        config !== undefined && !scriptValues(withoutComments(config), 'ignores').some((glob) => names(glob, folder))
      );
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
      return isUsed && !ignored.some((line) => names(line, folder));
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

export async function checkClashes(project: Project, home: string): Promise<Finding[]> {
  const folder = await placeInCheckout(project, home);
  if (!folder) return [passed(CHECK, 'Worktrees lie outside the files of the main checkout.')];
  const move = '"worktreeDir" to a folder outside the repository.';
  const findings = (await findClashes(project.root, folder)).map(
    ({ message, setting }): Finding => ({
      check: CHECK,
      level: 'warning',
      message,
      fix: setting ? `${setting}, or set ${move}` : `Set ${move}`,
    }),
  );
  return findings.length > 0 ? findings : [passed(CHECK, `No test runner was found that would search ${folder}.`)];
}

async function projectFilesOf(root: string, folder: string): Promise<ProjectFiles> {
  const files = await listIfPresent(root);
  const read = async (name: RegExp): Promise<string | undefined> => {
    // A file that cannot be read, or is malformed, is for the runner to complain of.
    const texts = files.filter((file) => name.test(file)).map((file) => textOf(join(root, file)).catch(() => ''));
    return texts.length > 0 ? (await Promise.all(texts)).join('\n') : undefined;
  };
  const manifest: Record<string, unknown> = Object(parseOrNothing((await read(/^package\.json$/)) ?? ''));
  const scripts = Object.values(manifest.scripts ?? {}).map(String);
  return { folder, hidden: `/${folder}`.includes('/.'), manifest, scripts, read };
}

async function textOf(path: string): Promise<string> {
  return new TextDecoder().decode(await readFile(path));
}
