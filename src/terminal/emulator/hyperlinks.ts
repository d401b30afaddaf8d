import { LRUCache } from 'lru-cache';
import { type Addresses, isSafeLink, MAX_LINK_CHARS, type Mark } from '../../protocol/screen.ts';

/** Beyond this many, the link that was printed longest ago becomes plain text. */
const MAX_LINKS = 2000;
const MAX_ID_CHARS = 250;

/** `key` is the address, a space, and the id that the program gave. */
export type SavedLink = [number: number, key: string];

/** A pane's hyperlinks, by the numbers that its cells hold. */
export class Hyperlinks {
  private readonly addresses = new Map<number, string>();
  // By size, since `max` would set aside room for them all in every pane.
  private readonly numbers = new LRUCache<string, number>({
    maxSize: MAX_LINKS,
    sizeCalculation: () => 1,
    dispose: (number) => this.addresses.delete(number),
  });
  private lastNumber = 0;

  /** 0 for an address that is not safe. A link that is printed again keeps its number, so a redraw changes no cell. */
  add(given: string, id = ''): number {
    if (given.length > MAX_LINK_CHARS) return 0;
    // By way of its bytes, which also makes a copy: a slice would keep the whole sequence alive, however long its id.
    const address = Buffer.from(given)
      .toString('latin1')
      .replace(/[ \x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
    if (!isSafeLink(address)) return 0;
    const key = [address, id.slice(0, MAX_ID_CHARS)].join(' ');
    const number = this.numbers.get(key) ?? ++this.lastNumber;
    this.numbers.set(key, number);
    this.addresses.set(number, address);
    return number;
  }

  /** From the one that was printed longest ago. */
  save(): SavedLink[] {
    const links: SavedLink[] = [];
    this.numbers.rforEach((number, key) => links.push([number, key]));
    return links;
  }

  restore(links: SavedLink[]): void {
    for (const [number, key] of links) {
      const address = key.slice(0, key.indexOf(' '));
      this.lastNumber = Math.max(this.lastNumber, number);
      if (!isSafeLink(address)) continue;
      this.numbers.set(key, number);
      this.addresses.set(number, address);
    }
  }

  addressesIn(marks: Mark[]): Addresses {
    const found: Addresses = {};
    for (const [, , , , number] of marks) {
      const address = this.addresses.get(number);
      if (address) found[number] = address;
    }
    return found;
  }
}
