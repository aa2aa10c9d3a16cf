"""The remote operations."""

from dataclasses import dataclass
from typing import ClassVar

from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.operations.base import Effect, RemoteOperation
from bulkjobs.domain.refusals import invalid

QUERIES = ("information", "apps", "profiles", "certificates")
_LOCKING = frozenset({Permission.COMMAND, Permission.LOCK})
_ERASING = frozenset({Permission.COMMAND, Permission.ERASE})
DEPROVISION_REASONS = (
    "retiring_device", "same_model_replacement", "different_model_replacement", "upgrade_transfer",
)  # fmt: skip


@dataclass(frozen=True)
class Query(RemoteOperation):
    name: ClassVar[str] = "device.query"
    effect: ClassVar[Effect] = Effect.QUERY

    about: str = "information"

    def __post_init__(self) -> None:
        if self.about not in QUERIES:
            raise invalid(f"A query is about one of: {', '.join(QUERIES)}.")


@dataclass(frozen=True)
class SetName(RemoteOperation):
    """Each serial brings its own name."""

    name: ClassVar[str] = "device.setName"
    effect: ClassVar[Effect] = Effect.OVERWRITE
    subject: ClassVar[str] = "name"
    renames: ClassVar[bool] = True

    @property
    def per_device(self) -> str:
        return "name"


@dataclass(frozen=True)
class ProfileOperation(RemoteOperation):
    sends_profile: ClassVar[bool] = True

    profile: str

    @property
    def profile_name(self) -> str:
        return self.profile

    def __post_init__(self) -> None:
        self._tidy("profile", "profile name")


@dataclass(frozen=True)
class ApplySettings(ProfileOperation):
    """Installs a profile that holds only restrictions, Wi-Fi or proxy settings."""

    name: ClassVar[str] = "device.applySettings"
    effect: ClassVar[Effect] = Effect.OVERWRITE


@dataclass(frozen=True)
class InstallProfile(ProfileOperation):
    name: ClassVar[str] = "device.installProfile"
    effect: ClassVar[Effect] = Effect.INSTALLATION


@dataclass(frozen=True)
class RemoveProfile(ProfileOperation):
    name: ClassVar[str] = "device.removeProfile"
    sends_profile: ClassVar[bool] = False
    effect: ClassVar[Effect] = Effect.REMOVAL


@dataclass(frozen=True)
class AppOperation(RemoteOperation):
    app: str

    @property
    def app_name(self) -> str:
        return self.app

    def __post_init__(self) -> None:
        self._tidy("app", "app name")


@dataclass(frozen=True)
class InstallApp(AppOperation):
    name: ClassVar[str] = "device.installApp"
    effect: ClassVar[Effect] = Effect.INSTALLATION


@dataclass(frozen=True)
class RemoveApp(AppOperation):
    name: ClassVar[str] = "device.removeApp"
    effect: ClassVar[Effect] = Effect.REMOVAL


@dataclass(frozen=True)
class Transition(RemoteOperation):
    effect: ClassVar[Effect] = Effect.TRANSITION


@dataclass(frozen=True)
class Lock(Transition):
    name: ClassVar[str] = "device.lock"
    permissions: ClassVar[frozenset[str]] = _LOCKING
    is_urgent: ClassVar[bool] = True

    message: str | None = None

    def __post_init__(self) -> None:
        self._tidy("message", "message")


@dataclass(frozen=True)
class Destruction(Transition):
    """Waits until each device has confirmed its serial, unless `queue_offline` is set."""

    permissions: ClassVar[frozenset[str]] = _ERASING
    is_destructive: ClassVar[bool] = True

    queue_offline: bool = False

    @property
    def checks_serial(self) -> bool:
        return not self.queue_offline


@dataclass(frozen=True)
class Erase(Destruction):
    name: ClassVar[str] = "device.erase"
    is_urgent: ClassVar[bool] = True
    wipes: ClassVar[bool] = True


@dataclass(frozen=True)
class WipeUsers(Destruction):
    """Removes every user's data, and keeps the enrolment."""

    name: ClassVar[str] = "device.wipeUsers"


@dataclass(frozen=True)
class Deprovision(Transition):
    """Ends the enrolment for good. It acts on the record at once, so no device is waited for."""

    name: ClassVar[str] = "device.deprovision"
    permissions: ClassVar[frozenset[str]] = _ERASING
    is_destructive: ClassVar[bool] = True

    reason: str = "retiring_device"

    def __post_init__(self) -> None:
        object.__setattr__(self, "reason", self.reason.strip().lower().replace("-", "_"))
        if self.reason not in DEPROVISION_REASONS:
            raise invalid(f"The reason is one of: {', '.join(DEPROVISION_REASONS)}.")


@dataclass(frozen=True)
class MoveOrgUnit(RemoteOperation):
    name: ClassVar[str] = "device.moveOrgUnit"
    effect: ClassVar[Effect] = Effect.OVERWRITE
    subject: ClassVar[str] = "organisational unit"

    org_unit: str

    def __post_init__(self) -> None:
        self._tidy("org_unit", "organisational unit")
        if not self.org_unit.startswith("/"):
            raise invalid("Give the organisational unit's whole path, such as /Schools/North.")
        object.__setattr__(self, "org_unit", self.org_unit.rstrip("/") or "/")


@dataclass(frozen=True)
class Restart(Transition):
    name: ClassVar[str] = "device.restart"


@dataclass(frozen=True)
class ShutDown(Transition):
    name: ClassVar[str] = "device.shutDown"


@dataclass(frozen=True)
class ClearPasscode(Transition):
    name: ClassVar[str] = "device.clearPasscode"
    permissions: ClassVar[frozenset[str]] = _LOCKING


@dataclass(frozen=True)
class LostModeOperation(Transition):
    permissions: ClassVar[frozenset[str]] = _LOCKING
    subject: ClassVar[str] = "Lost Mode"


@dataclass(frozen=True)
class EnableLostMode(LostModeOperation):
    name: ClassVar[str] = "device.enableLostMode"
    is_urgent: ClassVar[bool] = True

    message: str

    def __post_init__(self) -> None:
        self._tidy("message", "message")


@dataclass(frozen=True)
class DisableLostMode(LostModeOperation):
    name: ClassVar[str] = "device.disableLostMode"


COMMANDS: tuple[type[RemoteOperation], ...] = (
    Query, SetName, ApplySettings, InstallProfile, RemoveProfile, InstallApp, RemoveApp,
    Lock, Erase, Restart, ShutDown, ClearPasscode, EnableLostMode, DisableLostMode,
    WipeUsers, Deprovision, MoveOrgUnit,
)  # fmt: skip
WIPES = frozenset(kind.name for kind in COMMANDS if kind.wipes)
RENAMES = frozenset(kind.name for kind in COMMANDS if kind.renames)
TRANSITIONS = frozenset(kind.name for kind in COMMANDS if kind.effect is Effect.TRANSITION)
