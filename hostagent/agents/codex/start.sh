# What a Codex session's pane runs: start.sh PROGRAM [ARGUMENT...]. It ends by executing Codex's terminal interface.
#
# What it starts first therefore descends from the pane's program, as hooks must, and ends with the run's unit.
# These files in the run's folder are its own:
#
#   relay        a FIFO; a line in it says that a lease verb in Codex's sandbox waits to be run (cli/sandbox.py)
#   commands.sh  from the launch, if the run is to have an app-server: the functions `server`, `client` and `alone`
#   server.pid   the leader of the app-server's process group
#   server.sock  its socket, or a link to that
#   connected    nothing; the terminal interface depends on the app-server
#   no-channel   why the run has no app-server after all

{
    command -p mkfifo -m 600 "$HOSTAGENT_RUN/relay" && while read -r _; do
        "$HOSTAGENT_PYTHON" -E -P "$HOSTAGENT_PACKAGE/entry.py" cli --relay </dev/null
    done <>"$HOSTAGENT_RUN/relay"
} >/dev/null 2>&1 &

[ -e "$HOSTAGENT_RUN/commands.sh" ] || exec "$@"
. "$HOSTAGENT_RUN/commands.sh"

{
    # Without a limit, timeout only gives the app-server a process group, and the signals that a background job ignores.
    server /usr/bin/timeout 0 "$@" &
    pid=$! signal=KILL
    trap 'signal=TERM' HUP TERM
    echo $pid >"$HOSTAGENT_RUN/server.pid"
    wait $pid
    status=$?
    # After SIGTERM the app-server would first finish its turn. Under Node 20 it is the child of a launcher.
    kill -s KILL -- -$pid
    trap '' HUP TERM
    socket=$(command -p readlink "$HOSTAGENT_RUN/server.sock") && command -p rm -f "$socket" "$socket.lock"
    [ -s "$HOSTAGENT_RUN/no-channel" ] ||
        printf %s "Codex's app-server has ended with status $status" >"$HOSTAGENT_RUN/no-channel"
    # The terminal interface would try to reconnect for ever. A run that has died is resumed.
    [ ! -e "$HOSTAGENT_RUN/connected" ] || kill -s $signal $$
} >/dev/null 2>&1 &

HOSTAGENT_TRIES=0
until [ -S "$HOSTAGENT_RUN/server.sock" ] || [ -e "$HOSTAGENT_RUN/no-channel" ]; do
    if [ "$((HOSTAGENT_TRIES += 1))" -le 50 ]; then
        command -p sleep 0.02
    elif [ $HOSTAGENT_TRIES -le 200 ]; then
        command -p sleep 0.1
    else
        printf %s "Codex's app-server did not open its socket in time" >"$HOSTAGENT_RUN/no-channel"
        kill $!
        break
    fi
done
if [ -S "$HOSTAGENT_RUN/server.sock" ] && [ ! -e "$HOSTAGENT_RUN/no-channel" ]; then
    true >"$HOSTAGENT_RUN/connected"
    [ -e "$HOSTAGENT_RUN/no-channel" ] || client "$@"
fi
alone "$@"
