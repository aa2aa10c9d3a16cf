"""What the operator registers beforehand, so that a job only ever names it."""

from dataclasses import dataclass, field

MAX_PROFILE_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    identifier: str
    settings_only: bool
    sealed: bytes = field(repr=False)

    @property
    def subject(self) -> str:
        """A device knows a profile by its identifier, whatever we call it."""
        return f"profile {self.identifier}"


@dataclass(frozen=True, slots=True)
class ManagedApp:
    """Installed from `store_id` or `manifest_url` if it has one; removed by `bundle_id`."""

    name: str
    bundle_id: str
    store_id: int | None = None
    manifest_url: str | None = None

    @property
    def subject(self) -> str:
        return f"app {self.bundle_id}"
