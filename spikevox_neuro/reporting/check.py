"""A check's verdict, for the terminal and as JUnit XML."""

import re
from pathlib import Path
from xml.etree import ElementTree

from spikevox_neuro.outputs import FileKind, write_file
from spikevox_neuro.pipeline.check import Verdict
from spikevox_neuro.reporting.document import Heading, Part, Table, printable

JUNIT_FILE = FileKind.holding("a JUnit report", rb"\A\W*(\?xml[^>]*>\s*<)?testsuites?\b")


def check_summary(verdict: Verdict) -> list[Part]:
    failed = sum(not check.passed for check in verdict.checks)
    rows = [["passed" if c.passed else "FAILED", c.message] for c in verdict.checks]
    return [
        Heading(f"{verdict.model} on {verdict.hardware}", 1),
        Table(["Result", "check"], rows, words=2),
        *verdict.notes,
        f"{failed} of {len(rows)} checks failed." if failed else "Every check passed.",
    ]


def write_junit(verdict: Verdict, path: Path | str) -> None:
    # XML cannot hold control characters or the last two code points, even escaped.
    name = re.sub("[\ufffe\uffff]", "", printable(f"{verdict.model} on {verdict.hardware}"))
    failed = sum(not check.passed for check in verdict.checks)
    totals = {"tests": str(len(verdict.checks)), "failures": str(failed), "errors": "0"}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=name)
    for check in verdict.checks:
        title = f"{check.name} against {check.against}"
        case = ElementTree.SubElement(suite, "testcase", name=title, classname=name)
        if not check.passed:
            ElementTree.SubElement(case, "failure", message=check.message, type="regression")
        ElementTree.SubElement(case, "system-out").text = check.message
    ElementTree.indent(root)
    xml = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    write_file(Path(path), xml + b"\n", JUNIT_FILE)
