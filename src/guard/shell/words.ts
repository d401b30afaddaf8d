import { type ParameterExpansionPart, parse, type SyntaxNode, type Word, type WordPart } from 'unbash';
import { escaped, expandGlob } from './glob.ts';
import { type Arg, allKnown, type Shell } from './state.ts';

export interface Scope {
  shell: Shell;
  /** Follows the commands in a node as a subshell's, and gives what they print. */
  substitute(node: SyntaxNode): Arg;
}

/** A stretch of a word. The shell splits and globs `loose` text, and only globs `pattern` text. */
interface Piece {
  text: Arg;
  kind: 'literal' | 'pattern' | 'loose';
}

const ALL_PARAMETERS = /^"?\$(@|\{@\})"?$/;
const MAX_BRACE_LISTS = 3;

function variable(name: string, { cwd, parameters, variables }: Shell): Arg {
  if (name === 'PWD') return cwd;
  if (name === '*' || name === '@') return allKnown(parameters) ? parameters.join(' ') : undefined;
  return /^[1-9]\d*$/.test(name) ? parameters[Number(name) - 1] : variables.get(name);
}

function parameterValue(part: ParameterExpansionPart, scope: Scope): Arg {
  const { parameter, prefix, index, operation } = part;
  const value = prefix || index ? undefined : variable(parameter, scope.shell);
  if (!operation) return value;
  if (operation.type === 'Default' && !operation.operator.endsWith('+')) {
    const fallback = textOf(operation.operand, scope);
    const isUnset = value === '' || (/^\D/.test(parameter) && !scope.shell.variables.has(parameter));
    return value || (isUnset && !operation.operator.endsWith('?') ? fallback : undefined);
  }
  scope.substitute(part);
  return undefined;
}

function piecesOf(part: WordPart, scope: Scope, quoted: boolean): Piece[] {
  const kind = quoted ? 'literal' : 'loose';
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return [{ text: part.value, kind: 'literal' }];
    case 'Glob':
      return [{ text: part.text, kind: 'pattern' }];
    case 'DoubleQuoted':
    case 'LocaleString':
      return [{ text: '', kind: 'literal' }, ...part.parts.flatMap((inner) => piecesOf(inner, scope, true))];
    case 'SimpleExpansion':
      return [{ text: variable(part.text.slice(1), scope.shell), kind }];
    case 'ParameterExpansion':
      return [{ text: parameterValue(part, scope), kind }];
    case 'CommandExpansion':
      return [{ text: part.script && scope.substitute(part.script)?.replace(/\n+$/, ''), kind }];
    default:
      scope.substitute(part);
      return [{ text: undefined, kind }];
  }
}

function piecesOfWord({ text, value, parts }: Word, scope: Scope): Piece[] {
  const pieces: Piece[] = parts?.flatMap((part) => piecesOf(part, scope, false)) ?? [{ text: value, kind: 'literal' }];
  const [tilde] = /^~[\w+-]*(?=\/|$)/.exec(text) ?? [];
  if (!tilde) return pieces;
  const name = { '~': 'HOME', '~+': 'PWD', '~-': 'OLDPWD' }[tilde];
  const folder = name && variable(name, scope.shell);
  return [{ text: folder && folder + pieces[0]?.text?.slice(tilde.length), kind: 'literal' }, ...pieces.slice(1)];
}

function joined(pieces: Piece[]): Arg {
  const texts = pieces.map(({ text }) => text);
  return allKnown(texts) ? texts.join('') : undefined;
}

/** A word where the shell neither splits nor globs, as in an assignment. */
export function textOf(word: Word, scope: Scope): Arg {
  return joined(piecesOfWord(word, scope));
}

export function textOfParts(parts: readonly WordPart[], scope: Scope): Arg {
  return joined(parts.flatMap((part) => piecesOf(part, scope, true)));
}

/** The words that the first plain `{a,b}` in a word stands for. */
function alternativesOf({ text, pos, parts = [] }: Word): Word[] | undefined {
  const lists = parts.filter((part) => part.type === 'BraceExpansion');
  const [list] = lists;
  if (!list || lists.length > MAX_BRACE_LISTS || !/^\{[^{}'"`\\(]*,[^{}'"`\\(]*\}$/.test(list.text)) return undefined;
  const choices = list.text.slice(1, -1).split(',');
  const spelled = choices.map((choice) => text.slice(0, list.pos - pos) + choice + text.slice(list.end - pos));
  const command = parse(`: ${spelled.join(' ')}`).commands[0]?.command;
  return command?.type === 'Command' ? command.args.filter((arg) => arg.type === 'Word') : undefined;
}

/** The arguments that a word becomes. One that cannot be told counts as a single unknown one. */
export function fieldsOfWord(word: Word, scope: Scope): Arg[] {
  if (ALL_PARAMETERS.test(word.text)) return [...scope.shell.parameters];
  const alternatives = alternativesOf(word);
  if (alternatives) return alternatives.flatMap((each) => fieldsOfWord(each, scope));
  const pieces = piecesOfWord(word, scope);
  if (joined(pieces) === undefined) return [undefined];
  const patterns = [''];
  for (const { text = '', kind } of pieces) {
    const [first, ...more] = kind === 'loose' ? text.split(/[ \t\n]+/) : [kind === 'literal' ? escaped(text) : text];
    patterns.push(`${patterns.pop()}${first}`, ...more);
  }
  const mayBeEmpty = patterns.length === 1 && pieces.some(({ kind }) => kind === 'literal');
  return patterns.filter((each) => each !== '' || mayBeEmpty).flatMap((each) => expandGlob(each, scope.shell.cwd));
}
