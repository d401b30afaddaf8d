import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/** A file that a person saved, in UTF-8 or UTF-16. Throws on anything else, so that no letter is silently lost. */
export function decodeText(bytes: Buffer): string {
  return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
}
