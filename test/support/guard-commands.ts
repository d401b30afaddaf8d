// Command lines as typed at the top of the worktree "a", one to a line. `⏎` is a line break, and `§` a dollar sign
// before a brace. $MAIN is the main checkout, which `up` links to, and `../b` is another session's worktree. $FAR is a
// worktree that was made by hand, and $OTHER and `vendor/lib` are other repositories. `docs` is a folder and a branch.

export function lines({ raw: [text] }: TemplateStringsArray): string[] {
  const spelled = (line: string) => line.trim().replaceAll('⏎', '\n').replaceAll('§', '$').replaceAll('\\`', '`');
  return text.trim().split('\n').map(spelled);
}

/** By a part of the reason that the agent is given. */
export const DENIED = {
  "and so this session's worktree": lines`
    rm -rf .
    rm -fr ./
    rm -r -f ..
    rm -Rf ../a
    rm . -rf
    rm --recursive --force -- .
    rm --rec --for .
    rm -r .
    /bin/rm -rf /
    \rm -rf "$PWD"
    'rm' -rf §{PWD}/
    rm -rf "§{SPINNEY_WORKTREE:?}"
    rm -rf "§{NOT_SET:-.}"
    rm -rf $(pwd)
    rm -rf \`pwd -P\`
    rm -rf "$(git rev-parse --show-toplevel)"
    rm -rf "$(dirname "$PWD")"
    rm -rf "$(realpath .)"
    rm -rf "$(cd .. && pwd)"
    rm -rf ~/..
    rm -rf ~+
    rm -rf $MAIN
    rm -rf up/
    rm -rf ../*
    rm -rf ../{a,zz}
    rm -rf build src/..
    cd src && rm -rf ..
    cd .. && rm -rf a
    cd /; rm -rf "$SPINNEY_WORKTREE"
    dir=$PWD; cd /; rm -rf "$dir"
    export D=..; rm -rf $D
    flags="-r -f"; rm $flags .
    for d in build .; do rm -rf "$d"; done
    wipe() { rm -rf "$@"; }; wipe build .
    function wipe { local d=$1; rm -rf "$d"; }; wipe .
    sh -c 'rm -rf "$1"' sh .
    pwd | xargs rm -rf
    echo . | xargs -I{} rm -rf {}
    find . -delete
    find . -mindepth 1 -exec rm -rf {} +
    trap 'rm -rf "$SPINNEY_WORKTREE"' EXIT
    mv "$PWD" ~/elsewhere
  `,
  'and so the current folder': lines`
    cd src && rm -rf .
    cd node_modules/x && rm -rf ..
    cd src && rm -rf ../*
    env -C src rm -rf ../src
  `,
  'remove everything': lines`
    rm -rf *
    rm -rf ./*
    rm -rf "$PWD"/*
    rm -rf -- ?*
    rm -rf $(ls)
    ls | xargs rm -rf
    for f in *; do rm -rf "$f"; done
    test -f done && exit; rm -rf *
    cd missing; rm -rf *
    cd missing || true; rm -rf *
    (cd build); rm -rf *
    cd build | cat; rm -rf *
    cd build & rm -rf *
    cd build; cd -; rm -rf *
    pushd build; popd; rm -rf *
  `,
  '"git reset --hard"': lines`
    git reset --hard
    git reset HEAD~1 --hard
    git reset -q --har origin/main
    git reset "--hard"
    git re'set' $'--hard'
    git reset \⏎ --hard
    git -C . reset --hard
    git -C src -C .. reset --hard
    git --no-pager -c core.pager=cat reset --hard
    git --git-dir=.git --work-tree=. reset --hard
    git -c alias.undo='reset --hard' undo
    cd $OTHER && git -C "$SPINNEY_WORKTREE" reset --hard
    cd $OTHER && git --work-tree "$SPINNEY_WORKTREE" reset --hard
    mkdir -p new && cd new && git reset --hard
    cd "$(some-tool)" && git reset --hard
    if test -d x; then cd $OTHER; fi; git reset --hard
    cd $OTHER || git reset --hard
    git fetch && git reset --hard
    npm test || git reset --hard
    echo a⏎git reset --hard⏎echo "unclosed
    (git reset --hard)
    { git reset --hard; } 2>&1 | tail
    ! git reset --hard &
    if true; then :; else git reset --hard; fi
    while true; do git reset --hard; done
    case $x in a) git reset --hard;; esac
    for ((i=0; i<2; i++)); do git reset --hard; done
    echo "$(git reset --hard)"
    x=$(git reset --hard)
    echo §{x:-$(git reset --hard)}
    [[ -n $(git reset --hard) ]]
    cat <(git reset --hard)
    cat <<EOF⏎$(git reset --hard)⏎EOF
    A=1 git reset --hard
    env -i -u X A=1 B=$UNKNOWN git reset --hard
    env -S 'git reset' --hard
    sudo -u me git reset --hard
    command git reset --hard
    exec git reset --hard
    time git reset --hard
    /usr/bin/time -f %e git reset --hard
    nohup nice -n 5 timeout -k 1 10 /usr/bin/git reset --hard
    xargs -n 1 git reset --hard < list
    eval 'git reset --hard'
    eval git reset --hard
    bash -c 'git reset --hard'
    bash -euo pipefail -lc "sh -c 'git reset --hard'"
    bash <<'EOF'⏎git reset --hard⏎EOF
    sh <<< 'git reset --hard'
    echo 'git reset --hard' | sh
    g=git; $g reset --hard
    again() { again; git reset --hard; }; again
  `,
  '"git clean -x"': lines`
    git clean -fdx
    git clean -xdf
    git clean -x -d --force
    git clean -ffdxq .
    git clean -fX
    git clean -fdx -e node_modules
    git clean -fdx -enotes
    cd src && git clean -fdx
    git -c clean.requireForce=false clean -dx :/
  `,
  '"git stash --all"': lines`
    git stash -a
    git stash push --all -m wip
    git stash -qa -- .
    git stash save -a before the upgrade
  `,
  '"git stash clear"': lines`
    git stash clear
  `,
  "off the session's branch": lines`
    git checkout main
    git checkout -q main --
    git checkout docs
    git checkout not-fetched-yet
    git checkout -
    git checkout HEAD~1
    git checkout "$(git rev-parse main)"
    git checkout -b feature
    git checkout -qBfeature main
    git checkout --orphan fresh
    git checkout --det
    git checkout -t origin/x
    git co main
    git switch main
    gh pr checkout 12
    git rebase main docs
    git stash branch other
    git branch -m other
    git symbolic-ref HEAD refs/heads/docs
    git switch -
    git switch -c feature
    git switch --create=feature
    git switch --detach HEAD
  `,
  'the whole tree': lines`
    git checkout .
    git checkout -- .
    git checkout HEAD -- ./
    git checkout main .
    git checkout --theirs .
    git checkout -f
    git checkout --force worktree-a
    git checkout -- '*'
    git checkout -- *
    git checkout -- ':!app.txt'
    git switch --discard-changes worktree-a
    git read-tree --reset -u HEAD
    git checkout-index -af
    git restore .
    git restore -s main app.txt .
    git restore --staged --worktree .
    git restore -SW "$PWD"
    cd src && git restore :/
    cd src && git restore ':(top)'
    git -C src restore ..
    git rm -rf .
  `,
  "this session's own worktree": lines`
    git worktree remove .
    git worktree remove --force --force "$PWD"
    git worktree remove a
    git worktree move . ../moved
    git -C $MAIN worktree remove -ff .spinney/worktrees/a
  `,
  'the main checkout (': lines`
    echo x > $MAIN/app.txt
    echo x >> ../../../new.txt
    echo x >| up/app.txt
    make 2> up/log
    make &> up/log
    make >& up/log
    > ~/../shop/app.txt
    exec 3<> up/app.txt
    { echo x; } > up/app.txt
    cat > up/new.txt <<'EOF'⏎x⏎EOF
    echo x | sudo tee -a log $MAIN/app.txt
    echo x > .claude/../app.txt
    cd $MAIN && echo x > app.txt
    cd -P up/src/.. && touch x
    cp app.txt $MAIN
    cp -t $MAIN/src app.txt
    mv $MAIN/app.txt .
    sed -i.bak -e s/a/b/ up/app.txt
    sed -i '' s/a/b/ up/app.txt
    rm $MAIN/app.txt
    rm -rf .claude/
    cd $MAIN && git add -A && git commit -m x
    cd "$(git rev-parse --git-common-dir)/.." && git merge worktree-a
    cd ../../.. ⏎git merge worktree-a
    false || cd $MAIN; git pull
    git -C $MAIN commit -nm x
    git -C up/src checkout -- lib.txt
    git -C $MAIN stash
    mkdir up/new && git -C up/new commit -m x
    git -C $MAIN apply fix.patch
    git -C $MAIN submodule update
    git -C $MAIN co docs
    git --git-dir=$MAIN/.git commit -m x
    GIT_DIR=$MAIN/.git git reset HEAD~1
    export GIT_WORK_TREE=$MAIN; git checkout -- app.txt
    env --chdir=$MAIN git rebase worktree-a
  `,
  'another worktree (': lines`
    echo x > ../b/app.txt
    echo x | tee $FAR/app.txt
    rm -rf ../b
    rm -rf $FAR
    git -C ../b reset --hard
    cd $FAR && git commit -am x
    git --git-dir $MAIN/.git/worktrees/b reset
    git worktree remove ../b
    git worktree remove --force $FAR
    git worktree move far ~/near
  `,
  "git's own data": lines`
    rm .git
    rm -rf .[!.]*
    mv .git .git.bak
    echo x > .git
    echo x >> $MAIN/.git/config
  `,
  'spinney unlink .env': lines`
    echo A=1 >> .env
    cp app.txt .env
    cd src && tee ../.env
  `,
  'is a broken link': ['echo x > broken'],
};

export const PASSED = {
  'removes a part of the worktree': lines`
    rm -rf node_modules
    rm -rf node_modules build .cache && npm install
    rm -rf ./build/* "$PWD/dist" src/*
    rm -rf *.log **/*.tmp {build,dist}
    rm -rf "$(git rev-parse --show-toplevel)/build"
    rm -rf '*' \* "~" ""
    rm -rf "$UNKNOWN" "$PWD/$UNKNOWN"
    rm -rf up broken .env .claude
    rm -f broken/x app.txt/x
    rm -- -rf .
    cd build && rm -rf *
    cd build; rm -rf ./*
    cd missing && rm -rf *
    cd build || exit 1; rm -rf *
    cd missing || { echo no; exit 1; }; rm -rf *
    mkdir -p out; cd out; rm -rf *
    go() { cd build; }; go; rm -rf *
    cd src && ls && cd .. && rm -rf src
    for d in [bs]*/; do (cd "$d" && rm -rf dist); done
    find . -name '*.pyc' -delete
    find . -type d -name node_modules -prune -exec rm -rf {} +
    find build -delete
    git ls-files -o | xargs rm -rf
    d=.; while read d; do rm -rf "$d"; done < list
    mkdir old && mv * old
  `,
  'is everyday git': lines`
    git status --short && git diff --stat && git log --oneline -5
    git add -A && git commit -m "Fix" && git push -u origin HEAD
    git checkout -- app.txt
    git checkout app.txt
    git checkout deleted.txt
    git checkout src
    git checkout '*.txt'
    git checkout -- docs
    git checkout main -- app.txt src
    git checkout main app.txt
    git checkout --ours app.txt
    git checkout -f -- "$file"
    git checkout
    git checkout HEAD
    git checkout worktree-a
    git switch worktree-a
    git rebase main
    git rebase --onto main HEAD~2
    git symbolic-ref --short HEAD
    gh pr view 12
    git switch --help
    git co app.txt
    cd src && git checkout -- .
    git diff --name-only | xargs git checkout --
    git restore app.txt src
    git restore --source main -- app.txt
    git restore --staged .
    git rm -rf --cached .
    git rm -rf src
    git reset
    git reset --soft HEAD~1
    git reset --keep HEAD~1
    git reset HEAD -- --hard
    git clean -ndx
    git clean -fdx --dry-run
    git clean -fd
    git clean -fdx build
    git clean -f -e x
    git stash -u -m all
    git stash push -a -- build
    git stash push -m clear
    git branch backup && git rebase main && git stash list
    git worktree list
    git worktree prune
    git worktree remove $FAR
    git worktree add ~/base main && cd ~/base && git checkout docs; git worktree remove --force ~/base
    git help reset --hard
    git --version
  `,
  'only mentions a harmful command': lines`
    git commit -m "Never run git reset --hard; rm -rf ."
    git commit -m 'Drop $(git reset --hard) and \`rm -rf .\`'
    git commit -m "$(cat <<'EOF'⏎Don't git clean -fdx⏎⏎rm -rf . (really)⏎EOF⏎)"
    cat > notes.md <<EOF⏎git checkout main⏎echo x > $MAIN/app.txt⏎EOF
    cat > wipe.sh <<'EOF'⏎$(rm -rf .)⏎EOF
    echo git reset --hard
    echo "a > $MAIN/app.txt"
    grep -rn 'rm -rf \*' . # git reset --hard
    git log --grep='reset --hard'
    command -v git reset --hard
    bash -n -c 'rm -rf .'
    bash script.sh 'rm -rf .'
    python3 - <<'EOF'⏎print("git reset --hard")⏎EOF
    unused() { git reset --hard; }
    [[ a > $MAIN/app.txt ]] && (( 2 > 1 ))
  `,
  'only reads elsewhere in the repository': lines`
    cat $MAIN/app.txt > copy.txt
    diff -r ../b/src src
    cp $MAIN/app.txt .
    cp -r ../b/src ./theirs
    sed -n 1,5p up/app.txt
    wc -l < up/app.txt
    touch -r up/app.txt stamp
    cd $MAIN && git status && git log -3 && git diff 2>&1 | head >&2
    git -C $MAIN st
    git -C $MAIN branch -a
    git -C $MAIN fetch
    git -C $MAIN stash list
    git -C $MAIN clean -ndx
    git -C $MAIN apply --check fix.patch
    git -C $MAIN submodule status
    git -C $MAIN symbolic-ref --short HEAD
    git -C ../b diff > theirs.patch
    (cd $MAIN && git log) > log.txt; git commit -am x
    cd up; cd ..; git commit -am x
    GIT_DIR=$MAIN/.git git log; git commit -am x
  `,
  'writes where it may': lines`
    npm test > out.log 2>&1
    make >/dev/null 2>/dev/stderr 3>&- | tee /dev/fd/2 /dev/tty
    echo x > ~/notes.txt
    echo x >> CLAUDE.md
    echo x > .claude/notes.md
    rm .claude/settings.json
    echo x > "$UNKNOWN/file"
    make | tee >(grep error > errors.log)
    spinney unlink .env && echo A=1 >> .env
    rm .claude && mkdir .claude && cp app.txt .claude/../settings.json
    rm up && mkdir up && echo x > up/app.txt
    rm .env && cp app.txt .env
    sed -i 's/a/b/' src/*.txt
    mv src lib
  `,
  'is harmful only somewhere else': lines`
    cd $OTHER && git reset --hard && git clean -fdx && git checkout docs && git restore .
    git -C $OTHER switch -c feature
    git -C $OTHER worktree remove a
    git -C vendor/lib reset --hard
    rm -rf $OTHER
    cd $OTHER && rm -rf * .git "$PWD"
    cd "$(mktemp -d)" && git init && git checkout -b x && rm -rf *
    t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; cd "$t"; git init -q; git reset --hard
    mkdir -p ~/try && cd ~/try⏎git init⏎git switch -c x
    git clone $OTHER deps/lib && cd deps/lib && git checkout v1
    gh repo clone some/thing; cd thing; git checkout v1
    cd build && git init && git checkout -b pages
    if cd $OTHER; then git reset --hard; fi
  `,
};
