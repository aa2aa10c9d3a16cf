"""A real PostgreSQL that starts by itself, for when no database URL is given."""

from bulkjobs.adapters.embedded.cluster import Cluster
from bulkjobs.adapters.embedded.home import default_home

__all__ = ["Cluster", "default_home"]
