"""A stand-in for `gh`. As its manual says, `pr create` prints the new pull request's URL, and `pr view --json FIELDS`
prints an object of those fields, in which `state` is OPEN, CLOSED or MERGED.

The state file may instead name a fault. LOGGED_OUT and RATE_LIMITED fail as gh 2.23 does, and SILENT without a word.
With NOTICE, the pull request is open and gh also writes to standard error.
"""

URL = "https://github.com/example/widgets/pull/546"
KEY = "example/widgets#546"
STATE_FILE = "gh-state"  # in the home

SCRIPT = f"""
case "$1 $2" in
"pr create")
    echo "Creating pull request for fix into main in example/widgets" >&2
    printf OPEN >"$HOME/{STATE_FILE}"
    echo {URL} ;;
"pr view")
    read -r state 2>/dev/null <"$HOME/{STATE_FILE}"
    case $state in
    LOGGED_OUT)
        echo "To get started with GitHub CLI, please run:  gh auth login" >&2
        echo "Alternatively, populate the GH_TOKEN environment variable with a GitHub API authentication token." >&2
        exit 4 ;;
    RATE_LIMITED) echo "GraphQL: API rate limit already exceeded for user ID 1." >&2; exit 1 ;;
    SILENT) exit 1 ;;
    NOTICE) printf '\\n\\nA new release of gh is available: 2.23.0 → 2.102.0\\n' >&2; state=OPEN ;;
    esac
    case "$*" in
    *"--json state") printf '{{"state":"%s"}}\\n' "$state" ;;
    *"--json url") echo '{{"url":"{URL}"}}' ;;
    *) exit 1 ;;
    esac ;;
*) exit 1 ;;
esac
"""
