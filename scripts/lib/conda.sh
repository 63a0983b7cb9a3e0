# shellcheck shell=bash
# Installs single-file programs from conda-forge.

# conda_install DIR "PROGRAM..." PACKAGE...: creates DIR atomically, with only those programs in it.
conda_install() (
    directory=$1 work=$1.work
    read -ra programs <<<"$2"
    shift 2
    umask 022
    mkdir -p "${directory%/*}"
    exec 9>"$directory.lock"
    flock 9
    [[ ! -x $directory/${programs[0]} ]] || exit 0

    trap 'rm -rf "$work"' EXIT
    rm -rf "$directory" "$work"
    mkdir -p "$work/bin"
    say "installing $*"
    if ! MAMBA_ROOT_PREFIX=$work/root micromamba create --yes --prefix "$work/env" --no-deps \
        -c conda-forge "$@" &>"$work/install.log"; then
        show_log "$work/install.log"
        die "could not install $*"
    fi
    install -m 755 "${programs[@]/#/$work/env/bin/}" "$work/bin"
    sync "$work"/bin/*
    mv "$work/bin" "$directory"
)
