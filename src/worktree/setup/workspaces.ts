// Which subfolders a package manager counts as members of the workspace in a folder.
import { partition } from 'es-toolkit';
import picomatch from 'picomatch';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import * as z from 'zod';

interface Members {
  include: string[];
  exclude: string[];
}

interface Format {
  file: string;
  /** Throws if the file declares no workspace. */
  members(text: string): Members;
}

const globs = z.array(z.string()).default([]);
const tomlTable = z.object({ members: globs, exclude: globs });

function listedIn(manifest: string): string[] {
  const { workspaces } = JSON.parse(manifest);
  return globs.parse(workspaces.packages ?? workspaces);
}

function withNegations(patterns: string[]): Members {
  const [negated, include] = partition(patterns, (pattern) => pattern.startsWith('!'));
  return { include, exclude: negated.map((pattern) => pattern.slice(1)) };
}

function matches(path: string, patterns: string[]): boolean {
  const plain = (text: string): string => text.replace(/^(\.?\/)+|\/+$/g, '');
  // As the managers do, look for a file in the folder: `packages/**` then takes in `packages` itself.
  const forFiles = patterns.map((pattern) => `${plain(pattern)}/manifest`);
  return picomatch.isMatch(`${plain(path)}/manifest`, forFiles, { nonegate: true });
}

const PACKAGE_JSON: Format = { file: 'package.json', members: (text) => withNegations(listedIn(text)) };

const FORMATS: Record<string, Format> = {
  npm: {
    file: 'package.json',
    // A later pattern takes back a negation that it falls under.
    members: (text) =>
      withNegations(
        listedIn(text).filter(
          (pattern, at, all) =>
            !pattern.startsWith('!') || !all.slice(at + 1).some((later) => matches(later, [pattern.slice(1)])),
        ),
      ),
  },
  // Yarn classic knows no negation.
  yarn: { file: 'package.json', members: (text) => ({ ...withNegations(listedIn(text)), exclude: [] }) },
  'yarn-berry': PACKAGE_JSON,
  bun: PACKAGE_JSON,
  pnpm: { file: 'pnpm-workspace.yaml', members: (text) => withNegations(globs.parse(parseYaml(text).packages)) },
  uv: {
    file: 'pyproject.toml',
    members: (text) => {
      const manifest = z.object({ tool: z.object({ uv: z.object({ workspace: tomlTable }) }) });
      const { members, exclude } = manifest.parse(parseToml(text)).tool.uv.workspace;
      return { include: members, exclude };
    },
  },
  cargo: {
    file: 'Cargo.toml',
    members: (text) => {
      const { members, exclude } = tomlTable.parse(parseToml(text).workspace);
      return { include: members, exclude: exclude.map((folder) => `${folder.replace(/\/$/, '')}/**`) };
    },
  },
};

/** `read` gives a file of the workspace's own folder, and `path` starts there. */
export async function isMember(
  manager: string,
  read: (name: string) => Promise<string>,
  path: string,
): Promise<boolean> {
  const format = FORMATS[manager];
  if (!format) return false;
  try {
    const { include, exclude } = format.members(await read(format.file));
    return matches(path, include) && !matches(path, exclude);
  } catch {
    // There is no workspace, or its manager will report a broken file better than we could.
    return false;
  }
}
