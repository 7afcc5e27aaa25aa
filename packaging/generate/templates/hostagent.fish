# fish completion for hostagent

# Succeeds if the command line has got as far as this command, such as "lease take", and no further.
function __hostagent_at
    set -l command
    set -l words (commandline -opc)[2..]
    contains -- -- $words; and return 1
    test "$words[1]" = -H; and set words $words[3..]
    for word in $words
        contains -- (string join ' ' -- $command $word) $__hostagent_commands; or break
        set -a command $word
    end
    test "$command" = "$argv"
end

# Prints the values of a key in a verb's JSON.
function __hostagent_known
    contains -- -H (commandline -opc); and return
    hostagent $argv[2..] --json 2>/dev/null | grep -oE '"'$argv[1]'": ?"[^"\\]+"' | cut -d'"' -f4
end

function __hostagent_offer
    switch $argv[1]
        case directories; __fish_complete_directories (commandline -ct | string replace -r -- '^--[^=]*=' '')
        case files; __fish_complete_path (commandline -ct | string replace -r -- '^--[^=]*=' '')
        case hosts; __fish_complete_list , __fish_print_hostnames
        case leases; __hostagent_known key lease ls
        case sessions; __hostagent_known name ls
        case users; __fish_complete_users
    end
end

complete -c hostagent -f
complete -c hostagent -n 'contains -- -- (commandline -opc)' -F -a '(__fish_complete_command)'
@VERBS@
