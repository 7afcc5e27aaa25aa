# bash completion for hostagent

@VERBS@

# shtab calls these with the word that is being completed.
_hostagent_files() { compgen -f -- "$1"; }
_hostagent_directories() { compgen -d -- "$1"; }
_hostagent_users() { compgen -u -- "$1"; }
_hostagent_sessions() { _hostagent_known "$1" name ls; }
_hostagent_leases() { _hostagent_known "$1" key lease ls; }

_hostagent_hosts() {
    local IFS=$' \t\n' COMPREPLY=()
    _known_hosts_real -a -p "${1%"${1##*,}"}" -- "${1##*,}"
    ((${#COMPREPLY[@]})) && printf '%s\n' "${COMPREPLY[@]}"
}

# Prints the values of a key in a verb's JSON. compgen expands its words, so only plain ones get through.
_hostagent_known() {
    [[ ${COMP_WORDS[1]} == -H ]] && return
    compgen -W "$(hostagent "${@:3}" --json 2>/dev/null | grep -oE "\"$2\": ?\"[[:alnum:]_./#@-]+\"" | cut -d'"' -f4)" -- "$1"
}

# Adds what shtab leaves out: --option=VALUE, and the command that follows --.
_hostagent() {
    local cur=${COMP_WORDS[COMP_CWORD]} words=() word
    for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
        [[ $word == = ]] || words+=("$word") # bash splits --agent=claude in three
    done
    if [[ ${words[-1]} == -- ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$cur")
    elif [[ " ${words[*]} " == *" -- "* ]]; then
        mapfile -t COMPREPLY < <(compgen -f -- "$cur")
        compopt -o filenames
    else
        local COMP_WORDS=("${words[@]}" "${cur#=}") COMP_CWORD=${#words[@]}
        # shtab 1.5 and 1.7 would set these in the user's shell.
        local prefix word_index pos_only sub_parsers current_option_strings completed_positional_actions
        local current_action{,_compgen,_choices,_nargs,_args_start_index,_is_positional}
        _shtab_hostagent
        if [[ ${current_action_choices-} && $cur != -* ]]; then # shtab 1.5.5 offers only the first choice
            word="${current_action}_choices[*]"
            mapfile -t COMPREPLY < <(compgen -W "${!word}" -- "${cur#=}")
        fi
        [[ ${current_action_compgen-} == _hostagent_@(files|directories) ]] && compopt -o filenames
    fi
    return 0
}

complete -r hostagent
complete -F _hostagent hostagent
