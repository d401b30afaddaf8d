import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeDependencies, revertDependencies } from '../../src/worktree/resolve/dependencies.ts';
import type { Lock } from '../../src/worktree/resolve/lockfiles/manager.ts';
import { NPM } from '../../src/worktree/resolve/lockfiles/npm.ts';
import { faultOf } from '../../src/worktree/resolve/lockfiles/pins.ts';

function manifest(fields: object, indent: string | number = 2): string {
  return `${JSON.stringify({ name: 'shop', ...fields }, null, indent)}\n`;
}

function needing(...names: string[]): { dependencies: Record<string, string> } {
  return { dependencies: Object.fromEntries(names.map((name) => [name, '^1.0.0'])) };
}

function merge(base: object, ours: object, theirs: object): string | undefined {
  return mergeDependencies({ base: manifest(base), ours: manifest(ours), theirs: manifest(theirs) });
}

test('sorted dependencies stay sorted, in the layout of the file', () => {
  const names = fc.subarray(['@a/b', 'a', 'b', 'c-d', 'e', 'constructor', 'z'].sort());
  fc.assert(
    fc.property(names, names, names, fc.constantFrom(2, 4, '\t', 0), (old, one, other, indent) => {
      const write = (...lists: string[][]): string =>
        manifest({ ...needing(...lists.flat().sort()), license: 'MIT' }, indent);
      const merged = mergeDependencies({ base: write(old), ours: write(old, one), theirs: write(old, other) });
      expect(merged).toBe(write(old, one, other));
    }),
  );
});

test('unsorted dependencies keep their order', () => {
  expect(merge(needing('z', 'a'), needing('z', 'a', 'm'), needing('y', 'z', 'a', 'b'))).toBe(
    manifest(needing('y', 'z', 'a', 'm', 'b')),
  );
});

test('a section that only theirs has is added in its place', () => {
  const [dev, license] = [{ devDependencies: { b: '1' } }, { license: 'MIT' }];
  expect(merge(license, { ...needing('a'), ...license }, { ...dev, ...license })).toBe(
    manifest({ ...needing('a'), ...dev, ...license }),
  );
});

test('the rest of the text is left exactly as it is', () => {
  const write = (list: string): string => `{\n  "files": ["a","b"], "n": 1.0,\n  "dependencies": { ${list} }\n}\n`;
  const texts = { base: write('"a": "1"'), ours: write('"a": "1", "b": "1"'), theirs: write('"a": "1", "c" : "1"') };
  expect(mergeDependencies(texts)).toBe(write('"a": "1", "b": "1", "c" : "1"'));
});

test.for([
  ['adds the same one at another version', { dependencies: { a: '^1.0.0', b: '^2.0.0' } }],
  ['adds the same one to another section', { ...needing('a'), devDependencies: { b: '^1.0.0' } }],
  ['changes a version', { dependencies: { a: '^2.0.0' } }],
  ['removes one', needing('c')],
  ['changes another field too', { ...needing('a', 'c'), version: '2.0.0' }],
  ['has a list for a section', { dependencies: ['a'] }],
] as const)('it stays a conflict if one side %s', ([, side]) => {
  expect(merge(needing('a'), needing('a', 'b'), side)).toBeUndefined();
  expect(merge(needing('a'), side, needing('a', 'b'))).toBeUndefined();
});

test('a file that is not JSON stays a conflict', () => {
  const [base, ours] = [manifest(needing('a')), manifest(needing('a', 'b'))];
  expect(mergeDependencies({ base, ours, theirs: `${manifest(needing('a', 'c'))},` })).toBeUndefined();
});

test('a revert takes out its own dependencies, and a section that only they needed', () => {
  const dev = { devDependencies: { d: '1' } };
  const [base, ours] = [manifest({ ...needing('b'), ...dev }), manifest({ ...needing('b', 'c'), ...dev })];
  expect(revertDependencies({ base, ours, theirs: manifest({}) })).toBe(manifest(needing('c')));
});

function lock(pins: string, format = '3'): Lock {
  return { format, pins: pins.split(' ').map(([name, version]) => ({ name, version })) };
}

test.for([
  ['both sides added', 'a1', 'a1 b1', 'a1 c1', 'a1 b1 c1', undefined],
  ['one side upgraded', 'a1', 'a2', 'a1 c1', 'a2 c1', undefined],
  ['no one needs a package now', 'a1 b1 s1', 'a1 s1 c1', 'b1 s1 c1', 'c1', undefined],
  ['an upgrade is lost', 'a1', 'a2', 'a1 c1', 'a1 c1', 'would not keep a at 2'],
  ['a package is lost', 'a1', 'a1 b1', 'a1 c1', 'a1 b1', 'would not keep c at 1'],
  ['one of two versions is lost', 'a1', 'a1 b1', 'a1 b2', 'a1 b2', 'would not keep b at 1'],
  ['a version is new', 'a1', 'a1 b1', 'a1 c1', 'a1 b1 c1 c2', 'chose c 2, which neither side has locked'],
])('a lockfile is judged where %s', ([, base, ours, theirs, made, fault]) => {
  expect(faultOf(lock(made), { base: lock(base), ours: lock(ours), theirs: lock(theirs) })).toBe(fault);
});

test('a lockfile in another format is refused', () => {
  expect(faultOf(lock('a1', '4'), { base: lock('a1'), ours: lock('a1'), theirs: lock('a1') })).toMatch(/format/);
});

test("npm's draft does not bring back a nested copy that one side has got rid of", () => {
  const write = (...paths: string[]): string =>
    JSON.stringify({ packages: Object.fromEntries(paths.map((path) => [`node_modules/${path}`, { version: '1' }])) });
  const nested = 'a/node_modules/old';
  const [draft] = NPM.drafts({ base: write('a', nested), ours: write('a'), theirs: write('a', nested, 'b') });
  expect(Object.keys(JSON.parse(draft).packages)).toEqual(['node_modules/a', 'node_modules/b']);
});
