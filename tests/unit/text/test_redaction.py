import random
from decimal import Decimal

import pytest

from estkit.text.redaction import mask_dialogue, mask_predictions, mask_record, mask_text
from estkit.types import AGENT, CUSTOMER, Dialogue, Turn


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("打13812345678找我", "打[num]找我"),
        ("138 1234 5678", "[num]"),
        ("１３８１２３４５６７８", "[num]"),
        ("幺三八一二三四五六七八", "[num]"),
        ("证件11010519491231002X。", "证件[num]。"),
        ("card 6222-0212-3456-7890", "card [num]"),
        ("call +44 20 7946 0958 now", "call [num] now"),
        ("one three eight one two three four five", "[num]"),
        ("发到a.b@example.com吧", "发到[email]吧"),
        ("见https://example.com/a?b=1。", "见[link]。"),
        ("138，1234，5678", "[num]"),
        ("1、3、8、1、2、3、4、5、6、7、8", "[num]"),
        ("138 1234 5678月租多少", "[num]月租多少"),
        ("张三@example.com", "[name][email]"),
        ("@某某电信你们就是一群骗子，垃圾", "[user]你们就是一群骗子，垃圾"),
        ("@小王 在吗", "[user] 在吗"),
        ("\u202a+1 (555) 010\u20114477\u202c", "\u202a[num]\u202c"),
        ("1️⃣3️⃣8️⃣1️⃣2️⃣3️⃣4️⃣5", "[num]"),
        ("to sean.o'neill@mail.example or josé.garcía@mail.example", "to [email] or [email]"),
        ("'jose\u0301@münchen.example', иван@почта.рф", "'[email]', [email]"),
    ],
)
def test_personal_details_are_masked(text, expected):
    assert mask_text(text) == expected


@pytest.mark.parametrize(
    "text", ["2026-03-02 09:14:55", "2026年3月2日", "扣了1299.50元", "$1,200,000", "打10086", "10-20元"]
)
def test_prices_and_dates_are_not_masked(text):
    assert mask_text(text) == text


def test_phone_number_is_masked_with_any_separator():
    rng = random.Random(0)
    for _ in range(300):
        digits = "1" + str(rng.randrange(3 * 10**9, 10**10))
        separator = rng.choice(["", *" -　/_,\n\t\u00a0\u2009\u202f\u2010\u2011\u2012\u2212\u200b\u2060\u00ad·．"])
        masked_text = mask_text(f"我的号码是{separator.join([digits[:3], digits[3:7], digits[7:]])}，请回电")
        assert masked_text == mask_text(masked_text) == "我的号码是[num]，请回电"


def test_metadata_is_masked_except_timestamps():
    record = mask_record({"dialogue_id": "13812345678", "phone": 13812345678, "time": 1767225600, "to": ["a@b.cn"]})
    assert record["dialogue_id"].startswith("id-")
    assert (record["phone"], record["time"], record["to"]) == ("[num]", 1767225600, ["[email]"])


@pytest.mark.parametrize(
    "dialogue_id", ["138-1234-5678", "415-555-2671", "tel13812345678", "whatsapp:+447911123456", "447911123456@chat"]
)
def test_personal_dialogue_id_is_hashed(dialogue_id):
    assert mask_record({"dialogue_id": dialogue_id})["dialogue_id"].startswith("id-")


def test_ticket_ids_staff_ids_prices_and_dates_are_not_masked():
    record = {"dialogue_id": "20260302000123", "agent_id": "10000001", "amount": 1234567, "day": "20260105"}
    assert mask_record(record) == record


def test_masked_staff_identifiers_remain_distinct():
    names = [mask_record({"assignee": name})["assignee"] for name in ("ann@a.cn", 13812345678, "13900001111@a.cn")]
    assert [name[:3] for name in names] == ["ann", "id-", "id-"]
    assert names[1] != names[2]


@pytest.mark.parametrize(
    "value", [Decimal(13812345678), 13812345678.0, b"13812345678", [("tel", "13812345678")], {"13812345678": 1}]
)
def test_phone_number_is_masked_in_any_value_type(value):
    assert "13812345678" not in str(mask_record({"contact": value}))


def create_dialogue(*texts, **metadata):
    """Return a dialogue in which a text that starts with "A: " is an agent turn."""
    turns = [Turn(AGENT, text[3:]) if text.startswith("A: ") else Turn(CUSTOMER, text) for text in texts]
    return Dialogue("d1", turns, metadata)


def mask_texts(*texts, **metadata):
    return [turn.text for turn in mask_dialogue(create_dialogue(*texts, **metadata)).turns]


NAME_AND_ADDRESS_CASES = [
    ("Hi, my name is Thandiwe Mokoena and my order is late", "Hi, my name is [name] and my order is late"),
    ("my name's tuan pham, gold member", "my name's [name], gold member"),
    ("MY NAME IS BOGDAN WOJCIK AND I AM FURIOUS", "MY NAME IS [name] AND I AM FURIOUS"),
    ("Name: Anne-Marie O'Neill Order ID: 12", "Name: [name] Order ID: 12"),
    ("I'm Xiomara. It is broken.", "I'm [name]. It is broken."),
    ("this is john brown from Acme", "this is [name] from Acme"),
    ("It was sent to Tom Brandt's office", "It was sent to [name]'s office"),
    ("Ask Dr. José van der Berg about it", "Ask Dr. [name] about it"),
    ("It is late.\n\nKind regards,\nRagnhild Solberg\nAcme Ltd", "It is late.\n\nKind regards,\n[name]\nAcme Ltd"),
    ("It is late.\r\nThanks,\r\nMark Price\r\n", "It is late.\r\nThanks,\r\n[name]\r\n"),
    ("It is late. Thanks, Keoni", "It is late. Thanks, [name]"),
    ("It is late.\n- Keoni", "It is late.\n- [name]"),
    ("我叫张三，宽带坏了", "我叫[name]，宽带坏了"),
    ("我是欧阳娜娜，请回电", "我是[name]，请回电"),
    ("机主姓名：李月，尾号1234", "机主姓名：[name]，尾号1234"),
    ("Olu here, my order is late", "[name] here, my order is late"),
    ("我的名字是Lily", "我的名字是[name]"),
    ("my name is 张伟", "my name is [name]"),
    ("名字写错了，应该是刘洋", "名字写错了，应该是[name]"),
    ("I moved to 7 The Green, Oxford", "I moved to [address]"),
    ("我姓陈", "我姓[name]"),
    ("麻烦转告王女士", "麻烦转告[name]女士"),
    ("灯碎了\n此致\n敬礼\n劉建國", "灯碎了\n此致\n敬礼\n[name]"),
    ("Send it to 22 Birch Lane Portland, please", "Send it to [address], please"),
    ("12 High Street, London SW1A 1AA is my home", "[address] is my home"),
    ("it's 5308 circle drive apt 4b, san mateo, ca 14224. Hurry", "it's [address]. Hurry"),
    ("Flat 3, 221B Baker St", "[address]"),
    ("My address is 14 Kingsway, Leeds", "My address is [address]"),
    ("Use P.O. Box 1234", "Use [address]"),
    ("我住在北京市朝阳区建国路88号3号楼2单元501，快点来", "我住在[address]，快点来"),
    ("地址是阳光小区5栋1802", "地址是[address]"),
    ("请寄到广东省深圳市南山区科技园南路", "请寄到[address]"),
    ("Ship to 12 Elm St. Apt 4, Chicago, IL 60610", "Ship to [address]"),
    ("Ship to 12 Elm Ave. NW, Bldg. 2, Apt 4", "Ship to [address]"),
    ("Ship to 1600 N. Lake Shore Dr. Apt #12B, Chicago, IL 60610-1234", "Ship to [address]"),
    ("12 elm street, chicago, il 60610-1234, call 312-555-0100", "[address], call [num]"),
    ("it is in Chicago, IL 60610-1234", "it is in [address]"),
    ("order 60610-1234", "order [num]"),
    ("寄到望京花园东区210楼3单元1202", "寄到[address]"),
    ("寄到望京花园西区", "寄到[address]"),
    ("我在210楼3单元1202", "我在[address]"),
    ("找刘师傅", "找[name]师傅"),
    ("昨天王老师来过", "昨天[name]老师来过"),
    ("找周建国经理", "找[name]经理"),
    ("我是赵敏的老公，我姓覃", "我是[name]的老公，我姓[name]"),
    ("这是李建国的女儿", "这是[name]的女儿"),
    ("王小明 13812345678 上海市浦东新区世纪大道100号", "[name] [num] [address]"),
]


@pytest.mark.parametrize(("text", "expected"), NAME_AND_ADDRESS_CASES)
def test_names_and_addresses_are_masked(text, expected):
    assert mask_text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I am furious. This is Unacceptable. I'm Canadian.",
        "My name is misspelled on the ticket",
        "Thanks, Amazon",
        "I miss having service. Will you send the bill in May?",
        "Is the Michael Kors jacket sold in San Jose?",
        "It is a 2 hour drive, 3 miles down the road, for a 1 TB hard drive",
        "I took 2 days off and there is no way to send it to 3 friends",
        "It is late.\nThanks\nStill Broken",
        "我叫师傅来修，我是高级会员，我是真的生气",
        "非常抱歉先生，谢谢女士",
        "安装师傅和水管师傅没来，上周师傅说连师傅都不会，多谢师傅",
        "我是顾客的家属，他是房东的朋友",
        "网路5号就坏了，我们小区都没信号",
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert mask_text(text) == text


@pytest.mark.parametrize(
    ("request_text", "answer", "expected"),
    [
        ("May I have your full name?", "sure, it's thandiwe mokoena", "sure, it's [name]"),
        ("Your name and order id, please", "Mokoena, Thandiwe, AB12", "[name], [name], AB12"),
        ("Who am I speaking with?", "bill", "[name]"),
        ("May I have your full name?", "why do you need that?", "why do you need that?"),
        ("What is the product name?", "thermomix", "thermomix"),
        ("What is your address?", "14 kingsway, leeds LS1 4AP", "[address]"),
        ("请问您贵姓？", "免贵姓陈", "免贵姓[name]"),
        ("请提供一下机主姓名", "李建国", "[name]"),
        ("请提供一下机主姓名", "马上", "马上"),
        ("您的地址是？", "金桥新村", "[address]"),
    ],
)
def test_answer_to_request_is_masked(request_text, answer, expected):
    assert mask_texts(f"A: {request_text}", "ok", answer)[-1] == expected


@pytest.mark.parametrize(
    "lines", [["10115 Berlin"], ["berlin 10115"], ["10115"], ["Apt 4", "Floor 2", "Unit B", "10115 Berlin"]]
)
def test_address_in_consecutive_turns_is_masked(lines):
    texts = mask_texts("A: What's the delivery address?", "Hauptstraße 12", *lines, "thanks")
    assert texts[1:] == ["[address]"] * (len(lines) + 1) + ["thanks"]


@pytest.mark.parametrize(("question", "expected"), [("Order number?", "10115"), ("And the postcode?", "[address]")])
def test_agent_turn_ends_answered_address_request_unless_it_requests_postcode(question, expected):
    assert mask_texts("A: Your address?", "Hauptstraße 12", f"A: {question}", "10115")[-1] == expected


def test_name_is_masked_before_and_after_its_introduction():
    texts = mask_texts("MOKOENA again!", "A: Your name?", "thandiwe mokoena", "A: thandiwe, your login is mokoena77")
    assert texts == ["[name] again!", "Your name?", "[name]", "[name], your login is [user]"]


def test_column_values_are_masked_where_they_recur():
    texts = "A: is that zoe nunez?", "yes, at old mill cottage, 97205"
    metadata = {"customer": {"name": "Zoë Núñez", "zip": 97205}, "shippingAddress": "Old Mill Cottage, Portland"}
    assert mask_texts(*texts, **metadata) == ["is that [name]?", "yes, at [address], [address]"]
    assert mask_dialogue(create_dialogue(*texts, **metadata)).metadata == {
        "customer": {"name": "[name]", "zip": "[address]"},
        "shippingAddress": "[address]",
    }
    texts = "A: 建国，是送翠湖名邸吗", "李总说是的"
    assert mask_texts(*texts, 客户姓名="李建国", 收货地址="杭州翠湖名邸") == ["[name]，是送[address]吗", "[name]说是的"]


def test_name_that_is_also_a_word_is_masked_only_as_a_name():
    texts = mask_texts("A: Will you pay the price, Will?", "I will. will price", customer_name="Will Price")
    assert texts == ["Will you pay the price, [name]?", "I will. [name]"]


def test_sender_name_is_masked_only_on_customer_turns():
    turns = [Turn(CUSTOMER, "hi", metadata={"author": "Tuan Pham"}), Turn(AGENT, "hi", metadata={"author": "Ann Lee"})]
    assert [turn.metadata["author"] for turn in mask_dialogue(Dialogue("d1", turns)).turns] == ["[name]", "Ann Lee"]


def test_dialogue_id_with_customer_name_is_hashed():
    dialogue = Dialogue("Chat with Tuan Pham", [Turn(CUSTOMER, "My name is Tuan Pham")])
    assert mask_dialogue(dialogue).dialogue_id.startswith("id-")


@pytest.mark.parametrize("key", ["handled_by", "resolvedBy", "shop_id", "branch_code", "inbox", "处理人", "门店编号"])
def test_distinct_staff_and_shop_values_remain_distinct(key):
    values = ["a@x.example", "a@y.example", "b@x.example", 10000001, 10000002, "Ann Lee", "Ann Wu", "13812345678"]
    masked_values = [str(mask_record({key: value})[key]) for value in values]
    assert len(set(masked_values)) == len(values)
    assert not any("@" in value or "13812345678" in value for value in masked_values)


def test_rows_and_derived_records_use_dialogue_context():
    dialogue = create_dialogue("A: Your name?", "tuan pham", subject="refund for pham")
    row = {"dialogue_id": "d1", "turn": 1, "text": "tuan pham", "p_anger": 0.5, "subject": "refund for pham"}
    assert mask_predictions(dialogue, [row])[1] == [row | {"text": "[name]", "subject": "refund for [name]"}]
    assert mask_record(dialogue.metadata, dialogue) == {"subject": "refund for [name]"}


def test_masking_is_idempotent():
    rng = random.Random(0)
    fragments = [word for text, _ in NAME_AND_ADDRESS_CASES for word in (text, *text.split())]
    fragments += ["a@b.cn", "@ann", "555-010-4477", "2026-03-02", "$12", "x.com/a", "[name]", "User", "name?", "地址"]
    keys = ["customer_name", "address", "author", "agent", "shop_id", "phone", "subject", "created_at", "a@b.cn"]

    def generate_text():
        return "".join(rng.choice(fragments) + rng.choice(["", " ", " ", ", ", "\n"]) for _ in range(rng.randint(0, 5)))

    def generate_metadata():
        return {key: generate_text() for key in rng.sample(keys, rng.randint(0, 2))}

    for _ in range(400):
        turns = [Turn(rng.choice([AGENT, CUSTOMER]), generate_text(), metadata=generate_metadata()) for _ in range(4)]
        masked_dialogue = mask_dialogue(Dialogue(generate_text(), turns, generate_metadata()))
        assert mask_dialogue(masked_dialogue) == masked_dialogue
        assert mask_text(masked_text := mask_text(turns[0].text)) == masked_text
