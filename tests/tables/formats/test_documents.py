"""Folders and zips of PDF files, Word files and e-mails."""

import io
import sys
from email.message import EmailMessage

import docx
import pytest

from supertopics.core.errors import InputError, MissingExtraError
from supertopics.tables import ReadOptions, limits, read_corpus, read_corpus_batches
from tests.tables.test_sources import zipped


def pdf(*lines, trailer=""):
    shown = " ".join(f"({line}) Tj T*" for line in lines)
    content = f"BT /F 12 Tf 14 TL 50 700 Td {shown} ET"
    font = "<< /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Resources << /Font {font} >> >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
    ]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R {trailer} >>\n%%EOF\n".encode()


def word(*paragraphs, cell=None):
    document, buffer = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    if cell:
        document.add_table(1, 1).cell(0, 0).text = cell
    document.save(buffer)
    return buffer.getvalue()


TEXT = "The delivery came late again.\nNobody called."
LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>"
GOOD = {
    "a/1.pdf": pdf("The deliv-", "ery came", "late again.", "Nobody called."),
    "a/2.docx": word("The delivery came late again.", cell="Nobody called."),
    "b/3.txt": TEXT.encode(),
}
BAD = {
    "cut.pdf": (pdf("Hello")[:30], "empty or damaged"),
    "empty.pdf": (b"", "empty or damaged"),
    "locked.pdf": (pdf("Hello", trailer=LOCK), "has a password"),
    "cut.docx": (word("Hello")[:-200], "Word file that is empty or damaged"),
    "locked.docx": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "password"),
    "other.docx": (zipped({"a.txt": "x"}), "Word file"),
}


def test_a_text_is_the_same_in_every_format_folder_or_zip(saved, tmp_path):
    for name, content in GOOD.items():
        saved(content, f"notes/{name}")
    for source in (tmp_path / "notes", saved(zipped(GOOD), "notes.zip")):
        corpus = read_corpus(source, default_target=True)
        assert corpus.texts == [TEXT] * 3
        assert corpus.target.values.tolist() == ["a", "a", "b"]
    assert [read_corpus(tmp_path / "notes" / name).texts for name in list(GOOD)[:2]] == [[TEXT]] * 2
    assert read_corpus(saved("file\nnotes/a/1.pdf\nnotes/a/2.docx\n")).texts == [TEXT] * 2


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_alone_is_an_error_and_in_a_folder_is_counted(saved, name):
    content, fault = BAD[name]
    with pytest.raises(InputError, match=f"{name} .*{fault}"):
        read_corpus(saved(content, name))
    source = saved(zipped(GOOD | {f"z/{name}": content}), "notes.zip")
    for corpus in (read_corpus(source), list(read_corpus_batches(source, batch_rows=1))[-1]):
        assert corpus.texts[-1] == ""
        assert f"Could not read 1 file, left without text: 'z/{name}'" in str(corpus.notes[-1])


SUBJECT, BODY = "Café trop cher", "La crème était froide.\n> Désolé & merci"
HTML = (
    "<html><head><title>Mail</title><style>p {margin: 0}</style></head><body><p>La cr&egrave;me"
    "\n <b>é</b>tait froide.</p><![endif]><blockquote><div>Désolé &amp; merci</div></blockquote>"
)


def mail(plain=BODY, html=None, **how):
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.org", SUBJECT
    if plain is None:
        message.set_content(html, "html", **how)
    else:
        message.set_content(plain, **how)
        if html:
            message.add_alternative(html, "html")
            message.add_attachment("Terms and conditions", filename="terms.txt")
    return message.as_bytes()


MAILS = {
    "a/base64.eml": mail(cte="base64"),
    "a/printable.EML": mail(cte="quoted-printable", charset="latin-1").replace(b"\n", b"\r\n"),
    "a/both.eml": mail(html="<p>Other words</p>"),
    "b/html.eml": mail(None, HTML, cte="base64"),
    "b/empty_plain.eml": mail("", HTML),
    "b/wrong_charset.eml": mail(cte="8bit").replace(b'"utf-8"', b"unknown-8bit"),
    "b/1001": mail(cte="base64"),
}


def test_an_email_is_its_subject_and_body(saved, tmp_path):
    paths = [saved(content, f"mail/{name}") for name, content in MAILS.items()]
    box = b"".join(b"From ann Fri Mar  1 10:00:00 2024\n%s\n" % m for m in MAILS.values())
    text = f"{SUBJECT}\n\n{BODY}"
    for source in (tmp_path / "mail", saved(zipped(MAILS), "a.zip"), saved(box, "a.mbox")):
        assert read_corpus(source).texts == [text] * len(MAILS)
    assert read_corpus(paths[0]).texts == [text]
    assert read_corpus(saved("file\nmail/b/html.eml\n")).texts == [text]


def test_a_scan_is_counted_and_named(saved):
    corpus = read_corpus(saved(zipped(GOOD | {"b/scan.pdf": pdf()}), "notes.zip"))
    assert corpus.texts == [TEXT] * 3 + [""]
    assert "no text in 1 PDF: 'b/scan.pdf'" in str(corpus.notes[0])


@pytest.mark.parametrize(
    ("limit", "name"), [("MAX_PDF_PAGES", "a/1.pdf"), ("MAX_DOCUMENT_BYTES", "a/2.docx")]
)
def test_limits(saved, monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(InputError, match="limit of 0"):
        read_corpus(saved(GOOD[name], name))


def test_without_the_extra_a_stray_pdf_is_noted_but_a_folder_of_them_is_refused(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    assert "[formats]" in str(read_corpus(saved(zipped(GOOD), "a.zip")).notes[-1])
    with pytest.raises(MissingExtraError, match=r"\[formats\]"):
        read_corpus(saved(zipped(GOOD | {f"b/{n}.pdf": pdf("x") for n in (4, 5)}), "b.zip"))


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp932", ["ソニー", "ソフト", "機能"]),
        ("cp866", ["наука", "спорт"]),
        ("utf-8", ["café", "thé"]),
    ],
)
def test_names_in_a_zip_that_declares_no_encoding(saved, encoding, labels):
    raw = [label.encode(encoding) for label in labels]
    stand_ins = [chr(ord("Q") + n) * len(name) for n, name in enumerate(raw)]
    data = zipped({f"{name}/{n}.txt": "x" for name in stand_ins for n in range(3)})
    for stand_in, name in zip(stand_ins, raw, strict=True):
        data = data.replace(f"{stand_in}/".encode(), name + b"/")
    corpus = read_corpus(saved(data, "a.zip"), default_target=True)
    assert corpus.classes.tolist() == labels
    assert ("--zip-encoding" in "".join(map(str, corpus.notes))) == (encoding != "utf-8")
    told = read_corpus(saved(data, "a.zip"), options=ReadOptions(zip_encoding="koi8-r"))
    assert told.ids != corpus.ids
