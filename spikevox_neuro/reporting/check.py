"""The result of `check`, for the terminal and as JUnit XML."""

import re
from pathlib import Path
from xml.etree import ElementTree

from spikevox_neuro.outputs import FileKind, write_file
from spikevox_neuro.pipeline.check import CheckResult
from spikevox_neuro.reporting.document import Heading, Part, Table, printable

JUNIT_FILE = FileKind.holding("a JUnit report", rb"\A\W*(\?xml[^>]*>\s*<)?testsuites?\b")


def check_summary(result: CheckResult) -> list[Part]:
    failed = sum(not check.passed for check in result.checks)
    rows = [["passed" if c.passed else "FAILED", c.message] for c in result.checks]
    return [
        Heading(f"{result.model} on {result.hardware}", 1),
        Table(["Result", "check"], rows, words=2),
        *result.notes,
        f"{failed} of {len(rows)} checks failed." if failed else "Every check passed.",
    ]


def write_junit(result: CheckResult, path: Path | str) -> None:
    # XML cannot hold control characters or the last two code points, even escaped.
    name = re.sub("[\ufffe\uffff]", "", printable(f"{result.model} on {result.hardware}"))
    failed = sum(not check.passed for check in result.checks)
    totals = {"tests": str(len(result.checks)), "failures": str(failed), "errors": "0"}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=name)
    for check in result.checks:
        title = f"{check.name} against {check.against}"
        case = ElementTree.SubElement(suite, "testcase", name=title, classname=name)
        if not check.passed:
            ElementTree.SubElement(case, "failure", message=check.message, type="regression")
        ElementTree.SubElement(case, "system-out").text = check.message
    ElementTree.indent(root)
    xml = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    write_file(Path(path), xml + b"\n", JUNIT_FILE)
