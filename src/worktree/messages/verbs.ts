// The English verbs with which a subject begins, and what each says of the change.

/** The types of Conventional Commits that we can tell apart. */
export type Kind = 'feat' | 'fix' | 'refactor' | 'perf' | 'docs' | 'test' | 'ci' | 'build' | 'chore';

export type Tense = 'imperative' | 'past' | 'present';

const VERBS_BY_KIND: Partial<Record<Kind, string>> = {
  feat: `add implement create build write support allow enable introduce make let show display expose provide include
    accept send store save generate integrate validate require limit sort filter hide disable use set change print
    return translate log warn redirect retry export import render improve extend increase give put apply switch`,
  fix: 'fix repair correct resolve solve prevent stop avoid handle ensure guard restore patch escape catch address',
  refactor: `refactor rename move extract simplify split merge combine rewrite restructure reorganize reorganise inline
    replace convert migrate port clean tidy unify deduplicate rework turn`,
  perf: 'speed optimize optimise cache reduce',
  docs: 'document clarify reword',
  test: 'test cover',
  chore:
    'update upgrade bump remove delete drop revert format pin configure install deprecate adjust tweak edit modify',
};

const IRREGULAR_PAST: Record<string, string> = {
  build: 'built',
  catch: 'caught',
  give: 'gave',
  hide: 'hid',
  let: 'let',
  make: 'made',
  put: 'put',
  rewrite: 'rewrote',
  send: 'sent',
  set: 'set',
  speed: 'sped',
  split: 'split',
  write: 'wrote',
};
const DOUBLES_LAST_LETTER = /^(stop|drop|pin|log|format|set|let|put|split)$/;

function stemOf(verb: string): string {
  return DOUBLES_LAST_LETTER.test(verb) ? verb + verb.slice(-1) : verb.replace(/e$/, '');
}

export function inflected(verb: string, tense: Tense | 'gerund'): string {
  if (tense === 'imperative') return verb;
  if (tense === 'gerund') return `${stemOf(verb)}ing`;
  const withI = (word: string): string => word.replace(/(?<=[^aeiou])y$/, 'i');
  if (tense === 'past') return IRREGULAR_PAST[verb] ?? `${withI(stemOf(verb))}ed`;
  return /(s|x|ch|sh|[^aeiou]y)$/.test(verb) ? `${withI(verb)}es` : `${verb}s`;
}

interface Verb {
  verb: string;
  kind: Kind;
  tense: Tense | 'gerund';
}

const FORMS = new Map<string, Verb>();
// The imperative comes last, so that it wins where two forms are alike.
for (const tense of ['gerund', 'present', 'past', 'imperative'] as const)
  for (const [kind, verbs] of Object.entries(VERBS_BY_KIND) as [Kind, string][])
    for (const verb of verbs.split(/\s+/)) FORMS.set(inflected(verb, tense), { verb, kind, tense });

/** The verb that a text begins with, and what follows it. */
export function leadingVerb(text: string): (Verb & { rest: string }) | undefined {
  const [, word = '', rest = ''] = /^([a-z]+)( .*)?$/i.exec(text) ?? [];
  const found = FORMS.get(word.toLowerCase());
  return found && { ...found, rest };
}
