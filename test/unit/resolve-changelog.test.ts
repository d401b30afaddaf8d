import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeChangelog, revertChangelog } from '../../src/worktree/resolve/changelog.ts';
import { isChangelog } from '../../src/worktree/resolve/changelog-blocks.ts';
import { asSaved } from '../../src/worktree/resolve/sides.ts';

/** A bar stands for a line's end. */
function text(lines: string): string {
  return lines && `${lines.replaceAll('|', '\n')}\n`;
}

function sides(base: string, ours: string, theirs: string) {
  return { base: text(base), ours: text(ours), theirs: text(theirs) };
}

const TOP = '# Changelog||## Unreleased||';
const OLD = '||## 1.0.0||- Old';

/** Each row is a claim, the base, ours, theirs and the result. */
const MARKDOWN = [
  [
    'two entries at the end of a list',
    `${TOP}- a${OLD}`,
    `${TOP}- a|- b${OLD}`,
    `${TOP}- a|- c${OLD}`,
    `${TOP}- a|- b|- c${OLD}`,
  ],
  ['two entries at the top of a list', `${TOP}- a`, `${TOP}- b|- a`, `${TOP}- c|- a`, `${TOP}- b|- c|- a`],
  [
    'the first entries of a section',
    `## Unreleased${OLD}`,
    `## Unreleased||- b${OLD}`,
    `## Unreleased||- c${OLD}`,
    `## Unreleased||- b|- c${OLD}`,
  ],
  ['a list with blank lines', `${TOP}- a`, `${TOP}- a||- b`, `${TOP}- a||- c`, `${TOP}- a||- b||- c`],
  ['one entry that both added, once', `${TOP}- a`, `${TOP}- a|- b|- s`, `${TOP}- s|- a|- c`, `${TOP}- a|- b|- s|- c`],
  [
    'an entry that an old release has too',
    `${TOP}- a${OLD}`,
    `${TOP}- a|- b${OLD}`,
    `${TOP}- a|- Old${OLD}`,
    `${TOP}- a|- b|- Old${OLD}`,
  ],
  [
    'the same new headings, once',
    `# Changelog${OLD}`,
    `${TOP}### Added||- b${OLD}`,
    `${TOP}### Added||- c${OLD}`,
    `${TOP}### Added||- b|- c${OLD}`,
  ],
  [
    'different new headings',
    `# Changelog${OLD}`,
    `${TOP}### Added||- b${OLD}`,
    `${TOP}### Fixed||- c${OLD}`,
    `${TOP}### Added||- b||### Fixed||- c${OLD}`,
  ],
  [
    'an entry above the heading that the other added',
    `${TOP}- a`,
    `${TOP}- a||### Fixed||- b`,
    `${TOP}- a|- c`,
    `${TOP}- a|- c||### Fixed||- b`,
  ],
  [
    'a heading below the entry that the other added',
    `${TOP}- a`,
    `${TOP}- a|- c`,
    `${TOP}- a||### Fixed||- b`,
    `${TOP}- a|- c||### Fixed||- b`,
  ],
  [
    'two spellings of a heading',
    `# Changelog${OLD}`,
    `${TOP}- b${OLD}`,
    `# Changelog||## [Unreleased]||- c${OLD}`,
    `${TOP}- b|- c${OLD}`,
  ],
  [
    'bold labels as headings',
    `${TOP}**Added**|- a`,
    `${TOP}**Added**|- a||**Fixed**|- b`,
    `${TOP}**Added**|- a|- c`,
    `${TOP}**Added**|- a|- c||**Fixed**|- b`,
  ],
  [
    'releases, the newest first',
    `# Log${OLD}`,
    `# Log||## 1.9.0||- b${OLD}`,
    `# Log||## 1.10.0||- c${OLD}`,
    `# Log||## 1.10.0||- c||## 1.9.0||- b${OLD}`,
  ],
  [
    'releases, the newest last',
    `# Log${OLD}`,
    `# Log${OLD}||## 1.2.0||- b`,
    `# Log${OLD}||## 1.1.0||- c`,
    `# Log${OLD}||## 1.1.0||- c||## 1.2.0||- b`,
  ],
  [
    'what is unreleased above a new release',
    `# Changelog${OLD}`,
    `# Changelog||## 1.1.0||- b${OLD}`,
    `${TOP}- c${OLD}`,
    `${TOP}- c||## 1.1.0||- b${OLD}`,
  ],
  [
    'an entry out of the release that ours has cut',
    `${TOP}### Added||- a`,
    `${TOP}## 1.1.0||### Added||- a`,
    `${TOP}### Added||- c|- a`,
    `${TOP}### Added||- c||## 1.1.0||### Added||- a`,
  ],
  [
    'an entry out of the release that theirs has cut',
    `${TOP}- a`,
    `${TOP}- c|- a`,
    `${TOP}## 1.1.0||- a`,
    `${TOP}- c||## 1.1.0||- a`,
  ],
  [
    "a release's links",
    `${TOP}- a||[Unreleased]: /v1`,
    `${TOP}## [2.0]||- a||[Unreleased]: /v2|[2.0]: /2`,
    `${TOP}- c|- a||[Unreleased]: /v1`,
    `${TOP}- c||## [2.0]||- a||[Unreleased]: /v2|[2.0]: /2`,
  ],
  [
    'entries of several lines that end alike',
    `${TOP}- a`,
    `${TOP}- a|- b|  See the guide.`,
    `${TOP}- a|- c|  See the guide.`,
    `${TOP}- a|- b|  See the guide.|- c|  See the guide.`,
  ],
  [
    'an entry with a list and code',
    `${TOP}- a`,
    `${TOP}- a|- b|  - c`,
    `${TOP}- a|- c|\`\`\`|# sh||- b|\`\`\``,
    `${TOP}- a|- b|  - c|- c|\`\`\`|# sh||- b|\`\`\``,
  ],
  [
    'entries of a nested list',
    `${TOP}- CLI|  - a|- UI|  - u`,
    `${TOP}- CLI|  - a|  - b|    More.|- UI|  - u`,
    `${TOP}- CLI|  - a|  - c|- Docs|  - d|- UI|  - u`,
    `${TOP}- CLI|  - a|  - b|    More.|  - c|- Docs|  - d|- UI|  - u`,
  ],
  [
    'the same detail under two entries',
    `${TOP}- a`,
    `${TOP}- a|- b|  - Breaking`,
    `${TOP}- a|- c|  - Breaking||  See the guide.`,
    `${TOP}- a|- b|  - Breaking|- c|  - Breaking||  See the guide.`,
  ],
  ['paragraphs as entries', `${TOP}One.`, `${TOP}One.||Two.`, `${TOP}One.||Three.`, `${TOP}One.||Two.||Three.`],
  ['a file that both made', '', `${TOP}- b`, `${TOP}- c`, `${TOP}- b|- c`],
  [
    'underlined headings',
    '1.0|===||  * a',
    'unreleased|===||  * b||1.0|===||  * a',
    'unreleased|===||  * c||1.0|===||  * a',
    'unreleased|===||  * b|  * c||1.0|===||  * a',
  ],
];

test.for(MARKDOWN)('a changelog keeps %s', ([, base, ours, theirs, merged]) => {
  expect(mergeChangelog('CHANGELOG.md', sides(base, ours, theirs))).toBe(text(merged));
});

const RST = '=======|Changes|=======||Version 2|---------||';

test.for([
  [
    'CHANGES.rst',
    `${RST}Added|~~~~~||-   a`,
    `${RST}Added|~~~~~||-   a||Fixed|~~~~~||-   b`,
    `${RST}Added|~~~~~||-   a|-   c|    :pr:\`1\``,
    `${RST}Added|~~~~~||-   a|-   c|    :pr:\`1\`||Fixed|~~~~~||-   b`,
  ],
  [
    'NEWS',
    'Version 1.0|* a',
    'Version 1.1|* b||Version 1.0|* a',
    'Version 1.1|* c||Version 1.0|* a',
    'Version 1.1|* b|* c||Version 1.0|* a',
  ],
  ['CHANGES.txt', 'v1.0|Fixed a', 'v1.0|Fixed a|Fixed b', 'v1.0|Fixed a|Fixed c', 'v1.0|Fixed a|Fixed b|Fixed c'],
  [
    'ChangeLog',
    '2026-01-01 A||\t* a',
    '2026-01-02 B||\t* b||2026-01-01 A||\t* a',
    '2026-01-03 C||\t* c||2026-01-01 A||\t* a',
    '2026-01-03 C||\t* c||2026-01-02 B||\t* b||2026-01-01 A||\t* a',
  ],
])('%s is merged in its own format', ([path, base, ours, theirs, merged]) => {
  expect(mergeChangelog(path, sides(base, ours, theirs))).toBe(text(merged));
});

test.for([
  ['rewords an entry', `${TOP}- a`, `${TOP}- A`, `${TOP}- a|- c`],
  ['adds a line to an entry', `${TOP}- a`, `${TOP}- a|  and more`, `${TOP}- a|- c`],
  ['removes an entry', `${TOP}- a|- b`, `${TOP}- a`, `${TOP}- a|- b|- c`],
  ['reorders entries', `${TOP}- a|- b`, `${TOP}- b|- a`, `${TOP}- a|- b|- c`],
  ['renames the heading', `${TOP}- a`, '# Changelog||## 1.1.0||- a', `${TOP}- c|- a`],
  ['releases an entry that the other adds to', `${TOP}- a`, `${TOP}## 1.1.0||- a`, `${TOP}- a|  - c`],
  ['cuts a release as the other does', `${TOP}- a`, `${TOP}## 1.1.0||- a`, `${TOP}## 2.0.0||- a`],
  [
    'dates a release differently',
    `# Log${OLD}`,
    `# Log||## 1.1.0 - May||- b${OLD}`,
    `# Log||## 1.1.0 - June||- c${OLD}`,
  ],
  ['has the same entry under another heading', `${TOP}- a`, `${TOP}- a||### Added||- b`, `${TOP}- a||### Fixed||- b`],
  ['says something else in prose', `${TOP}- a`, `${TOP}Due in May.||- a`, `${TOP}Due in June.||- a`],
  ['points a link elsewhere', `${TOP}- a`, `${TOP}- a||[guide]: /one`, `${TOP}- a||[guide]: /two`],
])('it stays a conflict if one side %s', ([, base, ours, theirs]) => {
  expect(mergeChangelog('CHANGELOG.md', sides(base, ours, theirs))).toBeUndefined();
  expect(mergeChangelog('CHANGELOG.md', sides(base, theirs, ours))).toBeUndefined();
});

test.for([
  ['CRLF', (lines: string) => lines.replaceAll('\n', '\r\n')],
  ['a byte-order mark', (lines: string) => `\uFEFF${lines}`],
  ['no final newline', (lines: string) => lines.trimEnd()],
  ['both line endings', (lines: string) => lines.replace('\n', '\r\n')],
] as const)('a changelog saved with %s stays so', ([, saved]) => {
  const [base, ours, theirs, merged] = ['- a', '- a|- b', '- a|- c', '- a|- b|- c'].map((list) =>
    saved(text(TOP + list)),
  );
  const { plain, save } = asSaved({ base, ours, theirs });
  expect(save(mergeChangelog('CHANGELOG.md', plain))).toBe(merged);
});

test('only the usual names count as changelogs', () => {
  const names = ['CHANGELOG.md', 'pkg/Changes.rst', 'History.md', 'NEWS', 'RELEASE_NOTES.txt', 'CHANGELOG-1.2.md'];
  const others = [
    'README.md',
    'history.ts',
    'changelog.json',
    'debian/changelog',
    'changelog/1.md',
    'bin/news',
    'bin/changelog',
  ];
  expect([...names, ...others].filter(isChangelog)).toEqual(names);
});

test.for([
  ['takes out its entry', `${TOP}- a|- b`, `${TOP}- a|- b|- c`, `${TOP}- a`, `${TOP}- a|- c`],
  [
    'leaves a heading that is still needed',
    `${TOP}- b${OLD}`,
    `${TOP}- b|- c${OLD}`,
    `# Changelog${OLD}`,
    `${TOP}- c${OLD}`,
  ],
  [
    'takes out a heading of its own',
    `${TOP}### A||- b`,
    `${TOP}### A||- b||### B||- c`,
    '# Changelog',
    `${TOP}### B||- c`,
  ],
  [
    'leaves an entry that has been released',
    `${TOP}- b`,
    `${TOP}## 1.1.0||- b`,
    '# Changelog||## Unreleased',
    undefined,
  ],
])('a revert %s', ([, base, ours, theirs, reverted]) => {
  expect(revertChangelog('CHANGELOG.md', sides(base, ours, theirs))).toBe(reverted && text(reverted));
});

test('whatever two sides add, each entry ends up once and under its heading', () => {
  const headings = ['Added', 'Changed', 'Fixed'];
  const entry = fc.record({
    heading: fc.constantFrom(...headings),
    in: fc.constantFrom('b', 'o', 't', 'ot'),
    isLong: fc.boolean(),
  });
  fc.assert(
    fc.property(fc.array(entry, { maxLength: 12 }), (drawn) => {
      const entries = drawn.map((each, n) => ({ ...each, text: `- ${n}\n${each.isLong ? '  More.\n' : ''}` }));
      const under = (heading: string, has: RegExp): string[] =>
        entries.filter((each) => each.heading === heading && has.test(each.in)).map((each) => each.text);
      const write = (has: RegExp): string =>
        `## Unreleased\n${headings.map((each) => (under(each, has).length ? `\n### ${each}\n\n${under(each, has).join('')}` : '')).join('')}`;
      const merged = mergeChangelog('CHANGELOG.md', { base: write(/b/), ours: write(/[bo]/), theirs: write(/[bt]/) });
      const sections = merged.split('### ').slice(1);
      const found = sections.map((each) => [each.split('\n', 1)[0], each.match(/^- .*\n( .*\n)?/gm).sort()]);
      const wanted = headings.map((each) => [each, under(each, /./).sort()]).filter(([, list]) => list.length > 0);
      expect(found.sort()).toEqual(wanted);
    }),
    { numRuns: 500 },
  );
});
