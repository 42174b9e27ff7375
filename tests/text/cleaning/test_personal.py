import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supertopics.text.cleaning.personal import COVER, mask_personal

PRIVATE = [
    *("jo.o'neill+shop@mail.example.co.uk", "józef@przykład.pl", "jo [at] example [dot] org"),
    *("+44 7700 900123", "07700 900123", "(202) 555-0143", "+1 (202) 555-0143", "202.555.0143"),
    *("555-0143", "06 12 34 56 78", "06.12.34.56.78", "030/1234567", "612 345 678", "9123 4567"),
    *("+49 (0)30 123456", "0800 100 2000", "1-800-555-2000", "٠٥٠١٢٣٤٥٦٧", "202–555–0143"),
    *("4111 1111 1111 1111", "4111-1111-1111-1112", "378282246310005", "4000 2019 2020 1999"),
    *("GB82 WEST 1234 5698 7654 32", "de89370400440532013000", "NL91ABNA0417164300"),
    *("FR14 2004 1010 0505 0001 3M02 606", "31926819", "123-45-6789", "020 7946 0000"),
    *("jo [AT] example.com", "415- 555- 1234", "555  123  4567", "06.12345678", "415.5551234"),
    *("4111 1111\n1111 1111", "4111&nbsp;1111&nbsp;1111&nbsp;1111", "5500  0000  0000  0004"),
    *("4111,1111,1111,1111", "555 \t  123\r\n4567", "555\u200b\xad12\u200d34", "555&#45;123&#52;"),
    *("4111<br>1111</td><td>11", "4111&amp;nbsp;1111", "555&lt;br&gt;1234", "55[b]5[/b]1234"),
    *("bob @ example.com", "张三@example.com", "ｊｏ@example.com", "jo@exam<b>ple</b>.com"),
]


@pytest.mark.parametrize("detail", PRIVATE)
@pytest.mark.parametrize("frame", ["Please use {} from now on.", "{}", "On 2024-03-15 ({})."])
def test_a_detail_is_covered_and_nothing_else(detail, frame):
    covered = "".join(c if c == "@" else COVER for c in detail)
    assert mask_personal(frame.format(detail)) == frame.format(covered)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("My account number is AB-48213.", "My account number is ••••••••."),
        ("Kontonummer: 482133, danke", "Kontonummer: ••••••, danke"),
        ("PIN: 4821, cvv 123", "PIN: ••••, cvv •••"),
        ("call 5551234 $20 refund", "call ••••••• $20 refund"),
        ("sort code 12-10-56 please", "sort code •••••••• please"),
        ("the card ending in 4821 was refused", "the card ending in •••• was refused"),
        ("jane&#64;example.net, jo%40example.org", "••••&#64;•••••••••••, ••%40•••••••••••"),
        ('<a href="tel:5551234">&bull; Call</a>', '<a href="tel:•••••••">&bull; Call</a>'),
        ("请打13800138000联系", "请打•••••••••••联系"),
        ("请写信给jo@example.com谢谢", "请写信给••@•••••••••••谢谢"),
    ],
)
def test_short_numbers_are_covered_where_they_are_named(text, masked):
    assert mask_personal(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "From 2024-03-15 10:30 to 16/03/2024 11:45:10, or 3.4.24, or 4/1/15-4/17/15.",
        "In 2019-2020 and 2021 2022, on June 12 2023, in the year ending 2024.",
        "It cost $1,234,567.89, €1 234 567, 1.234.567 EUR or 1000000.",
        "We paid 1500-2000 for 3.14159265 or 12.50-14.75, and rated it 5/5 4/5.",
        "Flight UA1234, room 1204, order 48213, @acme_help, 2 @ 4.99, version 10.15.7.",
        "I opened the account in 2019, and a customer 20 years ago.",
        "We ate @ Luigi.Great pizza, thanks @john.smith, in 2019,2020,2021,2022.",
        "Room 1204\n\n350 a night, in 2019&nbsp;2020.",
    ],
)
def test_dates_amounts_and_short_numbers_stay(text):
    assert mask_personal(text) == text


PIECES = [*"0123456789 -./()+@,:$aZ", "2024", "000", "account ", ".com", "GB82", COVER]
PIECES += ["&nbsp;", "&#64;", "%40", "<b>", "<br>", "\u200b", "\u2060", "\n"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_masking_keeps_offsets_and_is_done_once(text):
    masked = mask_personal(text)
    assert all(new in (old, COVER) for old, new in zip(text, masked, strict=True))
    assert mask_personal(masked) == masked
