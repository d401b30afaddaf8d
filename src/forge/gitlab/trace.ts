import { chunk } from 'es-toolkit';

/** Newer runners start each line with its time and stream. With a plus, it continues the line before. */
const STAMP = /(^|\n)\d{4}-\d\d-\d\dT[\d:.]+Z [\da-f]{2}[OE]([ +])/g;
const SECTION_MARK = /section_(start|end):\d+:([\w.-]+)(?:\[[^\]\n]*\])?\r(?:\x1b\[0K)?/;
/** What the runner does after the job's own commands. It would push their failure out of the log's end. */
const HOUSEKEEPING = /^(?:archive_cache|upload_artifacts|cleanup_file_variables)/;

/** A job's log without what the runner adds to it. */
export function withoutRunnersMarks(trace: string): string {
  const unstamped = trace.replace(STAMP, (_, lineEnd: string, mark: string) => (mark === '+' ? '' : lineEnd));
  const [first, ...sections] = unstamped.split(SECTION_MARK);
  const kept = chunk(sections, 3).filter(([edge, name = '']) => edge === 'end' || !HOUSEKEEPING.test(name));
  return first + kept.map(([, , text]) => text).join('');
}
