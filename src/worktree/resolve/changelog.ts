// Merges changelogs to which both sides have only added. Whatever is in doubt stays a conflict.

import { mapValues } from 'es-toolkit';
import { type Block, DEPTHS, dialectOf, readBlocks, UNRELEASED_LINK } from './changelog-blocks.ts';
import { changedOne, type Sides } from './sides.ts';

interface Item extends Block {
  /** The keys of the headings above it. */
  place: string;
  children: Item[];
  /** What it is in the base. An added one has none. */
  origin?: Item;
  /** What it is on the other side, if both have it. */
  twin?: Item;
  /** The one before it in its own file. */
  follows?: Item;
}

interface Outline {
  top: Item[];
  /** In the order of the file. */
  all: Item[];
}

function outlineOf(blocks: Block[]): Outline {
  const outline: Outline = { top: [], all: [] };
  const open: Item[] = [];
  for (const block of blocks) {
    while ((open.at(-1)?.depth ?? 0) >= block.depth) open.pop();
    const { kind, text, gap, key, depth } = block;
    const parent = open.at(-1);
    const place = parent ? `${parent.place}\n${parent.key}` : '';
    const item: Item = { kind, text, gap, key, depth, place, children: [], follows: outline.all.at(-1) };
    (parent?.children ?? outline.top).push(item);
    outline.all.push(item);
    open.push(item);
  }
  return outline;
}

function flatten(items: Item[]): Item[] {
  return items.flatMap((item) => [item, ...flatten(item.children)]);
}

function isUnchanged(item: Item, old: Item): boolean {
  return item.key === old.key && (item.key === UNRELEASED_LINK || item.text.trimEnd() === old.text.trimEnd());
}

/** Gives a side's items their origins. False if it has changed, moved or removed any of the base. */
function traceAdditions(base: Outline, side: Outline): boolean {
  let found = 0;
  for (const item of side.all) {
    const next = base.all[found];
    if (!next || !isUnchanged(item, next)) continue;
    item.origin = next;
    found++;
  }
  return found === base.all.length;
}

function addedIn({ all }: Outline): Item[] {
  return all.filter(({ origin }) => !origin);
}

/** Whether it has put a heading over what was there, which is how a release is cut. */
function cutsRelease({ all }: Outline): boolean {
  return all.some(({ origin, place }) => origin && origin.place !== place);
}

function versionOf({ key }: Item): string | undefined {
  return /\d+(\.\d+)+(-[a-z][\w.]*)?/.exec(key)?.[0];
}

/** What an added item speaks of, and what it says of that. Two sides must not say different things of one subject. */
function claimOf(item: Item): [subject: string, said: string] | undefined {
  const { kind, key, place, text, depth } = item;
  // The same detail may well belong to two entries.
  if (kind === 'bullet') return depth === DEPTHS.entry ? [`entry ${key}`, place] : undefined;
  if (kind === 'prose') return [`prose ${place}`, key];
  if (kind === 'link') return [`link ${text.split(']', 1)[0]}`, text.trimEnd()];
  return versionOf(item) ? [`release ${versionOf(item)}`, key] : undefined;
}

function disagree(ours: Item[], theirs: Item[], hasBullets: boolean): boolean {
  // Where there are no bullets, paragraphs are the entries.
  const claimsOf = (items: Item[]): [string, string][] =>
    items
      .map((item) => claimOf(item.kind === 'prose' && !hasBullets ? { ...item, kind: 'bullet' } : item))
      .filter((claim) => claim !== undefined);
  const claims = claimsOf(ours);
  const [subjects, whole] = [new Set(claims.map(([subject]) => subject)), new Set(claims.map(String))];
  return claimsOf(theirs).some((claim) => subjects.has(claim[0]) && !whole.has(String(claim)));
}

/** What sorts a release's heading by age. Other headings have none. */
function ageOf(item: Item): string | undefined {
  if (item.kind !== 'heading') return undefined;
  return versionOf(item) ?? /\d{4}-\d\d-\d\d/.exec(item.key)?.[0] ?? (/unreleased/.test(item.key) ? 'z' : undefined);
}

/** Where an item goes among these, at `from` or later: behind what the other side added there, but releases by age. */
function placeFor(item: Item, siblings: Item[], from: number): number {
  const isNewestLast = siblings.findLastIndex((each) => each.origin && ageOf(each)) === from - 1 && from > 0;
  const staysAhead = (other: Item): boolean => {
    if ((other.kind === 'heading') !== (item.kind === 'heading')) return item.kind === 'heading';
    if (other.origin) return false;
    if (other.kind === 'link') return item.kind === 'link';
    const [age, otherAge] = [ageOf(item), ageOf(other)];
    if (!age || !otherAge || age === otherAge) return true;
    return otherAge.localeCompare(age, 'en', { numeric: true }) > 0 !== isNewestLast;
  };
  const at = siblings.findIndex((other, index) => index >= from && !staysAhead(other));
  return at === -1 ? siblings.length : at;
}

/** Adds to `into` what is new among `items`, each under the headings that it has there. */
function graft(into: Item[], items: Item[]): void {
  const byOrigin = new Map(into.map((item) => [item.origin, item]));
  const byKey = new Map(into.flatMap((item) => (item.kind === 'heading' || !item.origin ? [[item.key, item]] : [])));
  let last: Item | undefined;
  for (const item of items) {
    const isShared = item.kind === 'heading' || !item.origin;
    const twin = (item.origin && byOrigin.get(item.origin)) ?? (isShared ? byKey.get(item.key) : undefined);
    if (twin) {
      if (item.origin) twin.text = changedOne({ base: item.origin.text, ours: twin.text, theirs: item.text });
      twin.twin = item;
      graft(twin.children, item.children);
      last = twin;
    } else if (flatten([item]).some(({ origin }) => !origin)) {
      // A heading that has gone into a release is made again for what is new under it.
      const copy: Item = { ...item, children: [] };
      graft(copy.children, item.children);
      into.splice(placeFor(item, into, last ? into.indexOf(last) + 1 : 0), 0, copy);
      last = copy;
    }
  }
}

/** The blank lines that stood between the same two items, or else between two of their kinds. */
function gapBetween(before: Item | undefined, item: Item, examples: Item[]): string {
  const { base, ours, theirs } = mapValues({ base: item.origin, ours: item, theirs: item.twin }, (version) =>
    version?.follows?.key === before?.key ? version?.gap : undefined,
  );
  const isLike = (one?: Item, other?: Item): boolean => one?.kind === other?.kind && one?.depth === other?.depth;
  const isTight = !before || (before.kind === 'bullet' && item.kind === 'bullet');
  return (
    changedOne({ base, ours: ours ?? base, theirs: theirs ?? base }) ??
    examples.find((each) => isLike(each, item) && isLike(each.follows, before))?.gap ??
    (isTight ? '' : '\n')
  );
}

interface Changelogs extends Sides<Outline> {
  /** The text for these items, unless one of them would read differently there, as under another heading. */
  write(items: Item[]): string | undefined;
}

function readChangelogs(path: string, texts: Sides): Changelogs {
  const dialect = dialectOf(path, [texts.base, texts.ours, texts.theirs]);
  const read = (text: string): Outline => outlineOf(readBlocks(text, dialect));
  const sides = mapValues(texts, read);
  const examples = [...sides.ours.all, ...sides.theirs.all];
  const blankEnd = changedOne(mapValues(texts, (text) => text.slice(text.trimEnd().length).replace(/.*\r?\n/, '')));
  const write = (items: Item[]): string | undefined => {
    const text = items.map((item, at) => gapBetween(items[at - 1], item, examples) + item.text).join('') + blankEnd;
    const { all } = read(text);
    const isSame = (item: Item, at: number): boolean => item.key === all[at]?.key && item.place === all[at].place;
    return all.length === items.length && items.every(isSame) ? text : undefined;
  };
  return { ...sides, write };
}

/** Each heading and entry, with the headings above it. */
export function contentsOfChangelog(path: string, text: string): string[] {
  const { all } = outlineOf(readBlocks(text, dialectOf(path, [text])));
  return all.map(({ place, key }) => `${place}\n${key.trim()}`);
}

/** Undefined unless both sides have only added to it. */
export function mergeChangelog(path: string, texts: Sides): string | undefined {
  const { base, ours, theirs, write } = readChangelogs(path, texts);
  if (!traceAdditions(base, ours) || !traceAdditions(base, theirs)) return undefined;
  const rewritesLink = ({ all }: Outline): boolean =>
    all.some(({ key, text, origin }) => key === UNRELEASED_LINK && origin && origin.text !== text);
  if ([cutsRelease, rewritesLink].some((does) => does(ours) && does(theirs))) return undefined;
  const hasBullets = [...ours.all, ...theirs.all].some(({ kind }) => kind === 'bullet');
  if (disagree(addedIn(ours), addedIn(theirs), hasBullets)) return undefined;
  const [frame, other] = cutsRelease(theirs) ? [theirs, ours] : [ours, theirs];
  graft(frame.top, other.top);
  const items = flatten(frame.top);
  // What is added under an entry that has gone into a release would bring a copy of that entry.
  const old = items.flatMap(({ kind, origin }) => (kind !== 'heading' && origin) || []);
  return new Set(old).size === old.length ? write(items) : undefined;
}

/** For a revert: `theirs` is the base without some entries. Undefined if those have been changed or released since. */
export function revertChangelog(path: string, texts: Sides): string | undefined {
  const { base, ours, theirs, write } = readChangelogs(path, texts);
  if (!traceAdditions(base, ours) || !traceAdditions(theirs, base) || cutsRelease(base)) return undefined;
  const isReverted = ({ origin }: Item): boolean => origin !== undefined && !origin.origin;
  if (ours.all.some((item) => isReverted(item) && item.place !== item.origin?.place)) return undefined;
  // A heading stays while later entries need it.
  const kept = ours.all.filter((item) => !flatten([item]).every(isReverted));
  return write(kept);
}
