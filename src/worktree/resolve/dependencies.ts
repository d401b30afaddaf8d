// Merges a package.json to which both sides have only added dependencies, as edits to the text of ours.

import { isDeepStrictEqual } from 'node:util';
import { difference, isPlainObject, mapValues, omit } from 'es-toolkit';
import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';
import { parseOrNothing } from '../../base/state-file.ts';
import type { Sides } from './sides.ts';

const SECTIONS = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies'];

type Manifest = Record<string, Record<string, unknown> | undefined>;

interface Dependency {
  section: string;
  name: string;
  range: unknown;
}

function read(text: string): Manifest | undefined {
  const manifest = parseOrNothing<Manifest>(text);
  const isSound =
    isPlainObject(manifest) && SECTIONS.every((key) => !(key in manifest) || isPlainObject(manifest[key]));
  return isSound ? manifest : undefined;
}

function dependenciesIn(manifest: Manifest): Dependency[] {
  return SECTIONS.flatMap((section) =>
    Object.entries(manifest[section] ?? {}).map(([name, range]) => ({ section, name, range })),
  );
}

/** Undefined if anything else has changed. */
function additions(before: string, after: string): Dependency[] | undefined {
  const [old, now] = [read(before), read(after)];
  if (!old || !now || !isDeepStrictEqual(omit(old, SECTIONS), omit(now, SECTIONS))) return undefined;
  const lackedBy = (manifest: Manifest) => (each: Dependency) => manifest[each.section]?.[each.name] !== each.range;
  return dependenciesIn(old).some(lackedBy(now)) ? undefined : dependenciesIn(now).filter(lackedBy(old));
}

/** An object in a text, and where its properties are. */
interface Members {
  object?: Node;
  properties: Node[];
  names: string[];
}

function membersAt(text: string, path: string[]): Members {
  const root = parseTree(text);
  const object = root && findNodeAtLocation(root, path);
  const properties = object?.children ?? [];
  return { object, properties, names: properties.map(({ children }) => String(children?.[0]?.value)) };
}

function endOf({ offset, length }: Node): number {
  return offset + length;
}

/** npm sorts by the first, and Yarn and pnpm by the second. */
const ORDERS = [(a: string, b: string) => a.localeCompare(b, 'en') < 0, (a: string, b: string) => a < b];

/** In order if both lists are sorted, and otherwise before what follows it in theirs. */
function indexFor(name: string, ours: string[], theirs: string[]): number {
  const precedes = ORDERS.find((order) =>
    [ours, theirs].every((names) => names.slice(1).every((each, at) => order(names[at] ?? '', each))),
  );
  const next = precedes
    ? ours.find((each) => precedes(name, each))
    : theirs.slice(theirs.indexOf(name)).find((each) => ours.includes(each));
  return next === undefined ? ours.length : ours.indexOf(next);
}

/** Copies one property of the object at `path`. If ours has no others there, it gets the whole object. */
function copyProperty(text: string, source: string, path: string[], name: string): string {
  const [ours, theirs] = [membersAt(text, path), membersAt(source, path)];
  const property = theirs.properties[theirs.names.indexOf(name)];
  if (ours.names.includes(name) || !property || !theirs.object) return text;
  if (!ours.object) return copyProperty(text, source, [], path[0] ?? '');
  const copyOf = (node: Node): string => source.slice(node.offset, endOf(node));
  const last = ours.properties.at(-1);
  if (!last) return text.slice(0, ours.object.offset) + copyOf(theirs.object) + text.slice(endOf(ours.object));
  const comma = `,${text.slice(text.slice(0, last.offset).trimEnd().length, last.offset)}`;
  const next = ours.properties[indexFor(name, ours.names, theirs.names)];
  const [at, added] = next ? [next.offset, copyOf(property) + comma] : [endOf(last), comma + copyOf(property)];
  return text.slice(0, at) + added + text.slice(at);
}

function removeProperty(text: string, path: string[], name: string): string {
  const { object, properties, names } = membersAt(text, path);
  const [before, property, after] = [-1, 0, 1].map((step) => properties[names.indexOf(name) + step]);
  if (!object || !property) return text;
  if (after) return text.slice(0, property.offset) + text.slice(after.offset);
  if (before) return text.slice(0, endOf(before)) + text.slice(endOf(property));
  return `${text.slice(0, object.offset)}{}${text.slice(endOf(object))}`;
}

/** Its keys and its strings, with any that it has twice. */
export function contentsOfManifest(text: string): string[] {
  return text.match(/"(?:[^"\\]|\\.)*"/g) ?? [];
}

/** Undefined unless both sides have only added dependencies, and agree on any that both added. */
export function mergeDependencies(texts: Sides): string | undefined {
  const { ours, theirs } = mapValues(texts, (text) => additions(texts.base, text));
  if (!ours || !theirs) return undefined;
  for (const { name } of theirs) {
    const [own, other] = [ours, theirs].map((added) => added.filter((each) => each.name === name));
    if (own?.length && !isDeepStrictEqual(own, other)) return undefined;
  }
  return theirs.reduce((text, { section, name }) => copyProperty(text, texts.theirs, [section], name), texts.ours);
}

/** For a revert: `theirs` is the base without some dependencies. */
export function revertDependencies({ base, ours, theirs }: Sides): string | undefined {
  const reverted = additions(theirs, base);
  if (!reverted || !additions(base, ours)) return undefined;
  const without = reverted.reduce((text, { section, name }) => removeProperty(text, [section], name), ours);
  return difference(membersAt(base, []).names, membersAt(theirs, []).names)
    .filter((section) => membersAt(without, [section]).names.length === 0)
    .reduce((text, section) => removeProperty(text, [], section), without);
}
