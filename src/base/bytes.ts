import { isUtf8 } from 'node:buffer';

// A file's name is bytes, which need not be UTF-8. As in Python, each byte that is not becomes a lone surrogate, so a
// name is still a string, and leads back to the same bytes.

const STRAY_BYTE_OFFSET = 0xdc00;
/** In latin1: what may be one character of several bytes, or else a single byte. */
const HIGH_BYTES = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;
export const STRAY_BYTE = /([\udc80-\udcff])/gu;

export function fromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(HIGH_BYTES, (match) => {
    const part = Buffer.from(match, 'latin1');
    return isUtf8(part) ? part.toString() : String.fromCharCode(...[...part].map((byte) => STRAY_BYTE_OFFSET + byte));
  });
}

/** What to give the file system or a program. A string stands for its UTF-8. */
export function asBytes(text: string): string | Buffer {
  if (text.isWellFormed()) return text;
  const bytesOf = (part: string, index: number): Buffer =>
    index % 2 === 0 ? Buffer.from(part) : Buffer.of(part.charCodeAt(0) - STRAY_BYTE_OFFSET);
  return Buffer.concat(text.split(STRAY_BYTE).map(bytesOf));
}
