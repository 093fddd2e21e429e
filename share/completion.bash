# shellcheck shell=bash
# Completes mpiwhy's commands, options and values, all from what --help prints.

_mpiwhy() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} choices at
    COMPREPLY=()
    for ((at = 2; at < COMP_CWORD; at++)); do
        [[ ${COMP_WORDS[at]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((at + 1))
        elif ((at + 1 == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
        fi
        return
    done

    # Bash makes three words of --name=value.
    [[ $word == = ]] && word=
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}

    if ((COMP_CWORD == 1)); then
        choices="$("$1" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p') --help --version"
    elif [[ $word == -* ]]; then
        choices="$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -E '^ +-' |
            grep -oE -- '--[a-z][a-z-]+=?')"
    else
        choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
            awk -F '[ ,=]+' -v option="${option/colour/color}" '/^ +-/ && /[|]/ &&
                ($2 == option || $3 == option) { gsub(/[|]/, " ", $NF); print $NF }')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    if [[ ${COMPREPLY[0]-} == *= ]]; then
        compopt -o nospace 2>/dev/null
    fi
}

complete -o default -F _mpiwhy mpiwhy
