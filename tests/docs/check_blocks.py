"""Checks every block of code in Markdown pages.

    check_blocks.py OUTPUT_FOLDER PAGE... -- COMPILER [FLAG...]

The words after a block's opening fence say how:

    cpp               With `int main`, a program: it is built, and must exit with 0. Otherwise
                      statements, compiled in a function that sees the names in prelude.hpp.
    cpp file-scope    Declarations, compiled outside any function. Later blocks may use them.
    ANY from=PATH     Consecutive lines of that file, which other tests run. Indentation aside.
    sh                Commands, whose syntax is checked.
    text              Not code.

Any other block is an error, so that none is skipped.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

PRELUDE = Path(__file__).with_name("prelude.hpp").resolve()
FENCE = re.compile(r"[\s>]*(?:```+|~~~+)(.*)")
# Formulas are indented too, but have none of these.
INDENTED_CODE = re.compile(r"( {4}|\t)[^`]*(::|#include|\);)")


@dataclass
class Block:
    page: str
    first_line: int
    words: list[str]
    lines: list[str] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"{self.page}:{self.first_line}"

    @property
    def code(self) -> str:
        """With a directive that makes the compiler's messages point into the page."""
        return "\n".join([f'#line {self.first_line} "{self.page}"', *self.lines, ""])


def read_blocks(page: str) -> Iterator[Block]:
    block = None
    for number, line in enumerate(Path(page).read_text().splitlines(), 1):
        fence = FENCE.fullmatch(line)
        if block and fence:
            yield block
            block = None
        elif block:
            block.lines.append(line)
        elif fence:
            block = Block(page, number + 1, fence[1].split())
        elif INDENTED_CODE.match(line):
            sys.exit(f"{page}:{number}: indented C++, expected a fenced block")
    if block:
        sys.exit(f"{block.place}: this block is never closed")


def is_excerpt(block: Block, path: Path) -> bool:
    def without_indentation(lines: list[str]) -> str:
        return "".join(f"\n{line.strip()}" for line in lines) + "\n"

    source = path.read_text().splitlines() if path.is_file() else []
    return without_indentation(block.lines) in without_indentation(source)


def succeeds(*command: str | Path, text: str = "") -> bool:
    return subprocess.run(command, input=text, text=True).returncode == 0


def as_function(block: Block, number: int) -> str:
    """Its includes go before the function, and leave their lines empty."""
    includes = [line for line in block.lines if line.startswith("#include")]
    body = block.code
    for line in includes:
        body = body.replace(line, "")
    return "\n".join([*includes, f"void block_{number}() {{", body, "}"])


def check(blocks: list[Block], output: Path, compiler: list[str]) -> Iterator[str]:
    """Yields each fault."""
    fragments = [f'#include "{PRELUDE}"']
    for number, block in enumerate(blocks):
        match block.words:
            case [_, source] if source.startswith("from="):
                if not is_excerpt(block, Path(source.removeprefix("from="))):
                    yield f"{block.place}: these are not consecutive lines {source}"
            case ["cpp"] if "int main(" in block.code:
                program = output / f"program_{number}"
                if not succeeds(*compiler, "-x", "c++", "-", "-o", program, text=block.code):
                    yield f"{block.place}: this program doesn't build"
                elif not succeeds(program):
                    yield f"{block.place}: this program fails"
            case ["cpp"]:
                fragments.append(as_function(block, number))
            case ["cpp", "file-scope"]:
                fragments.append(block.code)
            case ["sh"]:
                if not succeeds("bash", "-n", text=block.code):
                    yield f"{block.place}: these commands don't parse"
            case ["text"]:
                pass
            case words:
                yield f"{block.place}: a block marked {words} has no check; see {sys.argv[0]}"

    together = output / "fragments.cpp"
    together.write_text("\n".join(fragments))
    if not succeeds(*compiler, "-Wno-unused", "-fsyntax-only", together):
        yield "the fragments don't compile"


def main() -> None:
    divide = sys.argv.index("--")
    output = Path(sys.argv[1])
    output.mkdir(parents=True, exist_ok=True)
    blocks = [block for page in sys.argv[2:divide] for block in read_blocks(page)]
    if faults := list(check(blocks, output, sys.argv[divide + 1 :])):
        sys.exit("\n".join(faults))
    print(f"docs: checked {len(blocks)} blocks")


if __name__ == "__main__":
    main()
