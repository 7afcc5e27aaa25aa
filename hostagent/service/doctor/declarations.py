"""doctor's check of the agents that the user has declared."""

import os
from collections.abc import Sequence

from hostagent import agents
from hostagent.model.record import Record
from hostagent.service.doctor.findings import Finding, Findings


def examine(found: Sequence[Record]) -> Findings:
    """Report every mistake of every declaration, and each file that is not read because of its name."""
    used = {record.spec.backend for record in found if record.spec.is_agent}
    own = sorted({*agents.names(), *used} - {*agents.AGENTS})
    for name in own:
        declaration = agents.agent(name).declaration
        if trouble := declaration.trouble:
            *first, last = trouble.problems
            yield from (*(Finding("failed", problem) for problem in first), Finding("failed", last, trouble.hint))
        else:
            yield Finding("ok", f"{name} in {declaration.path}")
    for file in agents.own_files():
        stem, ending = os.path.splitext(file)
        if ending.lower() in (".yaml", ".yml") and not (ending == ".yaml" and stem in own):
            fix = "name it NAME.yaml, in lower-case letters, digits, _ and -, with a NAME that is not built in"
            yield Finding("warning", f"{agents.own_folder()}/{file} is not read", fix)
