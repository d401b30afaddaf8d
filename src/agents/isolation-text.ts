interface WorktreeFacts {
  path: string;
  /** Empty where git does not manage the folder. */
  branch: string;
  target: string | null;
  mainCheckout: string;
  /** The conversation began in another worktree. */
  isFork: boolean;
  /** Its files that are links to the main checkout's. */
  links: string[];
}

/** What an isolated agent is told. Names are quoted as JSON, so that none can pass for a line of its own. */
export function isolationText({ path, branch, target, mainCheckout, isFork, links }: WorktreeFacts): string {
  const quoted = JSON.stringify;
  const where = branch ? `a git worktree of your own, on the branch ${quoted(branch)}` : 'a checkout of your own';
  const destination = target ? quoted(target) : 'the default branch';
  const envLink = links.find((link) => /(^|\/)\.env[^/]*$/.test(link));
  const lines = [
    '# Your Spinney session',
    '',
    `You are working in ${quoted(path)}, ${where}.`,
    isFork &&
      'This conversation was copied from another session, along with its files. Any other worktree or branch that it names is no longer yours: use the same paths under the folder above.',
    `Other agents are working in parallel in their own worktrees, and the user in the main checkout, ${quoted(mainCheckout)}.`,
    '',
    '- Keep to your task, and change files only in your own folder, never in the main checkout or another worktree.',
    `- You may commit on your own branch. Do not merge, rebase or cherry-pick into ${destination}, and do not push to or alter it or any protected branch. Spinney integrates your work, committed or not, when the user says so.`,
    '- Never run `git reset --hard` or `git clean -fdx`, switch to another branch, or remove or move this worktree. Each would destroy this session or its work. To undo a change, restore the files by name.',
    "- Do not use `git stash`. All worktrees share one stash, so you could take or lose another agent's changes. Commit instead.",
    envLink !== undefined &&
      `- A linked file such as ${quoted(envLink)} belongs to the main checkout. To change it here, first run \`spinney unlink\` with its path.`,
  ];
  return `${lines.filter((line) => line !== false).join('\n')}\n`;
}

/** Claude Code starts a subagent before it asks for that one's worktree, so we cannot yet name it. */
export const FOR_SUBAGENTS =
  'If you were started in a different worktree, then that one and its branch are yours instead, and the same rules hold there.';
