import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT } from '../support/sandbox.ts';
import { filesMatching, PAGES, read } from './pages.ts';

const withoutCodeBlocks = (page: string): string => read(page).replace(/^```.*?^```/gms, '');

/** As GitHub makes them from headings. */
function anchorsOf(page: string): string[] {
  return [...withoutCodeBlocks(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

const LINKS = PAGES.flatMap((page) =>
  [...withoutCodeBlocks(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)\s]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    file: path ? join(dirname(page), path) : page,
    anchor,
  })),
);

/** npm adds the first three by itself. */
const PACKAGED = ['README.md', 'LICENSE', 'package.json', ...JSON.parse(read('package.json')).files];
const isPackaged = (file: string): boolean => PACKAGED.some((entry) => `${file}/`.startsWith(`${entry}/`));
const exists = (file: string): boolean => existsSync(join(CHECKOUT, file));

test('every link leads to a file', () => {
  expect(LINKS.filter(({ file }) => !exists(file))).toEqual([]);
});

test('every anchor leads to a heading', () => {
  expect(LINKS.filter(({ file, anchor }) => anchor && exists(file) && !anchorsOf(file).includes(anchor))).toEqual([]);
});

test('pages in the package link only to files in the package', () => {
  expect(LINKS.filter(({ page, file }) => isPackaged(page) && !isPackaged(file))).toEqual([]);
});

test('the README links to every page of the manual', () => {
  const linked = LINKS.filter(({ page }) => page === 'README.md').map(({ file }) => file);
  expect(PAGES.filter((page) => page.startsWith('docs/') && !linked.includes(page))).toEqual([]);
});

test('every page that the code mentions exists', () => {
  const mentions = filesMatching('{src,bin,bench,scripts,examples}/**').flatMap((source) =>
    [...read(source).matchAll(/\bdocs\/[\w/-]+\.md/g)].map(([page]) => ({ source, page })),
  );
  expect(mentions.filter(({ page }) => !exists(page))).toEqual([]);
});

test.for(['CONTRIBUTING.md', 'docs/architecture.md'])('every file that %s names exists', (page) => {
  const named = [...read(page).matchAll(/`((?:src|test|bin|scripts|docs)\/[\w./-]+)`/g)].map(([, file]) => file);
  expect(named).not.toEqual([]);
  expect(named.filter((file) => !exists(file))).toEqual([]);
});
