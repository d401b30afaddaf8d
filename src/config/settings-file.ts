import { readFile } from 'node:fs/promises';
import { reportOf } from '../base/errors.ts';
import { decodeText, orAbsent } from '../base/files.ts';
import { badSettings } from './complaints.ts';
import type { ParsedSettings } from './parse-settings.ts';

export async function readSettingsFile(path: string): Promise<ParsedSettings> {
  const bytes = await orAbsent(readFile(path)).catch((error: unknown) => {
    throw badSettings(`${path} cannot be read: ${reportOf(error).message}`);
  });
  if (!bytes) return { values: {}, warnings: [] };
  // Loaded late, since building the schema is a good part of the UI's start.
  const { parseSettings } = await import('./parse-settings.ts');
  return parseSettings(decode(bytes, path), path);
}

function decode(bytes: Buffer, path: string): string {
  try {
    return decodeText(bytes);
  } catch {
    throw badSettings(`${path} is not UTF-8 text.`, 'Save it as UTF-8, then try again.');
  }
}
