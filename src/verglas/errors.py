"""The one kind of error that users are meant to see."""


class VerglasError(ValueError):
    """A refusal. Its message names the file, the place, the cause and the mend, as far as they apply."""
