"""The POSIX shell scripts that find, install and run the binary on a host without Python."""

from collections.abc import Mapping
from shlex import quote

# Every script answers with one line: the binary's JSON, or `@kube-converge WORD [TEXT]`.
# The scripts are sent on one line, for the sake of odd login shells, so every command ends in `;`.
PRELUDE = """
    PATH=$PATH:/usr/bin:/bin;
    say() { echo "@kube-converge $*"; exit; };
    drain() { cat >/dev/null; };
    if [ -t 0 ]; then say terminal; fi;
    platform=$(uname -sm);
"""

# Sets "$@" to the directories that may hold the cache. `sudo -E` leaves another user's HOME.
CACHES = """
    own=kube-converge-$(id -u);
    if [ -n "$base" ]; then
        case $base in "~" | "~/"*) base=$HOME${base#?};; esac;
        set -- "$base/$own";
    else
        set -- "/var/tmp/$own" "/tmp/$own" "/dev/shm/$own";
        if [ -O "$HOME" ]; then set -- "$HOME/.cache/kube-converge" "$@"; fi;
    fi;
    private() { [ -O "$1" ] && case $(ls -ld -- "$1") in drwx--[-S]---*) ;; *) false;; esac; };
"""

FIND_IN_PLACE = """
    if [ -x "$file" ]; then found "$file"; fi;
    drain; say missing "$platform";
"""

# The size catches a file that a power cut left short.
FIND_IN_CACHE = """
    for dir; do
        file=$dir/kube-converge-$sum;
        if [ -x "$file" ] && private "$dir" && [ $(wc -c <"$file") = "$size" ]; then
            found "$file";
        fi;
    done;
    drain; say missing "$platform";
"""

# The final name appears by a rename, so runs that race never see half a file.
INSTALL = """
    umask 077; new=; refused=;
    trap 'rm -f -- "$new"' EXIT;
    usable() {
        why="cannot be created"; mkdir -p -- "$1" 2>/dev/null || [ -d "$1" ] || return;
        why="is not a directory of this user with mode 700"; private "$1" || return;
        why="cannot be written"; new=$(mktemp "$1/kube-converge-new.XXXXXX" 2>/dev/null) || return;
        why="has no room"; { echo exit >"$new" && chmod 700 "$new"; } 2>/dev/null || return;
        why="does not allow programs to run (noexec)"; "$new" 2>/dev/null || return;
        why="has no room"; set -- $(df -Pk "$1" 2>/dev/null | tail -n 1);
        case $2:$4 in 0:* | *: | *:*[!0-9]*) ;; *) [ "$4" -gt $((size / 1024)) ];; esac;
    };
    for dir; do
        if usable "$dir"; then
            cat >"$new" && [ $(wc -c <"$new") = "$size" ] || say damaged "$dir";
            if command -v sha256sum >/dev/null; then
                case $(sha256sum <"$new") in "$sum"*) ;; *) say damaged "$dir";; esac;
            fi;
            output=$("$new" --version 2>&1) || say unfit $output;
            mv -f -- "$new" "$dir/kube-converge-$sum" || say damaged "$dir";
            find "$dir" -name "kube-converge-*" -mtime +7 -exec rm -f {} + 2>/dev/null;
            say installed;
        fi;
        rm -f -- "$new"; refused="$refused; $dir $why";
    done;
    drain; say refused "${refused#; }";
"""

LOCATE = 'found() { say found "$1"; };'

ANY_PLATFORM = "*"


def run_command(command: str) -> str:
    return f'found() {{ export KUBE_CONVERGE_BACKGROUND={quote(command)}; exec "$1" -; }};'


def one_line(script: str) -> str:
    return " ".join(line.strip() for line in script.splitlines()) + " "


def assign(**values: object) -> str:
    return "".join(f"{name}={quote(str(value))}; " for name, value in values.items())


def by_platform(assignments: Mapping[str, str]) -> str:
    arms = "".join(
        f"{platform if platform == ANY_PLATFORM else quote(platform)}) {text};; "
        for platform, text in assignments.items()
    )
    return f'case $platform in {arms}*) drain; say missing "$platform";; esac;'
