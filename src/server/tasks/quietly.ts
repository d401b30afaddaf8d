import type { Request } from '../request.ts';

/** For many tasks at once: only warnings, and each once. Fifty lines on where each starts would bury the progress. */
export function quietly(request: Request): Request {
  const said = new Set<string>();
  const notify: Request['notify'] = (notice) => {
    if (notice.level !== 'warning' || said.has(notice.text)) return;
    said.add(notice.text);
    request.notify(notice);
  };
  return { ...request, notify };
}
