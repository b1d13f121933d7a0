"""Adds up the JUnit reports of GoogleTest, CTest and pytest in the folders named."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def main() -> None:
    total: Counter[str] = Counter()
    for folder in map(Path, sys.argv[1:]):
        reports = {report.stem: report for report in folder.glob("*.xml")}
        for report in reports.values():
            cases = ElementTree.parse(report).iter("testcase")
            # One of CTest's tests that left a report of its own is counted from that.
            total.update(outcome(case) for case in cases if case.get("name") not in reports)
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")


if __name__ == "__main__":
    main()
