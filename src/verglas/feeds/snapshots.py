"""A camera's latest picture over HTTP."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import unquote

import httpx

from verglas.wire.addresses import FeedError, checked, shown
from verglas.wire.transfer import trusted_authorities

SCHEMES = ("http", "https")
MAX_BYTES = 32 * 2**20


def fetch_snapshot(address: str, *, timeout_s: float = 15.0, stale_after_s: float = 3600.0) -> bytes:
    """The bytes at ``address``, or the first picture of an MJPEG stream. Raises ``FeedError``.

    A user and password in the address are sent once the camera asks, by Basic or Digest authentication.
    A picture that the server itself dates more than ``stale_after_s`` back is refused.
    """
    parts = checked(address, SCHEMES)
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    deadline = time.monotonic() + timeout_s
    headers = {"Accept-Encoding": "identity", "Cache-Control": "no-cache"}
    try:
        with httpx.Client(
            timeout=timeout_s,
            follow_redirects=True,
            max_redirects=5,
            headers=headers,
            verify=trusted_authorities(),
        ) as client:
            with client.stream("GET", bare) as reply:
                if reply.status_code != httpx.codes.UNAUTHORIZED or not user:
                    return _picture(reply, deadline, stale_after_s)
                digest = "digest" in reply.headers.get("www-authenticate", "").lower()
            auth = httpx.DigestAuth(user, password) if digest else httpx.BasicAuth(user, password)
            with client.stream("GET", bare, auth=auth) as reply:
                return _picture(reply, deadline, stale_after_s)
    # The causes are cut off, as they may quote the address.
    except httpx.TimeoutException:
        raise FeedError(f"the camera did not answer within {timeout_s:g} s") from None
    except httpx.ConnectError as error:
        raise FeedError(f"cannot reach the camera ({shown(str(error))})") from None
    except (httpx.HTTPError, httpx.InvalidURL, NotImplementedError, KeyError, UnicodeError) as error:
        raise FeedError(
            f"the camera's answer was broken off or not understood ({type(error).__name__})"
        ) from None


def _picture(reply: httpx.Response, deadline: float, stale_after_s: float) -> bytes:
    if not reply.is_success:
        mend = ": check the user and password" if reply.status_code in (401, 403) else ""
        raise FeedError(f"the camera answered HTTP {reply.status_code}{mend}")
    if (age_s := _age_s(reply.headers)) > stale_after_s:
        raise FeedError(f"stale: the server's picture is {age_s / 60:.0f} minutes old")
    kind, _, boundary = reply.headers.get("content-type", "").partition("boundary=")
    # Cameras differ on whether the two dashes belong to the boundary.
    divider = (
        b"--" + boundary.split(";")[0].strip('" ').lstrip("-").encode()
        if "multipart/" in kind.lower()
        else None
    )
    body = bytearray()
    for chunk in reply.iter_bytes():
        body += chunk
        if divider and (start := body.find(b"\r\n\r\n")) >= 0:
            end = body.find(divider, max(start, len(body) - len(chunk) - len(divider)))
            if end >= 0:
                return bytes(body[start + 4 : end].rstrip(b"-").removesuffix(b"\r\n"))
        if len(body) > MAX_BYTES:
            raise FeedError(f"the answer is larger than the limit of {MAX_BYTES >> 20} MiB")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("too slow")
    return bytes(body)


def _age_s(headers: httpx.Headers) -> float:
    """By the server's own clock, so that a camera whose clock is wrong is not taken for dead."""
    with suppress(KeyError, ValueError, TypeError):
        modified = parsedate_to_datetime(headers["last-modified"])
        # Some servers send the start of 1970 to keep caches away.
        if modified.year >= 2000:
            return (parsedate_to_datetime(headers["date"]) - modified).total_seconds()
    return 0.0
