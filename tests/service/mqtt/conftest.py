"""A real Mosquitto on free loopback ports, and another client of it."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5


class Mosquitto:
    """Listens by each scheme, and for ``guarded`` asks for a password and keeps to access rules."""

    def __init__(self, program, folder, keys):
        self._program, self._folder, self._process = program, folder, None
        self.ca_file = keys / "certificate.pem"
        holders = {
            name: socket.create_server(("127.0.0.1", 0)) for name in ("mqtt", "mqtts", "ws", "wss", "guarded")
        }
        self.ports = {name: holder.getsockname()[1] for name, holder in holders.items()}
        for holder in holders.values():
            holder.close()
        (folder / "rules").write_text("user ona\ntopic read roads/#\n")
        tls, anybody = f"certfile {self.ca_file}\nkeyfile {keys / 'key.pem'}", "allow_anonymous true"
        websockets = "protocol websockets\nsocket_domain ipv4"
        listeners = {
            "mqtt": [anybody],
            "mqtts": [anybody, tls],
            "ws": [anybody, websockets],
            "wss": [anybody, websockets, tls],
            "guarded": [f"password_file {keys / 'passwords'}", f"acl_file {folder / 'rules'}"],
        }
        lines = ["per_listener_settings true", f"user {getpass.getuser()}", "log_dest none"]
        for name, options in listeners.items():
            lines += [f"listener {self.ports[name]} 127.0.0.1", *options]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def url(self, scheme="mqtt"):
        return f"{scheme.replace('guarded', 'mqtt')}://127.0.0.1:{self.ports[scheme]}"

    def start(self):
        self._process = subprocess.Popen([self._program, "-c", self._folder / "mosquitto.conf"])
        while self._process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.ports["guarded"])):
                return
            time.sleep(0.01)
        raise AssertionError("Mosquitto did not start")

    def stop(self):
        """It forgets all sessions and retained messages."""
        self._process.kill()
        self._process.wait()


class Peer:
    """A logger, or a display. ``heard`` has what it subscribed to."""

    def __init__(self, port, topic):
        self.heard = []
        self._client = client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        client.on_message = lambda _, __, message: self.heard.append(message)
        client.connect("127.0.0.1", port)
        if topic:
            client.subscribe(topic, 1)
        client.loop_start()
        # The broker answers in order, so the subscription stands once this is accepted.
        self.send("$ping", "")

    def send(self, topic, *payloads, retain=False):
        for payload in payloads:
            text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
            sent = self._client.publish(topic, text, 1, retain)
        sent.wait_for_publish(60)

    def payloads(self, topic):
        texts = [message.payload.decode() for message in list(self.heard) if message.topic == topic]
        return [json.loads(text) if text.startswith("{") else text for text in texts]

    def close(self):
        self._client.disconnect()


@pytest.fixture(scope="session")
def program():
    found = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not (found and shutil.which("mosquitto_passwd") and shutil.which("openssl")):
        pytest.skip("needs Mosquitto and OpenSSL")
    return found


@pytest.fixture(scope="session")
def keys(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for command in (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=broker "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem",
        "mosquitto_passwd -c -b passwords ona s3cret/word",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def broker(program, keys, tmp_path_factory):
    mosquitto = Mosquitto(program, tmp_path_factory.mktemp("broker"), keys)
    mosquitto.start()
    yield mosquitto
    mosquitto.stop()


@pytest.fixture
def peer(broker):
    """Connect another client, which may subscribe to a topic."""
    peers = []

    def connect(topic=None):
        peers.append(Peer(broker.ports["mqtt"], topic))
        return peers[-1]

    yield connect
    for each in peers:
        each.close()
