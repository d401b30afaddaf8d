import { formatTable } from '../src/cli/output.ts';

/** One figure from each round. */
export interface Series {
  name: string;
  figures: number[];
}

export interface Goal {
  words: string;
  isMetBy(figure: number): boolean;
}

export interface Row {
  label: string;
  ours: number;
  theirs?: { name: string; figure: number; ratio: number };
  /** Of the ratios, or where there are none of our own figures. */
  spread: number[];
  goal?: { words: string; isMet: boolean };
}

export const atMost = (limit: number): Goal => ({ words: `at most ${limit}`, isMetBy: (figure) => figure <= limit });
export const under = (limit: number): Goal => ({ words: `under ${limit}`, isMetBy: (figure) => figure < limit });

export function percentile(values: number[], fraction: number): number {
  return values.toSorted((one, other) => one - other)[Math.floor(values.length * fraction)] ?? Number.NaN;
}

export const median = (values: number[]): number => percentile(values, 0.5);

/** The goal is for the median figure. */
export function alone(label: string, ours: number[], goal?: Goal): Row {
  return {
    label,
    ours: median(ours),
    spread: ours,
    goal: goal && { words: goal.words, isMet: goal.isMetBy(median(ours)) },
  };
}

/** The goal is for the median of the rounds' ratios. */
export function beside(label: string, ours: number[], { name, figures }: Series, goal?: Goal): Row {
  const ratios = ours.map((figure, round) => figure / figures[round]);
  return {
    label,
    ours: median(ours),
    theirs: { name, figure: median(figures), ratio: median(ratios) },
    spread: ratios,
    goal: goal && { words: `ratio ${goal.words}`, isMet: goal.isMetBy(median(ratios)) },
  };
}

/** A row for each rival. The first series is Spinney's, and the goals are by rival. */
export function besideEach(label: string, [ours, ...rivals]: Series[], goals: Record<string, Goal> = {}): Row[] {
  return rivals.map((rival) => beside(label, ours.figures, rival, goals[rival.name]));
}

/** Picks one figure from what each contender's rounds gave. */
export function seriesOf<T>(contenders: { name: string }[], results: T[][], pick: (result: T) => number): Series[] {
  return contenders.map(({ name }, index) => ({ name, figures: results[index].map(pick) }));
}

function digits(figure: number): string {
  // As a ratio to a rival that used nothing.
  if (!Number.isFinite(figure)) return '-';
  return figure.toFixed(figure < 10 ? 2 : figure < 100 ? 1 : 0);
}

export function formatRows(rows: Row[]): string {
  const cells = rows.map(({ label, ours, theirs, spread, goal }, index) => [
    ...(label === rows[index - 1]?.label ? ['', ''] : [label, digits(ours)]),
    ...(theirs ? [theirs.name, digits(theirs.figure), digits(theirs.ratio)] : ['', '', '']),
    spread.length > 1 && spread.every(Number.isFinite)
      ? `${digits(Math.min(...spread))} to ${digits(Math.max(...spread))}`
      : '',
    goal ? `${goal.words}: ${goal.isMet ? 'met' : 'MISSED'}` : '',
  ]);
  return formatTable([['', 'Spinney', 'Beside', '', 'Ratio', 'Spread', 'Goal'], ...cells]).join('\n');
}
