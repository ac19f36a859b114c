"""An Atom feed (RFC 4287) that lists CAP messages."""

from collections.abc import Sequence
from datetime import datetime
from uuid import NAMESPACE_URL, uuid5

from verglas.outputs import cap
from verglas.outputs.bulletins import Bulletin, Issuer
from verglas.outputs.markup import Element, document, maker, timestamp

MEDIA_TYPE = "application/atom+xml"
_atom = maker("http://www.w3.org/2005/Atom")


def atom_index(bulletins: Sequence[Bulletin], issuer: Issuer, address: str, now: datetime) -> bytes:
    """Newest first. Each entry links to its message below ``address``, which is the API's."""
    newest = sorted(bulletins, key=lambda each: each.message.timestamp, reverse=True)
    feed = _atom.feed(
        _atom.id(_urn(issuer.sender, "index")),
        _atom.title(issuer.title),
        _atom.updated(timestamp(newest[0].message.timestamp if newest else now)),
        _atom.author(_atom.name(issuer.name)),
        _atom.link(rel="self", type=MEDIA_TYPE, href=f"{address}/alerts.atom"),
        bool(issuer.credits) and _atom.rights("; ".join(issuer.credits)),
        [_entry(each, address) for each in newest],
    )
    return document(feed)


def _entry(bulletin: Bulletin, address: str) -> Element:
    message = bulletin.message
    return _atom.entry(
        _atom.id(_urn(bulletin.sender, message.id)),
        _atom.title(bulletin.headline),
        _atom.updated(timestamp(message.timestamp)),
        _atom.summary(bulletin.description),
        _atom.link(
            rel="alternate",
            type=cap.MEDIA_TYPE,
            href=f"{address}/alerts/{message.after.id}/cap/{message.id}.xml",
        ),
    )


def _urn(sender: str, name: str) -> str:
    """An id that stays when the service moves to another address."""
    return uuid5(NAMESPACE_URL, f"verglas:{sender}:{name}").urn
