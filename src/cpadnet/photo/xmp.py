"""Editing an XMP packet as XML, which keeps every namespace and structure, known to a library or not."""

import re
from collections.abc import Iterator
from xml.dom.minidom import Attr, Element, parseString

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_EMPTY = f'<rdf:RDF xmlns:rdf="{_RDF}"/>'.encode()
_WRAPPER = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"{}>{}</x:xmpmeta><?xpacket end="w"?>'
)


class Xmp:
    """A pattern picks the properties in whose full name, the namespace's URI and their own, it is found."""

    def __init__(self, packet: bytes = b"") -> None:
        """Raises ExpatError or ValueError if the packet is not XMP."""
        text = packet.decode(errors="replace").replace("\0", "")
        body = text[text.find("<") : text.rfind(">") + 1]
        self._document = parseString(body or _EMPTY)
        (self._root,) = self._document.getElementsByTagNameNS(_RDF, "RDF")

    def value(self, pattern: str) -> str | None:
        """The text of the first simple property to match."""
        node = next((node for _, node in self._properties() if re.search(pattern, _name(node))), None)
        return node and (
            node.value if isinstance(node, Attr) else node.firstChild and node.firstChild.nodeValue
        )

    def remove(self, pattern: str, *, others: bool = False) -> bool:
        """Remove the properties that match, or all the others. Returns whether there were any."""
        found = [pair for pair in self._properties() if bool(re.search(pattern, _name(pair[1]))) != others]
        for description, node in found:
            _detach(description, node)
        return bool(found)

    def remove_items(self, pattern: str, *, unless: str) -> None:
        """Remove the items of matching arrays, unless their XML matches too."""
        for _, node in self._properties():
            if isinstance(node, Element) and re.search(pattern, _name(node)):
                for item in node.getElementsByTagNameNS(_RDF, "li"):
                    if item.parentNode and not re.search(unless, item.toxml()):
                        item.parentNode.removeChild(item)

    def add(self, prefix: str, namespace: str, values: dict[str, str]) -> None:
        description = self._document.createElementNS(_RDF, f"{self._root.prefix}:Description")
        about = next((owner.getAttributeNS(_RDF, "about") for owner in self._descriptions()), "")
        description.setAttributeNS(_RDF, f"{self._root.prefix}:about", about)
        description.setAttribute(f"xmlns:{prefix}", namespace)
        for name, text in values.items():
            node = description.appendChild(self._document.createElementNS(namespace, f"{prefix}:{name}"))
            node.appendChild(self._document.createTextNode(text))
        self._root.appendChild(description)

    def merge(self, other: Xmp) -> None:
        """Take over the properties that this packet lacks."""
        for _, node in self._properties():
            other.remove(f"^{re.escape(_name(node))}$")
        for description in other._descriptions():
            for name, value in other._declarations(other._root):
                if not description.hasAttribute(name):
                    description.setAttribute(name, value)
            self._root.appendChild(self._document.importNode(description, True))

    def split(self, limit: int) -> Xmp:
        """Move the largest properties to a second packet, until this one has at most `limit` bytes."""
        rest, moved = Xmp(bytes(self)), []
        sizes = {_name(n): len(n.value if isinstance(n, Attr) else n.toxml()) for _, n in self._properties()}
        while sizes and len(bytes(self)) > limit:
            name = max(sizes, key=sizes.__getitem__)
            del sizes[name]
            moved.append(f"^{re.escape(name)}$")
            self.remove(moved[-1])
        rest.remove("|".join(moved), others=True)
        return rest

    def __bytes__(self) -> bytes:
        """Empty if there are no properties."""
        if not any(self._properties()):
            return b""
        outer = self._root.parentNode
        inherited = self._declarations(outer) if isinstance(outer, Element) else []
        declared = "".join(f' {name}="{value}"' for name, value in inherited if name != "xmlns:x")
        return _WRAPPER.format(declared, self._root.toxml()).encode()

    def _descriptions(self) -> list[Element]:
        return [node for node in self._root.childNodes if isinstance(node, Element)]

    def _properties(self) -> Iterator[tuple[Element, Attr | Element]]:
        for description in self._descriptions():
            for node in (*description.attributes.values(), *description.childNodes):
                if (
                    isinstance(node, Attr | Element)
                    and node.prefix != "xmlns"
                    and node.namespaceURI not in (None, _RDF)
                ):
                    yield description, node

    @staticmethod
    def _declarations(element: Element) -> list[tuple[str, str]]:
        return [(name, value) for name, value in element.attributes.items() if name.startswith("xmlns:")]


def _name(node: Attr | Element) -> str:
    return f"{node.namespaceURI}{node.localName}"


def _detach(description: Element, node: Attr | Element) -> None:
    if isinstance(node, Attr):
        description.removeAttributeNode(node)
    else:
        description.removeChild(node)
