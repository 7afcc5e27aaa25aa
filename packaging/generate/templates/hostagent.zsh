#compdef hostagent

_hostagent_files() { _files "$@" }
_hostagent_directories() { _directories "$@" }
_hostagent_users() { _users "$@" }
_hostagent_hosts() { _sequence _ssh_hosts }
_hostagent_sessions() { _hostagent_known sessions name ls }
_hostagent_leases() { _hostagent_known leases key lease ls }

# Offers the values of a key in a verb's JSON.
_hostagent_known() {
  local expl
  local -a found
  [[ -n $remote ]] && return 1
  found=(${(f)"$(hostagent $argv[3,-1] --json 2>/dev/null | grep -oE "\"$2\": ?\"[^\"\\]+\"" | cut -d'"' -f4)"})
  _wanted $1 expl $1 compadd -a found
}

# This adds what shtab leaves out: the command that follows --, and --option=VALUE.
local remote=${(M)words[2]:#-H} dashes=$words[(i)--]
if (( dashes < CURRENT )); then
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
  return
elif compset -P 1 '--[^=]##='; then
  words[CURRENT]=("${words[CURRENT]%%=*}" "${words[CURRENT]#*=}")
  (( CURRENT += 1 ))
fi

@VERBS@
