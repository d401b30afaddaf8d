// Finds a line of one commit again in other files.

import { chunk, memoize } from 'es-toolkit';
import { readText } from '../../git/blobs.ts';
import type { Git } from '../../git/git.ts';
import { type Hunk, hunksIn } from './hunks.ts';

export interface Place {
  path: string;
  /** Counted from 1. Null for the whole file. */
  line: number | null;
}

/** The user's settings could add context, join hunks or convert the files. */
const BARE_DIFF = ['diff', '--no-color', '--no-ext-diff', '--no-textconv', '--text', '-U0', '--inter-hunk-context=0'];

/** Where a line is after these hunks, which have no context. Undefined if one of them changes it. */
export function lineAfter(hunks: Pick<Hunk, 'old' | 'new'>[], line: number): number | undefined {
  const last = hunks.findLast(({ old }) => old.start < line);
  if (!last) return line;
  const past = line - (last.old.start + last.old.count);
  return past > 0 ? last.new.start + last.new.count + past : undefined;
}

/** Maps the lines of one commit or tree to another's. Git is asked once for each file, however many lines are looked up. */
export class LineMap {
  private renames?: Promise<[from: string, to: string][]>;

  constructor(
    private readonly git: Git,
    readonly from: string,
    readonly to: string,
  ) {}

  async pathAfter(path: string): Promise<string> {
    return (await this.readRenames()).find(([from]) => from === path)?.[1] ?? path;
  }

  async pathBefore(path: string): Promise<string> {
    return (await this.readRenames()).find(([, to]) => to === path)?.[0] ?? path;
  }

  /** Undefined if the file or the line has gone. */
  async follow({ path, line }: Place): Promise<Place | undefined> {
    const hunks = await this.hunksOf(path);
    const moved = hunks && line !== null ? lineAfter(hunks, line) : null;
    return hunks && moved !== undefined ? { path: await this.pathAfter(path), line: moved } : undefined;
  }

  /** A line as it was in `from`. */
  async textAt({ path, line }: Place): Promise<string | undefined> {
    return line === null ? undefined : (await this.linesOf(path))?.[line - 1];
  }

  private readonly linesOf = memoize(async (path: string) => {
    const blob = await this.blobAt(this.from, path);
    return blob ? (await readText(this.git, blob))?.toString().split(/\r?\n/) : undefined;
  });

  private readonly hunksOf = memoize(async (path: string) => {
    const [old, fresh] = [await this.blobAt(this.from, path), await this.blobAt(this.to, await this.pathAfter(path))];
    if (!old || !fresh) return undefined;
    const patch = old === fresh ? '' : await this.git.run([...BARE_DIFF, old, fresh]);
    const first = patch.indexOf('\n@@ ');
    return first === -1 ? [] : hunksIn(`${patch.slice(first + 1)}\n`);
  });

  private async blobAt(tree: string, path: string): Promise<string | undefined> {
    const { stdout } = await this.git.attempt(['cat-file', '--batch-check', '-z'], { input: `${tree}:${path}\0` });
    return /^([0-9a-f]+) blob /.exec(stdout)?.[1];
  }

  private readRenames(): Promise<[string, string][]> {
    const options = ['-r', '-z', '--find-renames', '--name-status', '--diff-filter=R'];
    this.renames ??= this.git
      .fields(['diff-tree', ...options, this.from, this.to, '--'])
      .then((fields) => chunk(fields, 3).map(([, from = '', to = '']) => [from, to]));
    return this.renames;
  }
}
