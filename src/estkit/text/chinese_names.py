"""Finds people's names in Chinese text, from the words around them and from a list of surnames."""

import re
from collections.abc import Iterator

from estkit.text.name_syntax import CHINESE_GIVEN_NAME, CHINESE_NAME, CHINESE_NAME_START, CHINESE_SURNAME, NAME_MASK
from estkit.text.spans import Span

_HAN = r"[\u4e00-\u9fff]"
_NAME_END = rf"(?=[啊呀哦啦吧]?(?!{_HAN})|[我你您]|电话|電話|手机|手機|身份证|地址)"
_HONORIFIC = "(?:先生|女士|小姐|太太)"
_OCCUPATIONAL_TITLE = "(?:师傅|師傅|老师|老師|阿姨|经理|經理)"
# Surnames that also end a word before an occupational title (水管师傅, 上周师傅), and those that are function words.
_WORD_FINAL_SURNAME = "[管路程方单周房常费钱錢何任关關安文包项金高白段游易万许华江夏宁石章符施申祝]"
_FUNCTION_WORD_SURNAME = "[连連向于付谢謝]"
_NAME_BOUNDARY = rf"(?:(?<!{_HAN})|(?<=[的是叫找给給好让讓请請跟和位个個问問替帮幫诉訴]))"
_RELATIVE = (
    "(?:老公|老婆|丈夫|妻子|太太|先生|爱人|愛人|[儿兒]子|女[儿兒]|[父母][亲親]|[爸妈媽哥姐弟妹]|家[人属屬长長]|[男女]?朋友"
    "|同事|室友)"
)
_NAME_LABEL = (
    "(?:(?<![品铺司件络戏])名字|姓名|全名|署名|户名|戶名|收件人|收货人|收貨人|寄件人|发件人|联系人|聯絡人|机主|機主|户主"
    "|持卡人|开户人|订货人)"
)
_TRANSLITERATED_NAME = rf"{_HAN}{{1,6}}(?:[·•]{_HAN}{{1,6}}){{1,3}}"
# A full name whose given name has a character that is also a frequent word, which requires a delimiter after it.
_DELIMITED_NAME = (
    rf"(?:{_TRANSLITERATED_NAME}"
    rf"|{CHINESE_NAME_START}{_HAN}?[月先上下快有家来发](?:{CHINESE_GIVEN_NAME})?){_NAME_END}"
)
_ANY_NAME = rf"(?:{_DELIMITED_NAME}|{CHINESE_NAME})"
_CONTACT_MASK = r"\[(?:num|address|email)\]"
# Each pattern is searched only in text that contains one of its keywords. The group is the name.
_NAME_PATTERNS = [
    (re.compile(keywords), re.compile(pattern))
    for keywords, pattern in (
        ("叫", rf"(?:我|本人|他|她|名字?|老公|老婆|爱人|儿子|女儿|[爸妈])叫做? ?({_ANY_NAME})"),
        ("[名人主]", rf"{_NAME_LABEL}(?:[是为為叫]|改[成为為]|写)?[:： ]{{0,2}}({_ANY_NAME})"),
        ("名", rf"(?:名字|姓名).{{0,8}}?(?:应该是|應該是|其实是|改[成为為])({CHINESE_NAME}){_NAME_END}"),
        ("(?i)name", rf"(?i:name)(?: is|:) ?({_ANY_NAME})"),
        ("[叫名]", rf"(?:我叫|{_NAME_LABEL}[是叫:：]) ?([A-Za-z]{{2,20}}(?: [A-Z][a-z]{{1,20}}){{0,2}})(?![A-Za-z\d])"),
        ("[:：]", rf"{_NAME_LABEL}[:：] ?({CHINESE_GIVEN_NAME}{CHINESE_GIVEN_NAME})(?!{_HAN})"),
        ("是", rf"(?:我|本人)就?是(?:客服|用户|客户|业主)?({CHINESE_NAME}|[小老]{CHINESE_SURNAME}){_NAME_END}"),
        ("姓", rf"(?:我|免贵|免貴|本人|敝|鄙人)姓({CHINESE_SURNAME})"),
        (_HONORIFIC, rf"(?<![谢謝感多任如对對关由至])(?!(?<={_HAN})[费钱常])({CHINESE_SURNAME})(?={_HONORIFIC})"),
        (_HONORIFIC, rf"(?:(?<!{_HAN})|(?<=[的是叫找给好]))(?!谢谢|謝謝)({CHINESE_NAME})(?={_HONORIFIC})"),
        (
            _OCCUPATIONAL_TITLE,
            rf"(?:(?<=[找叫])|{_NAME_BOUNDARY}(?!{_FUNCTION_WORD_SURNAME})"
            rf"|(?!{_WORD_FINAL_SURNAME}|{_FUNCTION_WORD_SURNAME}))({CHINESE_SURNAME})(?={_OCCUPATIONAL_TITLE})",
        ),
        (_OCCUPATIONAL_TITLE, rf"{_NAME_BOUNDARY}(?!管道|申通|安检)({CHINESE_NAME})(?={_OCCUPATIONAL_TITLE})"),
        (f"的{_RELATIVE}", rf"{_NAME_BOUNDARY}(?!顾客|顧客)({CHINESE_NAME})(?=的{_RELATIVE})"),
        (r"\[", rf"(?<!{_HAN})({CHINESE_NAME})[ ,，、;；\n]{{0,3}}(?={_CONTACT_MASK})"),
        (r"\[", rf"{_CONTACT_MASK}[ ,，、;；\n]{{0,3}}({CHINESE_NAME})收?(?!{_HAN})"),
        (
            "[谢謝礼禮好祺]",
            rf"(?:谢谢|謝謝|敬礼|敬禮|祝好|商祺)[！!。]?(?:\s{{1,4}}|[,，] ?)({CHINESE_NAME})(?!{_HAN})",
        ),
        ("敬上", rf"(?<!{_HAN})({CHINESE_NAME}) ?敬上"),
        ("「", rf"「({CHINESE_NAME})[:：]"),
    )
]
_NAME_ANSWER = re.compile(
    rf"(?<!{_HAN})(?:我?[是叫姓])?({_DELIMITED_NAME}|{CHINESE_NAME}{_NAME_END}|{CHINESE_SURNAME}\Z)"
)
_NAME_REQUEST = re.compile("姓名|名字|全名|贵姓|貴姓|称呼|稱呼|户名|戶名|收[件货貨]人|联系人|聯絡人|[机機户]主|哪位")


def is_name_request(text: str) -> bool:
    """Return whether the agent message `text` asks for a name."""
    return bool(_NAME_REQUEST.search(text))


def find_names(text: str, is_requested: bool) -> Iterator[Span]:
    """Yield the names in `text`. `is_requested` tells that it may answer a request for a name."""
    patterns = [pattern for keywords, pattern in _NAME_PATTERNS if keywords.search(text)]
    for pattern in [*patterns, _NAME_ANSWER] if is_requested else patterns:
        for match in pattern.finditer(text):
            yield Span(*match.span(1), NAME_MASK)
