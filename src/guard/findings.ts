export interface Denial {
  path?: string;
  command?: string;
  /** One sentence, which names the file or the command. */
  reason: string;
  /** What to do instead. */
  hint: string;
}

/** What one tool call does, as far as can be told without running it. */
export interface Findings {
  denial?: Denial;
  /** Where its writes land. */
  writes?: string[];
  /** What it deletes, or moves away. */
  removes?: string[];
  reads?: string[];
  changesStash?: boolean;
}
