"""Finds street addresses in Chinese text."""

import re
from collections.abc import Iterator

from estkit.text.spans import ADDRESS_MASK, Span

_NUMERAL = r"(?:[A-Za-z]?\d{1,5}(?:-\d{1,4}){0,2}|[一二三四五六七八九十百零]{1,5}|[A-Za-z])"
_ADDRESS_UNIT = rf" ?{_NUMERAL} ?(?:[号號][楼樓院]?|单元|單元|[栋棟幢座楼樓层層室弄巷段期区组房户])(?![码碼])"
_UNIT_SEQUENCE = rf"(?:{_ADDRESS_UNIT}){{1,8}}(?: ?\d{{3,4}}(?![\d元块年])|\d{{1,2}}(?:-\d{{1,4}}){{1,2}})?"
_ESTATE_TYPE = "小区|小區|花园|花園|大厦|大廈|公寓|家园|广场|廣場|新村|社区|工业园|科技园|[苑村]"
_STREET_TYPE = "(?<![网網线線套思电電走迷道一])路|街道?|大道|胡同|巷"
_SUBDIVISION = "[东東南西北中]{1,2}[区區段里园園苑院]"
# Function words and labels, which delimit an address in running text.
_TOPONYM_CHARACTER = (
    r"(?![我你您他她的了是在到往至从從给給住址寄送请請吗嗎呢吧啊把被就都还还没不这這那有为為改换換说去个它能可离问])"
    r"(?!(?<=改)成|电话|手机|联系|收件|收货|信号|宽带|网络)[\u4e00-\u9fff]"
)
_ADDRESS_KEYWORD = re.compile(f"[栋棟幢楼樓]|{_STREET_TYPE}|{_ESTATE_TYPE}")
_ADDRESS_ANCHOR = re.compile(
    rf"(?:{_STREET_TYPE}|{_ESTATE_TYPE})(?:{_SUBDIVISION}|[东南西北中])?"
    rf"(?:{_UNIT_SEQUENCE}|\d{{1,3}}(?:-\d{{1,4}}){{1,3}})"
    rf"|{_NUMERAL}(?:[号號][楼樓]|[栋棟幢])(?:{_UNIT_SEQUENCE}|\d{{3,4}})"
    rf"|{_NUMERAL}[楼樓座](?={_NUMERAL}[单單]元){_UNIT_SEQUENCE}"
    rf"|[市县縣](?:{_TOPONYM_CHARACTER}){{1,7}}[区區县縣镇鎮乡](?:{_TOPONYM_CHARACTER}){{2,12}}(?:{_STREET_TYPE}|{_ESTATE_TYPE})"
)
_ADDRESS_PREFIX = re.compile(rf"(?:{_TOPONYM_CHARACTER}){{0,24}}\Z")
_ADDRESS_SUFFIX = re.compile(
    rf"(?:(?:{_TOPONYM_CHARACTER}){{1,10}}(?:{_ESTATE_TYPE}|(?={_NUMERAL}(?:[号號][楼樓]|单元|[栋棟幢座室]))))?"
    rf"(?:{_SUBDIVISION})?(?:{_UNIT_SEQUENCE})?"
)
# Without a number, a place name is an address only after a cue, or as the answer to a request.
_TOPONYM_GROUP = rf"(?P<place>(?:{_TOPONYM_CHARACTER}){{2,24}}(?:{_STREET_TYPE}|{_ESTATE_TYPE})(?![由上过]))"
_INTRODUCED_TOPONYM = re.compile(
    rf"(?:[地住]址(?:是|为|改[成为])?[:： ]{{0,2}}|住在?|家在|[寄送][到至往]){_TOPONYM_GROUP}"
)
_REQUESTED_TOPONYM = re.compile(rf"(?:^|[是在]){_TOPONYM_GROUP}")
_ADDRESS_REQUEST = re.compile("(?<!邮箱)地址|住址|住[在哪]|[寄送]到哪|哪个小区")
_MAX_PREFIX_LENGTH = 24


def is_address_request(text: str) -> bool:
    """Return whether the agent message `text` asks for a street address."""
    return bool(_ADDRESS_REQUEST.search(text))


def find_addresses(text: str, is_requested: bool) -> Iterator[Span]:
    """Yield each numbered street or building, extended over the place names and unit numbers around it."""
    if not _ADDRESS_KEYWORD.search(text):
        return
    anchors = [match.span() for match in _ADDRESS_ANCHOR.finditer(text)]
    for pattern in (_INTRODUCED_TOPONYM, _REQUESTED_TOPONYM) if is_requested else (_INTRODUCED_TOPONYM,):
        anchors += (match.span("place") for match in pattern.finditer(text))
    for start, end in anchors:
        prefix = _ADDRESS_PREFIX.search(text, max(0, start - _MAX_PREFIX_LENGTH), start)
        suffix = _ADDRESS_SUFFIX.match(text, end)
        yield Span(prefix.start() if prefix else start, suffix.end() if suffix else end, ADDRESS_MASK)
