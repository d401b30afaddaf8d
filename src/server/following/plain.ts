// Makes what the forge says into plain text, of a size that fits in a prompt.

import { asOthersText, oneLine, plural } from '../../base/text.ts';
import type { FailedCheck, ForgeCheck, ReviewThread, ThreadComment } from '../../protocol/forge.ts';

const MAX_LOG_CHARS = 12_000;
const MAX_COMMENT_CHARS = 6000;
/** At four bytes a character, any one thread still fits. */
const MAX_THREAD_CHARS = 20_000;
const MAX_COMMENTS = 30;
const MAX_LINE_CHARS = 300;

export function plainLine(text: string): string {
  return oneLine(asOthersText(text.slice(0, 2 * MAX_LINE_CHARS)), MAX_LINE_CHARS);
}

export function plainLog(log: string): string {
  const plain = asOthersText(log);
  // It starts at a whole line, since a cut within one could remove the backslash that escapes an @.
  return plain.length > MAX_LOG_CHARS ? plain.slice(-MAX_LOG_CHARS).replace(/^.*\n?/, '') : plain;
}

export function plainCheck({ name, url }: ForgeCheck): Pick<FailedCheck, 'name' | 'url'> {
  return { name: plainLine(name), url: url && plainLine(url) };
}

function plainComment({ author, body, ...rest }: ThreadComment): ThreadComment {
  const plain = asOthersText(body).trim();
  const cut =
    plain.length > MAX_COMMENT_CHARS ? `${plain.slice(0, MAX_COMMENT_CHARS)}\n… (the rest is left out)` : plain;
  return { ...rest, author: plainLine(author), body: cut.toWellFormed() };
}

/** A long thread keeps its first comment and its latest ones. */
export function plainThread({ comments: [opening, ...replies], file, ...rest }: ReviewThread): ReviewThread {
  const first = opening ? [plainComment(opening)] : [];
  const latest: ThreadComment[] = [];
  let room = MAX_THREAD_CHARS - (first[0]?.body.length ?? 0);
  for (const reply of replies.slice(-MAX_COMMENTS).reverse().map(plainComment)) {
    room -= reply.author.length + reply.body.length;
    if (room >= 0) latest.unshift(reply);
  }
  const lost = replies.length - latest.length;
  const gap = lost > 0 ? [{ id: '', author: '…', body: `(${plural(lost, 'comment')} left out)`, isOwn: false }] : [];
  return { ...rest, file: file && plainLine(file), comments: [...first, ...gap, ...latest] };
}
