import pickle
import random

import pytest

from estkit.errors import InputError
from estkit.io.errors import UnknownSpeakerError
from estkit.io.options import ReadOptions
from estkit.io.reader import read_text


def test_plain_text_joins_continuation_lines_and_splits_dialogues():
    dialogues = read_text("客户：在吗\n还在吗\n坐席: 在\n---\nCustomer: hi\n")
    assert [[turn.text for turn in dialogue.turns] for dialogue in dialogues] == [["在吗\n还在吗", "在"], ["hi"]]


def test_speaker_may_include_personal_name():
    (dialogue,) = read_text("Customer: a\n客服说：b\nAgent Lisa: c\n客服小王：d\n")
    assert [turn.text for turn in dialogue.turns] == ["a\n客服说：b", "c", "d"]


@pytest.mark.parametrize("timestamp", ["09:14", "2026-03-02 09:14:05", "[9:14 PM]", "(09:14)"])
def test_speaker_and_timestamp_may_precede_message_line(timestamp):
    (dialogue,) = read_text(f"Customer {timestamp}\nhi\n客服小王 {timestamp}\nhello\n")
    assert [(turn.role, turn.text) for turn in dialogue.turns] == [("customer", "hi"), ("agent", "hello")]


def test_markdown_heading_and_zero_width_characters_are_ignored():
    (dialogue,) = read_text("# Customer: ACME\n\u200eCustomer: hi\n\u200b\nAgent: hello\n")
    assert [turn.role for turn in dialogue.turns] == ["customer", "agent"]


def parse_turns(text, **options):
    dialogues = read_text(text, options=ReadOptions(**options))
    return [[f"{turn.role[0].upper()} {turn.text}" for turn in dialogue.turns] for dialogue in dialogues]


WHATSAPP_PREFIXES = [
    "5/2/26, 9:01\u202fAM - ", "02/05/2026, 09:01 - ", "02.05.26, 09:01 - ", "2/5/26, 9:01\u202fa.\u00a0m. - ",
    "02-05-2026 09:01 - ", "2.5.2026 klo 9.01 - ", "02/05/26 09.01 - ", "2026/5/2 上午9:01 - ",
    "2026. 5. 2. 오전 9:01 - ",
    "02.05.26, 9:01 vorm. - ", "٢/٥/٢٠٢٦، ٩:٠١ ص - ", "[5/2/26, 9:01:02\u202fAM] ", "\u200e[02/05/2026, 09:01:02] ",
    "[2026/5/2 下午9:01:02] ", "[9:01 AM, 5/2/2026] ", "[09:01, 02/05/2026] ", "[2.5.2026 klo 9.01.02] ",
    "[02/05/2026 à 09:01:02] ",
]  # fmt: skip
TIMESTAMP_PREFIXES = [
    *WHATSAPP_PREFIXES, "(09:00:04) ", "(9:00:04 AM) ", "( 1m 5s ) ", "[9:01] ", "09:01 ", "9:01 pm - ", "【09:01】",
    "2026-05-02T09:01:02Z ", "2026-05-02 09:01:02\t", "May 2, 2026 at 9:01 AM ", "[00:01.000 --> 00:03.000] ",
    "2026年5月2日 09:01 ",
]  # fmt: skip


@pytest.mark.parametrize("prefix", TIMESTAMP_PREFIXES)
def test_timestamp_may_precede_named_speaker(prefix):
    messages = ["Tom Reed: Cracked: see photo\n\nAwful", "\u202a+44 7700 900123\u202c: Sorry\n", "Tom Reed: 10:30?"]
    text = "\n".join(prefix + message for message in messages)
    assert parse_turns(text, customer_roles=["Tom Reed"]) == [["C Cracked: see photo\n\nAwful", "A Sorry", "C 10:30?"]]
    with pytest.raises(UnknownSpeakerError) as error_info:
        parse_turns(text)
    assert error_info.value.speakers == ["Tom Reed", "+44 7700 900123"]


CHAT_LAYOUTS = {
    "slack": "Tom Reed\n  9:01 AM\nCracked\n9:02\nUseless\n\n\nInes Park\n  9:03 AM\nSorry\n2 replies\n",
    "slack without blank lines": "Tom Reed\n9:01 AM\nCracked\n9:02\nUseless\nInes Park\nAPP  9:03 AM\nSorry\n",
    "slack 24-hour": "Tom Reed\n  09:01\nCracked\n09:02\nUseless\nInes Park\n  09:03\nSorry\n",
    "slack inline": "Tom Reed  9:01\u202fAM\nCracked\n9:02\nUseless\n\nInes Park :palm_tree:  9:03\u202fAM\nSorry\n",
    "slack brackets": "Tom Reed [9:01 AM]\nCracked\n\n[9:02]\nUseless\n\nines.park [9:03 AM]\nSorry\n",
    "slack continuation": "Tom Reed  [9:01 AM]\nCracked\n[9:02 AM]Useless\nInes Park  [9:03 AM]\nSorry\n",
    "slack thread": "Tom Reed\n  Yesterday at 9:01 AM\nCracked\nTom Reed\n  May 2nd at 9:02 AM\nUseless\nInes\n"
    "  Today at 9:03 AM\nSorry",
    "teams classic": "[9:01 AM] Tom Reed\nCracked\n\u200b[9:02 AM] Tom Reed\nUseless\nlike 1\n\n"
    "[9:03 AM] Park, Ines\nSorry\n"
    "<https://teams.microsoft.com/l/message/19:a>",
    "teams dates": "[5/2 9:01 AM] Tom Reed\nCracked\n[Yesterday 9:02 AM] Tom Reed\nUseless\n"
    "[Monday 9:03] Ines (Guest)\nSorry",
    "teams previews": "Today\nCracked by Tom Reed\nTom Reed\n9:01 am\nCracked\nUseless by Tom Reed\nTom Reed\n9:02 am\n"
    "Useless\nSorry by Ines Park\n9:03 am\nInes Park\nSorry\n",
    "teams transcript": "Tom Reed   0:03\nCracked\n\nTom Reed   0:09\nUseless\n\nInes Park   1:02:10\nSorry\n",
    "wechat": "Tom Reed 2026/5/2 9:01:02\nCracked\n\nTom Reed 2026/5/2 9:02:02\nUseless\n\n"
    "我是小店🌸 2026/5/2 9:03:02\nSorry\n",
    "wechat 4": "Tom Reed\n2026年05月02日 09:01\nCracked\n\nTom Reed\n2026年05月02日 09:02\nUseless\n\n灯具的家\n"
    "2026年05月02日 09:03\nSorry",
    "wechat e-mail": "Dear:\n\n微信上的聊天记录如下，请查收。\n\n—————  2026-05-02  —————\n\nTom Reed  09:01\n\n"
    "Cracked\n\n"
    "Tom Reed  09:02\n\nUseless\n\n—————  2026-05-03  —————\n\n小灯  09:03\n\nSorry\n",
    "wechat without times": "Tom Reed:\nCracked\n\nTom Reed:\nUseless\n\n我是小店:\nSorry\n",
    "wechat times": "Tom Reed 09:01\nCracked\nTom Reed 09:02\nUseless\n我的小店 09:03\nSorry",
    "wecom": "Tom Reed 5-2 09:01:02\nCracked\nTom Reed 5-2 09:02:02\nUseless\n李四@灯具 5-2 09:03:02\nSorry",
    "qq": "消息记录（文本格式）\n====\n消息对象:灯具\n====\n\n2026-05-02 9:01:02 Tom Reed(1001)\nCracked\n\n"
    "2026-05-02 9:02:02 Tom Reed(1001)\nUseless\n\n2026-05-02 9:03:02 小灯<a@example.com>\nSorry",
    "telegram": "Tom Reed, [02.05.26 09:01]\nCracked\n\nTom Reed, [02.05.26 09:02]\nUseless\n\n"
    "Ines, [02.05.26 09:03]\nSorry",
    "timestamp after name": "Tom Reed (09:01:02): Cracked\nTom Reed (09:02:02): Useless\nInes (09:03:02): Sorry",
    "zoom chat": "09:01:02 From Tom Reed to Everyone:\n\tCracked\n09:02:02 From Tom Reed to Everyone:\n\tUseless\n"
    "09:03:02 From Ines to Everyone:\n\tSorry",
    "whatsapp ios": "[5/2/26, 9:00:00 AM] Ines: \u200eMessages and calls are end-to-end encrypted.\n"
    "[5/2/26, 9:01:00 AM] Tom Reed: Cracked\n[5/2/26, 9:02:00 AM] Tom Reed: Useless\n[5/2/26, 9:03:00 AM] Ines: Sorry",
    "whatsapp notices": "02.05.26, 09:00 - Nachrichten sind verschlüsselt.\n02.05.26, 09:01 - Tom Reed: Cracked\n"
    "02.05.26, 09:01 - Ines changed the subject to \"a: b\"\n02.05.26, 09:02 - Tom Reed: Useless\n"
    "02.05.26, 09:03 - Ines: Sorry",
    "zendesk upload": "Chat started: 2026-05-02 09:00 AM UTC\n\n(09:01:00) Tom Reed: Cracked\n"
    "(09:01:30) Tom Reed uploaded: a.png\n"
    "URL: https://example.com/a.png\nSize: 4\n(09:02:00) Tom Reed: Useless\n(09:03:00) Ines: Sorry\n"
    "(09:04:00) Chat ended",
    "salesforce transfer": "Chat Started: Saturday, May 02, 2026, 09:00:00 (+0000)\n\nChat Origin: Web\n\nAgent Bo\n\n"
    "( 1s ) Tom Reed: Cracked\n( 9s ) Tom Reed: Useless\nChat Transferred From Bo To Ines P\nAgent Ines P\n"
    "( 1h 2m 3s ) Ines: Sorry",
    "markdown list": "- **Tom Reed**: Cracked\n- **Tom Reed:** Useless\n- **Ines**: Sorry",
    "numbered list": "1. Tom Reed: Cracked\n2. Tom Reed: Useless\n3. Ines: Sorry",
    "quoted": "> Tom Reed: Cracked\n> Tom Reed: Useless\nAgent: Sorry",
    "brackets": "[Tom Reed] Cracked\n[Tom Reed] Useless\n[Ines] Sorry",
    "name lines": "**Tom Reed**\nCracked\n\n**Tom Reed**\nUseless\n\n**Ines**\nSorry",
    "untimed notices": "Tom Reed: Cracked\nTom Reed: Useless\n*** Ines joined the chat ***\nInes: Sorry\n"
    "Ines has left the chat.",
}  # fmt: skip


@pytest.mark.parametrize("layout", CHAT_LAYOUTS)
def test_chat_layout_is_read_once_customer_is_named(layout):
    assert parse_turns(CHAT_LAYOUTS[layout], customer_roles=["Tom Reed"]) == [["C Cracked", "C Useless", "A Sorry"]]


@pytest.mark.parametrize("layout", [layout for layout in CHAT_LAYOUTS if layout != "name lines"])
def test_chat_layout_error_lists_speakers(layout):
    with pytest.raises(UnknownSpeakerError) as error_info:
        parse_turns(CHAT_LAYOUTS[layout])
    customer_name, _ = error_info.value.speakers
    assert parse_turns(CHAT_LAYOUTS[layout], customer_roles=[customer_name]) == [["C Cracked", "C Useless", "A Sorry"]]


@pytest.mark.parametrize(
    "speaker",
    ["Agent Mary Smith", "Agent (Mary)", "Mary (Agent)", "Agent - Mary", "Agent #12", "Agent_2", "Agent2", "AGENT MARY",
     "Customer Service", "Customer Care Lisa", "Support Agent", "Lumen Support", "Virtual Assistant", "Supervisor Bo",
     "Agent José", "Agent O'Neil", "**Agent**", "客服张三", "客服 小王", "客服-007", "客服（小李）", "【客服】",
     "在线客服",
     "京东客服小美", "客户经理", "客服主管", "客服专员李娜", "坐席1001", "客服晓雯", "Senior Agent Jo", "🤖 Bot"],
)  # fmt: skip
def test_agent_label_variants_start_agent_turn(speaker):
    assert parse_turns(f"Customer: a\nAgent: b\nCustomer: c\n{speaker}: d") == [["C a", "A b", "C c", "A d"]]


@pytest.mark.parametrize(
    "speaker",
    ["Ines", "ines", "Ines Park", "Tom Price", "Dr. Ines van Dijk", "Park, Ines", "Ines from Lumen", "The Lamp Shop",
     "Delivery driver", "ines@example.com", "+44 7700 900123", "Speaker 2", "Me", "Ирина", "李四", "我",
     "小灯🌸", "Ines P.", "Ines (she/her)", "Billing", "Billing Department", "Lead Engineer", "Customer's wife"],
)  # fmt: skip
def test_unknown_speaker_is_never_joined(speaker):
    text = f"Agent: a\nCustomer: b\n{speaker}: c"
    with pytest.raises(UnknownSpeakerError, match="line 3") as error_info:
        parse_turns(text)
    assert error_info.value.unknown_speakers == [speaker]
    assert parse_turns(text, customer_roles=["Customer"]) == [["A a", "C b", "A c"]]


@pytest.mark.parametrize(
    "line",
    ["Order number: 123", "Customer ID: 7", "Error: 0x80", "PS: hurry", "Shipping Address: 1 Elm St", "Step 2: reboot",
     "Here is what it says: no signal", "Quick question: why?", "See https://example.com/a", "https://example.com",
     "10:30 works for me", "See you at 10:30", "Call me at 10:30: I am free", "  Lamp: 2", "- Lamp: 2", "Great :)",
     "订单号：123", "客服电话：400", "问题是这样的：没信号", "明天 10:30", "下单时间 2026-05-02 09:00", "Tom",
     "Support",
     "your agent left the chat", "*** THIS IS OUTRAGEOUS ***", "10:30", "Support hours: 9-5"],
)  # fmt: skip
@pytest.mark.parametrize("header", ["{}: ", "[9:01] {}: ", "5/2/26, 9:01 AM - {}: "])
def test_continuation_line_stays_in_message(header, line):
    text = f"{header.format('Customer')}a\n{line}\n{header.format('Agent')}b"
    assert parse_turns(text, customer_roles=["Customer"]) == [[f"C a\n{line}", "A b"]]


@pytest.mark.parametrize(
    "line", ["Shade: red", "Arrived 10:30 AM", "10:30", "明天 10:30", "人工客服", "Contact: 555 0100"]
)
def test_text_below_header_stays_in_message(line):
    text = f"Tom  9:01 AM\n{line}\n\nInes  9:02 AM\nb"
    assert parse_turns(text, customer_roles=["Tom"]) == [[f"C {line}", "A b"]]


@pytest.mark.parametrize(
    ("text", "expected_dialogues"),
    [
        ("Customer: a\nAgent: b\n\nCustomer: c\nAgent: d", [["C a", "A b"], ["C c", "A d"]]),
        ("Customer: a\n\nCustomer: b", [["C a"], ["C b"]]),
        ("Customer: a\n\nAgent: b\n\nmore\n\nCustomer: c", [["C a", "A b\n\nmore", "C c"]]),
        ("Customer: a\n\nAgent: b\n\n---\n\nCustomer: c\n\nAgent: d", [["C a", "A b"], ["C c", "A d"]]),
        ("Customer: a\n\nAgent: b\n\n\nCustomer: c\n\nAgent: d", [["C a", "A b"], ["C c", "A d"]]),
        ("Customer: a\n\nAgent: b\n\n\nCustomer: c", [["C a", "A b", "C c"]]),
        ("Dialogue 1\nCustomer: a\n\nAgent: b\n\n## Dialogue 2\nCustomer: c", [["C a", "A b"], ["C c"]]),
        ("[9:01] Customer: a\n[9:02] Agent: b\n\n[9:03] Customer: c", [["C a", "A b", "C c"]]),
        ("5/2/26, 9:01 AM - Customer: a\n---\nb", [["C a\n---\nb"]]),
        ("[9:01] Customer: a\n[9:02] Transferred to billing\n[9:03] Agent: b", [["C a", "A b"]]),
        ("[9:01] Customer: a\n---\n[9:03] Customer: c", [["C a"], ["C c"]]),
        ("2026-05-02 09:00\n客户：a\n\n2026-05-02 09:05\n客户：b", [["C a", "C b"]]),
    ],
)
def test_dialogue_boundaries_are_detected(text, expected_dialogues):
    assert parse_turns(text) == expected_dialogues


def test_named_agent_does_not_resolve_two_unknown_speakers():
    with pytest.raises(UnknownSpeakerError) as error_info:
        parse_turns("Tom: a\nInes: b\nBo: c", agent_roles=["Ines"])
    assert pickle.loads(pickle.dumps(error_info.value)).unknown_speakers == ["Tom", "Bo"]


MESSAGE_TEMPLATES = [
    "{name}: {text}\n", "{name}：{text}\n\n", "**{name}:** {text}\n", "{name}:\n{text}\n\n", "{name} (09:01): {text}\n",
    "{name}  9:01 AM\n{text}\n\n", "{name}\n  9:01\u202fAM\n{text}\n", "[9:01 AM] {name}\n{text}\n",
    "{name} 2026-05-02 09:01:02\n{text}\n\n", *(prefix + "{name}: {text}\n" for prefix in TIMESTAMP_PREFIXES),
]  # fmt: skip
CUSTOMER_NAMES = ["Customer", "Tom Reed", "Visitor 4471", "张三", "tom_88", "+1 555 010 0199", "Zoë"]
AGENT_NAMES = ["Agent", "Ines", "Agent Mary Smith", "客服小王", "李四", "Lumen Shop", "Supervisor"]
PHRASES = [
    "it is broken", "Thanks!", "还是不行", "see https://example.com/a:b", "we open at 9:30 today", "😡",
    "Order number: 5",
    "the screen says: error", "I left the chat", "问题是：没信号", "20", "my role, text, and message",
]  # fmt: skip


@pytest.mark.parametrize("seed", range(20))
def test_reader_preserves_every_message(seed):
    """Every generated message is read with its text and role, or the read raises an error that lists its speaker."""
    rng = random.Random(seed)
    for _ in range(25):
        template, customer_name = rng.choice(MESSAGE_TEMPLATES), rng.choice(CUSTOMER_NAMES)
        names = [
            customer_name,
            *rng.sample(AGENT_NAMES, 2),
            *rng.choices([customer_name, *AGENT_NAMES], k=rng.randrange(6)),
        ]
        rng.shuffle(names)
        texts = ["\n".join(rng.sample(PHRASES, rng.randint(1, 3))) for _ in names]
        messages = list(zip(names, texts, strict=True))
        transcript = "".join(template.format(name=name, text=text) for name, text in messages)
        transcript = transcript.replace("\n", rng.choice(["\n", "\r\n"]))
        expected_turns = [f"{'C' if name == customer_name else 'A'} {text}" for name, text in messages]
        assert parse_turns(transcript, customer_roles=[customer_name]) == [expected_turns], transcript
        try:
            dialogues = parse_turns(transcript)
        except UnknownSpeakerError as error:
            assert error.speakers == list(dict.fromkeys(names)), transcript
        else:
            assert dialogues == [expected_turns], transcript


@pytest.mark.parametrize("time", ["5 minutes ago", "Just now", "an hour ago", "2h ago", "3分钟前"])
@pytest.mark.parametrize("header", ["{}\n  {}\n", "{} {}\n", "{1}\n{0}\n"])
def test_relative_time_starts_message(header, time):
    text = f"{header.format('Priya', '9:01 AM')}SSO is down\n{header.format('Leo', time)}Looking"
    assert parse_turns(text, customer_roles=["Priya"]) == [["C SSO is down", "A Looking"]]


@pytest.mark.parametrize(
    "line",
    ["It broke 5 minutes ago", "5 minutes ago it broke", "just now", "Reply from the billing team: no",
     "I was transferred to billing", "**Transferred twice**", "--- Original message ---"],
)  # fmt: skip
@pytest.mark.parametrize("header", ["{}: ", "{} 9:01 AM\n", "{}\n  9:01 AM\n"])
def test_text_that_resembles_header_or_notice_stays_in_message(header, line):
    text = f"{header.format('Customer')}a\n{line}\n{header.format('Agent')}b"
    assert parse_turns(text) == [[f"C a\n{line}", "A b"]]


def test_possible_verb_before_relative_time_is_rejected():
    with pytest.raises(InputError, match=r"line 3: .*'Crashed'"):
        parse_turns("Priya 9:01 AM\nSSO is down\nCrashed 5 minutes ago\nHelp", customer_roles=["Priya"])


@pytest.mark.parametrize("speaker", ["Mia from the billing team", "Mia from billing", "Mia Li in the fraud department"])
def test_name_with_department_starts_message(speaker):
    assert parse_turns(f"Priya: refund\n{speaker}: done", customer_roles=["Priya"]) == [["C refund", "A done"]]


@pytest.mark.parametrize("times", [("( 2s )", "( 20s )", "( 30s )"), ("[9:01]", "[9:02]", "[9:03]")])
def test_inline_header_starts_message(times):
    text = "{} Leo: Hi {} Priya: Cancel it\n{} Priya: wait (5s) Error: 7".format(*times)
    assert parse_turns(text, customer_roles=["Priya"]) == [["A Hi", "C Cancel it", "C wait (5s) Error: 7"]]


@pytest.mark.parametrize(
    "notice", ["--- Transferred to billing ---", "*** Chat was escalated ***", "[Assigned to Mia]"]
)
def test_delimited_transfer_notice_is_skipped(notice):
    assert parse_turns(f"Customer: refund\nAgent: One moment\n{notice}") == [["C refund", "A One moment"]]


@pytest.mark.parametrize("header", ["{} 3/14 9:04 AM", "{}\n3/14 9:04 AM", "[3/14 9:04 AM] {}"])
@pytest.mark.parametrize("marker", ["Edited", "(edited)"])
def test_edited_marker_is_removed_from_header(header, marker):
    text = f"{header.format('Priya')} {marker}\nHi\n{header.format('Leo Park')} {marker}\nThanks"
    assert parse_turns(text, customer_roles=["Priya"]) == [["C Hi", "A Thanks"]]
