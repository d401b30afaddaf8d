/** Paths are absolute, with links resolved. Times are ISO 8601. Text is the agent's: print it through `printable`. */
export interface WrittenFile {
  path: string;
  /** The confirmed writes; while there are none, those asked for. */
  count: number;
  time: string;
  /** It lies in no checkout of the repository. */
  outside: boolean;
  /** False when the agent only asked, since the user may have declined. */
  confirmed: boolean;
  /** The last that was done to it was to delete it, or move it away. */
  deleted?: boolean;
}

/** It has a `path` or a `command`, unless the call named neither. */
export interface DeniedCall {
  time: string;
  tool: string;
  path?: string;
  command?: string;
  reason: string;
}

export interface CredentialRead {
  /** As the agent named it, since a link's name says more than its target's. */
  path: string;
  count: number;
  time: string;
  tool: string;
}

/** What the guard has seen of one session. Each list has its latest entry last. */
export interface Activity {
  writes: WrittenFile[];
  denials: DeniedCall[];
  credentialReads: CredentialRead[];
  /** The oldest records were dropped to bound the log. */
  truncated: boolean;
}
