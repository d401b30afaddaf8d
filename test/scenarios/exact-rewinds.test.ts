import { describe, expect } from 'vitest';
import { test } from '../support/scenario.ts';
import { COMMIT, CONFLICT, TurnTaker } from '../support/turn-taker.ts';

/** What one turn builds, and how the next wrecks it. */
const WRECKS = {
  'edits, new files and deletions': [
    'echo good >> app.txt; echo a > new.txt; rm src/lib.txt',
    'git checkout -q .; rm new.txt; mkdir -p x/y; echo b > x/y/z',
  ],
  'what is staged apart from what is not': [
    'echo 1 > app.txt; git add app.txt; echo 2 > app.txt; git rm -q --cached src/lib.txt; echo n > n; git add -N n',
    'git reset -q --hard',
  ],
  commits: [`echo a > a; ${COMMIT} one; echo b > b`, `${COMMIT} two; git reset -q --hard main`],
  'ignored files and their permissions': [
    'mkdir -m 700 notes notes/empty; echo k > notes/key; echo S=1 > .env; chmod 600 .env notes/key',
    'git clean -qfdx',
  ],
  'modes and links': ['chmod +x app.txt; ln -s app.txt link', 'chmod -x app.txt; rm link; echo file > link'],
  'a file that became a folder': [
    'echo x > thing',
    'rm thing app.txt; mkdir thing app.txt; echo y > thing/y; echo z > app.txt/z',
  ],
  'a folder that became a file': ['rm -r src; echo file > src', 'rm src; git checkout -q .; echo more > src/more'],
  'odd names and bytes': [
    `printf '\\0\\377\\r' > "$(printf 'caf\\351\\n"')"; echo x > ./-rf; echo y > __proto__; echo z > ':(top)*'`,
    'git clean -qfd',
  ],
  'line endings that git evens out': [
    `echo '* text=auto' > .gitattributes; printf 'a\\r\\nb\\n' > done.txt; ${COMMIT} crlf; printf 'c\\r\\n' > app.txt`,
    'rm done.txt; git reset -q --hard',
  ],
  'an edit that git was told to overlook': [
    'git update-index --assume-unchanged app.txt; git update-index --skip-worktree src/lib.txt; echo a > app.txt; echo b > src/lib.txt',
    'git update-index --no-assume-unchanged app.txt; git update-index --no-skip-worktree src/lib.txt; git checkout -q .',
  ],
  'the branch that it was on': [
    `echo a > a; ${COMMIT} one`,
    `git checkout -qb other; echo b > b; ${COMMIT} two; git branch -qf worktree-work main`,
  ],
  'a merge that has conflicts': [`${CONFLICT}; git merge side`, 'git merge --abort; git branch -qD side'],
  'a worktree left in the middle of a rebase': [CONFLICT, 'git rebase side'],
  'a pick that has conflicts': [`${CONFLICT}; git cherry-pick side`, 'git cherry-pick --abort'],
  'files that are meant to be added, though one has gone': [
    'echo a > a; echo b > b; git add -N a b; rm a; git rm -q --cached app.txt; git add -N app.txt',
    'git reset -q --hard',
  ],
  'a committed file that a checkout would write otherwise': [
    `echo '*.dos text eol=crlf' > .gitattributes; echo lf > a.dos; echo k > key; chmod 600 key; ${COMMIT} one`,
    'git reset -q --hard main',
  ],
  'a sparse checkout': ['echo a > a', 'git sparse-checkout set elsewhere'],
  'a repository inside it': [
    'git init -q inner; echo a > inner/a; git -C inner add a; git -C inner commit -qm a',
    'rm -rf inner',
  ],
  'files that the ignore rules let go of': [
    'mkdir notes; echo a > notes/a',
    ': > .gitignore; echo b > notes/b; git add notes',
  ],
};

describe.for(Object.entries(WRECKS))('%s', ([, [builds, wrecks]]) => {
  test('a rewind and its undo are exact', async ({ box }) => {
    const work = await TurnTaker.start(box);
    const [good, wrecked] = [await work.turn(builds), await work.turn(wrecks)];
    expect(wrecked).not.toEqual(good);
    await work.call('rewind');
    const rewound = work.state();
    await box.ask('undo', { merge: 'take-back' });
    expect({ rewound, undone: work.state() }).toEqual({ rewound: good, undone: wrecked });
  });
});
