import type { Arg } from './state.ts';

export interface Syntax {
  /** The options that take a value, as in `-b --orphan`. */
  valued?: string;
  /** Options end at the first operand, as for a program that runs another. */
  ordered?: boolean;
}

/** Both git and the GNU tools take any start of a long option for the whole. */
function isSpellingOf(given: string, names: string): boolean {
  return names.split(/\s+/).some((name) => (given.startsWith('--') ? name.startsWith(given) : name === given));
}

/** A command line, read as getopt would. Options are asked for by all their names, as in `-r -R --recursive`. */
export class Options {
  /** All of them, on either side of `--`. */
  readonly operands: Arg[] = [];
  /** How many operands came before `--`, if there was one. */
  readonly dashesAt?: number;
  private readonly given: { name: string; value?: Arg }[] = [];

  constructor(args: readonly Arg[], { valued = '', ordered = false }: Syntax = {}) {
    const rest = [...args];
    while (rest.length > 0 && this.dashesAt === undefined && !(ordered && this.operands.length > 0)) {
      const arg = rest.shift();
      if (arg === '--') this.dashesAt = this.operands.length;
      else if (arg?.startsWith('--')) this.readLong(arg, rest, valued);
      else if (arg?.startsWith('-') && arg !== '-') this.readShort(arg, rest, valued);
      else this.operands.push(arg);
    }
    this.operands = this.operands.concat(rest);
  }

  has(names: string): boolean {
    return this.values(names).length > 0;
  }

  values(names: string): Arg[] {
    return this.given.filter(({ name }) => isSpellingOf(name, names)).map(({ value }) => value);
  }

  value(names: string): Arg {
    return this.values(names).at(-1);
  }

  private readLong(arg: string, rest: Arg[], valued: string): void {
    const at = arg.indexOf('=');
    if (at !== -1) this.given.push({ name: arg.slice(0, at), value: arg.slice(at + 1) });
    else this.given.push({ name: arg, value: isSpellingOf(arg, valued) ? rest.shift() : undefined });
  }

  private readShort(cluster: string, rest: Arg[], valued: string): void {
    for (let at = 1; at < cluster.length; at++) {
      const name = `-${cluster[at]}`;
      const takesValue = isSpellingOf(name, valued);
      this.given.push({ name, value: takesValue ? cluster.slice(at + 1) || rest.shift() : undefined });
      if (takesValue) return;
    }
  }
}
