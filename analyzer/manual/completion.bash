# shellcheck shell=bash
# Bash completion for collscope. The build appends _collscope_words, which prints the commands, or
# a command's options as --NAME or --NAME=ARGUMENT.

# Prints the argument of option $2 of command $1, if it takes one.
_collscope_argument() {
    local word
    for word in $(_collscope_words "$1"); do
        [[ $word != "$2="* ]] || echo "${word#*=}"
    done
}

_collscope_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_collscope_files() {
    compopt -o default 2>/dev/null
}

# True if an earlier word is the program of `run`; what follows that is not ours.
_collscope_past_program() {
    local i
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -* ]] || return 0
        if [[ $(_collscope_argument run "${COMP_WORDS[i]}") ]]; then
            [[ ${COMP_WORDS[++i]} != = ]] || ((++i))
        fi
    done
    return 1
}

_collscope() {
    local command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} at=$((COMP_CWORD - 1))
    local argument options
    COMPREPLY=()
    # Bash cuts --format=png into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ ${COMP_WORDS[at]} == = ]]; then
        ((at--))
    fi
    argument=$(_collscope_argument "$command" "${COMP_WORDS[at]}")

    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _collscope_offer -W "$(_collscope_words '')" -- "$word"
    elif [[ $command == run ]] && _collscope_past_program; then
        _collscope_files
    elif [[ $argument == *'|'* ]]; then
        _collscope_offer -W "${argument//|/ }" -- "$word"
    elif [[ $argument ]]; then
        case $argument in FILE | FOLDER | DIR | OUT | TRACE) _collscope_files ;; esac
    elif [[ $word == -* ]]; then
        read -ra options < <(_collscope_words "$command")
        _collscope_offer -W "${options[*]%%=*}" -- "$word"
    elif [[ $command == run && $word && $word != */* ]]; then
        _collscope_offer -c -- "$word"
    else
        _collscope_files
    fi
}
complete -F _collscope collscope
