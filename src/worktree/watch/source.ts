/** Git goes through its index for each folder that it is asked about. Past this many, to ask about all is quicker. */
export const MANY_FOLDERS = 100;

/** Paths are relative to the watched folder, and a folder stands for all under it. With none, anything may have changed. */
export type OnChange = (paths: string[]) => void;

/** What is to be watched. */
export interface Scope {
  root: string;
  /** The folders that are left out: of those given, or else of all. */
  skipped(among?: string[]): Promise<string[]>;
  /** Its watches are never taken for another's. */
  isEssential?: boolean;
}

/** One system's way to learn of changes. Once it has started, it reports that anything may have changed. */
export interface Source {
  /** The folders that it leaves out at present. */
  readonly skipped: Iterable<string>;
  /** Some changes are found only by scanning, and so come late. */
  readonly isPartial: boolean;
  /** Starts again, because what is to be left out may have changed. */
  restart(): void;
  /** Changes are likely now. */
  stir(): void;
  close(): void;
}

export function changesWhatIsIgnored(path: string): boolean {
  return /(^|\/)\.gitignore$/.test(path);
}
