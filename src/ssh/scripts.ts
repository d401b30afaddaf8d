// What runs on a host before Spinney does, in POSIX sh. Each script answers in lines that start with MARK, which is
// how they are told from whatever a login script prints.

export const MARK = '@spinney';

const HELLO = String.raw`
say() { printf '\n${MARK} %s\n' "$*"; }
refuse() { say refused "$@"; exit 1; }
say hello
`;

/**
 * ssh gives a command the bare environment, so this takes a login shell's. An interactive one comes first, since that
 * is where version managers put Node and agents on the PATH. The command is also on its input, for csh, which takes no
 * other option beside -l, and for a profile that ends in `exec zsh`. Reading stops at the end mark, since a daemon that
 * a profile starts may hold the pipe open.
 */
const LOGIN = String.raw`
between_marks() {
  while IFS= read -r line; do case $line in ${MARK}-begin) break;; ${MARK}-end) return;; esac; done
  while IFS= read -r line && [ "$line" != ${MARK}-end ]; do printf '%s\n' "$line"; done
}
exported() { { "$@" 2>/dev/null; echo; echo ${MARK}-end; } | between_marks; }
cd 2>/dev/null
[ -x "$SHELL" ] || SHELL=/bin/sh
dump='exec /bin/sh -c "echo; echo ${MARK}-begin; export -p"'
login=$(echo "$dump" | exported "$SHELL" -l -i -c "$dump")
[ -n "$login" ] || login=$(echo "$dump" | exported "$SHELL" -l)
command eval "$login" 2>/dev/null
cd 2>/dev/null
`;

/** Sets `folder` from the first parameter. */
const FOLDER = `
case $1 in /*) folder=$1;; "~" | "~/"*) folder=$HOME\${1#?};; *) folder=$HOME/$1;; esac
`;

const REQUIRE_FOLDER = `${FOLDER}
[ -d "$folder" ] || refuse no-folder "$folder"
folder=$(cd "$folder" 2>/dev/null && pwd) || refuse closed-folder
`;

/** A profile may leave the system's own tools off the PATH. Panes must get that PATH as it is. */
const WITH_SYSTEM_TOOLS = 'PATH=$PATH:/usr/bin:/bin';

const FUNCTIONS = `
case $XDG_CACHE_HOME in /*) cache=$XDG_CACHE_HOME/spinney;; *) cache=$HOME/.cache/spinney;; esac
platform=$(${WITH_SYSTEM_TOOLS}; echo "$(uname -s)-$(uname -m)")
on_path() {
  rest=$PATH:
  while [ -n "$rest" ]; do "$2" "\${rest%%:*}/$1" && return; rest=\${rest#*:}; done
  false
}
is_program() { [ -f "$1" ] && [ -x "$1" ]; }
has() { case $1 in */*) is_program "$1";; *) on_path "$1" is_program;; esac; }
is_project() {
  [ -e "$folder/.spinney/project.json" ] || git_said=$(LC_ALL=C git -C "$folder" rev-parse 2>&1) ||
    git --git-dir "$folder" rev-parse 2>/dev/null
}
is_usable() {
  [ -z "\${1%%/*}" ] && is_program "$1" && case $("$1" -v 2>/dev/null </dev/null) in
    v20.[2-9][0-9].* | v22.[3-9].* | v22.[1-9][0-9].* | v2[3-9].* | v[3-9][0-9].*) node=$1;;
    *) false;;
  esac
}
find_node() {
  on_path node is_usable && return
  for each in "$cache"/node-*-"$platform" "$HOME"/.nvm/versions/node/*/bin/node "$HOME"/.volta/tools/image/node/*/bin/node \\
    "$HOME"/.local/share/fnm/node-versions/*/installation/bin/node "$HOME"/.local/share/mise/installs/node/*/bin/node \\
    "$HOME"/.asdf/installs/nodejs/*/bin/node; do
    is_usable "$each" && return
  done
  node=
}
`;

export const CONNECT = `${HELLO}say done`;

/** Takes the folder and the names of programs, and says which of them are there. It changes nothing. */
export const PROBE = `${HELLO}${LOGIN}${REQUIRE_FOLDER}${FUNCTIONS}
say folder "$folder"
say platform "$platform"
say shell "$SHELL"
has git && is_project && say project
find_node; [ -z "$node" ] || say node "$node"
shift; cd "$folder"
for program do has "$program" && say has "$program"; done
say done
`;

/**
 * Takes the folder, our build's id, and "relay" or "relay-if-running". Becomes the relay, or says what must be
 * uploaded first.
 */
export const START_RELAY = `${HELLO}${LOGIN}${REQUIRE_FOLDER}${FUNCTIONS}
has git || refuse no-git
build=$cache/$2-$platform
find_node
if [ -n "$node" ] && [ -f "$build/bin/spinney.js" ] && [ -f "$build/dist/cli.js" ]; then
  say starting "$build"
  exec "$node" "$build/bin/spinney.js" host "$3" "$folder"
fi
is_project || { echo "$git_said" >&2; refuse not-a-repository "$folder"; }
for each in "$cache"/[0-9]*-"$platform"; do [ -d "$each" ] && say other-build; done
say platform "$platform"
say cache "$cache"
say build "$build"
[ -z "$node" ] || say node "$node"
has gzip && say gzip
ldd --version 2>&1 | { read -r line; case $line in musl*) say musl;; esac; }
say done
`;

/**
 * Takes the folder, "shell" or "program", variables to set, "--" and a command. An interactive login shell takes the
 * terminal for its own process group and may not give it back, but job control does that after any job. A program
 * runs as a child, since ssh would report its death by a signal as a failure of its own.
 */
export const RUN_IN_TERMINAL = `set -m 2>/dev/null${LOGIN}(:); set +m${FOLDER}
cd "$folder" 2>/dev/null || { printf 'spinney: There is no folder %s on this host.\\n' "$folder"; [ "$2" = shell ] || exit 1; }
kind=$2
shift 2
until [ "$1" = -- ]; do export "$1"; shift; done
shift
[ "$kind" = shell ] && exec "$@"
trap : INT QUIT
(exec "$@")
exit
`;

/** Takes the file to make, its size, and the program that unpacks it. The file appears whole and working, or not at all. */
export const RECEIVE_NODE = `${HELLO}${LOGIN}${WITH_SYSTEM_TOOLS}
part=$1.part-$$
trap 'rm -f "$part"' EXIT
trap exit HUP PIPE TERM
(umask 077; mkdir -p "\${1%/*}") && $3 >"$part" && [ $(wc -c <"$part") -eq "$2" ] && chmod 700 "$part" || refuse cannot-write
"$part" -e 0 </dev/null || refuse our-node-fails
mv -f "$part" "$1" || refuse cannot-write
say done
`;

/**
 * For the host's Node, so that it needs no tar. It writes nothing until all has arrived, and the folder appears only
 * once terminals are known to work. Without a watcher that loads there, the server polls.
 */
const UNPACK = String.raw`
const fs = require('fs'), { dirname, join } = require('path');
const [build] = process.argv.slice(1), part = build + '.part-' + process.pid;
const say = (text) => fs.writeSync(1, '\n${MARK} ' + text + '\n');
const chunks = [];
let received = 0;
process.stdin.on('data', (chunk) => { chunks.push(chunk); say('received ' + (received += chunk.length)); });
process.stdin.on('end', () => {
  const all = require('zlib').gunzipSync(Buffer.concat(chunks));
  let at = all.indexOf(10) + 1, refusal = 'cannot-write';
  const files = JSON.parse(all.subarray(0, at));
  const place = (folder, path) => (fs.mkdirSync(dirname(join(folder, path)), { recursive: true, mode: 0o700 }), join(folder, path));
  try {
    for (const { path, mode, size } of files) fs.writeFileSync(place(part, path), all.subarray(at, (at += size)), { mode, flush: true });
    refusal = 'no-terminals';
    require(join(part, 'node_modules/node-pty'));
    refusal = 'cannot-write';
    const watcher = join(part, 'node_modules/@parcel/watcher/index.js');
    try { require(watcher); } catch { fs.writeFileSync(watcher, 'exports.subscribe = () => Promise.reject(new Error("No watcher."));'); }
    try { fs.renameSync(part, build); } catch {
      for (const { path } of files) if (!fs.existsSync(join(build, path))) fs.renameSync(join(part, path), place(build, path));
    }
    fs.rmSync(part, { recursive: true, force: true });
    say('done');
  } catch (error) {
    console.error(error.message);
    try { fs.rmSync(part, { recursive: true, force: true }); } catch {}
    say('refused ' + refusal);
  }
});
`;

/** Takes the host's Node, and the folder to make. */
export function receiveBuild(node: string, build: string): [script: string, args: string[]] {
  return [`${HELLO}${LOGIN}exec "$@"`, [node, '-e', UNPACK, build]];
}
