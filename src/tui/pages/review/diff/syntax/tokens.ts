import type { Style } from '../../../../../terminal/cells/sgr.ts';
import { BOLD, DIM, styled } from '../../../../../terminal/cells/spans.ts';

/** It begins where the one before it ends. */
export type Token = [end: number, style: Style | undefined];

export interface TokenLine {
  tokens: Token[];
  /** It ends inside a string, a comment or the like. */
  isOpen: boolean;
}

/** The theme's own colours suit its background. Green and red are left to mean added and removed. */
const SCOPES: [Style | undefined, scopes: string][] = [
  [styled('magenta'), 'keyword template-tag selector-tag name bullet'],
  [styled('yellow'), 'string regexp char code'],
  [styled('blue'), 'title attr attribute selector-id selector-class selector-pseudo link'],
  [styled('cyan'), 'number literal type built_in class_ symbol meta variable template-variable'],
  [DIM, 'comment quote'],
  [styled('blue', 'bold'), 'section'],
  [BOLD, 'strong'],
  [styled(null, 'italic'), 'emphasis'],
  // Code inside a string.
  [undefined, 'subst'],
];
const STYLES = new Map(SCOPES.flatMap(([style, scopes]) => scopes.split(' ').map((scope) => [scope, style])));

const PIECE = /<span class="(?:hljs-)?([^"]*)">|<\/span>|\n|&[^;]*;|[^<&\n]+/g;

/** A scope is like "title class_", where the last part says most. One that has no style takes that of what holds it. */
function styleOf(scope: string, outer: Style | undefined): Style | undefined {
  const known = scope.split(' ').findLast((part) => STYLES.has(part));
  return known === undefined || outer === DIM ? outer : STYLES.get(known);
}

/** Reads the library's HTML, which is its only public form of result. */
export function tokenLinesIn(html: string): TokenLine[] {
  let line: TokenLine = { tokens: [], isOpen: true };
  const lines = [line];
  const open: (Style | undefined)[] = [];
  for (const [piece, scope] of html.matchAll(PIECE)) {
    if (scope !== undefined) open.push(styleOf(scope, open.at(-1)));
    else if (piece === '</span>') open.pop();
    else if (piece === '\n') {
      line.isOpen = open.length > 0;
      line = { tokens: [], isOpen: true };
      lines.push(line);
    } else {
      const [last, style] = [line.tokens.at(-1), open.at(-1)];
      const end = (last?.[0] ?? 0) + (piece[0] === '&' ? 1 : piece.length);
      if (last && last[1] === style) last[0] = end;
      else line.tokens.push([end, style]);
    }
  }
  return lines;
}
