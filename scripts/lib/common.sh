# shellcheck shell=bash
# Helpers for all scripts. Messages go to standard error, and results to standard output.

repo=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cache_dir=$(realpath -m "${DVPNODE_CACHE_DIR:-/var/cache/dvpnode-dev}")
# shellcheck disable=SC2034 # For the scripts that source this.
readonly repo cache_dir

# An ordinary user's PATH on Debian lacks the administrator's tools.
[[ :$PATH: == *:/usr/sbin:* ]] || PATH+=:/usr/sbin:/sbin

say() {
    printf '%s: %s\n' "${program:-${0##*/}}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

usage() {
    printf 'usage: %s\n' "$*" >&2
    exit 2
}

# show_log FILE [LINES]
show_log() {
    say "the end of ${1##*/}:"
    tail -n "${2:-40}" "$1" >&2 || true
}

# become_root ARGUMENT...: starts the script again through sudo, unless it is root already.
become_root() {
    ((EUID != 0)) || return 0
    command -v sudo >/dev/null || die "this needs root, and sudo is not installed"
    # sudo resets PATH even when it keeps the rest.
    exec sudo --preserve-env env "PATH=$PATH" "$0" "$@"
}

# wait_for SECONDS COMMAND...: fails if the command has not succeeded by then.
wait_for() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS <= deadline)) || return 1
        sleep 0.05
    done
}

has_ended() {
    ! kill -0 "$1" 2>/dev/null
}

# wait_through_traps PID: returns the child's status. A plain `wait` returns at the first trap.
wait_through_traps() {
    until has_ended "$1"; do
        wait "$1" || true
    done 2>/dev/null
    wait "$1" 2>/dev/null
}
