# shellcheck shell=bash
# Completion of cordon for bash. The subcommands and options come from its --help.
_cordon() {
    local word=$2 previous=$3 subcommand=${COMP_WORDS[1]} choices index
    for ((index = 2; index < COMP_CWORD; index++)); do
        if [ "${COMP_WORDS[index]}" = -- ]; then
            ((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
    done
    if ((COMP_CWORD == 1)); then
        choices=$("$1" --help | sed -n 's/^  cordon \([-a-z]*\).*/\1/p')
    elif [[ $word = -* ]]; then
        choices="--help $("$1" "$subcommand" --help 2>/dev/null | grep -oE -- '--[a-z][-a-z]+')"
    elif [[ $previous =~ ^[-a-z]+$ ]]; then
        choices=$("$1" --help | sed -nE "s/.* $previous ([-a-z]+(\|[-a-z]+)+).*/\1/p" | tr '|' ' ')
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word" | sort -u)
}
complete -o default -F _cordon cordon
