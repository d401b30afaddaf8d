import { readFile } from 'node:fs/promises';
import { reportOf, unlessFailing } from '../base/errors.ts';
import { orAbsent } from '../base/files.ts';
import { badSettings } from './errors.ts';
import type { ParsedSettings } from './parse-settings.ts';

export async function readSettingsFile(path: string): Promise<ParsedSettings> {
  const bytes = await orAbsent(readFile(path)).catch((error: unknown) => {
    throw badSettings(`${path} cannot be read: ${reportOf(error).message}`);
  });
  if (!bytes) return { values: {}, warnings: [] };
  // Loaded late, since building the schema is a good part of the UI's start.
  const [{ parseSettings }, { decodeText }] = await Promise.all([
    import('./parse-settings.ts'),
    import('../base/decode.ts'),
  ]);
  const text = unlessFailing(() => decodeText(bytes));
  if (text === undefined) throw badSettings(`${path} is not UTF-8 text.`, 'Save it as UTF-8, then try again.');
  return parseSettings(text, path);
}
