import { printable } from '../../base/text.ts';

/** The hidden command that the scripts call. Its first line is "words", "files" or "folders", and words follow. */
export const COMPLETE = '__complete';

export interface Candidate {
  word: string;
  about?: string;
}

interface Shell {
  /** Knows nothing of the commands, so a saved copy never goes stale. */
  script: string;
  /** From what the script passes: the words after the program's name, unquoted. */
  wordsIn(args: string[]): string[];
  linesFor(candidates: Candidate[], args: string[]): string[];
}

const BASH_WORD = /(?:\\.?|'[^']*'?|"(?:\\.?|[^"\\])*"?|[^\s\\'"])+/gs;

function unquoted(word: string): string {
  return word.replace(
    /\\(.?)|'([^']*)'?|"((?:\\.?|[^"\\])*)"?/gs,
    (_, escaped?: string, single?: string, double = '') => escaped ?? single ?? double.replace(/\\([$`"\\])/g, '$1'),
  );
}

/** With the one at its end, which may be empty. */
function splitLine(line: string): string[] {
  const words = `${line}_`.match(BASH_WORD) ?? [];
  return words.map((word, index) => (index === words.length - 1 ? word.slice(0, -1) : word));
}

// Bash splits its words at = and :, so it passes the line up to the cursor, and the part that it will replace.
const bash: Shell = {
  script: `_spinney() {
  local kind word
  COMPREPLY=()
  {
    IFS= read -r kind
    while IFS= read -r word; do COMPREPLY+=("$word"); done
  } < <(command spinney ${COMPLETE} bash "\${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
  case $kind in
    files) ;;
    folders) compopt +o default -o dirnames 2>/dev/null ;;
    *) compopt +o default 2>/dev/null ;;
  esac
  return 0
}
complete -o default -F _spinney spinney`,
  wordsIn: ([line = '']) => splitLine(line).slice(1).map(unquoted),
  linesFor(candidates, [line = '', replaced = '']) {
    const raw = splitLine(line).at(-1) ?? '';
    const kept = raw.slice(0, raw.length - replaced.length);
    const ends = candidates
      .filter(({ word }) => word.startsWith(unquoted(raw)))
      .map(({ word }) => word.slice(unquoted(kept).length));
    // Bash inserts a word as it is. Within an open quote, a backslash would not protect what is special.
    if (/['"]$/.test(kept)) return ends.filter((end) => !/['"`$\\!]/.test(end));
    return ends.map((end) => end.replace(/[^\w./:=+@%,\-\P{ASCII}]/gu, '\\$&'));
  },
};

const zsh: Shell = {
  script: `#compdef spinney
_spinney() {
  local -a lines
  lines=("\${(@f)$(command spinney ${COMPLETE} zsh "\${(@Q)words[2,CURRENT-1]}" "\${(Q)PREFIX}" 2>/dev/null)}")
  case $lines[1] in
    files) _files ;;
    folders) compset -P '-C'; _files -/ ;;
    *) shift lines; _describe spinney lines ;;
  esac
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _spinney "$@"; else compdef _spinney spinney; fi`,
  wordsIn: (args) => args,
  linesFor: (candidates) =>
    candidates.map(({ word, about }) => word.replace(/[\\:]/g, '\\$&') + (about ? `:${printable(about)}` : '')),
};

const fish: Shell = {
  script: `function __spinney_complete
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l last (string unescape -- $typed)
    set -l lines (command spinney ${COMPLETE} fish $words[2..] "$last" 2>/dev/null)
    switch "$lines[1]"
        case files
            __fish_complete_path "$typed"
        case folders
            __fish_complete_directories "$typed"
        case words
            string join -- \\n $lines[2..]
    end
end
complete --command spinney --no-files --arguments '(__spinney_complete)'`,
  wordsIn: (args) => args,
  linesFor: (candidates) => candidates.map(({ word, about }) => (about ? `${word}\t${printable(about)}` : word)),
};

export const SHELLS = new Map(Object.entries({ bash, zsh, fish }));
