"""The public API. `Session` and `Admin` are tables of contents: each name is a use case."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from bulkjobs.application import deferred
from bulkjobs.application.context import Caller, Context, Scope, no_such, record
from bulkjobs.domain.access.credentials import Kind
from bulkjobs.domain.access.grants import FIRST_USERS_PERMISSIONS
from bulkjobs.domain.access.tenants import DEMO, Tenant, User, checked_slug, is_slug, no_such_tenant
from bulkjobs.domain.operations.base import Operation
from bulkjobs.domain.refusals import Code, Hint, Refusal, invalid
from bulkjobs.domain.text import has_control, listing
from bulkjobs.ports.storage import Backlog, Check, Gate

if TYPE_CHECKING:
    from bulkjobs.application import doctor
    from bulkjobs.application.access import campuses, destinations, signing_in, tenants, users
    from bulkjobs.application.inventory import (
        audit_trail,
        importing,
        keep_values,
        move_and_delete,
        past_imports,
        read_devices,
        retire,
        scans,
        sources,
        stocktake,
        syncing,
    )
    from bulkjobs.application.jobs import (
        approvals,
        control,
        diagnose,
        prune,
        read_jobs,
        read_targets,
        retry,
        submit,
        undo,
        write_back,
    )
    from bulkjobs.application.locked_job import Step
    from bulkjobs.application.remote import (
        connector_setup,
        connector_states,
        connectors,
        pins,
        profiles_and_apps,
        resolve,
        restores,
        secret_key,
        webhooks,
    )
    from bulkjobs.application.worker import run_job, sweep
else:  # the same modules, each loaded at its first use
    globals().update(deferred.modules())


class Session(Caller):
    """What one user can do. Rights are read anew by every call, so it can be kept and shared."""

    preview = submit.preview
    preview_undo = undo.preview_undo
    undo = undo.undo
    submit = submit.submit
    run = run_job.run
    wait = run_job.wait
    progress = run_job.progress
    mark_seen = run_job.mark_seen
    preview_write_back = write_back.preview_write_back
    write_back = write_back.write_back
    retry = retry.retry
    cancel = control.cancel
    pause = control.pause
    resume = control.resume

    job = read_jobs.job
    jobs = read_jobs.jobs
    diagnose = diagnose.diagnose
    targets = read_targets.targets

    approve = approvals.approve
    reject = approvals.reject
    approval_threshold = approvals.approval_threshold
    decisions = approvals.decisions
    approvals = approvals.approvals

    import_devices = importing.import_devices
    held_moves = sources.held_moves
    sources = sources.sources_to_import
    imports = past_imports.imports
    past_import = past_imports.past_import
    import_changes = past_imports.import_changes
    undo_import = past_imports.undo_import
    keep_values = keep_values.keep_values
    identify = scans.identify
    stocktake = stocktake.stocktake
    release_campus = move_and_delete.release_campus
    move_devices = move_and_delete.move_devices
    delete_devices = move_and_delete.delete_devices
    retire_devices = retire.retire_devices
    retirements = retire.retirements
    reinstate_devices = retire.reinstate_devices
    uncertain = resolve.uncertain_in_sight
    resolve = resolve.resolve
    pins = pins.pins

    device = read_devices.device
    devices = read_devices.devices
    count_devices = read_devices.count_devices
    audit = audit_trail.audit
    history = audit_trail.history
    campuses = read_devices.campuses
    locations = read_devices.locations
    audit_summary = audit_trail.audit_summary
    account = users.account
    set_mail = users.set_mail
    tokens = signing_in.own_tokens
    create_token = signing_in.create_own_token
    revoke_token = signing_in.revoke_own_token
    rights = read_devices.rights
    sendable = profiles_and_apps.sendable
    connector_states = connector_states.connector_states

    def admin(self) -> Admin:
        """For a holder of `tenant.admin`, which every call checks anew."""
        return Admin(self.context, self.tenant, administrator=self.user)


class Admin(Scope):
    """What the operator, who holds the database, or an administrator can do to one tenant."""

    settings = tenants.settings
    configure = tenants.configure
    delete = tenants.delete
    add_campuses = campuses.add_campuses
    rename_campus = campuses.rename_campus
    merge_campuses = campuses.merge_campuses
    remove_campus = campuses.remove_campus
    campuses = campuses.campuses
    set_source = sources.set_source
    sources = sources.sources
    add_user = users.add_user
    set_user = users.set_user
    users = users.users

    tokens = signing_in.tokens
    create_token = signing_in.create_token
    revoke_token = signing_in.revoke_token
    create_link = signing_in.create_link
    sign_in_by_email = signing_in.sign_in_by_email

    add_destination = destinations.add_destination
    test_destination = destinations.test_destination
    remove_destination = destinations.remove_destination
    destinations = destinations.destinations

    add_connector = connector_setup.add_connector
    set_connector = connector_setup.set_connector
    remove_connector = connector_setup.remove_connector
    connector_kinds = connectors.connector_kinds
    test_connector = connectors.test_connector
    connectors = connectors.connectors
    sync_connector = syncing.sync_connector
    mirror_devices = syncing.mirror_devices
    profiles = profiles_and_apps.profiles
    add_profile = profiles_and_apps.add_profile
    apps = profiles_and_apps.apps
    add_app = profiles_and_apps.add_app

    uncertain = resolve.uncertain
    prune = prune.prune


class App:
    """One installation. Safe to share between threads; close it, or use it in a `with`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._storage = context.storage

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.gateways.close()
        self._storage.close()

    def upgrade(self) -> None:
        """Create the schema, or bring it up to date."""
        self._storage.upgrade()

    def distribute(self) -> int:
        """Upgrade the schema and shard it by tenant, on Citus. Stop every other process first.

        Returns how many tables were not sharded before.
        """
        return self._storage.distribute()

    def init(self, slug: str, user: str | None = None) -> Tenant:
        """The schema, a tenant, and a first user who administers it.

        Repeating it changes nothing. A host that brings its own authorisation needs no user.
        """
        name = None if user is None else users.checked_user_name(user)
        tenant = Tenant(checked_slug(slug, "tenant"), name)
        self.upgrade()
        sealed_seed = secret_key.any_sealed_seed(self.admin(each.slug) for each in self.tenants())
        with self._storage.begin(slug, Gate.EXCLUSIVE) as uow:
            if uow.tenant_exists():
                if name in (None, uow.tenant.first_user):
                    return uow.tenant
                raise Refusal(
                    Code.CONFLICT, f"The tenant {slug} exists. Add users to it.", Hint("add_user")
                )
            uow.save_tenant(tenant)
            if sealed_seed:  # so that the whole database has one key
                uow.save_sealed_seed(sealed_seed)
            if name:
                uow.users.save(User(name, permissions=FIRST_USERS_PERMISSIONS, campuses=None))
            record(uow, "tenant.add", user=name)
            uow.commit()
        return tenant

    def tenants(self) -> list[Tenant]:
        return self._storage.tenants()

    def admin(self, tenant: str | None = None) -> Admin:
        """With no slug: the only tenant besides the demo's, or else the demo's."""
        if tenant is None:
            slugs = [each.slug for each in self.tenants()]
            choices = [slug for slug in slugs if slug != DEMO] or slugs
            if not choices:
                raise Refusal(Code.NOT_FOUND, "There is no tenant yet. Set one up.", Hint("init"))
            if len(choices) > 1:
                raise invalid(
                    f"There are several tenants. Name one: {listing(choices)}.",
                    Hint(option="tenant"),
                )
            tenant = choices[0]
        if not is_slug(tenant):
            raise no_such_tenant(tenant)
        return Admin(self._context, tenant)

    def acting_as(self, tenant: str | None = None, user: str | None = None) -> Session:
        """Trusts its caller about who is acting. With no user: the one that `init` made."""
        admin = self.admin(tenant)
        if user is None:
            user = admin.settings().first_user
        if user is None or has_control(user):
            raise no_such("user", user or "", "users")
        return Session(self._context, admin.tenant, user)

    def authenticate(self, secret: str, kind: Kind = Kind.TOKEN) -> Session:
        """The user that an API token, or a console sign-in, stands for."""
        return Session(self._context, *signing_in.identify(self._context, secret, kind))

    def redeem_link(self, secret: str) -> signing_in.Issued:
        """Trade a one-time link for a console sign-in."""
        return signing_in.redeem_link(self._context, secret)

    def sign_out(self, secret: str) -> None:
        signing_in.sign_out(self._context, secret)

    @property
    def operations(self) -> Mapping[str, type[Operation]]:
        """The operations that can be submitted, by name."""
        return self._context.operations.offered

    def operation(self, name: str, given: Mapping[str, Any]) -> Operation:
        """An operation from its name and its input as JSON values."""
        return self._context.operations.parse(name, given)

    def worker(self, observer: sweep.Observer | None = None, **settings: Any) -> sweep.Worker:
        """`settings` are those of `WorkerSettings`. `observer` hears of each committed slice.

        The next slice may hold its locks by then, so `observer` must be quick and change nothing.
        """
        return sweep.Worker(self._context, sweep.WorkerSettings(**settings), observer)

    def link_notices_to(self, public_url: str) -> None:
        """The console that this process's notices link to, in place of BULKJOBS_PUBLIC_URL."""
        self._context.notifier.public_url = public_url

    def run_until_idle(self) -> None:
        """Do all the work that is due now, for every tenant."""
        self.worker().run_until_idle()

    def restored(self, *, without_key: bool = False) -> int:
        """Say that the database was restored. Returns how many targets that made uncertain.

        `without_key` says that its secret key is lost, and makes ours the new one.
        """
        self.upgrade()
        if not self.tenants():
            raise Refusal(Code.NOT_FOUND, "There is no tenant. Check that the dump holds data.")
        admins = [self.admin(each.slug) for each in self.tenants()]
        for admin in admins if without_key else ():
            secret_key.replace_lost_key(admin)
        return sum(map(restores.distrust_restored, admins))

    def check_secret_key(self) -> None:
        """Refuses if some tenant's secrets need another key than this process has."""
        secret_key.check_secret_key(self.admin(each.slug) for each in self.tenants())

    def rotate_key(self) -> list[secret_key.Rotation]:
        """Seal every secret with the next key. If it is cut short, run it again."""
        self.check_secret_key()
        self._context.vault.keys(may_make=True)
        with self._context.vault.rotation() as new:
            done = [secret_key.reseal(self.admin(each.slug), new) for each in self.tenants()]
            self._inbox.drain()  # what waits there may be sealed with the old key
        return done

    def doctor(self) -> list[Check]:
        return doctor.examine(self._context)

    @cached_property
    def _inbox(self) -> webhooks.Inbox:
        return webhooks.Inbox(self._context)

    def receive_webhook(
        self, tenant: str, name: str, body: bytes, headers: Mapping[str, str]
    ) -> Sequence[Step]:
        return self._inbox.receive(tenant, name, body, headers)

    def spooling(
        self, observe: Callable[[Step], None] = lambda _: None
    ) -> AbstractContextManager[None]:
        return self._inbox.spooling(observe)

    def spooled(self) -> int:
        """How many webhooks wait in this machine's spool."""
        return sum(map(len, self._context.spool.waiting().values()))

    def pulse(self) -> Backlog:
        return self._storage.backlog()
