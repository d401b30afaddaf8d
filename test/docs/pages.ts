import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { CHECKOUT } from '../support/sandbox.ts';

/** Paths, here and below, are from the top of the checkout. */
export function filesMatching(...patterns: string[]): string[] {
  return globSync(patterns, { cwd: CHECKOUT }).sort();
}

export function read(file: string): string {
  return readFileSync(join(CHECKOUT, file), 'utf8');
}

export const PAGES = filesMatching('*.md', 'docs/**/*.md', 'examples/**/*.md');
