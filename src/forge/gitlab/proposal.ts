// GitLab reads orders in a merge request's title and description.

const DRAFT_MARK = /^\s*(?:draft:|\[draft\]|\(draft\))\s*/i;

/** The quick actions that templates hold. They only sort a merge request, or ask for its review. */
const HARMLESS = ['label', 'labels', 'milestone', 'assign', 'assign_reviewer', 'reviewer', 'request_review', 'draft'];

export function withoutDraftMark(title: string): string {
  return title.replace(DRAFT_MARK, '');
}

export function withDraftMark(title: string): string {
  return `Draft: ${withoutDraftMark(title)}`;
}

/** A line such as "/merge" or "/close" would be run as the user, and it may come from an agent's commit message. */
export function withoutQuickActions(body: string): string {
  // GitLab drops carriage returns before it looks.
  const text = body.replaceAll('\r', '').replace(/^\s+(?=\/)/, '');
  return text.replace(/^\/([^\s/]+)(?=\s|$)/gm, (command, name: string, offset: number) => {
    if (HARMLESS.includes(name)) return command;
    // Neither shows in Markdown. A space does least harm in a code block, but could be trimmed from the start.
    return `${offset === 0 ? '\\' : ' '}${command}`;
  });
}
