"""Writing XML, whatever users' text holds."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeAlias

from lxml import etree
from lxml.builder import ElementMaker

Element: TypeAlias = etree._Element
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def maker(namespace: str, prefixes: Mapping[str, str] | None = None) -> Any:
    """Elements are made as ``made.name(children, key=value)``. A child that is None or False is left out."""
    declared: Any = prefixes or {None: namespace}
    return ElementMaker(
        namespace=namespace,
        nsmap=declared,
        typemap={str: _add_text, type(None): _skip, bool: _skip, list: _add_all},
    )


def document(root: Element) -> bytes:
    """In UTF-8, indented, with each namespace declared once."""
    etree.cleanup_namespaces(root, keep_ns_prefixes=[prefix for prefix in root.nsmap if prefix])
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def timestamp(time: datetime) -> str:
    """In UTC, to the second."""
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S}Z"


def decimal(number: float) -> str:
    """Never with an exponent.

    >>> decimal(0.00001), decimal(60.0), decimal(-24.1234567)
    ('0.00001', '60', '-24.123457')
    """
    return f"{number:z.6f}".rstrip("0").rstrip(".")


def _add_text(element: Element, text: str) -> None:
    element.text = _NOT_XML.sub("\ufffd", text)


def _add_all(element: Element, children: list[Element]) -> None:
    element.extend(children)


def _skip(element: Element, nothing: object) -> None:
    pass
