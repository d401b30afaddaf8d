import { MARK } from './scripts.ts';

/** Of a line that a login script never ends, only so much is kept. */
const MAX_UNREAD_BYTES = 64 * 1024;

/** Picks a script's answers out of whatever else a host prints. */
export class MarkedLines {
  /** Bytes and not text, since a script may be followed by a program that speaks in binary. */
  unread = Buffer.alloc(0);

  /** Reads no further than the caller does. */
  *take(chunk: Buffer): Generator<[word: string, rest: string]> {
    this.unread = Buffer.concat([this.unread, chunk]);
    for (let end = this.unread.indexOf('\n'); end !== -1; end = this.unread.indexOf('\n')) {
      const [mark, word = '', ...rest] = this.unread.toString('utf8', 0, end).split(' ');
      this.unread = this.unread.subarray(end + 1);
      if (mark === MARK) yield [word, rest.join(' ')];
    }
    this.unread = this.unread.subarray(-MAX_UNREAD_BYTES);
  }
}
