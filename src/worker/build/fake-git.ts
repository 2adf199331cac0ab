/** Tools that follow reproducible-builds.org take this for the time. It is 1985-10-26, which npm gives packed files. */
export const SOURCE_DATE_EPOCH = "499162500";

/**
 * Build scripts ask git for the commit or the branch, to stamp them into the agent. The source has no `.git`, and the
 * true answer would give every commit a new digest. So those questions go to a repository of one fixed, empty commit.
 * Questions about files, such as `ls-files`, still fail: an empty answer could make an empty build with no error.
 * It needs no variables, since task runners such as turbo do not pass them on.
 */
const GIT = `#!/bin/sh
here=$(dirname "$0")
PATH=$(printf %s "$PATH" | sed "s|$here:||g")
case " $* " in
  *" rev-parse"*HEAD* | *" --show-toplevel "* | *" branch "* | *" symbolic-ref "* | *" describe "* | *" log "* | \\
  *" show "* | *" rev-list "* | *" status "* | *" config "*)
    [ "$1" != -C ] || { cd "$2" && shift 2; } || exit
    git rev-parse --git-dir >/dev/null 2>&1 || {
      export GIT_DIR="$(mktemp -d "$here/XXXXXX")" GIT_WORK_TREE="$(cat "$here/root")"
      for role in AUTHOR COMMITTER; do
        export GIT_\${role}_NAME=Benchgate GIT_\${role}_EMAIL=benchgate@invalid GIT_\${role}_DATE="@${SOURCE_DATE_EPOCH} +0000"
      done
      git init -q && git symbolic-ref HEAD refs/heads/main && git commit -q --allow-empty -m Build &&
        git tag -m Build v0.0.0 && git config status.showUntrackedFiles no
    } || exit
esac
exec git "$@"`;

/** Shell commands that put that `git` first on PATH. They start at the source's root. */
export const INSTALL_FAKE_GIT = `here="$HOME/.benchgate-git"
mkdir -p "$here" && pwd >"$here/root" && cat >"$here/git" <<'END'
${GIT}
END
chmod +x "$here/git" && PATH="$here:$PATH"; unset here`;
