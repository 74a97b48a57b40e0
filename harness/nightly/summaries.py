"""A night's verdict for people and for machines: text, Markdown, JUnit and a webhook."""

import html
import json
import math
import sys
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from xml.etree import ElementTree

from harness.nightly.findings import UNTIMED, Finding
from harness.records import NightRecord
from harness.results.tables import aligned, markdown_table, markdown_text, number

GRAVITY = ["broken", "regressed", "inconclusive", "improved", "new", "removed", "not compared", "pass"]
HEADINGS = ["verdict", "configuration", "metric", "before", "now", "change [interval]", "note"]


def findings_of(night: NightRecord) -> list[Finding]:
    """The gravest first."""
    return sorted((Finding(**fields) for fields in night.findings), key=lambda f: GRAVITY.index(f.verdict))


def rows(findings: Sequence[Finding]) -> list[list[str]]:
    def shown(value: float) -> str:
        return "" if math.isnan(value) else number(value)

    return [
        [f.verdict, f.case, f.metric, shown(f.before), shown(f.after), f.size(), f.note] for f in findings
    ]


def headline(suite: str, night: NightRecord) -> str:
    findings = findings_of(night)
    untimed = any(f.note.startswith(UNTIMED) for f in findings) and not any(f.unit == "%" for f in findings)
    verdict = f"{suite}: {night.verdict}{', on quality alone: no time or memory could be judged' * untimed}."
    return " ".join(
        filter(None, [verdict, night.against, "This night is now the baseline." * night.accepted])
    )


def plain(suite: str, night: NightRecord) -> str:
    """Everything but the passes, which are counted."""
    findings = findings_of(night)
    notable = [finding for finding in findings if finding.verdict != "pass"]
    table = [aligned([HEADINGS, *rows(notable)])] if notable else []
    passed = [f"{len(findings) - len(notable)} comparisons pass."] if len(notable) < len(findings) else []
    return "\n".join([*table, *passed, headline(suite, night)])


def markdown(suite: str, night: NightRecord) -> str:
    table = [[markdown_text(cell) for cell in row] for row in [HEADINGS, *rows(findings_of(night))]]
    return f"### {markdown_text(headline(suite, night))}\n\n" + (markdown_table(table) + "\n") * bool(
        night.findings
    )


def junit(suite: str, night: NightRecord) -> str:
    """A test for each comparison, and one for the night as a whole."""

    def clean(text: str) -> str:  # XML can't hold control characters
        return "".join(character if character.isprintable() else " " for character in text)

    kinds = {"regressed": "failure", "broken": "error", "inconclusive": "error", "pass": "", "improved": ""}
    findings = [Finding(suite, "night", night.verdict, night.against), *findings_of(night)]
    outcomes = [kinds.get(finding.verdict, "skipped") for finding in findings]
    counts = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    totals = {name: str(outcomes.count(kind)) for name, kind in counts.items()}
    root = ElementTree.Element("testsuite", totals, name=clean(suite), tests=str(len(findings)))
    for finding, outcome in zip(findings, outcomes, strict=True):
        test = ElementTree.SubElement(
            root, "testcase", classname=clean(finding.case), name=clean(finding.metric or "outcome")
        )
        if outcome:
            message = " ".join(filter(None, [finding.verdict, finding.size(), finding.note]))
            ElementTree.SubElement(test, outcome, message=clean(message))
    return ElementTree.tostring(root, "unicode", xml_declaration=True)


def write_summaries(folder: Path, suite: str, night: NightRecord) -> None:
    (folder / "summary.md").write_text(markdown(suite, night), "utf-8", "backslashreplace")
    (folder / "junit.xml").write_text(junit(suite, night), "utf-8")


def call_webhook(url: str, suite: str, night: NightRecord) -> None:
    """`text` is what chat services show, and where they read < and & as markup. The address is a secret."""
    text = html.escape(plain(suite, night), quote=False)
    body = json.dumps({"text": text, "suite": suite, "verdict": night.verdict, "commit": night.commit})
    request = urllib.request.Request(url, body.encode(), {"Content-Type": "application/json"})
    try:
        urllib.request.urlopen(request, timeout=20).close()
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", type(error).__name__)
        print(f"warning: the webhook didn't take the verdict: {cause}", file=sys.stderr)
