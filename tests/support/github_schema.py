"""Running GraphQL against the schema that GitHub publishes, with GitHub's limits and its formula for a query's cost."""

import functools
import json
import math
import sys

from tests.support import cache
from tests.support.commands import missing

SCHEMA = "@octokit/graphql-schema@16.0.0"
ENGINE = "graphql-core==3.3.2"  # Debian 12's is too old to read the schema
_EMPTY = {"Int": 0, "Float": 0, "Boolean": False}


class Refusal(Exception):
    """Stands in for an object that GitHub does not give. The arguments are the error's type and its message."""


def unavailable():
    return missing("npm")


@functools.cache
def load():
    """Install the schema and the engine on first use, and return both."""

    def build(folder):
        cache.build_step("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", folder, SCHEMA)
        cache.build_step(sys.executable, "-m", "pip", "install", "--target", folder / "python", ENGINE)

    folder = cache.build_once("github-schema", [SCHEMA, ENGINE], build)
    sys.path.insert(0, str(folder / "python"))
    import graphql

    published = json.loads((folder / "node_modules/@octokit/graphql-schema/schema.json").read_text())
    return graphql, graphql.build_client_schema(published.get("data", published), assume_valid=True)


def _page(items, first=None, last=None, after=None, before=None, **_):
    if (first or last or 0) > 100:
        raise Refusal("EXCESSIVE_PAGINATION", "Requesting more than 100 records on a connection exceeds the limit.")
    start, end = int(after or 0), int(before or len(items))
    end = min(end, start + (first or end))
    start = max(start, end - (last or end))
    info = {"hasPreviousPage": start > 0, "startCursor": start, "hasNextPage": end < len(items), "endCursor": end}
    return {"nodes": items[start:end], "totalCount": len(items), "pageInfo": info}


def _resolve(source, info, **arguments):
    """Give a field of a dictionary. A list stands for a connection, and a required field that is absent is empty."""
    graphql, _ = load()
    value, kind = source.get(info.field_name), graphql.get_named_type(info.return_type)
    value = value(**arguments) if callable(value) else value
    if kind.name.endswith("Connection") and not isinstance(value, Refusal):
        return _page(value or [], **arguments)
    if value is not None or not graphql.is_non_null_type(info.return_type):
        return value
    if graphql.is_list_type(info.return_type.of_type):
        return []
    if graphql.is_enum_type(kind):
        return next(iter(kind.values))
    return _EMPTY.get(kind.name, "") if graphql.is_leaf_type(kind) else {}


def _requests(selections, fragments, times=1):
    """Count the requests that a query's connections need if each is full."""
    total = 0
    for node in selections.selections if selections else ():
        inner = fragments[node.name.value] if node.kind == "fragment_spread" else node
        sizes = [x.value for x in getattr(node, "arguments", None) or () if x.name.value in ("first", "last")]
        size = int(getattr(sizes[0], "value", 100)) if sizes else 0
        total += (times if size else 0) + _requests(inner.selection_set, fragments, times * (size or 1))
    return total


def execute(root, query, variables):
    """Return GitHub's answer, the query's cost in points, and how the query departs from the schema."""
    graphql, schema = load()
    document = graphql.parse(query)
    if problems := [error.message for error in graphql.validate(schema, document)]:
        return {"errors": [{"message": problem} for problem in problems]}, 0, problems
    fragments = {x.name.value: x for x in document.definitions if x.kind == "fragment_definition"}
    (operation,) = (x for x in document.definitions if x.kind == "operation_definition")
    cost = max(math.floor(_requests(operation.selection_set, fragments) / 100 + 0.5), 1)
    root = root | {"rateLimit": {"cost": cost, "remaining": 4000}}
    result = graphql.execute_sync(schema, document, root, variable_values=variables, field_resolver=_resolve)
    errors = []
    for error in result.errors or ():
        if isinstance(refusal := error.original_error, Refusal):
            errors.append({"type": refusal.args[0], "path": error.path, "message": refusal.args[1]})
        else:
            problems.append(error.message)
    return {"data": result.data} | ({"errors": errors} if errors else {}), cost, problems
