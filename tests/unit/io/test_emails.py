from email.message import EmailMessage

import pytest
from helpers.transcripts import read_turns, write_input

from estkit.errors import InputError
from estkit.io.errors import UnknownSpeakerError


def write_email(directory, number, sender, recipient, text, parent=None, **content_options):
    message = EmailMessage()
    message["From"], message["To"], message["Message-ID"] = sender, recipient, f"<{number}@example.com>"
    message["Date"] = f"Mon, 4 Jan 2027 09:0{number}:00 +0000"
    if parent is not None:
        message["In-Reply-To"] = f"<{parent}@example.com>"
    message.set_content(text, **content_options)
    message.add_attachment("attached text", filename="a.txt")
    return write_input(directory, f"{9 - number}.eml", bytes(message))


def test_replies_form_one_dialogue_in_time_order(tmp_path):
    write_email(
        tmp_path, 1, "张三 <zhang@home.example>", "orders@shop.example", "还没收到", charset="gb18030", cte="base64"
    )
    write_email(tmp_path, 2, "ines@shop.example", "zhang@home.example", "Sorry", parent=1)
    markup = "<style>p {}</style><p>Thanks &amp; bye</p><blockquote>Sorry</blockquote>"
    write_email(tmp_path, 3, "zhang@home.example", "ines@shop.example", markup, parent=2, subtype="html")
    write_email(tmp_path, 4, "support@shop.example", "bob@home.example", "Shipped")
    write_email(tmp_path, 5, "bob@home.example", "support@shop.example", "Good", parent=4)
    assert read_turns(tmp_path) == [["A Shipped", "C Good"], ["C 还没收到", "A Sorry", "C Thanks & bye\n> Sorry"]]


@pytest.mark.parametrize("options", [{"customer_roles": ["Bob"]}, {"agent_roles": ["shop.example"]}])
def test_isolated_reply_requires_role(tmp_path, options):
    path = write_email(tmp_path, 2, "Bob <bob@home.example>", "ines@shop.example", "Well?", parent=1)
    with pytest.raises(UnknownSpeakerError, match=r"bob@home\.example"):
        read_turns(path)
    assert read_turns(path, **options) == [["C Well?"]]


def test_file_without_sender_is_rejected(tmp_path):
    with pytest.raises(InputError, match="the From header is missing"):
        read_turns(write_input(tmp_path, "a.eml", "hello"))
