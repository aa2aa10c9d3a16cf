"""A hint as the control or the page that the console has for it. Most have neither."""

from typing import NamedTuple

from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.refusals import Hint

_READING = {"columns": "Columns", "sheet": "Sheet", "encoding": "Encoding"}
# By template and by the fold that hides them: each option's label. One in plain sight needs none.
CONTROLS = {
    "compose": {"How to read the list": _READING | {"include_hidden": "Include hidden rows"}},
    "import": {"More options": _READING | {"campus_map": "Campus map", "source": "Source"}},
}


class Link(NamedTuple):
    label: str
    path: str
    needs: str | None = None


_CONNECTORS = Link("See the connectors", "/admin/connectors", Permission.ADMIN)
_PAGES = {
    "add_campuses": Link("Add a campus", "/admin/campuses", Permission.ADMIN),
    "approvals": Link("See what awaits approval", "/approvals", Permission.APPROVE),
    "configure": Link("See the limits", "/admin/limits", Permission.ADMIN),
    "imports": Link("See the imports", "/imports", Permission.INVENTORY),
    "release_campus": Link("Release the campus", "/new/care?choice=release", Permission.INVENTORY),
    "jobs": Link("See your jobs", "/jobs"),
    "retry": Link("See what would be tried again", "/jobs/{job_id}/retry"),
    "submit": Link("Send a command", "/new/command", Permission.COMMAND),
    **dict.fromkeys(("receive_webhook", "set_connector", "test_connector"), _CONNECTORS),
}


def control_for(template: str, hint: Hint) -> str | None:
    for fold, labels in CONTROLS.get(template, {}).items():
        if not hint.call and hint.option in labels:
            value = f": {hint.value}" if hint.value else ""
            return f"“{labels[hint.option]}” under “{fold}”{value}"
    return None


def link_for(hint: Hint | None, job_id: str | None = None) -> Link | None:
    page = _PAGES.get(hint.call or "") if hint else None
    if not page or ("{job_id}" in page.path and not job_id):
        return None
    return page._replace(path=page.path.format(job_id=job_id))
