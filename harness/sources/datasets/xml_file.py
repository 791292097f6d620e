"""Parses an XML label file."""

from pathlib import Path
from xml.etree import ElementTree

from harness.core.errors import InputError
from harness.sources.datasets.xml_limits import read_xml_bytes


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_xml_bytes(path))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not valid XML ({error}).") from error
