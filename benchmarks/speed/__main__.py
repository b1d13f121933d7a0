"""What scripts/benchmark runs. arguments.py says what it does."""

from .arguments import parse
from .build import build

arguments = parse()
if not arguments.built:
    build(arguments.device, arguments.cases, arguments.only, arguments.against)
if arguments.build:
    print(*(case.name for case in arguments.cases), sep="\n")
else:
    from .compare import compare  # only now, so that --help and --build need no NumPy

    compare(arguments)
