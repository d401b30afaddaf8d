import { orderBy } from 'es-toolkit';
import { TELLING, type Term, termsOf } from './terms.ts';

/** A name made from a prompt stays short enough for the sidebar. */
const USUAL = { columns: 20, terms: 3 };
/** One that has to differ from another may take a little more. */
const TOLD_APART = { columns: 24, terms: 4 };
const MAX_ALTERNATIVES = 3;

const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/gu;

function columnsOf(text: string): number {
  return text.length + (text.match(WIDE)?.length ?? 0);
}

function cutTo(columns: number, text: string): string {
  const characters = [...text];
  while (columnsOf(characters.join('')) > columns) characters.pop();
  const cut = characters.join('');
  return cut === text ? cut : cut.replace(/-[^-]*$/, '');
}

/** As many of the wanted terms as fit, in the prompt's order. The first is cut if it has to be. */
function fitted(all: Term[], wanted: Term[], room: typeof USUAL): Term[] {
  const chosen: Term[] = [];
  for (const term of wanted) {
    if (chosen.length === room.terms) break;
    if (chosen.length === 0 || columnsOf(joined([...chosen, term])) <= room.columns) chosen.push(term);
  }
  return all.filter((term) => chosen.includes(term));
}

function joined(terms: Term[]): string {
  return terms.map(({ text }) => text).join('-');
}

function byWeight(terms: Term[]): Term[] {
  return orderBy(terms, ['weight'], ['desc']);
}

function subjectOf(terms: Term[]): Term[] {
  const ranked = byWeight(terms).filter(({ weight }) => weight > 0);
  // A number alone says too little, so the words of "Task 1" stay.
  if (ranked.length > 0 && ranked.every(({ text }) => /^[\d-]+$/.test(text)))
    return fitted(terms, byWeight(terms), USUAL);
  return fitted(
    terms,
    ranked.filter(({ weight }, at) => weight >= TELLING || at === 0),
    USUAL,
  );
}

function slugOf(terms: Term[]): string {
  return cutTo(USUAL.columns, joined(subjectOf(terms)));
}

/**
 * Names for a prompt, the best first: its subject, and then that with a word which sets it apart from the `others`
 * that have the same subject. There is none of those if one of the others says just the same.
 */
export function* slugsOf(prompt: string, others: string[]): Generator<string, void> {
  const terms = termsOf(prompt);
  const slug = slugOf(terms);
  if (!slug) return;
  yield slug;
  const subject = subjectOf(terms);
  const rest = byWeight(terms).filter((term) => term.weight > 0 && !subject.includes(term));
  const rivals = others.map(termsOf).filter((theirs) => slugOf(theirs) === slug);
  const telling = (all: Term[]): string => joined(all.filter(({ weight }) => weight > 0));
  if (rivals.some((theirs) => telling(theirs) === telling(terms))) return;
  const sharers = ({ text }: Term): number =>
    rivals.filter((theirs) => theirs.some((each) => each.text === text)).length;
  for (const term of orderBy(rest, [sharers], ['asc']).slice(0, MAX_ALTERNATIVES))
    yield cutTo(TOLD_APART.columns, joined(fitted(terms, [term, ...byWeight(subject)], TOLD_APART)));
}
