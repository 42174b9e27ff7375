"""REFI-QDA's codebook, the .qdc file that MAXQDA, NVivo, ATLAS.ti and QualCoder exchange."""

import re
import uuid
from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from supertopics.core.codebook import Definition, lineage
from supertopics.core.errors import InputError
from supertopics.core.version import __version__
from supertopics.tables import limits
from supertopics.tables.formats.streams import Stream

_NAMESPACE = "urn:QDA-XML:codebook:1.0"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def read_qdc(stream: Stream) -> list[Definition]:
    """Each code, after its parent. A name that recurs, as "Other" does, gets its parent's too."""
    limits.check_file_size(stream.name, stream.size)
    try:
        root = ElementTree.fromstring(stream.read())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(
            f"{stream.name} is not a REFI-QDA codebook ({error}). Export it again, as .qdc."
        ) from error

    def own_name(code: ElementTree.Element) -> str:
        return " ".join(code.get("name", "").split())

    # Programs differ in the namespace that they give.
    counts = Counter(own_name(code).casefold() for code in root.iterfind("{*}Codes//{*}Code"))
    entries, waiting = [], [(code, "") for code in reversed(root.findall("{*}Codes/{*}Code"))]
    while waiting:
        code, parent = waiting.pop()
        name, children = own_name(code), code.findall("{*}Code")
        if not children and code.get("isCodable") in ("false", "0"):
            continue  # An empty folder.
        name = f"{parent} - {name}" if parent and counts[name.casefold()] > 1 else name
        entries.append(Definition(name, code.findtext("{*}Description", "").strip(), parent))
        waiting += [(child, name) for child in reversed(children)]
    return entries


def qdc_bytes(codebook: Sequence[Definition]) -> bytes:
    """A code's guid follows from its name, so that a program knows it again in a later file."""
    root = ElementTree.Element("CodeBook", xmlns=_NAMESPACE, origin=f"supertopics {__version__}")
    codes = {"": ElementTree.SubElement(root, "Codes")}
    for entry in sorted(codebook, key=lambda entry: len(lineage(entry.name, codebook))):
        name = _NOT_IN_XML.sub(" ", entry.name)
        guid = uuid.uuid5(uuid.NAMESPACE_URL, f"supertopics:{entry.name!a}")
        code = codes[entry.name] = ElementTree.SubElement(
            codes[entry.parent], "Code", guid=str(guid), name=name, isCodable="true"
        )
        ElementTree.SubElement(code, "Description").text = _NOT_IN_XML.sub(" ", entry.description)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
