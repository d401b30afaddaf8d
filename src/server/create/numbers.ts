import { SpinneyError } from '../../base/errors.ts';
import { isSameRepository } from '../../git/sites.ts';

type Kind = 'issue' | 'pull request';

const OPTIONS: Record<Kind, string> = { issue: '--issue', 'pull request': '--pr' };
const NUMBER = /^[#!]?([1-9]\d{0,8})$/;
/** GitHub's and GitLab's. What follows the number names a tab. */
const PAGE = /^(\/.+?)(?:\/-)?\/(issues|work_items|pull|merge_requests)\/([1-9]\d{0,8})(?:\/.*)?$/;

/** The number that the user means by "12", "#12" or the address of a page on `site`. */
export function numberIn(typed: string, kind: Kind, site: URL): number {
  const text = typed.trim();
  const [, plain] = NUMBER.exec(text) ?? [];
  if (plain) return Number(plain);
  const address = [text, `https://${text}`].find((each) => URL.canParse(each));
  const page = address === undefined ? undefined : new URL(address);
  const [, path, section = '', number] = PAGE.exec(page?.pathname ?? '') ?? [];
  if (!page || !path) {
    const hint = `Give its number or its web address, as in: ${OPTIONS[kind]} 12`;
    throw new SpinneyError('usage', `"${typed}" names no ${kind}.`, hint);
  }
  const repository = new URL(page.origin + path);
  if (page.hostname.replace(/^www\./, '') !== site.hostname || !isSameRepository(repository, site)) {
    const message = `That address is in ${repository}, and this project is ${site}.`;
    throw new SpinneyError('other-repository', message, 'Run this in a clone of that repository, or name one with -C.');
  }
  const named: Kind = ['pull', 'merge_requests'].includes(section) ? 'pull request' : 'issue';
  if (named === kind) return Number(number);
  throw new SpinneyError('usage', `That is the address of no ${kind}.`, `Use: ${OPTIONS[named]} ${number}`);
}
