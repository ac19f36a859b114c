"""A simulated winter night, played through the real engines. It backs no claim about accuracy."""
