import { join } from 'node:path';
import { expect } from 'vitest';
import { copyAll, findFolders } from '../../src/os/bulk-files.ts';
import { test } from '../support/scenario.ts';

// A folder that is missing keeps a program from starting, as a lack of processes or of open files does.

test('a copy whose program cannot start does not pass for done', async ({ box }) => {
  await expect(copyAll(join(box.folder, 'missing'), box.repo, ['work.txt'])).rejects.toThrow();
});

test('a search whose program cannot start does not pass for one that found nothing', async ({ box }) => {
  await expect(findFolders(join(box.folder, 'missing'), '.git')).rejects.toThrow();
});
