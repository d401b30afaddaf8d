import { stripVTControlCharacters } from 'node:util';

/** How long output must rest on a question. Lines in mid-flow can look like one. */
const QUIET_MS = 1000;
const TAIL_CHARS = 1000;
/** A list of choices may follow its question. */
const MAX_CHOICES = 12;

/** Git, ssh and sudo put these straight on the terminal, while the installer that started them may print on. */
const LOGIN =
  /((Username|Password) for '[^\n]*':|Enter (passphrase|PIN) for [^\n]*:|@\S+('s password|\) Password):|\[sudo\] [^\n]*:|\(yes\/no[^\n]*\?) ?$/;
/** With the cursor still behind it. A count or a bar is progress, and a verb is an order only where a sentence starts. */
const PROMPT = /\?(\s|$)|[:>]\s*$|(?<![.…%\s\d]|[\s#=>.-]\]) $|(^\W*|[.,:] |please )(press|enter|type)\b/i;
/** On a line of its own. */
const QUESTION = /(\?|[[(]y(es)?\/no?[\])]:?)\s*$|^press\b/i;

function endsInQuestion(text: string): boolean {
  const lines = text.split(/\r*\n|\r/);
  const [last = '', ...earlier] = lines.reverse();
  const choices = lines.slice(0, MAX_CHOICES);
  if (choices.some((line) => /^[\s│]*[❯›●] /.test(line)) && choices.some((line) => line.includes('?'))) return true;
  return last.trim() ? PROMPT.test(last) : QUESTION.test(earlier.find((line) => line.trim()) ?? '');
}

export interface SavedQuestions {
  isAsking: boolean;
  tail: string;
  awaitsLogin: boolean;
}

/** Tells from a program's output whether it is waiting for an answer, which no system call reveals. */
export class QuestionWatch {
  isAsking = false;
  private tail = '';
  private awaitsLogin = false;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly onChange: () => void,
    saved?: SavedQuestions,
  ) {
    Object.assign(this, saved);
    if (saved && !saved.awaitsLogin) this.lookLater();
  }

  save(): SavedQuestions {
    const { isAsking, tail, awaitsLogin } = this;
    return { isAsking, tail, awaitsLogin };
  }

  take(output: string): void {
    const text = stripVTControlCharacters(output);
    // A spinner is no news.
    if (this.awaitsLogin || /^[\r\b ]*[\u2800-\u28ff|/\\-]?[\r\b ]*$/.test(text)) return;
    this.tail = (this.tail + text).slice(-TAIL_CHARS);
    this.awaitsLogin = LOGIN.test(this.tail);
    this.set(this.awaitsLogin);
    clearTimeout(this.timer);
    if (!this.awaitsLogin) this.lookLater();
  }

  /** Someone has typed, or the program is over. */
  reset(): void {
    clearTimeout(this.timer);
    this.tail = '';
    this.awaitsLogin = false;
    this.set(false);
  }

  private lookLater(): void {
    this.timer = setTimeout(() => this.set(endsInQuestion(this.tail)), QUIET_MS);
  }

  private set(isAsking: boolean): void {
    if (isAsking === this.isAsking) return;
    this.isAsking = isAsking;
    this.onChange();
  }
}
