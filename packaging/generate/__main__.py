"""Write the man page and the completions into a folder: PYTHONPATH=. python3 packaging/generate FOLDER"""

import os
import sys
import time
from pathlib import Path

import completions
import manpage
from hostagent import __version__

RENDERERS = {
    "hostagent.1": manpage.verbs,
    "hostagent.bash": completions.bash,
    "hostagent.fish": completions.fish,
    "hostagent.zsh": completions.zsh,
}


def main(folder: Path) -> None:
    date = time.strftime("%Y-%m-%d", time.gmtime(float(os.environ.get("SOURCE_DATE_EPOCH", time.time()))))
    folder.mkdir(parents=True, exist_ok=True)
    for name, render in RENDERERS.items():
        template = (Path(__file__).parent / "templates" / name).read_text()
        text = template.replace("@VERSION@", __version__).replace("@DATE@", date).replace("@VERBS@", render())
        (folder / name).write_text(text)


main(Path(sys.argv[1]))
