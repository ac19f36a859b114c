"""The settings of an MQTT broker."""

from verglas.service.settings.kinds import Section


class MqttSettings(Section):
    """A broker that carries readings in, and states and alerts out."""
