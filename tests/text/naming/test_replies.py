import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from supertopics.text.naming.language_model import read_reply


@pytest.mark.parametrize(
    "reply",
    [
        "Name: Slow service\nDescription: Long waits.",
        "Sure!\n\n**Name:** Slow service.\r\n**Description:** Long waits.\nAnything else?",
        '1. name: "Slow service"\n2. description: "Long waits."',
        '```json\n{"name": "Slow service", "description": "Long\\nwaits."}\n```',
        '{\n "description": "Long waits.",\n "name": "Slow service"\n}',
        "Name: <b>Slow</b> `service`\x07\nDescription: [Long](http://example.com) waits.",
    ],
)
def test_a_reply_is_read_as_plain_text(reply):
    assert read_reply(reply) == ("Slow service", "Long waits.")


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I'm sorry, I can't help with that.",
        "Name: Slow service",
        "Name:\nDescription: Long waits.",
        "Name: ???\nDescription: 42",
        "Name: " + "very " * 20 + "\nDescription: Long waits.",
        '{"name": null, "description": null}',
        '{"name": ["a", "b"], "description": "Long waits."}',
    ],
)
def test_nonsense_is_no_suggestion(reply):
    assert read_reply(reply) is None


@settings(derandomize=True, deadline=None)
@given(some.text(), some.text())
def test_a_suggestion_is_short_and_on_one_line(name, description):
    if found := read_reply(f"Name: a{name}\nDescription: b{description * 20}"):
        assert len(found.name) <= 60
        assert len(found.description) <= 200
        assert not set("".join(found)) & set("\n\r\x1b|")
