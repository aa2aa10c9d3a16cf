"""What some work cost the server, read from the plans and statements in its log."""

import json
import re
from typing import NamedTuple

from tests.support.postgres import OWNER

SERVER_SETTINGS = {"fsync": "off", "autovacuum": "off", "session_preload_libraries": "auto_explain"}

_LOGGING = {
    "log_statement": "all",
    "log_parameter_max_length": "0",
    "auto_explain.log_min_duration": "0",
    "auto_explain.log_analyze": "on",
    "auto_explain.log_buffers": "on",
    "auto_explain.log_timing": "off",
    "auto_explain.log_nested_statements": "on",  # the checks of foreign keys
    "auto_explain.log_format": "json",
}
_PLAN = re.compile(r"plan:\n(\t\{.*?\n\t\})", re.DOTALL)
# Those that only open, fit out or end a transaction vary with the pooler and with time.
_STATEMENT = re.compile(r"LOG:  (?:statement|execute \S+): (?!SET|BEGIN|COMMIT|ROLLBACK|DISCARD)")


class Cost(NamedTuple):
    rows: int  # fetched from tables, kept or not
    pages: int  # touched, which also shows a long walk through an index
    statements: int
    dearest: str  # the plan that touched the most, for a failure's message


def log_the_owners_work(superuser):
    for name, value in _LOGGING.items():
        superuser.execute(f"ALTER ROLE {OWNER} SET {name} = '{value}'")


def statements_in(log):
    return len(_STATEMENT.findall(log))


def cost_of(work, server):
    start = len(server.log())
    work()
    log = server.log()[start:]
    plans = [json.loads(each) for each in _PLAN.findall(log)]
    dearest = max(plans, key=lambda plan: _rows(plan) + _pages(plan))
    return Cost(
        rows=sum(map(_rows, plans)),
        pages=sum(map(_pages, plans)),
        statements=statements_in(log),
        dearest=" ".join(dearest["Query Text"].split())[-300:]
        + "".join(map(_told, _scans(dearest))),
    )


def _scans(plan):
    nodes = [plan["Plan"]]
    for node in nodes:
        nodes += node.get("Plans", ())
    return [node for node in nodes if "Relation Name" in node and "Scan" in node["Node Type"]]


def _fetched(scan):
    return round(
        (scan["Actual Rows"] + scan.get("Rows Removed by Filter", 0)) * scan["Actual Loops"]
    )


def _rows(plan):
    return sum(map(_fetched, _scans(plan)))


def _pages(plan):
    """Only those of scans: what a write touches is not the planner's choice."""
    return sum(scan["Shared Hit Blocks"] + scan["Shared Read Blocks"] for scan in _scans(plan))


def _told(scan):
    way = scan.get("Index Name", scan["Relation Name"])
    return f"\n  {scan['Node Type']} of {way}: {_fetched(scan)} rows, {scan.get('Index Cond')}"
