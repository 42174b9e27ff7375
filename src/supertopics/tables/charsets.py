"""Which encoding a file is in."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from supertopics.core.errors import InputError
from supertopics.tables.streams import Stream

_SAMPLE_BYTES = 100_000
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_TITLES = {"cp932": "Shift-JIS", "cp949": "EUC-KR", "cp950": "Big5", "cp850": "DOS 850"}
_OTHER_SCRIPTS = [
    "gb18030", "cp932", "euc_jp", "cp949", "cp950", "cp1251", "koi8_r", "cp866", "cp1253",
    "cp1255", "cp1256", "cp874",
]  # fmt: skip
_WESTERN = (
    "àâæçéèêëîïôœùûü", "äöüßé", "áéíóúüñ", "áâãàçéêíóôõú", "àèéìòù", "åäöé", "æøåé", "áðéíóúýþæö",
)  # fmt: skip
_CENTRAL = ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíľĺňóôŕšťúýž", "áéíóöőúüű", "ăâîşţ", "čćđšž")
# The alphabets that each code page for the Latin script serves, the commonest page first.
_LATIN_PAGES = {
    "cp1252": _WESTERN,
    "cp1250": _CENTRAL,
    "cp1254": ("çğıİöşüâ",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
    "iso8859_2": _CENTRAL,
    "mac_roman": _WESTERN,
    "cp850": _WESTERN,
}
# Bytes that the codec refused, as Windows-1252 or failing that Latin-1 reads them.
_STRAY_BYTES = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 256)
}
_STRAY = re.compile(r"[\udc80-\udcff]")


@dataclass(frozen=True)
class Charset:
    codec: str
    guessed: bool = False
    has_stray_bytes: bool = False

    @property
    def title(self) -> str:
        name = codecs.lookup(self.codec).name
        return _TITLES.get(name, name.upper().replace("CP125", "Windows-125"))

    def notes(self, subject: str) -> list[str]:
        if not self.guessed:
            return []
        how = self.title
        if self.codec == "utf-8":
            how = "UTF-8 with some Windows-1252 mixed in"
        return [f"Read {subject} as {how}. If letters look wrong, give --encoding."]

    def lines(self, stream: Stream) -> Iterator[str]:
        """The lines with their own line ends, and without byte-order marks."""
        with stream.open() as file:
            errors = "surrogateescape" if self.has_stray_bytes else "strict"
            for line in io.TextIOWrapper(file, self.codec, errors, newline=""):
                if self.has_stray_bytes and _STRAY.search(line):
                    line = line.translate(_STRAY_BYTES)
                yield line.removeprefix("\ufeff")


def detect_charset(stream: Stream, requested: str | None) -> Charset:
    charset = evident_charset(stream, requested)
    if charset is None:
        charset = _guess_charset(_non_ascii_sample(stream), stream.name)
        if not charset.has_stray_bytes:
            _require_decodable(stream, charset.codec)
    return charset


def evident_charset(stream: Stream, requested: str | None) -> Charset | None:
    """The encoding where it takes no guess: requested, marked, UTF-16, or valid UTF-8."""
    head = stream.read(_SAMPLE_BYTES)
    marked = next((codec for mark, codec in _MARKS if head.startswith(mark)), None)
    codec = requested or (marked if marked != "utf-8" else None) or _unmarked_utf16(head)
    if codec:
        _require_decodable(stream, codec)
        return Charset(codec)
    if len(re.findall(rb"[\x00-\x08\x0e-\x1a]", head)) > 4 + len(head) // 50:
        raise InputError(
            f"{stream.name} is not text, nor a table in a known format. Save it as CSV, XLSX, "
            "JSON or Parquet; if it is text, give its --encoding."
        )
    if _first_bad_line(stream, "utf-8") is None:
        return Charset("utf-8")
    return Charset("utf-8", guessed=True, has_stray_bytes=True) if marked else None


def _non_ascii_sample(stream: Stream) -> bytes:
    """The lines that tell encodings apart, however late in the file they come."""
    sample = bytearray()
    with stream.open() as file:
        for line in file:
            if not line.isascii():
                sample += line
                if len(sample) > _SAMPLE_BYTES:
                    break
    return bytes(sample)


def _guess_charset(sample: bytes, name: str) -> Charset:
    as_utf8 = sample.decode("utf-8", "surrogateescape")
    stray = len(_STRAY.findall(as_utf8))
    valid = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - stray
    latin = _is_latin_script(sample)
    if valid >= stray * (0.1 if latin else 2):
        return Charset("utf-8", guessed=True, has_stray_bytes=True)
    if latin:
        return Charset(_latin_page(sample[:_SAMPLE_BYTES]), guessed=True, has_stray_bytes=True)
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=_OTHER_SCRIPTS, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(
            f"{name} is not UTF-8, and its encoding cannot be told. Save it as UTF-8, or give "
            "--encoding, such as cp1252, cp1251, gb18030 or shift_jis."
        )
    return Charset(match.encoding, guessed=True)


def _is_latin_script(sample: bytes) -> bool:
    """Accents sit singly among ASCII letters; other scripts fill whole words with high bytes."""
    words = [w for w in re.findall(rb"[A-Za-z\x80-\xff]{3,}", sample) if not w.isascii()]
    letters = b"".join(words)
    mostly_ascii = len(letters.decode("ascii", "ignore")) >= 0.5 * len(letters)
    return mostly_ascii or re.search(rb"[\x80-\xff]{3}", sample) is None


def _latin_page(sample: bytes) -> str:
    # General detectors often take Windows-1252 for a rarer page, so another must clearly beat it.
    fits = {page: _alphabet_fit(sample.decode(page, "replace"), page) for page in _LATIN_PAGES}
    best = max(fits, key=lambda page: fits[page])
    enough = len(sample) - len(sample.decode("ascii", "ignore")) >= 8
    return best if enough and fits[best] >= max(0.95, fits["cp1252"] + 0.1) else "cp1252"


def _alphabet_fit(text: str, page: str) -> float:
    """The share of non-ASCII characters that are usual punctuation or one language's letters."""
    characters = Counter(re.findall(r"[^\x00-\x7f]", text))
    signs = sum(characters[sign] for sign in "‘’“”„«»–—…•€£¥°§©®™´¿¡ºª½²×·\xa0\xad")
    letters = max(
        sum(characters[letter] for letter in set(alphabet + alphabet.upper()))
        for alphabet in _LATIN_PAGES[page]
    )
    inside_words = len(re.findall(r"(?<=[a-z])[À-ÖØ-Þ“”„«»•€£¥°§©®™¿¡ºª½²×](?=[a-z])", text))
    return (signs + letters - inside_words) / max(1, characters.total())


def _unmarked_utf16(head: bytes) -> str | None:
    """In UTF-16 a zero byte goes with every space, separator and line end, in any script."""
    if head.count(0) < 2:
        return None
    found = {
        codec: len(re.findall(r"[\n\r\t ,;]", head.decode(codec, "ignore")))
        for codec in ("utf-16-le", "utf-16-be")
    }
    codec = max(found, key=lambda name: found[name])
    # Chinese in UTF-16 is far from valid UTF-8, and many of its bytes only look like separators.
    share = 0.02 if head.decode("utf-8", "replace").count("\ufffd") > len(head) / 10 else 0.3
    return codec if found[codec] > share * len(re.findall(rb"[\n\r\t ,;]", head)) else None


def _first_bad_line(stream: Stream, codec: str) -> int | None:
    decoder = codecs.getincrementaldecoder(codec)()
    line = 1
    try:
        for chunk in stream.chunks():
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return None


def _require_decodable(stream: Stream, codec: str) -> None:
    line = _first_bad_line(stream, codec)
    if line is not None:
        raise InputError(
            f"Line {line:,} of {stream.name} is not valid {Charset(codec).title}. Give the file's "
            "real encoding with --encoding, or save it again as UTF-8."
        )
