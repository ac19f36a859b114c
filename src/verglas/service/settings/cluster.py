"""The settings of a Dask cluster."""

from verglas.service.settings.kinds import Section


class ClusterSettings(Section):
    """Other machines that analyse the pictures."""
