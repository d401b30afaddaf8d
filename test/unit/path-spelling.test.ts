import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { asOnDisk } from '../../src/os/path-spelling.ts';
import { test } from '../support/scenario.ts';

test("a path gets the disk's spelling of its accents, and no other change", async ({ box }) => {
  const [composed, apart, link, missing] = ['caf\u00e9', 'cafe\u0301', 'th\u00e9', 'n\u00e9'].map((name) =>
    join(box.folder, name),
  );
  mkdirSync(apart);
  symlinkSync(apart, link);
  // Where the disk tells the two spellings apart, a link makes them one.
  if (!box.has(composed)) symlinkSync(apart, composed);
  expect(await Promise.all([composed, link, missing].map(asOnDisk))).toEqual([apart, link, missing]);
});
