# An agent's hook: hook.sh STORE WAKE SESSION RUN_FOLDER EVENT. It saves its standard input, unread, and wakes the watchdog.
#
# The agent waits for a hook. So this starts few processes, has a deadline, prints nothing and always exits 0.
# store/hooks.py describes the file.

exec >/dev/null 2>&1
umask 077
read -r line <"$4/program" || exit 0
program=${line%% *}

# A hook that does not descend from the pane's program comes from another pane, or has outlived its run.
heading=$5
pid=$PPID
while read -r line <"/proc/$pid/stat" || exit 0; do
    name=${line#* \(}
    heading="$heading
$pid ${name%\) *}"
    [ "$pid" != "$program" ] || break
    line=${line##*\) ? }
    pid=${line%% *}
done

read -r uptime line </proc/uptime
name=${4##*/}_${uptime}_$$
payload=$(command -p timeout 4 head -c 16777216) || exit 0
for file in "${1%/*}/hooks/$name" "${2%/*}/hooks/$name"; do
    printf '%s\n\n%s\n.\n' "$heading" "$payload" >"$file" && break
done
{
    [ ! -p "$2" ] || echo "$3" 1<>"$2"
    command -p sync "$file"
} </dev/null &
exit 0
