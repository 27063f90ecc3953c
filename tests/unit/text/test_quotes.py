import random

import pytest

from estkit.text.quotes import extract_new_text

ENGLISH_BODY = "The lamp arrived cracked. That's a real letdown."
CHINESE_BODY = "灯碎了，到现在还没解决。"
SUFFIXES = [
    "\n\nOn Sat, 2 May 2026 at 09:30, Lumen Shop <help@lumen.example> wrote:\n> Glad to help.\n>\n>> Thank you!",
    "\r\n\r\nOn Sat, May 2, 2026 at 9:30 AM Lumen Shop <\r\nhelp@lumen.example> wrote:\r\n\r\nGlad to help.",
    " On Sat, May 2, 2026 at 9:30 AM Lumen Shop wrote: Glad to help.",
    "\n> Glad to help.",
    "\n________________\nFrom: Lumen Shop\nSent: Saturday, May 2, 2026\nTo: Olivia\nSubject: Lamp\n\nGlad to help.",
    "\n-----Original Message-----\nGlad to help.",
    " -----Original Message----- Glad to help.",
    "\n---------- Forwarded message ---------\nGlad to help.",
    "\nBegin forwarded message:\nGlad to help.",
    "\n------------------ 原始邮件 ------------------\n感谢您的理解",
    "\n发件人：客服\n发送时间：2026年5月2日\n感谢您的理解",
    "\n在 2026年5月2日 09:30，客服 写道：\n感谢您的理解",
    "\n客服 <help@lumen.example> 于2026年5月2日周六 09:30写道：\n> 感谢您的理解",
    "\n\nThanks,\nOlivia",
    "\nthanks,\nolivia",
    "\nThanks!\nOlivia",
    "\nThanks, Olivia",
    "\nThanks,\n[name]",
    "\nThank you so much,\nOlivia",
    "\n\nKind regards,\nMargaret",
    "\nRegards",
    "\nThanks.\nBest wishes,\nDr. José van der Berg",
    "\nSincerely,\nAnn O'Neill\nHead of Purchasing\nAcme Ltd.\nTel: +44 20 7946 0958\nann@acme.example",
    "\nAnn Lee\nAcme Ltd.\nann@acme.example",
    "\n- Olivia",
    "\n\nSent from my iPhone",
    "\nThanks,\nOlivia\n\nSent from my Samsung Galaxy smartphone.\n\n> Glad to help.",
    "\n发自我的iPhone",
    "\n-- \nOlivia\nHave a wonderful day!",
    "\n--\nOlivia Hart | Acme",
    "\nThanks,\nOlivia\n\nThis email and any attachments are confidential.\nThank you for your cooperation.",
    "\n本邮件及其附件含有保密信息，谢谢合作。",
    "\n此致\n敬礼！\n张三\n2026年5月2日",
    "\n此致敬礼",
    "\n谢谢\n张三",
    "\n谢谢！\n王女士 13812345678",
    " Thanks, Olivia",
    " Kind regards, Margaret Hill.",
    " Thanks, [name]",
    " Sent from my iPhone",
    "谢谢，张三",
]


@pytest.mark.parametrize("body", [ENGLISH_BODY, CHINESE_BODY])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_quote_or_signature_is_removed(body, suffix):
    assert extract_new_text(body + suffix) == body


@pytest.mark.parametrize(
    "text",
    [
        "It arrived today.\nThank you so much!",
        "It arrived today.\nThanks",
        "It arrived today. Thanks, Olivia!",
        "Great. Thanks, Olivia",
        "That is the third delay. Thanks, Idiots",
        "It is late.\nThanks,\nbut I am still angry",
        "It is late.\nThanks\nStill Broken",
        "It is late.\nThanks,\nOlivia\nand I will never order again!",
        "It is late.\nBest product ever",
        "灯碎了\n谢谢\n还没解决",
        "灯碎了\n谢谢\n马上退款",
        "It is late.\n>:(",
        "My parcel\n>left in the rain\n>nobody knocked",
        "On your website you wrote:\nfree returns. That is a lie.",
        "My flight\nFrom: London\nTo: Paris\nDate: 2 May\nwas cancelled",
        "It is late.\nSent from my house on Monday and lost",
        "「好评返现」\n是骗人的",
        "Thanks,\nOlivia",
        "Hi Sam,\nThanks,\nOlivia",
        "Sent from my iPhone\n",
        "> Glad to help.\n> Goodbye.",
        "-----Original Message-----\nGlad to help.",
        "",
    ],
)
def test_new_text_is_preserved(text):
    assert extract_new_text(text) == text


def test_inline_replies_are_preserved():
    text = "On 2 May 2026, Sam wrote:\n> Did it arrive?\nNo.\n> Can you wait?\nNot any longer!\n\nThanks,\nOlivia"
    assert extract_new_text(text) == "No.\nNot any longer!"


def test_postscript_is_preserved():
    assert extract_new_text("It is late.\nThanks,\nOlivia\nP.S. Never again.") == "It is late.\nP.S. Never again."


def test_wechat_quote_is_removed():
    assert extract_new_text("「客服：感谢您的理解，\n祝您生活愉快」\n- - - - - - - - - - -\n还没解决") == "还没解决"


def test_result_is_never_empty():
    rng = random.Random(0)
    lines = [line for suffix in SUFFIXES for line in suffix.splitlines() if line.strip()]
    for _ in range(2000):
        assert extract_new_text("\n".join(rng.choices(lines, k=rng.randint(1, 6)))).strip()
