# shellcheck shell=bash
# cli/complete.h describes the arguments and output of `dvpnode __complete`.

_dvpnode() {
    # shellcheck disable=SC2034 # _init_completion sets all four.
    local cur prev words cword candidate _
    _init_completion -n =: || return
    words[cword]=$cur
    # Readline replaces only what follows the last = or opening quote, which it passes as $2.
    local kept=${cur%"$2"}
    kept=${kept//[\"\']/}

    while IFS=$'\t' read -r candidate _; do
        if [[ $candidate == :files ]]; then
            compopt -o default
            return
        fi
        [[ $candidate == *' ' ]] || compopt -o nospace
        candidate=${candidate% }
        COMPREPLY+=("${candidate#"$kept"}")
    done < <("${1/#\~/$HOME}" __complete "$cword" "${words[@]:1}" 2>/dev/null)
}

complete -F _dvpnode dvpnode
