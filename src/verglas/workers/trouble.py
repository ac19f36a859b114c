"""The one way in which a cluster fails."""

from verglas.errors import VerglasError


class ClusterTrouble(VerglasError):
    """The cluster cannot do the work. The work itself is sound, and may be done elsewhere."""
