# shellcheck shell=bash
# Completes mpiwhy's commands and options. The options come from each command's --help.

_mpiwhy_values() {
    case $1 in
    --kill) echo never timeout certain ;;
    --state) echo auto mapped buffered ;;
    --format | -f) echo text json html dot ;;
    --color | --colour) echo auto always never ;;
    esac
}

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
            grep -oE -- '--[a-z][a-z-]+=?') --help"
    else
        choices=$(_mpiwhy_values "$option")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    if [[ ${COMPREPLY[0]-} == *= ]]; then
        compopt -o nospace 2>/dev/null
    fi
}

complete -o default -F _mpiwhy mpiwhy
