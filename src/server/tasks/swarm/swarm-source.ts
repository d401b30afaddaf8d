import { type ParseError, parseTree, stripComments } from 'jsonc-parser';
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';

export type Path = (string | number)[];

export interface Mistake {
  line: number;
  text: string;
}

export interface Source {
  /** Every scalar in it is text or null: a task may be named `007`, and its command may be `true`. */
  value: unknown;
  mistakes: Mistake[];
  /** Of the last step of the path that is written out. */
  lineOf(path: Path): number;
}

const ADVICE: Record<string, string> = {
  BLOCK_AS_IMPLICIT_KEY: 'Put text that holds ": " in quotes.',
  MULTIPLE_DOCS: 'Keep all tasks in one list, without "---" between them.',
  TAG_RESOLVE_FAILED: 'Put text that starts with "!" in quotes.',
};

/** JSON is YAML, once its comments are blanked. */
function asYaml(text: string): string {
  const errors: ParseError[] = [];
  parseTree(text, errors, { allowTrailingComma: true });
  return errors.length === 0 ? stripComments(text, ' ').replaceAll('\t', ' ') : text;
}

/** Reads YAML or JSON, and remembers where each part stood. */
export function readSource(text: string): Source {
  const lineCounter = new LineCounter();
  const options = { lineCounter, schema: 'failsafe', merge: true, prettyErrors: false } as const;
  const yaml = asYaml(text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n'));
  const document = parseDocument(yaml, { ...options, customTags: ['null'] });
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;

  const lineOf = (path: Path): number => {
    let node: unknown = document.contents;
    let offset = document.contents?.range[0];
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const written = pair?.key ?? node;
      if (isNode(written)) offset = written.range?.[0];
    }
    return lineAt(offset);
  };

  // What YAML takes for a tag is a misreading too: `command: ! grep x` would lose its "!".
  const mistakes = [...document.errors, ...document.warnings].map(({ pos, code, message }) => ({
    line: lineAt(pos[0]),
    text: `${message.split(';')[0]}. ${ADVICE[code] ?? ''}`.trim(),
  }));
  visit(document, {
    Scalar(_, { tag, range }) {
      if (tag === '!') mistakes.push({ line: lineAt(range?.[0]), text: ADVICE.TAG_RESOLVE_FAILED ?? '' });
    },
    Alias(_, alias) {
      const text = `There is no anchor "${alias.source}". Put text that starts with "*" in quotes.`;
      if (!alias.resolve(document)) mistakes.push({ line: lineAt(alias.range?.[0]), text });
    },
  });
  try {
    return { value: mistakes.length > 0 ? null : document.toJS({ maxAliasCount: 10_000 }), mistakes, lineOf };
  } catch (error) {
    return { value: null, mistakes: [{ line: 1, text: `${(error as Error).message}.` }], lineOf };
  }
}
