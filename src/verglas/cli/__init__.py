"""The ``verglas`` command. Numeric libraries are imported inside commands, so that help is instant."""
