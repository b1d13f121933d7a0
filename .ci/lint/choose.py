"""Chooses what clang-tidy reads, and fails if a tracked source has no compile command.

    choose.py BUILD SOURCE...

Prints the files to lint: the units in BUILD/units, then each source that no unit includes. A file
may be compiled many times, so BUILD/chosen/compile_commands.json gets its first command alone.
"""

import json
import re
import sys
from pathlib import Path


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    commands: dict[Path, dict[str, str]] = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        commands.setdefault(Path(command["file"]).resolve(), command)

    units = [file for file in commands if file.parent == build / "units"]
    in_units = {
        Path(name).resolve()
        for unit in units
        for name in re.findall(r'#include "(.+)"', unit.read_text())
    }
    sources = [Path(name).resolve() for name in sys.argv[2:]]
    files = units + [source for source in sources if source not in in_units]
    if missing := [str(file) for file in files if file not in commands]:
        sys.exit(f"add these to a CMake target, or to .ci/lint/CMakeLists.txt: {' '.join(missing)}")

    (build / "chosen").mkdir(exist_ok=True)
    chosen = [commands[file] for file in files]
    (build / "chosen/compile_commands.json").write_text(json.dumps(chosen, indent=2))
    print(*files, sep="\n")


if __name__ == "__main__":
    main()
