#compdef dvpnode
# cli/complete.h describes the arguments and output of `dvpnode __complete`.

local line candidate description
local -a finished partial
local -a typed=("${(@)words[2,CURRENT-1]}" "$PREFIX" "${(@)words[CURRENT+1,-1]}")

for line in ${(f)"$(${~${(Q)words[1]}} __complete $((CURRENT - 1)) "${typed[@]}" 2>/dev/null)"}; do
    if [[ $line == :files ]]; then
        compset -P 1 '-*=' || compset -P '-[^-]'
        _files
        return
    fi
    candidate=${line%%$'\t'*} description=${line#*$'\t'}
    if [[ $candidate == *' ' ]]; then
        finished+=("${candidate% }${description:+:$description}")
    else
        partial+=("$candidate${description:+:$description}")
    fi
done

_describe dvpnode finished -- partial -S ''
