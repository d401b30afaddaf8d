// What a forge says, in the same words for GitHub and GitLab. All its text is other people's.

export interface Issue {
  number: number;
  url: string;
  title: string;
  body: string;
  author: string;
  isOpen: boolean;
}

/** On GitLab, a merge request. */
export interface PullRequest extends Omit<Issue, 'isOpen'> {
  state: 'open' | 'draft' | 'merged' | 'closed';
  /** The branch that it is to be merged into. */
  base: string;
  head: {
    branch: string;
    commit: string;
    /** The web address of the repository that holds the branch. Null if that has been deleted. */
    site: string | null;
    /** The user may push to that branch. */
    isWritable: boolean;
    /** The ref under which the project itself keeps that commit. */
    ref: string;
  };
}

export interface ForgeCheck {
  /** Differs from one run of the check to the next. */
  id: string;
  name: string;
  state: 'pending' | 'passed' | 'failed' | 'skipped';
  url: string | null;
}

export interface ThreadComment {
  id: string;
  author: string;
  body: string;
  /** The user wrote it. */
  isOwn: boolean;
}

export interface ReviewThread {
  id: string;
  url: string;
  /** Null for what was said about the whole pull request. */
  file: string | null;
  /** In the head commit, or in the base for the `old` side. Null if it is about the whole file, or its lines have gone. */
  line: number | null;
  side: 'old' | 'new';
  isResolved: boolean;
  comments: ThreadComment[];
}

/** How a pull request stands. */
export interface PullRequestStatus extends PullRequest {
  /** Those of its head commit. */
  checks: ForgeCheck[];
  review: 'approved' | 'changes-requested' | 'required' | null;
  /** Null while the forge has not worked it out. */
  mergeable: 'ready' | 'conflicts' | 'blocked' | null;
  /** The commit as which it landed. */
  mergedAs: string | null;
  threads: ReviewThread[];
}

/** What a session shows of its pull request. Scripts read these fields through `--json`. */
export interface SessionPullRequest
  extends Pick<PullRequestStatus, 'number' | 'url' | 'state' | 'review' | 'mergeable'> {
  /** Null if it has none. */
  checks: 'pending' | 'passed' | 'failed' | null;
  /** How many review threads are unresolved. */
  threads: number;
}

/** Other people's text, made plain and cut to size. An agent that is sent it gets just this. */
interface Feedback {
  /** Stands for the text as it is here. */
  token: string;
  /** Its agent has been sent it, as it is now. */
  isSent: boolean;
}

export interface ShownThread extends ReviewThread, Feedback {
  /** Its line, as the reviewer saw it. */
  code: string | null;
  /**
   * Where it is in the session's files as they are now, or for the `old` side in those that review compares them with.
   * A null `line` means the whole file. It has no place if it is about no file, or its line has changed since.
   */
  place: { path: string; line: number | null; side: 'old' | 'new' } | null;
}

export interface FailedCheck extends Feedback {
  name: string;
  url: string | null;
  /** The end of it. Null if the forge has none. */
  log: string | null;
}

export type PullRequestText = Pick<PullRequest, 'title' | 'body'>;

/** As in a commit's message, the first line is the title. */
export function splitText(text: string): PullRequestText {
  const [title = '', ...rest] = text.trim().split(/\r?\n/);
  return { title: title.trim(), body: rest.join('\n').replace(/^\s*\n/, '') };
}
