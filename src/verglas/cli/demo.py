"""``verglas demo``."""

from contextlib import suppress
from typing import Annotated

import typer

from verglas.cli.messages import say


def demo(
    port: Annotated[
        int, typer.Option(min=0, max=65_535, help="The port to listen on; 0 picks a free one.")
    ] = 8080,
    browser: Annotated[bool, typer.Option(help="Open the console in a web browser.")] = True,
) -> None:
    """Watch a simulated winter night in the console. It needs no download, key or data."""
    import signal
    import threading
    import webbrowser

    from verglas.console import mount
    from verglas.demo.night import running_demo
    from verglas.server import create_app, serve

    def announce(url: str) -> None:
        say(f"A simulated night is playing at {url}. Press Ctrl-C to stop it.")
        if browser:
            # A browser in the terminal would otherwise hold up the server that it waits for.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    # Losing the terminal must clear up as Ctrl-C does.
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.default_int_handler)

    with suppress(KeyboardInterrupt), running_demo() as room:
        app = create_app(room, open_to_all=True)
        mount(app, room)
        serve(app, host="127.0.0.1", port=port, on_ready=announce)
