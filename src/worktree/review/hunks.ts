/** Lines of a file, counted from 0. */
interface Lines {
  start: number;
  count: number;
}

export interface Hunk {
  old: Lines;
  new: Lines;
  /** All but its first line. */
  body: string;
}

/** Where a side has no lines, git gives the number of the line before. */
function linesAt(first = '', count = '1'): Lines {
  return { start: Number(first) - (count === '0' ? 0 : 1), count: Number(count) };
}

/** Every line of content starts with a sign, so none can pass for a header. */
export function hunksIn(patch: string): Hunk[] {
  return patch.split(/(?<=\n)(?=@@ )/).map((text) => {
    const [header = '', oldFirst, oldCount, first, count] =
      /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@[^\n]*\n/.exec(text) ?? [];
    const body = text.slice(header.length).replace(/\n$/, '');
    return { old: linesAt(oldFirst, oldCount), new: linesAt(first, count), body };
  });
}

/** Its place is taken from the old side, since an edit above it moves the new one. */
export function isSameHunk(one: Hunk, other: Hunk): boolean {
  return one.old.start === other.old.start && one.body === other.body;
}

/** In latin1, which keeps every byte. */
export function linesOf(bytes: Buffer): string[] {
  return bytes.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** The new file with these hunks, which are in order, taken back. Their text is not used: it may have lost bytes. */
export function withoutHunks(old: Buffer, fresh: Buffer, hunks: Hunk[]): Buffer {
  const [was, is] = [linesOf(old), linesOf(fresh)];
  let at = 0;
  const parts = hunks.flatMap((hunk) => {
    const kept = is.slice(at, hunk.new.start);
    at = hunk.new.start + hunk.new.count;
    return [kept, was.slice(hunk.old.start, hunk.old.start + hunk.old.count)];
  });
  return Buffer.from([...parts, is.slice(at)].flat().join(''), 'latin1');
}
