"""Classifies the label before a colon as a role, a personal name, a form field or the start of a sentence."""

import re
from collections.abc import Iterator

from estkit.types import AGENT, CUSTOMER, Role
from estkit.validation import ROLE_BY_SPEAKER, normalize_speaker

_ADDITIONAL_SPEAKERS: dict[Role | None, str] = {
    CUSTOMER: "web_user enduser shopper inbound incoming 消费者 消費者 来电人 客人",
    AGENT: "supervisor manager representative rep csr advisor adviser staff technician specialist chatbot help_desk "
    "outbound outgoing 主管 经理 經理 专员 專員 客户经理 客戶經理 客户服务 客戶服務 商家 店小二 话务员",
    None: "system developer tool function function_call observation 系统 系統 系统消息 系统提示 系統訊息",
}
DEFAULT_ROLES: dict[str, Role | None] = ROLE_BY_SPEAKER | {
    name: role for role, names in _ADDITIONAL_SPEAKERS.items() for name in names.split()
}
"""The role of each built-in normalized speaker name. None marks a speaker whose messages are skipped."""


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FIELD_WORDS = _split_words("""
    account address amount attachment attachments browser card category cc channel city code color colour comment
    comments contact cost country created date deadline delivery description details device duration edit
    email e-mail ended error eta example exception expected actual exported fax fyi guide hours id info information
    instructions invoice ip issue item items language location login message method mobile model name nb no note notes
    number option options order origin os password payment phone pin plan platform policy postcode priority problem
    product ps p.s pps qty quantity queue rating re reason ref reference result serial settings size sku solution
    source started status step steps subject subtotal summary system tags tel telephone ticket time timezone tip title
    topic total tracking transcript type update url username version warning website zip participants log history
    monday tuesday wednesday thursday friday saturday sunday today tomorrow yesterday important reminder balance
""")
_AMBIGUOUS_FIELD_WORDS = _split_words("price page case link key day chat call department")
"""Field names that also end speaker names, as in "Tom Price"."""
_SENTENCE_OPENERS = _split_words("""
    dear hi hello hey thanks thank please sorry also again however anyway btw first second third finally seriously
    honestly ok okay yes well look listen remember try see visit click regards
""")
_FUNCTION_WORDS = _split_words("""
    i i'm i’m it it's it’s this that these those here there is are was were be been am the my your our their his her we
    us they you me he she to of for in on at by with about and or but if so as not what why how when which says said say
    got get have has had did does can could should would like until till before after around since one more
""")
_DEPARTMENT_WORDS = _split_words("service services support care success relations experience advocate advisor")
_NONPREFIX_ROLES = _split_words("lead contact human system developer tool function observation inbound outbound")
"""Roles that also start other noun phrases, such as "Lead Engineer"."""
_OCCUPATION_SUFFIX = re.compile(r"(?:er|or|ist|ant|ian|team|desk|shop|store)$")
_NAME_WITH_DEPARTMENT = re.compile(
    r"(?P<name>\S+(?: \S+){0,2}?),? (?:from|at|in|of|on) (?:the |our )?(?:[\w&-]+ ){0,2}"
    r"(?i:team|department|dept|desk|office|support|services?|care|billing|sales|accounts|finance|engineering)"
)
_REPORTING_WORDS = _split_words("""
    reply response answer quote letter mail text news word nothing nobody someone anyone heard received asked called
    forwarded copied quoted waiting still
""")
"""Words that precede a department in a sentence, as in "Reply from the billing team"."""
_HAN_CHARACTER = re.compile(r"[\u3400-\u9fff]")
_CHINESE_FIELD = re.compile(
    r"(?:[单單编編账賬帳卡型机機证證序工]号|[单單编編帳卡型]號|号码|號碼|码|碼|电话|電話|手机|手機|热线|地址|姓名|名称|邮箱|时间|時間"
    r"|日期|金额|金額|价格|费用|余额|数量|颜色|尺寸|规格|原因|问题|問題|备注|備註|提示|提醒|注意|说明|状态|狀態|方式|内容|內容|链接"
    r"|网址|订单|訂單|商品|套餐|结果|错误|报错|步骤|步|信息|详情|诉求|主题|标题|记录|記錄|分组|对象|收件人|收货人|联系人|类型|渠道|态度)\d*$"
)
_CHINESE_SENTENCE = re.compile(
    r"[的了是吗嗎呢吧请請您你说說]|我.|如下|以下|比如|例如|另外|还有|首先|其次|显示|第.|[今明昨后]天"
)
_CHINESE_CLAUSE_ENDINGS = (*"是说說在到约就于午", "如下", "显示", "今天", "明天", "昨天", "晚上", "早上")
_CHINESE_NAME = re.compile(
    r"[小阿老]\w{1,2}|(\w)\1|[A-Za-z\d]+号?\w{0,3}|工号\d+|\w{1,2}(?:先生|女士|小姐)|(?:专员|專員|主管|经理|經理|代表|人员|助手|机器人)\w{0,3}"
    r"|[王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何高林罗羅郑鄭梁谢謝宋唐许許韩韓冯馮邓鄧曹彭曾肖田董袁潘于蒋蔣蔡余杜叶葉程苏蘇魏"
    r"吕呂丁任沈姚卢盧姜崔钟鍾谭陆汪范金石廖贾夏韦付方白邹孟熊秦邱江尹薛闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严武戴莫孔向汤欧]\w{0,2}"
)
_CHINESE_ROLE = re.compile(
    "|".join(sorted(filter(_HAN_CHARACTER.match, filter(DEFAULT_ROLES.get, DEFAULT_ROLES)), key=len, reverse=True))
)
_QUALIFIED_NAME = re.compile(r"(.*?) ?[(（\[【<]([^()（）\[\]【】<>]*)[)）\]】>] ?(.*)")
_MAX_NAME_WORDS = 5
_MAX_NICKNAME_CHARACTERS = 40
_MAX_CHINESE_NAME_CHARACTERS = 12


def iter_role_names(speaker: str) -> Iterator[str]:
    """Yield the normalized parts of `speaker` that may name its role, such as "agent" for "Agent Mary Smith"."""
    yield normalize_speaker(speaker)
    if match := _QUALIFIED_NAME.fullmatch(speaker):
        speaker = f"{match[1]} {match[3]}".strip()
        if normalize_speaker(match[2]) not in _NONPREFIX_ROLES:
            yield from _iter_unqualified_role_names(match[2])
    yield from _iter_unqualified_role_names(speaker)


def is_field_label(label: str) -> bool:
    """Return whether `label` names a form field, such as "Order number" or "收货地址"."""
    label = _remove_qualifier(label)
    if _CHINESE_FIELD.search(label):
        return True
    *modifiers, noun = [word for word in _get_words(label) if not word[0].isdigit()] or [""]
    if noun.lower() in _AMBIGUOUS_FIELD_WORDS:
        return not modifiers or noun.islower() or modifiers[-1].lower() in _FIELD_WORDS
    return noun.lower() in _FIELD_WORDS


def is_personal_name(label: str) -> bool:
    """Return whether `label` has the form of the name of a person or business, and not of a field or a sentence."""
    label = _remove_qualifier(label)
    if re.fullmatch(r"\+\d[\d ()\-‑]{6,20}|\d{5,}|\S+@\S+", label):
        return True
    if (match := _NAME_WITH_DEPARTMENT.fullmatch(label)) and not match["name"].split()[-1].islower():
        return match["name"].lower() not in _REPORTING_WORDS and is_personal_name(match["name"])
    if is_field_label(label) or re.search(r"[!?;=\"“”{}，。！？、]|\.$(?<!\b\w\.)(?<![JS]r\.)", label):
        return False
    if _HAN_CHARACTER.search(label):
        return len(_HAN_CHARACTER.findall(label)) <= _MAX_CHINESE_NAME_CHARACTERS and not _CHINESE_SENTENCE.search(
            label
        )
    words = [word for word in _get_words(label) if any(map(str.isalpha, word)) and not word[0].isdigit()]
    if not 0 < len(words) <= _MAX_NAME_WORDS or words[0].lower() in _SENTENCE_OPENERS:
        return False
    if len(words) == 1:
        return words[0].lower() in ("me", "you") or words[0].lower() not in _FUNCTION_WORDS
    lowercase_words = [word for word in words if word.islower()]
    if not words[0].islower() and not words[-1].islower():
        return _FUNCTION_WORDS.isdisjoint(set(lowercase_words) - {"at", "of", "the", "and"}) and words[0] != "I"
    if len(words) > 3 or not _FUNCTION_WORDS.isdisjoint(map(str.lower, words)):
        return False
    is_possessive = words[0].endswith(("'s", "’s"))
    return (
        lowercase_words == words
        or is_possessive
        or words[-1] in DEFAULT_ROLES
        or bool(_OCCUPATION_SUFFIX.search(words[-1]))
    )


def is_nickname(label: str) -> bool:
    """Return whether `label` can be a speaker in a position where one is expected, whatever its words."""
    is_short = 0 < len(label) <= _MAX_NICKNAME_CHARACTERS and label.count(" ") < _MAX_NAME_WORDS - 1
    return is_short and not is_field_label(label) and label.lower() not in _SENTENCE_OPENERS


def is_clause(label: str) -> bool:
    """Return whether `label` is certainly part of a sentence, as in "the screen says"."""
    return label.endswith(_CHINESE_CLAUSE_ENDINGS) or not _FUNCTION_WORDS.isdisjoint(label.split()[1:])


def _iter_unqualified_role_names(speaker: str) -> Iterator[str]:
    yield normalize_speaker(speaker)
    if is_field_label(speaker):
        return
    if match := _CHINESE_ROLE.search(speaker):
        prefix, suffix = speaker[: match.start()], speaker[match.end() :].strip(" _-·#")
        is_prefix_valid = not prefix or (DEFAULT_ROLES[match[0]] == AGENT and not _CHINESE_SENTENCE.search(prefix))
        is_agent_name = DEFAULT_ROLES[match[0]] == AGENT and len(suffix) in (2, 3) and is_personal_name(suffix)
        if is_prefix_valid and (not suffix or is_agent_name or _CHINESE_NAME.fullmatch(suffix)):
            yield match[0]
        return
    words = _get_words(re.sub(r"_|(?<=^\w\w\w)-|(?<=[a-z])[-#]?(?=\d)", " ", speaker, count=1))
    words = [word for word in words if any(map(str.isalnum, word))]
    names = [word.lower() for word in words]
    yield "_".join(names)
    if len(words) < 2 or not is_personal_name(speaker):
        return
    if names[0] in ("customer", "client", "user") and names[1] in _DEPARTMENT_WORDS:
        yield AGENT
    elif DEFAULT_ROLES.get(names[-1]) == AGENT and names[0] not in ("contact", "call", "ask", "email"):
        yield names[-1]
    elif AGENT in names[1:]:
        yield AGENT
    for length in (2, 1):
        role_name, remainder = "_".join(names[:length]), words[length:]
        if remainder and (role_name not in _NONPREFIX_ROLES or remainder[0].isdigit()):
            yield role_name


def _remove_qualifier(label: str) -> str:
    match = _QUALIFIED_NAME.fullmatch(label)
    return (f"{match[1]} {match[3]}".strip() or match[2]) if match else label


def _get_words(label: str) -> list[str]:
    return [word for token in label.split() if (word := token.strip(".,#~*-–—|/@"))]
