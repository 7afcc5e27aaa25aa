"""set."""

import argparse

from hostagent.cli import definition, output, waiting
from hostagent.cli.verbs import Verb
from hostagent.model.errors import BadInputError
from hostagent.model.session import Spec
from hostagent.service import definitions, reports, views
from hostagent.store import records


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "hostagent set NAME [OPTIONS] [-- ARGS]"
    parser.add_argument(
        "name",
        metavar="NAME",
        help="ARGS replace the agent's arguments or the command. A limit, group or file is unset with: off",
    )
    parser.add_argument("--unset-env", metavar="NAME", action="append", default=[], help="forget a stored variable")
    output.json_option(parser)
    definition.configure(parser)


def _changed(spec: Spec, arguments: argparse.Namespace) -> Spec:
    for name in arguments.unset_env:
        if name not in spec.env and name not in spec.inherited:
            raise BadInputError(
                f"it has no stored variable {name}", f"list them with: hostagent status {arguments.name}"
            )
    spec = spec._replace(
        env={k: v for k, v in spec.env.items() if k not in arguments.unset_env},
        inherited={k: v for k, v in spec.inherited.items() if k not in arguments.unset_env},
    )
    if (words := arguments.words) is not None:
        if not (words or spec.is_agent):
            raise BadInputError("there is no command after --", "give the whole new command")
        spec = (
            spec._replace(args=tuple(words))
            if spec.is_agent
            else spec._replace(program=words[0], args=tuple(words[1:]))
        )
    return definition.applied_to(spec, arguments)


def _set(arguments: argparse.Namespace) -> None:
    context, name = waiting.strict_context(), arguments.name
    before = records.named(context.db, name)
    try:
        definitions.check(context, name, _changed(before.spec, arguments))
        record = context.change(before.session.id, lambda x: definitions.redefine(x, _changed(x.spec, arguments)))
    except BadInputError as error:
        raise error.about(f"cannot change {name}") from None
    if arguments.unset_env or hasattr(arguments, "variables"):
        context.db.scrub()
    context.wake(record.session.id)
    if arguments.json:
        output.print_json(reports.session(context, views.look(context, [record])[0]))
    elif record.spec == before.spec:
        output.say(f"{name} is unchanged")
    else:
        output.say(
            f"{name} is changed"
            + (f" from its next run; to apply it now: hostagent restart {name}" if record.run else "")
        )


SET = Verb(
    _configure,
    _set,
    """hostagent set api -- --model opus
    hostagent set api --env ANTHROPIC_API_KEY --memory-max 2G
    hostagent set api --park-after off""",
    takes_command=True,
)
