import { decodeText } from '../../base/decode.ts';
import { SpinneyError, unlessFailing } from '../../base/errors.ts';
import { readBlobs } from '../../git/blobs.ts';
import type { Git } from '../../git/git.ts';

const MAX_TEMPLATE_BYTES = 30_000;
const FOLDERS = /^(\.github|\.gitlab|docs)$/i;
/** Each in the order in which its forge looks. Of a folder of templates only a default is taken, as the rest are a choice. */
const GITHUB_PLACES = ['\\.github/', '', 'docs/'].map(
  (folder) =>
    new RegExp(`^${folder}pull_request_template(/(default|pull_request_template))?(\\.(md|markdown|txt))?$`, 'i'),
);
const GITLAB_PLACES = [/^\.gitlab\/merge_request_templates\/default\.md$/i];

async function entriesOf(git: Git, ...args: string[]): Promise<{ mode: string; id: string; path: string }[]> {
  return (await git.fields(['ls-tree', '-z', '--full-tree', ...args])).map((line) => {
    const [, mode = '', id = '', path = ''] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(line) ?? [];
    return { mode, id, path };
  });
}

/** A commit's template for pull requests. It is read from git, so that no link can publish a file of the user's. */
export async function readTemplate(git: Git, commit: string, isGitLab: boolean): Promise<string | undefined> {
  const top = await entriesOf(git, commit);
  const folders = top.map(({ path }) => path).filter((path) => FOLDERS.test(path));
  const inside = folders.length > 0 ? await entriesOf(git, '-r', commit, '--', ...folders) : [];
  const files = [...top, ...inside].filter(({ mode }) => mode.startsWith('100'));
  const places = isGitLab ? GITLAB_PLACES : GITHUB_PLACES;
  const found = places.map((place) => files.find(({ path }) => place.test(path))).find(Boolean);
  const bytes = found && (await readBlobs(git, [found.id], MAX_TEMPLATE_BYTES)).get(found.id);
  if (!bytes) return undefined;
  const text = unlessFailing(() => decodeText(bytes));
  if (text !== undefined) return text.replace(/\r\n?/g, '\n');
  const hint = 'Save it as UTF-8 on the target branch, or give "spinney push" a title and a body with -m.';
  throw new SpinneyError('bad-template', `The template ${found.path} is not UTF-8 text.`, hint);
}
