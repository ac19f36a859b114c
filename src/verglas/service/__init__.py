"""The control room: engines, rules and store joined, for the server, the console and replay."""
