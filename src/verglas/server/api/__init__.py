"""The routes. Each hands its request to the same method of the room as the console does."""
