import { createHash } from 'node:crypto';

/** The same name always gives the same throws. */
export class Dice {
  private thrown = 0;

  constructor(private readonly name: string) {}

  below(limit: number): number {
    return (
      createHash('sha1')
        .update(`${this.name}/${this.thrown++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  oneIn(odds: number): boolean {
    return this.below(odds) === 0;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  weighted<K extends string>(weights: Record<K, number>): K {
    return this.pick(Object.entries<number>(weights).flatMap(([key, weight]) => Array(weight).fill(key)));
  }
}
