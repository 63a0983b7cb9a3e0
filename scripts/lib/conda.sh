# shellcheck shell=bash
# Programs from conda-forge that are one file each.

# conda_install FOLDER "PROGRAM..." PACKAGE...: the folder appears whole, with only those programs.
conda_install() (
    folder=$1 work=$1.work
    read -ra programs <<<"$2"
    shift 2
    umask 022
    mkdir -p "${folder%/*}"
    exec 9>"$folder.lock"
    flock 9
    [[ ! -x $folder/${programs[0]} ]] || exit 0

    trap 'rm -rf "$work"' EXIT
    rm -rf "$folder" "$work"
    mkdir -p "$work/bin"
    say "installing $*"
    if ! MAMBA_ROOT_PREFIX=$work/root micromamba create --yes --prefix "$work/env" --no-deps \
        -c conda-forge "$@" &>"$work/install.log"; then
        show_log "$work/install.log"
        die "could not install $*"
    fi
    install -m 755 "${programs[@]/#/$work/env/bin/}" "$work/bin"
    sync "$work"/bin/*
    mv "$work/bin" "$folder"
)
