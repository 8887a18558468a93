#compdef cordon
# Completion of cordon for zsh. The subcommands and options come from its --help.
_cordon() {
    local program=${words[1]} previous=${words[CURRENT-1]} end=${words[(ie)--]}
    local -a choices
    if ((end < CURRENT)); then
        shift $end words
        ((CURRENT -= end))
        _normal
        return
    elif ((CURRENT == 2)); then
        choices=($($program --help | sed -n 's/^  cordon \([-a-z]*\).*/\1/p'))
    elif [[ $PREFIX = -* ]]; then
        choices=(--help $($program ${words[2]} --help 2>/dev/null | grep -oE -- '--[a-z][-a-z]+'))
    elif [[ $previous =~ '^[-a-z]+$' ]]; then
        choices=($($program --help | sed -nE "s/.* $previous ([-a-z]+(\|[-a-z]+)+).*/\1/p" | tr '|' ' '))
    fi
    if (($#choices)); then compadd -a choices; else _files; fi
}
if [[ ${funcstack[1]} = _cordon ]]; then _cordon; else compdef _cordon cordon; fi
