import { expect, test } from 'vitest';
import { nameForFolder, requireValidName } from '../../src/worktree/create/names.ts';

test.for([
  ['Shop_v1.2', 'Shop_v1.2'],
  ['my work (old)', 'my-work-old'],
  ['--force', 'force'],
  ['.hidden..x.lock', 'hidden-x-lock'],
  ['日本語\n🌲', '日本語'],
  ['🌲', 'adopted'],
  ['HEAD', 'adopted'],
  [`a${'𠮷'.repeat(30)}`, `a${'𠮷'.repeat(23)}`],
])('the folder %j gives a valid name', ([folder, name]) => {
  expect(nameForFolder(folder)).toBe(name);
  requireValidName(name);
});
