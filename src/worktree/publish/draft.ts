// Writes a pull request's text from commit messages, which are published with it anyway. No prompt goes into it.

import { escapeRegExp } from 'es-toolkit';
import { abridged } from '../../base/text.ts';
import { type PullRequestText, splitText } from '../../protocol/forge.ts';
import { shortened } from '../messages/cutting.ts';

/** GitLab's limit. GitHub's is one more. */
const MAX_TITLE_CHARS = 255;
/** With a template, this keeps a body within GitHub's 65,536. */
const MAX_SUMMARY_CHARS = 30_000;
const MAX_LISTED_COMMITS = 100;

const TRAILER = /^(?:[\w-]+-by|change-id): .*\n?/gim;
/** GitLab would carry out a line such as "/merge". */
const QUICK_ACTION = /^\/(?=[a-z_]+(\s|$))/gim;
const FRONT_MATTER = /^---\n(?:[\w-]+:.*\n(?:[ -] .*\n)*)+---\n/;
const COMMENT_OR_CODE = /<!--.*?-->|^(```|~~~).*?^\1/gms;
/** GitLab's own marks for where the commits' messages go. */
const COMMITS_MARK = /%\{(all_commits|first_commit|first_multiline_commit(_description)?)\}/;
/** A heading, with the comments below it. Comments have been masked as `\0`. */
const SUMMARY_HEADING =
  /^(?:#{1,6} |\*\*)[^\p{L}\n]*(?:description|summary|overview|changes|proposed changes|what (?:does|did|changed)|what(?=\W*$)|describe).*(?:\s*\0+)*/imu;
const CLOSING = '(?:clos(?:es?|ed)|fix(?:e[sd])?|resolve[sd]?)';
const CLOSING_BLANK = new RegExp(`^((?:[-*] )?${CLOSING}:? )# ?(?:[(<[{].*[)>\\]}]|issue\\w*|x+|n+|\\?+)? *$`, 'im');

export interface Material {
  title: string;
  /** The messages of the work's commits, oldest first. */
  messages: string[];
  template?: string;
  /** How the issue that it closes is named from the pull request's repository. */
  issue?: string;
}

function summaryOf(messages: string[]): string {
  const parts = messages.map(splitText).map(({ title, body }) => ({ title, body: body.replace(TRAILER, '').trim() }));
  const items = parts.map(({ title, body }) => `- ${title}${body && `\n\n${body.replace(/^(?=.)/gm, '  ')}\n`}`);
  const summary = parts.length === 1 ? (parts[0]?.body ?? '') : abridged(items, MAX_LISTED_COMMITS).join('\n');
  return summary.slice(0, MAX_SUMMARY_CHARS).trim().replace(QUICK_ACTION, '\\/');
}

/** The same length, with nothing to be found in its comments and blocks of code. */
function masked(text: string): string {
  return text.replace(COMMENT_OR_CODE, (found, fence) => (fence ? '.' : '\0').repeat(found.length));
}

function paragraphs(...texts: string[]): string {
  return texts
    .map((text) => text.replace(/^\s*\n/, '').trimEnd())
    .filter(Boolean)
    .join('\n\n');
}

function filledIn(template: string, summary: string): string {
  if (COMMITS_MARK.test(template)) return template.replace(COMMITS_MARK, () => summary).trimEnd();
  const heading = SUMMARY_HEADING.exec(masked(template));
  const at = heading ? heading.index + heading[0].length : 0;
  return paragraphs(template.slice(0, at), summary, template.slice(at));
}

/** Fills in the template's own "Fixes #", if it has one. */
export function closing(body: string, issue: string | undefined): string {
  const visible = masked(body);
  if (!issue || new RegExp(`\\b${CLOSING}:? ${escapeRegExp(issue)}\\b`, 'i').test(visible)) return body;
  const blank = CLOSING_BLANK.exec(visible);
  if (!blank) return paragraphs(body, `Closes ${issue}`);
  return body.slice(0, blank.index) + blank[1] + issue + body.slice(blank.index + blank[0].length);
}

/** `#12`, or `owner/name#12` for another repository's. */
export function referenceTo({ number, url }: { number: number; url: string }, site: URL | undefined): string {
  const repository = new URL(url).pathname.replace(/(\/-)?\/(issues|work_items)\/\d+\/?$/, '');
  return `${repository.toLowerCase() === site?.pathname.toLowerCase() ? '' : repository.slice(1)}#${number}`;
}

export function draftText({ title, messages, template = '', issue }: Material): PullRequestText {
  const body = closing(filledIn(template.replace(FRONT_MATTER, ''), summaryOf(messages)), issue);
  return { title: shortened(title, MAX_TITLE_CHARS).toWellFormed(), body: body.toWellFormed() };
}
