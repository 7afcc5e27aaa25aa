"""Takes one account's questions as JSON on standard input, and writes a line for each answer into the named file.

It is run by its path, with the environment of a session of that account.
"""

import json
import os
import sys


def main(path: str) -> None:
    from hostagent.forges import checkouts, command, gitea, github
    from hostagent.model.forges import Ask, address
    from hostagent.model.values import as_json

    request = json.load(sys.stdin)
    asks, timeout = [Ask(*fields) for fields in request["asks"]], request["timeout"]
    if asks[0].command:
        looks = command.look(asks, timeout)
    else:
        looks = (github.look if address(asks[0].url).forge == "github" else gitea.look)(asks, timeout)
    with open(path, "w") as answers:
        for ask, look in zip(asks, looks, strict=True):
            if look.own and not ask.key and look.created_wall >= ask.since_wall - 1:
                look = look._replace(made_in=checkouts.committed_in(look.head, request["directories"], timeout))
            print(json.dumps(as_json(look)), file=answers)


if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__)))))
    main(sys.argv[1])
