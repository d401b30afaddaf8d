// Random edits, as shell text. Each works on any state of a worktree, so none needs to know what came before.
import type { Sandbox } from '../support/sandbox.ts';
import type { Dice } from './dice.ts';

/** Runs the script that each prompt names, as one turn. */
export const AGENT = `printf '\\033]7501;state=idle\\007'
while read -r name; do
  printf '\\033]7501;state=working\\007'
  (trap '' HUP; sh "$HOME/scripts/$name") < /dev/null >> "$HOME/scripts/log" 2>&1
  printf '\\033]7501;state=idle\\007'
done`;

export const PROGRAMS = ['chmod', 'ln', 'mv'];

/** In latin1, so that each character is a byte. Some lie under others, so files become folders and the reverse. */
const PATHS = [
  ...['app.txt', 'src/lib.txt', 'src/new.txt', 'src', 'shape', 'shape/inner', 'shape/inner/deep.txt', 'run.sh'],
  ...['logo.bin', 'win.txt', 'mixed.auto', 'always.dos', 'secret.rot', 'halfway.slow'],
  ...['.env', 'notes/plan.txt', 'notes/deep/idea.txt', 'debug.log', 'out/built.txt'],
  ...['two words', 'line\nbreak', '--option', ':(glob)*', 'quo"te\\s', 'caf\xc3\xa9', 'latin-\xe9', 'HEAD'],
];
const LINK_TARGETS = ['app.txt', 'src', 'nowhere', '../outside', 'latin-\xe9'];
const IGNORE_RULES = ['*.log', 'out/', 'notes/', '.env', 'src/', '*.txt', '!notes/', 'shape'];

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** `clear PATH` makes way for a file there, and never reaches through a link. */
const PRELUDE = `export GIT_LITERAL_PATHSPECS=1 GIT_EDITOR=:
way() { case $1 in ./*/*) way "\${1%/*}"; [ -d "\${1%/*}" ] && [ ! -L "\${1%/*}" ] || { rm -f "\${1%/*}"; mkdir "\${1%/*}"; } ;; esac; }
clear() { way "$1"; rm -rf "$1"; }
plain() { way "$1"; [ -f "$1" ] && [ ! -L "$1" ] || { rm -rf "$1"; : > "$1"; }; }
abort() { git merge --abort || git rebase --abort || git cherry-pick --abort; }
`;

/** Commits the files that the edits start from. */
export function addProject(box: Sandbox): void {
  box.write('.gitattributes', '*.auto text=auto\n*.dos text eol=crlf\n*.rot filter=rot\n');
  for (const way of ['clean', 'smudge']) box.git('config', `filter.rot.${way}`, 'tr a-z n-za-m');
  box.write('logo.bin', Buffer.from([0, 1, 2, 255, 13, 10]));
  box.write('win.txt', 'one\r\ntwo\r\n');
  box.write('mixed.auto', 'one\ntwo\n');
  box.write('always.dos', 'one\r\ntwo\r\n');
  box.write('secret.rot', 'plain\n');
  // The killer's filter can then stop a checkout halfway.
  box.write('halfway.slow', 'slow\n');
  box.write('run.sh', 'exit\n', 0o755);
  box.commit('Files of all kinds');
}

function editsFor(dice: Dice, mark: string): Record<string, [weight: number, script: string]> {
  const [path, other] = [dice.pick(PATHS), dice.pick(PATHS)].map((each) => quoted(`./${each}`));
  const text = dice.pick([
    `${mark}\\n`,
    `${mark}\\n`,
    `${mark}\\r\\n`,
    `a\\r\\n${mark}\\n`,
    `\\0\\377${mark}`,
    mark,
    '',
  ]);
  // The other side's commit is then named by nothing but git's notes of the operation.
  const clash = `abort; git add -A; git commit -qm ${mark}
    clear ./clash; echo theirs ${mark} > clash; git add -f clash; git commit -qm theirs; theirs=$(git rev-parse HEAD)
    git reset -q --hard HEAD~; clear ./clash; echo ours ${mark} > clash; git add -f clash; git commit -qm ours`;
  return {
    write: [8, `clear ${path}; printf '${text}' > ${path}`],
    append: [8, `plain ${path}; printf '${text}' >> ${path}`],
    remove: [3, `clear ${path}`],
    move: [2, `plain ${path}; mv ${path} .moving; clear ${other}; mv .moving ${other}`],
    mode: [3, `plain ${path}; chmod ${dice.pick(['755', '644', '600', '750'])} ${path}`],
    link: [2, `clear ${path}; ln -s ${quoted(dice.pick(LINK_TARGETS))} ${path}`],
    ignore: [2, `printf '%s\\n' ${quoted(dice.pick(IGNORE_RULES))} ${dice.pick(['>>', '>>', '>'])} .gitignore`],
    stage: [3, `git add ${dice.pick(['-f', '-f', '-N'])} -- ${path}`],
    stageAll: [2, 'git add -A'],
    unstage: [1, `git rm -rq --cached -- ${path}`],
    commit: [4, `${dice.pick(['git add -A; ', ''])}git commit -q ${dice.pick(['', '', '--amend'])} -m ${mark}`],
    reset: [2, `git reset -q ${dice.pick(['--soft', '--mixed', '--hard'])} ${dice.pick(['HEAD', 'HEAD~'])} --`],
    detach: [1, dice.pick(['git switch -q --detach', 'git switch -q "$SPINNEY_BRANCH"'])],
    conflict: [2, `${clash}; git ${dice.pick(['merge', 'rebase', 'cherry-pick'])} $theirs`],
    finish: [2, dice.pick(['abort', 'git add -A; git rebase --continue || git commit -q --no-edit'])],
  };
}

/** A few edits. `mark` makes what they write unlike anything else. */
export function randomScript(dice: Dice, mark: string): { bytes: Buffer; summary: string } {
  const lines = Array.from({ length: 1 + dice.below(6) }, (_, index) => {
    const edits = Object.entries(editsFor(dice, `${mark}-${index}`));
    const name = dice.weighted(Object.fromEntries(edits.map(([each, [weight]]) => [each, weight])));
    return Object.fromEntries(edits)[name][1];
  });
  return { bytes: Buffer.from(`${PRELUDE}${lines.join('\n')}\nexit 0\n`, 'latin1'), summary: lines.join('\n    ') };
}
