"""Bytes to text, however they were saved."""

import codecs
import re

from ood_core.errors import LensError

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1b-\x1f]")


def decode(name: str, content: bytes) -> tuple[str, list[str]]:
    """The text with plain newlines, and a note if its encoding had to be guessed."""
    notes = []
    encoding = next((encoding for mark, encoding in _MARKS if content.startswith(mark)), "utf-8")
    head = content[:2000]
    if encoding == "utf-8" and head.count(0) > len(head) // 4:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        if encoding != "utf-8":
            raise LensError(
                f"{name} looks like {encoding.upper()} text, but is damaged or cut short."
            ) from None
        text = content.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
        notes.append(
            f"{name} is not UTF-8 and was read as Windows-1252. If letters look wrong, save it as UTF-8."
        )
    if _CONTROL.search(text, 0, 100_000):
        raise LensError(f"{name} is a binary file, and in no format that OOD Lens reads.")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\ufeff", "").rstrip("\x1a")
    if text.lstrip().startswith("```"):  # pasted from Markdown
        text = re.sub(r"(?m)^[ \t]*```.*$", "", text)
    return text, notes


def line_of(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
