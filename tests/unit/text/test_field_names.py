import pytest

from estkit.text.field_names import FieldKind, classify_field
from estkit.text.redaction import mask_record

FIELD_NAMES_BY_KIND = {
    FieldKind.NAME: ["customer_name", "Full Name", "firstName", "lastname", "surname", "requester.name", "收件人"],
    FieldKind.PERSON: ["name", "customer", "author", "created_by", "pet_name", "姓名"],
    FieldKind.ADDRESS: ["address", "shipping_address", "addressLine1", "postcode", "Zip Code", "收货地址"],
    FieldKind.PERSONAL_NUMBER: ["candidate_phone", "agent_phone", "phoneNumber", "date_of_birth", "手机号"],
    FieldKind.STAFF: ["agent", "agentid", "Assignee Email", "handled_by", "case_owner", "客服工号"],
    FieldKind.ORGANIZATION: ["shop_id", "product_name", "store_address", "店铺名称"],
    FieldKind.PRICE: ["refund_amount", "金额"],
    FieldKind.TIME: ["time", "createdAt", "orderdate", "timestamp_ms", "closed_at", "last_update", "下单时间"],
    FieldKind.OTHER: ["candidate_id", "mandate_id", "email_address", "address_city", "phone_model", "agent_notes"],
}


@pytest.mark.parametrize(
    ("field_name", "expected"), [(name, kind) for kind, names in FIELD_NAMES_BY_KIND.items() for name in names]
)
def test_field_is_classified_by_word(field_name, expected):
    assert classify_field(field_name) is expected


def test_phone_number_in_field_that_contains_date_is_masked():
    assert mask_record({"candidate_phone": 1415555267}) == {"candidate_phone": "[num]"}
