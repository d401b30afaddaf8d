import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { range, sumBy } from 'es-toolkit';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { asBytes } from '../../src/base/bytes.ts';
import { withinAny } from '../../src/base/files.ts';
import { findChangedIn } from '../../src/os/bulk-files.ts';
import { FolderTree } from '../../src/worktree/watch/folder-tree.ts';
import { FsEvents } from '../../src/worktree/watch/fs-events.ts';
import { dueTimes, Scanner } from '../../src/worktree/watch/scanner.ts';
import { Allowance } from '../../src/worktree/watch/watches.ts';
import { watchedBy } from '../stress/gauges.ts';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/scenario.ts';

const IS_LINUX = process.platform === 'linux';
const FOLDERS = ['a', 'b', 'a/c', 'a/c/d', 'vendor', 'vendor/e'];

/** A tree that is scanned only by hand. `vendor` and `later` are to be left out. */
async function treeIn(
  root,
  { watches = 100, allowance = new Allowance(watches), folders = FOLDERS, make = undefined },
) {
  for (const folder of folders) {
    mkdirSync(join(root, folder), { recursive: true });
    writeFileSync(join(root, folder, 'file'), 'old\n');
  }
  const reports: string[][] = [];
  const scope = { root, skipped: async () => ['vendor', 'later'].filter((name) => existsSync(join(root, name))) };
  const scanner = Object.assign(new Scanner(), { plan() {} });
  const onChange = (paths) => reports.push(paths);
  const tree = make?.(scope, onChange) ?? new FolderTree(scope, onChange, allowance, scanner);
  onTestFinished(() => tree.close());
  await eventually(() => expect(reports.splice(0)).toContainEqual([]));
  const isWatched = (folder) => watchedBy(process.pid).includes(statSync(join(root, folder)).ino);
  /** Waits until that path, or a folder above it, has been reported. */
  const hears = (path) => eventually(() => expect(withinAny(reports.flat())(path), `${reports}`).toBe(true));
  return { tree, reports, isWatched, hears, watched: () => folders.filter(isWatched) };
}

describe.runIf(IS_LINUX)('a tree of folders', () => {
  test('reports an edit by its path', async ({ box }) => {
    const { reports } = await treeIn(join(box.folder, 'tree'), {});
    box.write(join(box.folder, 'tree/a/c/d/file'), 'new\n');
    await eventually(() => expect(reports[0]).toEqual(['a/c/d/file']));
  });

  test('spends no watch on a folder that is left out', async ({ box }) => {
    const root = join(box.folder, 'tree');
    const { watched, isWatched, hears } = await treeIn(root, {});
    mkdirSync(join(root, 'later/inside'), { recursive: true });
    await hears('later');
    expect([...watched(), ...['later', 'later/inside'].filter(isWatched)]).toEqual(['a', 'b', 'a/c', 'a/c/d']);
  });

  const ARRIVALS = {
    'made with its parents': (root) => mkdirSync(join(root, 'new/c/d'), { recursive: true }),
    moved: (root) => renameSync(join(root, 'a'), join(root, 'new')),
  };
  test.for(Object.entries(ARRIVALS))('follows a folder that was %s, without a new start', async ([, act], { box }) => {
    const root = join(box.folder, 'tree');
    const { reports, hears } = await treeIn(root, {});
    act(root);
    await hears('new');
    writeFileSync(join(root, 'new/c/d/file'), 'new\n');
    await eventually(() => expect(reports.flat()).toContain('new/c/d/file'));
    expect(reports).not.toContainEqual([]);
  });

  test('follows a folder that was deleted and made again', async ({ box }) => {
    const root = join(box.folder, 'tree');
    const { reports, hears } = await treeIn(root, {});
    rmSync(join(root, 'a'), { recursive: true });
    mkdirSync(join(root, 'a/c'), { recursive: true });
    await hears('a');
    writeFileSync(join(root, 'a/c/next'), 'new\n');
    await eventually(() => expect(reports.flat()).toContain('a/c/next'));
  });

  test('follows a folder whose name is not UTF-8', async ({ box }) => {
    const root = join(box.folder, 'tree');
    const { reports, hears } = await treeIn(root, {});
    mkdirSync(asBytes(join(root, 'caf\udce9/menu')), { recursive: true });
    await hears('caf\udce9');
    writeFileSync(asBytes(join(root, 'caf\udce9/menu/file')), 'new\n');
    await eventually(() => expect(reports.flat()).toContain('caf\udce9/menu/file'));
  });

  test('frees its watches when it is moved away', async ({ box }) => {
    const [root, trash] = [join(box.folder, 'tree'), join(box.folder, 'trash')];
    await treeIn(root, {});
    renameSync(root, trash);
    const inodes = ['', ...FOLDERS].map((folder) => statSync(join(trash, folder)).ino);
    await eventually(() => expect(watchedBy(process.pid).filter((inode) => inodes.includes(inode))).toEqual([]));
  });

  test('is watched again once it has come back', async ({ box }) => {
    const [root, trash] = [join(box.folder, 'tree'), join(box.folder, 'trash')];
    const { tree, watched } = await treeIn(root, {});
    renameSync(root, trash);
    await eventually(() => expect(tree.isPartial).toBe(true));
    renameSync(trash, root);
    await tree.scan();
    expect(watched()).toEqual(['a', 'b', 'a/c', 'a/c/d']);
  });

  test('starts again after a flood of events in another tree', async ({ box }) => {
    const allowance = new Allowance(100);
    await treeIn(join(box.folder, 'loud'), { allowance });
    const { reports } = await treeIn(join(box.folder, 'tree'), { allowance });
    // Two files, since Linux joins an event to an equal one before it.
    const files = ['one', 'two'].map((name) => openSync(join(box.folder, 'loud', name), 'w'));
    for (const count of range(20_000)) writeSync(files[count % 2], 'x');
    for (const file of files) closeSync(file);
    await eventually(() => expect(reports).toContainEqual([]));
  });
});

describe.runIf(IS_LINUX)('with too few watches', () => {
  test('the topmost folders get them', async ({ box }) => {
    const { watched } = await treeIn(join(box.folder, 'tree'), { watches: 3 });
    expect(watched()).toEqual(['a', 'b']);
  });

  test('a scan finds edits and deletions, and nothing else', async ({ box }) => {
    const root = join(box.folder, 'tree');
    const { tree, reports } = await treeIn(root, { watches: 0 });
    // Until the files are too old to count as changed.
    await eventually(async () => expect(await findChangedIn(root, ['', ...FOLDERS], Date.now() - 2100)).toEqual([]));
    await tree.scan();
    await eventually(() => expect(reports.splice(0)).toEqual([[]]));
    writeFileSync(join(root, 'a/file'), 'new\n');
    rmSync(join(root, 'b/file'));
    rmSync(join(root, 'a/c/d'), { recursive: true });
    await tree.scan();
    await eventually(() => expect(reports.flat().sort()).toEqual(['a/c', 'a/file', 'b']));
  });

  test('a scan finds an edit that was made after the clock was set back', async ({ box }) => {
    const root = join(box.folder, 'tree');
    const now = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
    const { tree, hears } = await treeIn(root, { watches: 3 }).finally(() => now.mockRestore());
    writeFileSync(join(root, 'a/c/d/file'), 'new\n');
    await tree.scan();
    await hears('a/c/d/file');
  });

  test('a folder in which a scan has found a change takes the watch of another', async ({ box }) => {
    const root = join(box.folder, 'tree');
    const { tree, watched } = await treeIn(root, { watches: 4 });
    writeFileSync(join(root, 'a/c/d/file'), 'new\n');
    await tree.scan();
    await eventually(() => expect(watched()).toEqual(['a', 'a/c', 'a/c/d']));
  });

  test('a small tree gets all that it needs, and large ones share the rest', async ({ box }) => {
    const allowance = new Allowance(25);
    const trees = [];
    for (const [index, size] of [40, 40, 4].entries())
      trees.push(await treeIn(join(box.folder, `${index}`), { allowance, folders: range(size).map(String) }));
    // Each root has one too.
    expect(trees.map(({ watched }) => watched().length + 1)).toEqual([10, 10, 5]);
  });

  test('small trees may have more between them than large ones', async ({ box }) => {
    const allowance = new Allowance(100, { folders: 10, watchesInAll: 12 });
    const trees = [];
    const inAllAfter = async (size) => {
      trees.push(await treeIn(join(box.folder, `${trees.length}`), { allowance, folders: range(size).map(String) }));
      return sumBy(trees, ({ watched }) => watched().length + 1);
    };
    expect([await inAllAfter(9), await inAllAfter(9), await inAllAfter(20)]).toEqual([10, 20, 12]);
  });

  test('those that one tree frees go to another', async ({ box }) => {
    const allowance = new Allowance(6);
    const first = await treeIn(join(box.folder, 'first'), { allowance });
    const { tree } = await treeIn(join(box.folder, 'tree'), { allowance });
    first.tree.close();
    await tree.scan();
    expect(tree.isPartial).toBe(false);
  });

  test('a scan names only what has changed since its time', async ({ box }) => {
    box.write('-odd name/file', 'new\n');
    const since = (offsetMs) => findChangedIn(box.repo, ['-odd name', 'gone'], Date.now() + offsetMs);
    expect([await since(-60_000), await since(60_000)]).toEqual([['-odd name', '-odd name/file'], []]);
  });
});

describe("macOS's source", () => {
  const make = (scope, onChange) => new FsEvents(scope, onChange);

  test('reports an edit by its path', async ({ box }) => {
    const { hears } = await treeIn(join(box.folder, 'tree'), { make });
    box.write(join(box.folder, 'tree/a/c/d/file'), 'new\n');
    await hears('a/c/d/file');
  });

  test('starts again to leave out a new folder', async ({ box }) => {
    const { reports } = await treeIn(join(box.folder, 'tree'), { make });
    mkdirSync(join(box.folder, 'tree/later'));
    await eventually(() => expect(reports).toContainEqual([]));
  });
});

describe('the pace of scans, for ten trees that take 180 ms each', () => {
  const NOW = 1_000_000;
  const pausesOf = (stirredAgoMs: number[], costMs = 180): number[] => {
    const trees = range(10).map((at) => ({ costMs, scannedAt: NOW, stirredAt: NOW - (stirredAgoMs[at] ?? NOW) }));
    return [...dueTimes(trees, NOW).values()].map((dueAt) => Math.round((dueAt - NOW) / 100) / 10);
  };

  test('those that are astir come first, and the others within a minute', () => {
    expect(pausesOf([0, 0, 0])).toEqual([7.7, 7.7, 7.7, 60, 60, 60, 60, 60, 60, 60]);
  });

  test('when nothing has stirred for five minutes, they take a hundredth of a core', () => {
    expect(pausesOf([300_000])).toEqual(range(10).map(() => 180));
  });

  test('trees that are wholly watched are never scanned', () => {
    expect(pausesOf([0], 0)).toEqual([]);
  });
});
