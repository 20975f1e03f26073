"""Prints one line that totals the JUnit reports in a folder."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    details = {child.tag for child in case}
    if details & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in details else "passed"


def main(folder: Path) -> None:
    counts = Counter(
        outcome(case)
        for report in folder.glob("*.xml")
        for case in ElementTree.parse(report).iter("testcase")
    )
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
