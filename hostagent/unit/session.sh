#!/bin/sh
# What hostagent-session@NAME.service runs: session.sh STEP NAME. host/rundir.py describes the files.
#
# A run that the watchdog has just laid out starts without Python, which would double the cost of a restore.
# Any other start lays out its own, with the same code.

# Of those who want to start or void a run, only the first can create its claim.
claim() {
    HOSTAGENT_RUN=$XDG_RUNTIME_DIR/hostagent/runs/$1
    read -r HOSTAGENT_LINE </proc/self/stat
    printf '%s\n%s\n' "$INVOCATION_ID" "$HOSTAGENT_LINE" >"$HOSTAGENT_RUN/claim"
}

# For the steps after the start: the run that it claimed.
find_run() {
    read -r run <"$XDG_RUNTIME_DIR/hostagent/$1.run" || exit 0
    run=$XDG_RUNTIME_DIR/hostagent/runs/$run
    socket=$XDG_RUNTIME_DIR/hostagent/$1.sock
}

# Name the processes that a command has left running. They get a second to end, as a `tee` at the end of a pipe needs.
list_children() {
    while read -r line; do
        case $line in 0::*) cgroup=${line#0::} ;; esac
    done </proc/self/cgroup
    [ -e /sys/fs/cgroup/cgroup.procs ] || cgroup=/unified$cgroup
    for pause in 0.01 0.09 0.3 0.6 0; do
        while read -r pid; do
            [ "$pid" != $$ ] && [ "$pid" != "$PPID" ] && read -r line <"/proc/$pid/stat" || continue
            set -- ${line##*\) }
            # Another pane has a terminal of its own, and the unit's own steps lack the variable.
            [ "$4" = $$ ] || { [ "$5" = 0 ] && command -p grep -qz ^HOSTAGENT_RUN= "/proc/$pid/environ"; } || continue
            line=${line#* \(}
            printf '%s\n' "${line%\) *}"
        done <"/sys/fs/cgroup$cgroup/cgroup.procs" >"$HOSTAGENT_RUN/children" 2>/dev/null
        [ -s "$HOSTAGENT_RUN/children" ] || break
        command -p sleep $pause
    done
}

case $1 in
start)
    [ ! -s "$XDG_RUNTIME_DIR/hostagent/$2.stop" ] || : >"$XDG_RUNTIME_DIR/hostagent/$2.stop"
    { read -r HOSTAGENT_LINE <"$XDG_RUNTIME_DIR/hostagent/$2.next"; } 2>/dev/null || HOSTAGENT_LINE=
    # The watchdog starts the unit of a session that has failed, so that the unit fails too and says why.
    if [ "$HOSTAGENT_LINE" = failed ]; then
        : >"$XDG_RUNTIME_DIR/hostagent/$2.next"
        exec "$HOSTAGENT_PYTHON" -E -P "$HOSTAGENT_PACKAGE/entry.py" fail "$2"
    fi
    set -C
    { [ -n "$HOSTAGENT_LINE" ] && claim "$HOSTAGENT_LINE"; } 2>/dev/null ||
        { HOSTAGENT_LINE=$("$HOSTAGENT_PYTHON" -E -P "$HOSTAGENT_PACKAGE/entry.py" launch "$2") &&
            claim "$HOSTAGENT_LINE"; } || exit 1
    echo "${HOSTAGENT_RUN##*/}" >|"$XDG_RUNTIME_DIR/hostagent/$2.run" || exit 1
    # The manager's SSH agent may have changed since the watchdog started.
    [ ! -S "$SSH_AUTH_SOCK" ] || [ "$SSH_AUTH_SOCK" -ef "$HOSTAGENT_RUN/agent.usual" ] ||
        command -p ln -sfn "$SSH_AUTH_SOCK" "$HOSTAGENT_RUN/agent.usual"
    set -- "$HOSTAGENT_TMUX" -D -u -S "$XDG_RUNTIME_DIR/hostagent/$2.sock" -f "$HOSTAGENT_PACKAGE/unit/tmux.conf"
    . "$HOSTAGENT_RUN/env.sh"
    : >|"$HOSTAGENT_RUN/env.sh"
    # With a bus, tmux 3.5 moves each pane into a scope of its own, outside this unit. tmux.conf gives it back to them.
    export HOSTAGENT_RUN HOSTAGENT_BUS="${DBUS_SESSION_BUS_ADDRESS:-unix:path=$XDG_RUNTIME_DIR/bus}"
    export DBUS_SESSION_BUS_ADDRESS=unix:path=/dev/null
    exec "$@"
    ;;
started)
    # tmux -D reads its configuration, and so starts the program, only when a first client connects.
    socket=$XDG_RUNTIME_DIR/hostagent/$2.sock
    tries=0
    until [ -S "$socket" ] && "$HOSTAGENT_TMUX" -N -S "$socket" start-server 2>/dev/null; do
        kill -0 "$MAINPID" 2>/dev/null || exit 0
        # A start by hand is still laying out its run, and should not have to share the processor with this loop.
        if [ "$((tries += 1))" -le 20 ]; then sleep 0.005; else sleep 0.05; fi
    done
    find_run "$2"
    # The program is running by now, and does not depend on this.
    [ ! -e "$run/layout" ] || "$HOSTAGENT_PYTHON" -E -P "$HOSTAGENT_PACKAGE/entry.py" restore "$2" || :
    ;;
pane)
    # tmux can lose a pane's exit status, so this shell stays to record it. It survives Ctrl-C and still passes it on.
    trap 'true >"$HOSTAGENT_RUN/interrupted"' INT QUIT
    [ ! -e "$HOSTAGENT_RUN/replay" ] || command -p cat "$HOSTAGENT_RUN/replay"
    (
        read -r HOSTAGENT_LINE </proc/self/stat
        printf '%s\n' "$HOSTAGENT_LINE" >"$HOSTAGENT_RUN/program" || exit 1
        . "$HOSTAGENT_RUN/command.sh"
    )
    status=$?
    echo $status >"$HOSTAGENT_RUN/status"
    [ $status != 0 ] || [ ! -e "$HOSTAGENT_RUN/children" ] || list_children
    # The server ends when this pane does. It has read all the output once it has read this mark, which sets pane_path.
    printf '\030\033]7;over\033\\'
    dump='source-file "$HOSTAGENT_PACKAGE/unit/snapshot.conf"'
    seen='#{==:#{pane_path},over}'
    for ready in "$seen" "$seen" "$seen" "$seen" "$seen" "$seen" "$seen" 1; do
        "/proc/$PPID/exe" -N -u if-shell -F -t %0 "$ready" "$dump" >"$HOSTAGENT_RUN/dump.ended"
        [ ! -s "$HOSTAGENT_RUN/dump.ended" ] || break
    done
    ;;
keys)
    # A key is about to reach the agent: see service/modes.py. A reader may take a mark away while the disk is slow.
    umask 077
    mark=$HOSTAGENT_MARK.$$
    folder=${mark%/*}
    session=${folder%/*}
    [ -d "$folder" ] || command -p mkdir -p "$folder"
    until [ -e "$mark" ]; do
        true >"$mark" && command -p timeout 4 sync "$mark" "$folder" "$session" "${session%/*}" || break
    done
    wake=${HOSTAGENT_RUN%/runs/*}/watchdog.wake
    [ ! -p "$wake" ] || echo "${session##*/}" 1<>"$wake"
    ;;
stop)
    # Without a main process the run has ended by itself.
    [ -n "$MAINPID" ] && find_run "$2" || exit 0
    echo "$MANAGERPID ${run##*/}" >"$XDG_RUNTIME_DIR/hostagent/$2.stop"
    # Until the program has started, its old text is not back yet.
    [ -e "$run/program" ] || exit 0
    command -p timeout -k 1 5 "/proc/$MAINPID/exe" -N -u -S "$socket" \
        source-file "$HOSTAGENT_PACKAGE/unit/snapshot.conf" >"$run/dump.stopped" || :
    ;;
finish)
    run=
    { read -r run <"$XDG_RUNTIME_DIR/hostagent/$2.run"; } 2>/dev/null
    command -p rm -f "$XDG_RUNTIME_DIR/hostagent/$2.run" "$XDG_RUNTIME_DIR/hostagent/$2.sock"
    # Any other result may mean that a process would not die, which only ExecStopPost can see.
    [ "$SERVICE_RESULT" = success ] && [ -e "$XDG_RUNTIME_DIR/hostagent/runs/$run/expected" ] && exit 0
    exec "$HOSTAGENT_PYTHON" -E -P "$HOSTAGENT_PACKAGE/entry.py" finish "$2"
    ;;
standby)
    # This is the ExecStop of hostagent-standby@NAME.service. While the session's unit is up, that unit hears a stop.
    [ ! -e "$XDG_RUNTIME_DIR/hostagent/$2.run" ] && [ "$(systemctl --user is-system-running)" != stopping ] || exit 0
    exec "$HOSTAGENT_PYTHON" -E -P "$HOSTAGENT_PACKAGE/entry.py" standby "$2"
    ;;
esac
