"""Results as JUnit XML. CI keeps and shares such files, so they hold no cell value."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree as xml

from dq.model.results import Status
from dq.model.wording import finding
from dq.privacy.redacted import RedactedResult

_TAGS = {Status.FAIL: "failure", Status.ERROR: "error"}
_CHECKABLE = "the table can be checked"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit(
    results: Sequence[RedactedResult], problems: Sequence[str], fail_on: Status = Status.FAIL
) -> str:
    """A test suite for each table and a test case for each check."""
    root = xml.Element("testsuites", name="dq")
    refused = set()
    for result in results:
        suite = xml.SubElement(root, "testsuite", name=str(result.id), time=str(result.seconds))
        suite.set("timestamp", f"{result.checked_at:%Y-%m-%dT%H:%M:%S}")
        if result.login_refused and result.source in refused:
            case = xml.SubElement(suite, "testcase", classname=str(result.id), name=_CHECKABLE)
            xml.SubElement(case, "skipped", message="see the error of this source's first table")
        elif result.error:
            add_case(suite, _CHECKABLE, Status.ERROR, result.error)
        if result.login_refused:
            refused.add(result.source)
        for check in result.checks:
            status = Status.FAIL if check.status is fail_on else check.status
            if check.carried and status is Status.PASS:
                case = xml.SubElement(suite, "testcase", classname=str(result.id), name=check.title)
                xml.SubElement(case, "skipped", message=finding(check))
            else:
                add_case(suite, check.title, status, finding(check))
        if result.schema_changes:
            xml.SubElement(suite, "system-out").text = "\n".join(result.schema_changes)
    if problems:
        suite = xml.SubElement(root, "testsuite", name="project")
        for number, problem in enumerate(problems, 1):
            add_case(suite, f"problem {number}", Status.ERROR, problem)
    return written(root)


def written(root: xml.Element) -> str:
    for element in [root, *root]:
        for total, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    xml.indent(root)
    return _NOT_IN_XML.sub("\ufffd", xml.tostring(root, "utf-8", xml_declaration=True).decode())


def add_case(suite: xml.Element, name: str, status: Status, finding: str) -> None:
    case = xml.SubElement(suite, "testcase", classname=suite.attrib["name"], name=name)
    if status in _TAGS:
        xml.SubElement(case, _TAGS[status], message=finding).text = finding
    elif finding != "passed":
        xml.SubElement(case, "system-out").text = f"{status}: {finding}"
