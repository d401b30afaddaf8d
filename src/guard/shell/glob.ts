import { unlessFailing } from '../../base/errors.ts';
import { entryAt, isFolder, namesIn } from '../disk.ts';
import { type Arg, located } from './state.ts';

/** Bounds the time that a pattern over a huge tree can take. Matches beyond it go unseen. */
const MAX_MATCHES = 5000;
const TOKEN = /\\.|\*+|\?|\[[!^]?\]?[^\]]*\]|./gs;

/** Makes text stand for itself in a pattern. */
export function escaped(text: string): string {
  return text.replace(/[*?[\\]/g, '\\$&');
}

function unescaped(pattern: string): string {
  return pattern.replace(/\\(.)/gs, '$1');
}

function isWild(token: string): boolean {
  return /^(\*|\?|\[.)/s.test(token);
}

function sourceOf(token: string): string {
  if (!isWild(token)) return unescaped(token).replace(/[^\w\s]/, '\\$&');
  if (token.startsWith('[')) return token.replace(/^\[!/, '[^');
  return token === '?' ? '.' : '.*';
}

function namesMatching(segment: string, folder: string): string[] {
  const tokens = segment.match(TOKEN) ?? [];
  if (!tokens.some(isWild)) return [unescaped(segment)];
  const matcher = unlessFailing(() => new RegExp(`^${tokens.map(sourceOf).join('')}$`, 's'));
  const names = unlessFailing(() => namesIn(folder)) ?? [];
  return names.filter((name) => matcher?.test(name) && (segment.startsWith('.') || !name.startsWith('.')));
}

/** As the shell does it: what matches now, or else the pattern itself. */
export function expandGlob(pattern: string, cwd: Arg): Arg[] {
  if (!/[*?[]/.test(pattern) || !pattern.match(TOKEN)?.some(isWild)) return [unescaped(pattern)];
  if (located(pattern, cwd) === undefined) return [undefined];
  const onDisk = (path: string): string => located(path, cwd) ?? path;
  let paths = [''];
  for (const [index, segment] of pattern.split('/').entries()) {
    const folders = index === 0 ? paths : paths.map((path) => `${path}/`).filter((path) => isFolder(onDisk(path)));
    paths = folders.flatMap((folder) => namesMatching(segment, onDisk(folder)).map((name) => folder + name));
    paths = paths.slice(0, MAX_MATCHES);
  }
  const matches = paths.filter((path) => entryAt(onDisk(path)));
  return matches.length > 0 ? matches : [unescaped(pattern)];
}

/** What `*` and `ls` give. */
export function visibleIn(folder: string): string[] {
  return namesMatching('*', folder);
}
