"""A stand-in for `gh` that needs no download. tests/support/github.py has the real one, with a mock GitHub.

`pr create` prints the new pull request's address, and `api graphql` answers a watch's query for that pull request. The
words in the state file say what has happened to it: PENDING, FAILED or PASSED for its check, CHANGES for a review,
STRANGER for a comment, CONFLICT, and MERGED or CLOSED. With LOGGED_OUT, every query fails as gh 2.23 does.
"""

URL = "https://github.com/example/widgets/pull/546"
KEY = "example/widgets#546"
STATE_FILE = "gh-state"  # in the home

SCRIPT = f"""
now=$(date -u +%FT%TZ) words=$(cat "$HOME/{STATE_FILE}" 2>/dev/null)
has() {{ case $words in *"$1"*) printf %s "$2" ;; *) printf %s "$3" ;; esac; }}
said() {{
    printf '{{"id":"%s","body":"Hm.","url":"{URL}#%s","createdAt":"%s","viewerDidAuthor":false,' "$1" "$1" "$now"
    printf '"authorAssociation":"NONE","author":{{"__typename":"User","login":"%s"}}%s}}' "$2" "$3"
}}
case "$*" in
"pr create"*)
    echo "Creating pull request for fix into main in example/widgets" >&2
    printf OPEN >"$HOME/{STATE_FILE}"
    echo "$now $(git rev-parse HEAD 2>/dev/null || echo aaaa)" >"$HOME/gh-created"
    echo {URL} ;;
"pr view"*"--json url") echo '{{"url":"{URL}"}}' ;;
"api "*/permission) printf 'HTTP/2.0 200 OK\\n\\n{{"permission":"read"}}' ;;
"api "*graphql*)
    if [ "$words" = LOGGED_OUT ]; then
        echo "To get started with GitHub CLI, please run:  gh auth login" >&2
        exit 4
    fi
    created=2020-01-01T00:00:00Z head=aaaa
    [ ! -e "$HOME/gh-created" ] || read -r created head <"$HOME/gh-created"
    page='"pageInfo":{{"hasPreviousPage":false,"hasNextPage":false}}'
    result=$(has FAILED FAILURE "$(has PASSED SUCCESS PENDING)")
    pull=$(cat <<END
{{"state":"$(has MERGED MERGED "$(has CLOSED CLOSED OPEN)")","headRefOid":"$head","createdAt":"$created",
"viewerDidAuthor":true,"isDraft":false,"mergeable":"$(has CONFLICT CONFLICTING MERGEABLE)","reviewDecision":null,
"commits":{{"nodes":[{{"commit":{{"oid":"$head","statusCheckRollup":{{"contexts":{{$page,
"nodes":[{{"context":"tests","state":"$result"}}]}}}}}}}}]}},"reviewThreads":{{"nodes":[]}},
"reviews":{{$page,"nodes":[$(has CHANGES "$(said pullrequestreview-1 reviewer \\
    ',"state":"CHANGES_REQUESTED","authorCanPushToRepository":true')")]}},
"comments":{{$page,"nodes":[$(has STRANGER "$(said issuecomment-1 stranger)")]}}}}
END
)
    printf 'HTTP/2.0 200 OK\\n\\n{{"data":{{'
    for alias in $(grep -o '^p[0-9]*'); do printf '"%s":{{"pullRequest":%s}},' "$alias" "$pull"; done
    echo '"rateLimit":{{"cost":1}}}}}}' ;;
*) exit 1 ;;
esac
"""
