"""The accepted names of table columns."""

import re
import unicodedata
from functools import lru_cache

from estkit.validation import LABEL_INDEXES

COLUMN_ALIASES = {
    "dialogue_id": ("dialogue_id", "conversation_id", "session_id", "ticket_id", "chat_id", "dialog_id",
                    "会话ID", "对话ID", "會話ID", "對話ID", "会话编号"),
    "role": ("role", "speaker", "sender", "角色", "发送方", "说话人", "發送方", "說話人"),
    "text": ("text", "content", "message", "utterance", "内容", "消息内容", "文本", "內容", "消息"),
}  # fmt: skip
"""The accepted column names of each required field, with the canonical name first."""
CUSTOMER_FLAG_COLUMNS = ("inbound", "is_inbound", "incoming", "is_customer", "from_customer")
"""Boolean role columns, which are true for the customer."""
FALLBACK_ALIASES = {
    "dialogue_id": ("thread_id", "conv_id", "case_id", "call_id"),
    "role": (*CUSTOMER_FLAG_COLUMNS, "sender_type", "author_type", "author_role", "direction", "author", "from"),
    "text": ("body", "message_text", "message_body", "full_text"),
}
"""The names that apply, in order of precedence, to a table with none of the `COLUMN_ALIASES` of a field."""
MESSAGE_ID_COLUMNS = ("tweet_id", "message_id", "msg_id", "comment_id", "post_id", "status_id", "id", "消息ID")
PARENT_ID_COLUMNS = (
    "in_response_to_tweet_id", "in_reply_to_tweet_id", "in_reply_to_status_id", "in_reply_to_id", "in_reply_to",
    "in_response_to", "reply_to_id", "reply_to_message_id", "reply_to", "parent_id", "parent_message_id", "回复消息ID",
)  # fmt: skip
AUTHOR_COLUMNS = ("author_id", "user_id", "sender_id", "author", "username", "screen_name")
LABEL_COLUMNS = {name: name for name in (*LABEL_INDEXES, "split")} | {"情绪": "emotion", "情绪转移": "transition"}
"""The canonical names of the label and split columns, by normalized column name."""


@lru_cache(maxsize=1024)
def normalize_column_name(name: object) -> str:
    """Return `name` in NFKC and case-folded, without whitespace, underscores and hyphens."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", unicodedata.normalize("NFKC", str(name))).casefold()
