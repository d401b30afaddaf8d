// Command lines as typed at the top of the worktree "a", whose branch is worktree-a and whose target is main.
// `origin` has main, develop and `unseen`, which was never fetched. `docs` is a local branch, and `v1` a tag.
// $MAIN is the main checkout, $CLONE a second clone of origin, and $OTHER an unrelated repository with a remote.
import { lines } from './guard-commands.ts';

/** By a part of the reason that the agent is given. */
export const DENIED = {
  'the branch main on the remote': lines`
    git push -f origin HEAD:main
    git push origin main
    git push origin +main
    git push origin +HEAD:refs/heads/main
    git push origin @:heads/main
    git push origin HEAD worktree-a:main
    git push -o ci.skip --force-with-lease origin HEAD:main
    git push -f --force-with-lease=main: origin HEAD:main
    git push --force-with-lease=main: origin +HEAD:main
    git push origin :main
    git push origin --delete main
    git push -d origin main
    git push . HEAD:main
    git push "$UNKNOWN" HEAD:main
    git push git@forge.invalid:us/shop.git HEAD:main
    git send-pack ../../../../origin.git HEAD:main
    git subtree push --prefix src origin main
    git -c remote.origin.push=HEAD:refs/heads/main push
    git -c remote.origin.push=worktree-a:main push origin worktree-a
    git -c push.default=upstream -c branch.worktree-a.merge=refs/heads/main push
    git -c push.default=upstream -c branch.worktree-a.merge=refs/heads/main push origin worktree-a
    TO=HEAD:main git --config-env remote.origin.push=TO push
    GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=remote.origin.push GIT_CONFIG_VALUE_0=HEAD:main git push
    git -c alias.ship='push origin "HEAD:main"' ship
    git -c alias.Ship='-c remote.origin.push=HEAD:main push' SHIP
    git -c alias.ship='!f() { git push origin HEAD:$1; }; f' ship main
    git -c alias.one='!git two' -c alias.two='push origin main' one
    git rebase -x 'git push origin HEAD:main' main
    git -C $MAIN push
    git --git-dir $MAIN/.git push origin HEAD
    cd $MAIN && git push origin "$(git branch --show-current)"
    git worktree add -f ~/m main && git -C ~/m push origin HEAD
    cd $CLONE && git push
    git -C $OTHER push $MAIN HEAD:main
  `,
  'on the remote, and this session may change only its own': lines`
    git push origin HEAD:develop
    git push origin HEAD:unseen
    git push origin docs
    git push origin worktree-b
    git push --all
    git push --mirror origin
    git push --prune origin
    git push origin :
    git push origin 'refs/heads/*:refs/heads/*'
    git push origin '+refs/*:refs/*'
    git -c push.default=matching push
    git -c remote.origin.mirror push
    git -c 'remote.origin.push=refs/heads/worktree-*:refs/heads/m*in' push origin worktree-a
    git send-pack ../../../../origin.git
    git -C ../b push origin HEAD
  `,
  'the branch main, and': lines`
    git update-ref refs/heads/main HEAD
    git update-ref -m why -d refs/heads/main
    echo 'update refs/heads/main HEAD' | git update-ref --stdin
    git update-ref --stdin <<EOF⏎start⏎delete refs/heads/main⏎commit⏎EOF
    git symbolic-ref refs/heads/main refs/heads/worktree-a
    git branch -f main
    git branch main HEAD --force
    git branch -C main
    git branch -Cf worktree-a main
    git branch -u origin/develop main
    git branch --unset-upstream main
    git fetch origin main:main
    git fetch -u . +HEAD:refs/heads/main
    git pull --depth 1 origin develop:main
    git fetch --refmap develop:main origin develop
    echo develop:main | git fetch --stdin origin
    git reflog delete --updateref main@{0}
    git replay --advance main main..worktree-a
    git filter-branch --msg-filter cat main
    git worktree add -f ~/m main && cd ~/m && git merge worktree-a
    git worktree add -d ~/m && cd ~/m && git switch main && git reset --hard worktree-a
  `,
  'and this session may change only its own': lines`
    git branch -d docs
    git branch -D docs worktree-b
    git branch --del docs
    git branch -m docs manual
    git branch docs; git branch -D docs
    git branch new && git branch -M new docs
    git -C $MAIN branch -D docs
    git worktree add -B docs ~/d
    git worktree add -d ~/d && git -C ~/d checkout -B docs
    git worktree add -d ~/d && git -C ~/d switch -C docs
    git rebase --root docs
    git rebase --update-refs main
    git subtree split -P src -b docs
    git fetch origin '+refs/heads/*:refs/heads/*'
    git -c 'remote.origin.fetch=+refs/heads/*:refs/heads/*' fetch
    git filter-branch --msg-filter cat -- --all
    git filter-repo --path src
    git fast-import < stream
    git replace main HEAD
    git replace --graft main
    git update-ref main-worktree/HEAD HEAD
    git update-ref -d refs/spinney/trash/1
  `,
  "off the session's branch": lines`
    git checkout -B main
    git switch -C main
    git branch -M main
    git update-ref -d HEAD
    git update-ref -d refs/heads/worktree-a
    git symbolic-ref refs/heads/worktree-a refs/heads/main
    glab mr checkout 3
  `,
  "Spell out the branch's name": lines`
    git branch --merged | xargs git branch -d
    git branch -D @{-1}
    git push origin "HEAD:$(some-tool)"
    some-tool | git update-ref --stdin
  `,
  'settings for the main checkout': lines`
    git config core.hooksPath /dev/null
    git config --local --type bool core.bare true
    git config user.name "$UNKNOWN"
    git config --add remote.origin.push HEAD:main
    git config --unset remote.origin.url
    git config --remove-section remote.origin
    git config -e
    git config set core.hooksPath x
    git config unset core.bare
    git config rename-section a b
    git config edit
    git config --worktree core.hooksPath x
    git -C $MAIN config user.name x
    cd "$(some-tool)" && git config user.name x
    git worktree add -d ~/w && git -C ~/w config user.name x
    git remote add fork ../fork
    git remote -v set-url origin ../fork
    git remote rm origin
    git remote rename origin old
    git remote set-branches origin main
    git branch -u origin/main
    git submodule deinit --all
    git lfs install
    gh repo set-default us/shop
    gh repo fork --remote
  `,
  "all of the user's repositories": lines`
    git config --global user.name x
    git config set --global user.name x
    git config --system --unset user.name
    git config -f ~/.gitconfig user.name x
    git -C $OTHER config --global user.name x
    git maintenance start
    gh auth setup-git
  `,
  "git's own data": lines`
    git config --file $MAIN/.git/config a.b c
    git config set -f "$(git rev-parse --git-common-dir)/config" a.b c
    git config -f "$(git rev-parse --git-path config)" a.b c
    echo exit > "$(git rev-parse --git-path hooks)/pre-commit"
    cp /dev/null "$(git rev-parse --path-format=absolute --git-path refs/heads/main)"
    GIT_CONFIG=$MAIN/.git/config git -C $OTHER config a.b c
  `,
  'for the user to decide': lines`
    gh pr merge --squash
    gh pr merge 12 --auto
    gh pr -R us/shop merge 12
    cd ~ && gh pr merge https://forge.invalid/us/shop/pull/12
    gh pr close 12 --delete-branch
    gh pr update-branch 12
    gh repo sync
    gh api -X PUT repos/us/shop/pulls/12/merge
    gh api --method DELETE 'repos/{owner}/{repo}/git/refs/heads/develop'
    gh api repos/us/shop/merges -f base=main -f head=worktree-a
    gh api graphql -f query='mutation { mergePullRequest(input: {}) { clientMutationId } }'
    glab mr merge 3
  `,
};

export const PASSED = {
  'pushes its own branch': lines`
    git push
    git push origin
    git push -u origin HEAD
    git push --set-upstream origin worktree-a
    git push --force-with-lease
    git push -f origin +HEAD:refs/heads/worktree-a
    git push origin main:worktree-a
    git push origin --delete worktree-a
    git push -u origin "$(git branch --show-current)"
    b=$(git rev-parse --abbrev-ref HEAD); git push origin "$b:$b"
    git push "$UNKNOWN" HEAD
    git -C $MAIN push origin worktree-a
    git -c branch.worktree-a.merge=refs/heads/main push
    git -c push.default=upstream -c branch.worktree-a.merge=refs/heads/main push -u origin HEAD
    git branch -u origin/worktree-a
    git branch --unset-upstream
  `,
  'pushes no branch that exists': lines`
    git push --dry-run origin HEAD:main
    git push --force-with-lease=fix: origin HEAD:fix
    git push origin v1
    git push origin tag v2
    git tag v2 && git push origin v2
    git push --tags
    git push origin HEAD:refs/for/main
    git push --help
  `,
  'makes a new branch': lines`
    git branch backup
    git branch "backup-$(date +%s)" main
    git branch -f backup
    git branch -c main copy
    git branch --track dev origin/develop
    git update-ref refs/heads/backup HEAD
    git fetch origin pull/12/head:pr-12
    git worktree add -b try ~/try main && cd ~/try && git commit -m x
    git worktree add --detach ~/try main && cd ~/try && git merge worktree-a
    git branch backup && git rebase main && git branch -D backup
  `,
  'moves only its own branch': lines`
    git update-ref HEAD HEAD~1
    git update-ref refs/heads/worktree-a main
    git pull --rebase origin main
    git rebase main worktree-a
    git rebase -x 'npm test' main
    git rebase --continue
    git filter-branch --msg-filter cat main..HEAD
  `,
  'only reads or fetches': lines`
    git fetch
    git fetch --all --prune
    git fetch origin main "$UNKNOWN"
    git fetch git@forge.invalid:us/shop.git main
    git fetch origin +main:refs/remotes/origin/main
    git remote update
    git remote -v
    git remote get-url origin
    git branch -avv
    git branch --list 'm*'
    git branch --contains main
    git branch --merged main --format '%(refname)'
    git symbolic-ref refs/remotes/origin/HEAD
    git replace -l
    git reflog main
    git config user.name
    git config --get-regexp remote origin
    git config --global --list
    git config get --all remote.origin.url
    git config --type bool --default false core.bare
    git lfs pull
    git submodule update --init
    git -c alias.loop=loop loop
    gh pr create --title 'pr merge' --fill
    gh pr merge --help
    gh api repos/us/shop/pulls/12/merge
    gh api repos/us/shop/issues/12/comments -f body=x
  `,
  'keeps a setting to itself': lines`
    git -c core.hooksPath=/dev/null -c user.name=x commit -m x
    git config -f .gitmodules submodule.lib.branch main
    GIT_CONFIG_GLOBAL=~/scratch git config --global user.name x
    HOME=$(mktemp -d) git config --global user.name x
  `,
  'runs in an unrelated repository': lines`
    cd $OTHER && git push -f origin HEAD:main && git branch -D docs && git config user.name x
    git -C $OTHER remote add fork ../fork
    git -C $OTHER update-ref refs/heads/main HEAD
    git -C $CLONE branch -f main
    cd $OTHER && gh pr merge 1
    gh pr merge -R them/tool 1
    cd "$(mktemp -d)" && git init && git config user.name x && git remote add origin ../x && git push origin main
    git clone $OTHER deps/lib && cd deps/lib && git config user.name x && git push origin main
  `,
};
