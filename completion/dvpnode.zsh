#compdef dvpnode
# cli/complete.h says what `dvpnode __complete` takes and prints.

local line candidate description
local -a whole open
local -a typed=("${(@)words[2,CURRENT-1]}" "$PREFIX" "${(@)words[CURRENT+1,-1]}")

for line in ${(f)"$(${~${(Q)words[1]}} __complete $((CURRENT - 1)) "${typed[@]}" 2>/dev/null)"}; do
    if [[ $line == :files ]]; then
        compset -P 1 '-*=' || compset -P '-[^-]'
        _files
        return
    fi
    candidate=${line%%$'\t'*} description=${line#*$'\t'}
    if [[ $candidate == *' ' ]]; then
        whole+=("${candidate% }${description:+:$description}")
    else
        open+=("$candidate${description:+:$description}")
    fi
done

_describe dvpnode whole -- open -S ''
