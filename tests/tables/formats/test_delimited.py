import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supertopics.core.errors import InputError
from supertopics.tables import ReadOptions, read_corpus, read_lines, read_table

TEXTS = [
    "The soup was cold and late",
    "Lovely staff and a fine view",
    "We waited for an hour",
    "Best pasta in the whole town",
    "Nobody came to our table",
    "Warm bread and fair prices",
]
LABELS = ["bad", "good"] * 3
BODY = "".join(f"{text},{label}\n" for text, label in zip(TEXTS, LABELS, strict=True))
PLAIN = "text,label\n" + BODY


def rows(path, **options):
    return read_table(path, ReadOptions(**options)).frame.to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "|"),
        PLAIN.replace(",", ", "),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", ",\r\n"),
        PLAIN.replace("label\n", "label,\n"),
        PLAIN.replace("bad\n", "bad\n\n,\n  \n"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Guest survey, spring\n\n" + PLAIN.replace(",", ";"),
        "Guest survey,\n,\n" + PLAIN,
        "Exported,2024-05-01\nBy,Front desk\n\n" + PLAIN,
        "# exported by a script\n" + PLAIN,
        "text,label\n,(verdict)\n" + BODY,
        "text,label\nOpen-Ended Response,Response\n" + BODY,
        PLAIN + "Total,6\n",
        f"```csv\n{PLAIN}```\n",
        PLAIN + "text,label\n",
        'text,label\nWhat did you think?,Verdict\n"{""ImportId"":""1""}",x\n' + BODY,
    ],
)
@pytest.mark.parametrize("keys", [("Text", " LABEL "), (1, "2")])
def test_the_same_table_however_it_is_laid_out(saved, content, keys):
    corpus = read_corpus(saved(content), text=[keys[0]], target=[keys[1]])
    assert corpus.texts == TEXTS
    assert corpus.target.values.tolist() == LABELS
    assert corpus.text_columns == ["text"]


@pytest.mark.parametrize("first", ["bad", "rare", "1", ""])
def test_first_row_of_a_headerless_file_is_data(saved, first):
    corpus = read_corpus(saved(BODY.replace("bad", first, 1)), text=["1"], target=["2"])
    assert corpus.texts == TEXTS
    assert corpus.text_columns == ["1"]
    assert corpus.description == "CSV, UTF-8, separated by ',', no header"


@pytest.mark.parametrize(
    "header", ["Meinung,Urteil", "What did you think of your visit?,Verdict", "0,1"]
)
def test_unfamiliar_header_is_not_data(saved, header):
    assert rows(saved(f"{header}\n{BODY}"))[0] == [TEXTS[0], "bad"]


def test_a_title_with_a_comma_above_unfamiliar_names(saved):
    assert rows(saved(f"Guest survey, spring\n\nMeinung,Urteil\n{BODY}"))[0] == [TEXTS[0], "bad"]


def test_doubt_about_the_header_is_noted_and_an_option_settles_it(saved):
    path = saved("apple,red\nlime,green\nplum,blue\n")
    assert "--header 0" in str(read_table(path).notes[0])
    assert len(rows(path, header=0)) == 3
    assert rows(path, header=2) == [["plum", "blue"]]


def test_a_value_below_the_header_is_not_taken_for_a_name(saved):
    path = saved("review_text,kind\n" + BODY.replace("good", "review"))
    with pytest.raises(InputError, match="Did you mean 'review_text'"):
        read_corpus(path, text=["review"])


def test_single_quotes_without_a_header(saved):
    path = saved("Sport;'It''s over; \"we\" won the cup'\nWeb;A new phone is out today\n" * 3)
    assert rows(path)[:2] == [
        ["Sport", 'It\'s over; "we" won the cup'],
        ["Web", "A new phone is out today"],
    ]


def test_apostrophes_are_not_quotes(saved):
    path = saved("text,n\n'Tis good,1\nplain,2\nfor the kids',3\n'Fine',4\n")
    assert [row[0] for row in rows(path)] == ["'Tis good", "plain", "for the kids'", "'Fine'"]


def test_backslashed_quotes(saved):
    path = saved('text,n\n"say \\"hi\\", then\\ngo",1\n"bye",2\n')
    assert rows(path) == [['say "hi", then\\ngo', "1"], ["bye", "2"]]


@pytest.mark.parametrize("filler", [3, 4000])
@pytest.mark.parametrize(
    "odd", [['"Great" he said', "fine"], ['"never closed', "fine"], ['"opens', "fine", 'a 12"']]
)
def test_stray_quotes_swallow_no_rows(saved, odd, filler):
    texts = ["so many plain words " * 5] * filler + odd + ["the end"]
    path = saved("n\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    corpus = read_corpus(path, text=["text"])
    assert corpus.texts == texts
    assert "kept as text" in str(corpus.notes[0])


QUOTED = 'n,text\n1,"a, b"\n2,"c, d"\n3,"e, f"\n4,"g, h"\n'


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('5,"cut short, he', "line 6 is never closed"),
        ('5,"said "hi" there"\n', "line 6 ends in the middle"),
        ("5,one, two\n6,x\n", "line 6 .* has 3 cells where the table has 2"),
        ("5,broken\nin two\n6,x\n", "line 7 .* has 1 cell"),
        ('5,"opens\n6,plain\n7,closes"\n', "opens on line 6 and closes on line 8"),
    ],
)
def test_a_faulty_row_is_named_by_line(saved, last, message):
    with pytest.raises(InputError, match=message):
        read_corpus(saved(QUOTED + last), text=["text"])


def test_a_header_narrower_than_its_rows_is_no_title(saved):
    with pytest.raises(InputError, match=r"line 2 .* has 3 cells"):
        read_corpus(saved("text,label\n" + BODY.replace(",", ", honestly,")), text=[1])


def test_lines_above_a_given_header_may_hold_anything(saved):
    assert rows(saved('"Spring" survey\n' + QUOTED), header=2)[0] == ["1", "a, b"]


def test_rows_without_their_empty_last_cells(saved):
    table = read_table(saved("id,text,label\n1,good food,a\n2,no label\n3,bad food,b\n"))
    assert table.frame["label"].tolist() == ["a", None, "b"]
    assert "line 3" in str(table.notes[0])


def test_megabytes_in_a_cell_leave_the_csv_module_alone(saved):
    limit, text = csv.field_size_limit(), "a long, long line\n" * 100_000
    assert rows(saved(f'text,n\n"{text}",1\nshort,2\n')) == [[text, "1"], ["short", "2"]]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    ("name", "head"), [("a.txt", ""), ("a.csv", "text\n"), ("a.csv", "Spring survey\n\ntext\n")]
)
def test_one_text_per_line_is_not_split_at_commas(saved, name, head):
    texts = ["Cold soup, slow staff", "Nice view, fair prices", "Loud room, but good wine"]
    assert read_corpus(saved(head + "\n".join(texts), name)).texts == texts


def test_a_txt_file_may_be_a_table(saved):
    assert rows(saved(BODY.replace(",", "\t"), "a.txt"))[0] == [TEXTS[0], "bad"]


def test_columns_of_one_name_are_joined_or_go_by_position(saved):
    path = saved("text,text,label\na,b,x\nc,d,y\n")
    assert read_corpus(path, text=["text"]).texts == ["a\n\nb", "c\n\nd"]
    with pytest.raises(InputError, match="positions 1, 2"):
        read_corpus(path, text=["label"], group="text")
    corpus = read_corpus(path, text=[2])
    assert (corpus.texts, corpus.text_columns) == (["b", "d"], ["2"])


SAMPLES = {
    "cp1252": "Le café était très bon – “déjà vu” à 5 €, señor",
    "cp1250": "Příliš žluťoučký kůň úpěl ďábelské ódy",
    "cp1254": "Yemekler çok güzeldi ve çalışanlar ilgiliydi, teşekkürler",
    "mac_roman": "Die Brühe war köstlich, der Käse schön würzig",
    "cp1251": "Обслуживание было очень медленным, а суп оказался холодным",
    "gbk": "房间很干净，服务员的态度也非常好，下次还会再来这家酒店",
    "shift_jis": "部屋はとても清潔で、スタッフの対応も良かったです",
    "euc_kr": "방이 아주 깨끗하고 직원들도 정말 친절했습니다",
    "utf-8-sig": "naïve 🙂",
    "utf-16": "naïve 🙂",
    "utf-16-le": "房间很干净，上下楼也方便",
    "utf-16-be": "naïve 🙂",
    "utf-32": "naïve 🙂",
}


@pytest.mark.parametrize(("encoding", "text"), SAMPLES.items())
def test_encodings_are_detected(saved, encoding, text):
    corpus = read_corpus(saved("text;n\n" + f"{text};1\n" * 4, encoding=encoding), text=["text"])
    assert corpus.texts == [text] * 4
    assert bool(corpus.notes) != encoding.startswith("utf")


def test_a_late_legacy_byte(saved):
    late = saved(b"text,n\n" + (b"plain " * 50 + b",1\n") * 4000 + b"\xa35 caf\xe9,2\n")
    assert rows(late)[-1][0] == "£5 café"
    with pytest.raises(InputError, match=r"Line 4,002 .* not valid UTF-8"):
        rows(late, encoding="utf-8")


@pytest.mark.parametrize("text", [*SAMPLES.values(), "Don’t"])
@pytest.mark.parametrize("stray", [b"\xe9", b"\x92", b"\xff", "房".encode()[:2]])
def test_a_stray_byte_in_utf8_is_named_by_line(saved, text, stray):
    row = f"{text}\t1\r\n".encode()
    path = saved(b"text\tn\r\n" + row * 20 + b"caf" + stray + b"\t2\r\n" + row)
    with pytest.raises(InputError, match=r"Line 22 .* not valid UTF-8.*--encoding"):
        rows(path)


def test_a_byte_order_mark_outweighs_stray_bytes(saved):
    with pytest.raises(InputError, match=r"Line 2 .* not valid UTF-8"):
        rows(saved(b"\xef\xbb\xbftext\rcaf\xe9 d\xe9cor \xe0 \xa35\r"))


@pytest.mark.parametrize("row", [["Café", "Coffee and décor"], ["Größe", "Beds"], ["Cost", "£5–6"]])
def test_a_short_table_from_excel_with_two_accents(saved, row):
    assert rows(saved(PLAIN + ",".join(row), encoding="cp1252"))[-1] == row


def test_a_guess_is_printed_with_the_option_that_overrides_it(saved):
    path = saved("text,n\n" + f"{SAMPLES['cp1252']}\t,1\n".replace(", ", " "), encoding="cp1252")
    assert str(read_table(path).notes[0]).endswith(
        "as CP1252. If letters look wrong, give --encoding."
    )
    assert "cafИ" in rows(path, encoding="koi8-r")[0][0]


def test_a_word_list_in_any_encoding(saved):
    assert read_lines(saved("naïve\r\ncafé\r\n", "words.txt", "utf-16")) == ["naïve", "café"]


@pytest.mark.parametrize(
    "option",
    [{"encoding": "base64"}, {"delimiter": "ab"}, {"header": -1}, {"date_order": "ydm"}],
)
def test_bad_options_name_their_flag(option):
    with pytest.raises(InputError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)


PIECES = st.sampled_from(["word", "café", "it's", "12", "5€", "NA", *",;|\"'\\. \t\n"])


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    tails=st.lists(st.lists(PIECES, max_size=8).map("".join), min_size=6, max_size=12),
    order=st.permutations(range(3)),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from(
        [('"', csv.QUOTE_MINIMAL), ('"', csv.QUOTE_ALL), ("'", csv.QUOTE_NONNUMERIC)]
    ),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    top=st.sampled_from(["header", "title", "nothing"]),
)
def test_random_tables_in_random_dialects(
    tails, order, delimiter, quoting, line_end, encoding, top
):
    texts = [f"a few plain words {tail}." for tail in tails]
    table = [[n, text, ["yes", "no"][n % 2]] for n, text in enumerate(texts, 100)]
    buffer = io.StringIO("", newline="")
    buffer.write(f"Spring survey{line_end}{line_end}" if top == "title" else "")
    csv.writer(
        buffer,
        delimiter=delimiter,
        quotechar=quoting[0],
        quoting=quoting[1],
        lineterminator=line_end,
    ).writerows(
        [row[i] for i in order]
        for row in ([] if top == "nothing" else [["nr", "opinion", "verdict"]]) + table
    )
    id, text, target = (order.index(i) + 1 for i in range(3))
    source = io.BytesIO(buffer.getvalue().encode(encoding))
    corpus = read_corpus(source, text=[text], target=[target], id=id)
    assert corpus.texts == texts
    assert corpus.ids == [str(row[0]) for row in table]
    assert corpus.target.values.tolist() == [row[2] for row in table]


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.sampled_from([*(bytes([b]) for b in b"a1,;\"'\n\r {}[]:\xe9\x00"), b"text"])))
def test_any_bytes_are_read_or_refused_clearly(pieces):
    try:
        corpus = read_corpus(io.BytesIO(b"".join(pieces)), text=[1])
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert corpus.texts
