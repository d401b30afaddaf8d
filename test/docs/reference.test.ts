import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CHECKOUT } from '../support/sandbox.ts';
import { regenerate, SETTINGS_SCHEMA } from './generate.ts';
import { PAGES, read } from './pages.ts';

describe('generated docs match the code (to refresh them: npm test -- docs --update)', () => {
  test.for(PAGES.filter((page) => /^<!-- generated: /m.test(read(page))))('%s', async (page) => {
    await expect(regenerate(read(page))).toMatchFileSnapshot(join(CHECKOUT, page));
  });

  test('docs/settings.schema.json', async () => {
    const schema = `${JSON.stringify(SETTINGS_SCHEMA, null, 2)}\n`;
    await expect(schema).toMatchFileSnapshot(join(CHECKOUT, 'docs/settings.schema.json'));
  });
});
