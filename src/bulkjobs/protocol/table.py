"""Every use case that can be reached over HTTP. The routes, OpenAPI and the client follow from it.

The first path that matches wins, so a path that ends in a name comes after its neighbours.
"""

from bulkjobs.application.jobs.views import RemoteTargetView, TargetView
from bulkjobs.application.paging import Page
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.protocol.route import Route

_FOR_REAL, _DRY_RUN = {"dry_run": False}, {"dry_run": True}
_ANY_TARGETS = Page[RemoteTargetView | TargetView]

SUBJECTS = {
    "jobs": (
        Route("submit", "POST /jobs", "submit_job", status=202, is_keyed=True),
        Route("preview", "POST /jobs/preview", "preview_job"),
        Route("jobs", "GET /jobs", "list_jobs"),
        Route("job", "GET /jobs/{job_id}", "get_job"),
        Route("progress", "GET /jobs/{job_id}/progress"),
        Route("mark_seen", "POST /jobs/{job_id}/seen"),
        Route("targets", "GET /jobs/{job_id}/targets", "list_targets", shows=_ANY_TARGETS),
        Route("diagnose", "GET /jobs/{job_id}/diagnosis", "diagnose_job"),
        Route("retry", "POST /jobs/{job_id}/retry", "retry_job", status=202, fixed=_FOR_REAL),
        Route("retry", "POST /jobs/{job_id}/retry/preview", "preview_retry", fixed=_DRY_RUN),
        Route("undo", "POST /jobs/{job_id}/undo", "undo_job", status=202),
        Route("preview_undo", "POST /jobs/{job_id}/undo/preview"),
        Route("cancel", "POST /jobs/{job_id}/cancel", "cancel_job"),
        Route("pause", "POST /jobs/{job_id}/pause", "pause_job"),
        Route("resume", "POST /jobs/{job_id}/resume", "resume_job"),
        Route("write_back", "POST /write-backs", status=202),
        Route("preview_write_back", "POST /write-backs/preview"),
        Route("approvals", "GET /approvals", "list_approvals"),
        Route("decisions", "GET /approvals/decided"),
        Route("approval_threshold", "GET /approvals/threshold"),
        Route("approve", "POST /approvals/{job_id}/approve", "approve_job"),
        Route("reject", "POST /approvals/{job_id}/reject", "reject_job"),
    ),
    "devices": (
        Route("devices", "GET /devices", "list_devices", keywords=tuple(FieldName)),
        Route("count_devices", "GET /devices/count", keywords=tuple(FieldName)),
        Route("identify", "POST /devices/identify"),
        Route("keep_values", "POST /devices/keep"),
        Route("move_devices", "POST /devices/move"),
        Route("release_campus", "POST /devices/release-campus"),
        Route("delete_devices", "POST /devices/delete"),
        Route("retire_devices", "POST /devices/retire"),
        Route("reinstate_devices", "POST /devices/reinstate"),
        Route("resolve", "POST /devices/resolve", "resolve_commands"),
        Route("stocktake", "POST /devices/stocktake"),
        # A serial may hold a slash. It is told from what follows it by being in upper case.
        Route("history", "GET /devices/{serial:path}/history", "device_history"),
        Route("pins", "GET /devices/{serial:path}/pins", "reveal_pins", is_audited=True),
        Route("device", "GET /devices/{serial:path}", "get_device"),
        Route("retirements", "GET /retirements"),
        Route("uncertain", "GET /uncertain"),
        Route("audit", "GET /audit", "list_audit"),
        Route("audit_summary", "GET /audit/summary"),
    ),
    "imports": (
        Route(
            "import_devices",
            "POST /imports",
            "import_rows",
            lines="rows",
            needs=Permission.INVENTORY,
            is_slow=True,
        ),
        Route("imports", "GET /imports"),
        Route("past_import", "GET /imports/{import_id}"),
        Route("import_changes", "GET /imports/{import_id}/changes"),
        Route("undo_import", "POST /imports/{import_id}/undo", is_slow=True),
        Route("held_moves", "GET /held-moves"),
        Route("sources", "GET /sources"),
    ),
    "user": (
        Route("rights", "GET /me/rights"),
        Route("account", "GET /me/account"),
        Route("set_mail", "POST /me/mail"),
        Route("tokens", "GET /me/tokens"),
        Route("create_token", "POST /me/tokens"),
        Route("revoke_token", "POST /me/tokens/revoke"),
        Route("campuses", "GET /campuses"),
        Route("sendable", "GET /catalogue", "get_catalogue"),
        Route("connector_states", "GET /connector-states"),
        Route("locations", "GET /locations", "list_locations", renamed={"containing": "search"}),
    ),
    "administration": (
        Route("admin.settings", "GET /admin/settings"),
        Route("admin.configure", "POST /admin/settings"),
        Route("admin.prune", "POST /admin/prune", is_slow=True),
        Route("admin.uncertain", "GET /admin/uncertain"),
        Route("admin.campuses", "GET /admin/campuses"),
        Route("admin.add_campuses", "POST /admin/campuses"),
        Route("admin.rename_campus", "POST /admin/campuses/rename", is_slow=True),
        Route("admin.merge_campuses", "POST /admin/campuses/merge", is_slow=True),
        Route("admin.remove_campus", "POST /admin/campuses/remove"),
        Route("admin.sources", "GET /admin/sources"),
        Route("admin.set_source", "POST /admin/sources"),
        Route("admin.users", "GET /admin/users"),
        Route("admin.add_user", "POST /admin/users"),
        Route("admin.set_user", "POST /admin/users/{name:path}"),
        Route("admin.create_link", "POST /admin/links"),
        Route("admin.tokens", "GET /admin/tokens"),
        Route("admin.create_token", "POST /admin/tokens"),
        Route("admin.revoke_token", "POST /admin/tokens/revoke"),
        Route("admin.connector_kinds", "GET /admin/connector-kinds"),
        Route("admin.connectors", "GET /admin/connectors"),
        Route("admin.add_connector", "POST /admin/connectors"),
        Route("admin.set_connector", "POST /admin/connectors/{name}"),
        Route("admin.test_connector", "POST /admin/connectors/{name}/test", is_slow=True),
        Route("admin.sync_connector", "POST /admin/connectors/{name}/sync", is_slow=True),
        Route("admin.remove_connector", "POST /admin/connectors/{name}/remove"),
        Route("admin.destinations", "GET /admin/notices"),
        Route("admin.test_destination", "POST /admin/notices/{name}/test", is_slow=True),
        Route("admin.profiles", "GET /admin/profiles"),
        Route("admin.add_profile", "POST /admin/profiles"),
        Route("admin.apps", "GET /admin/apps"),
        Route("admin.add_app", "POST /admin/apps"),
    ),
}
ROUTES = tuple(route for routes in SUBJECTS.values() for route in routes)

# The calls that have no route, and why.
WITHOUT_ROUTE = {
    "admin": "it only leads to the administrator's calls",
    "run": "the server's worker does the work, and a client asks for its progress",
    "wait": "the server's worker does the work, and a client asks for its progress",
    "admin.delete": "only the operator may delete a tenant",
    "admin.add_destination": "it names a variable of the server's, which is the operator's alone",
    "admin.remove_destination": "it is the operator's, as adding one is",
    "admin.mirror_devices": "it is for a host application, and `import_devices` for everyone else",
    "admin.sign_in_by_email": "only the console may vouch for an email address",
}


def routes_of(call: str) -> list[Route]:
    return [route for route in ROUTES if route.call == call]
