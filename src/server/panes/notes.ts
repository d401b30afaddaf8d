/** Where notes are kept. */
export interface NoteStore {
  readonly notes: Map<string, unknown>;
  /** Resolves when the next server is sure to have it. It never fails. */
  note(name: string, value: unknown): Promise<void>;
  forget(prefix: string): void;
}

/**
 * What the next project server needs, to carry on one piece of work. Notes live in the terminal server's memory, so
 * they last exactly as long as the programs that they are about. A later build reads them too.
 */
export class Notes<Shape> {
  constructor(
    private readonly store: NoteStore,
    /** It ends in a slash. */
    readonly prefix: string,
  ) {}

  /** The names of the parts directly below it. */
  get parts(): string[] {
    const below = [...this.store.notes.keys()].filter((name) => name.startsWith(this.prefix));
    return [...new Set(below.flatMap((name) => name.slice(this.prefix.length).split('/').slice(0, -1).slice(0, 1)))];
  }

  get<Name extends keyof Shape & string>(name: Name): Shape[Name] | undefined {
    return this.store.notes.get(this.prefix + name) as Shape[Name] | undefined;
  }

  set<Name extends keyof Shape & string>(name: Name, value: Shape[Name]): Promise<void> {
    return this.store.note(this.prefix + name, value);
  }

  /** What an earlier server worked out, or else what `work` gives now. */
  async once<Name extends keyof Shape & string>(name: Name, work: () => Promise<Shape[Name]>): Promise<Shape[Name]> {
    const known = this.get(name);
    if (known !== undefined) return known;
    const value = await work();
    await this.set(name, value);
    return value;
  }

  part<Part>(name: string): Notes<Part> {
    return new Notes(this.store, `${this.prefix}${name}/`);
  }

  forgetPartsExcept(kept: string[]): void {
    for (const name of this.parts) if (!kept.includes(name)) this.part(name).forget();
  }

  forget(): void {
    this.store.forget(this.prefix);
  }
}
