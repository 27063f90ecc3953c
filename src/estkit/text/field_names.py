"""Classifies metadata fields by the words in their names."""

import re
from enum import Enum, auto
from functools import lru_cache


class FieldKind(Enum):
    """What a metadata field holds."""

    NAME = auto()
    """The name of a customer."""
    PERSON = auto()
    """A name or another identifier, of a customer or of the sender of a turn: `customer`, `author`, `pet_name`."""
    ADDRESS = auto()
    PERSONAL_NUMBER = auto()
    """A phone number or a date of birth."""
    STAFF = auto()
    """An agent, a team or a queue."""
    ORGANIZATION = auto()
    """A part of the business or of its catalog: a shop, a branch, a product."""
    PRICE = auto()
    TIME = auto()
    OTHER = auto()


_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")
_COMPOUND_SUFFIX = re.compile(r"(?<=[a-z]{2})(?=(?:name|id|email|phone|address|code|number|amount|price)\b)")
_IDENTIFIER_SUFFIX = (
    r"(?: (?:(?:full |first |last |display |user )?name|id|e ?mail(?: address)?|no|number|code|key|login))?"
)
_CHINESE_IDENTIFIER = r" ?(?:id|工号|工號|姓名|名称|名稱|名|昵称|账号|邮箱|编号|編號|编码|代码|号)?"
_STAFF_WORDS = (
    r"agent|assignee|operator|staff|queue|team|rep|representative|advis[eo]r|employee|admin|teammate|handler|csr"
    r"|supervisor|manager|technician|engineer|specialist|associate|consultant|responder|resolver"
    r"|(?<!account )(?<!card )(?<!car )(?<!vehicle )(?<!home )(?<!pet )(?<!property )owner"
    r"|(?:assigned|escalated|transferred) to"
    r"|(?:handled|resolved|solved|closed|answered|served|assisted|replied|responded|reviewed|processed|owned) by"
)
_CHINESE_STAFF = (
    r"工号|工號|[坐座]席|客服(?:人员)?|员工|員工|技能组|队列|团队|班组|(?:处理|處理|受理|接待|负责|跟进)人员?|经理"
)
_ORGANIZATION_WORDS = (
    r"shop|store|branch|merchant|seller|vendor|supplier|outlet|site|warehouse|depot|region|market|department|dept"
    r"|division|group|inbox|mailbox|brand|product|item|sku|plan|campaign|category|tenant|workspace|partner|carrier"
    r"|franchise|restaurant|hotel|cent(?:er|re)|office|skill|bot|app|project|program"
)
_CHINESE_ORGANIZATION = r"店铺|店鋪|门店|門店|商家|商户|网点|营业厅|仓库|部门|品牌|商品|产品|產品|套餐|类目"
_CUSTOMER_WORDS = (
    r"customer|cust|client|user|requester|requestor|contact|caller|visitor|buyer|guest|member|patient|passenger"
    r"|recipient|receiver|consignee|subscriber|shopper|consumer|candidate|applicant|student|person|\w*holder"
)
# The first pattern that matches the space-separated, lowercase words of a field name determines its kind.
_PATTERN_BY_KIND = {
    FieldKind.STAFF: rf"\b(?:{_STAFF_WORDS}){_IDENTIFIER_SUFFIX}$|(?:{_CHINESE_STAFF}){_CHINESE_IDENTIFIER}$",
    FieldKind.ORGANIZATION: (
        rf"\b(?:{_ORGANIZATION_WORDS})(?:{_IDENTIFIER_SUFFIX}| address)$"
        rf"|(?:{_CHINESE_ORGANIZATION})(?:{_CHINESE_IDENTIFIER}|地址)$"
    ),
    FieldKind.PERSONAL_NUMBER: (
        r"\b(?:phone|mobile|cell|tel|fax|msisdn|dob|ssn|birthday|birth ?date|date of birth)(?: (?:no|number|\d+))?$"
        r"|(?:电话|電話|手机|手機|身份证)(?:号|號|号码|號碼)?$|生日$|出生(?:日期|年月)$"
    ),
    FieldKind.NAME: (
        rf"\b(?:{_CUSTOMER_WORDS}"
        r"|full|first|last|middle|given|family|maiden|sur|fore|legal|real|billing|shipping) name$"
        r"|^[fl]name$|(?:客户|客戶|用户|用戶|顾客|买家|会员|访客|真实)(?:姓名|名称|名稱|名字|名|昵称)$"
        r"|(?:收件人|收货人|收貨人|联系人|聯絡人|机主|户主|持卡人)(?:姓名)?$|^户名$"
    ),
    FieldKind.ADDRESS: (
        r"(?<!mail )\b(?:address|addr)\b(?!.*\b(?:city|state|province|country|region|type|status|reason|verified)\b)"
        r"|\b(?:street(?: name)?|zip(?: code)?|post(?:al)? code|(?:ship|bill|deliver) to|latitude|longitude)(?: \d)?$"
        r"|(?<!邮箱)(?<!邮件)(?:地址|住址)$|邮编$|郵編$|门牌号?$"
    ),
    FieldKind.PERSON: (
        rf"\b(?:{_CUSTOMER_WORDS}|author|sender|speaker|from|by)$|(?<!file )(?<!city )(?<!channel )\bname$"
        r"|(?:姓名|名字|昵称|暱稱|客户|客戶|用户|用戶|顾客|买家|访客|发送[人者]|发言人|发件人)$"
    ),
    FieldKind.PRICE: r"(?:\b(?:amount|price|cost)|金额|价格)$",
    FieldKind.TIME: (
        r"\b(?!(?:candi|man|vali)date|life)(?:\w*(?:time|date|timestamp)s?|(?:created|updated|date|time|start)\w*)\b"
        r"|(?:day| at)$|^begin$|时间|時間|日期"
    ),
}
CUSTOMER_KINDS = frozenset({FieldKind.NAME, FieldKind.ADDRESS, FieldKind.PERSONAL_NUMBER})
"""The kinds that identify a customer, whatever their value."""


@lru_cache(maxsize=4096)
def classify_field(field_name: str) -> FieldKind:
    """Return the kind of the field `field_name`, which may be in snake_case, camelCase or Chinese."""
    words = _COMPOUND_SUFFIX.sub(" ", _WORD_BOUNDARY.sub(" ", field_name[-100:]).lower()).strip()
    return next((kind for kind, pattern in _PATTERN_BY_KIND.items() if re.search(pattern, words)), FieldKind.OTHER)
