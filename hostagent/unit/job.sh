# Runs one of the user's commands in its scope. host/systemd/scopes.py starts it, and prepares the job's folder.
# Standard output stays open for exactly as long as this script runs, and standard input gives the word to begin.
set -- "$HOSTAGENT_JOB_FOLDER" "$HOSTAGENT_JOB_COMMAND"
unset HOSTAGENT_JOB_FOLDER HOSTAGENT_JOB_COMMAND
echo ready
read -r HOSTAGENT_JOB_WORD || exit
/bin/sh -c "$2" <"$1/input" >/dev/null
# The file is written in place, which works in a full folder too.
echo $? 1<>"$1/status"
