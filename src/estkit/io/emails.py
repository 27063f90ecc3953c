"""Reads .eml files, and joins the messages of a thread into one dialogue."""

import re
from collections.abc import Iterator, Sequence
from email import policy
from email.errors import MessageError
from email.message import EmailMessage
from email.parser import BytesParser
from email.utils import getaddresses
from typing import NamedTuple

from estkit.errors import InputError, summarize_exception
from estkit.io.context import ReadContext
from estkit.io.input_files import InputFile
from estkit.io.locations import LocatedDialogue
from estkit.io.markup import convert_html_to_text
from estkit.io.time_order import sort_by_time
from estkit.types import AGENT, CUSTOMER, Dialogue
from estkit.validation import parse_turn

_SUPPORT_MAILBOX = re.compile(
    r"(?:.*[._-])?(?:support|help(?:desk)?|(?:customer)?(?:service|care)s?|no-?reply|kefu)\b.*@"
)
_REPLY_SUBJECT = re.compile(r"\s*(?:re|aw|回复|答复|回覆)\s*[:：]", re.IGNORECASE)
_CHARSET_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "us-ascii": "utf-8", "iso-8859-1": "cp1252"}
"""Mail clients declare these charsets for text that uses characters of the superset."""


class Email(NamedTuple):
    """One message. `message_ids` holds its own id and those that it refers to."""

    location: str
    file_stem: str
    message_ids: list[str]
    is_reply: bool
    sender: str
    sender_name: str
    recipients: list[str]
    time: str | None
    subject: str
    text: str


def parse_email(input_file: InputFile, file_stem: str, encoding: str | None) -> Email:
    """Parse an .eml file. `encoding` overrides the declared charset. Raise `InputError` if it is malformed."""
    try:
        message = BytesParser(policy=policy.default).parsebytes(input_file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        senders, recipients = (getaddresses(message.get_all(name, [])) for name in ("From", "To"))
        references = re.findall(r"<[^<>]+>", f"{message.get('References', '')} {message.get('In-Reply-To', '')}")
        message_ids = [*re.findall(r"<[^<>]+>", message.get("Message-ID", "")), *references]
        sent_at = message["Date"] and message["Date"].datetime
        subject = _decode_header(message.get("Subject", "")).strip()
        text = _extract_body(message, encoding)
    except (MessageError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"not a readable e-mail ({summarize_exception(error)})", location=input_file.name) from error
    if not senders or not senders[0][1]:
        raise InputError("not a readable e-mail: the From header is missing", location=input_file.name)
    return Email(
        input_file.name,
        file_stem,
        message_ids,
        is_reply=bool(references or _REPLY_SUBJECT.match(subject)),
        sender=_decode_header(senders[0][1]).lower(),
        sender_name=_decode_header(senders[0][0]),
        recipients=[address.lower() for _, address in recipients],
        time=sent_at.isoformat() if sent_at else None,
        subject=subject,
        text=text or subject,
    )


def iter_email_threads(emails: Sequence[Email], context: ReadContext) -> Iterator[LocatedDialogue]:
    """Yield a dialogue for each set of `emails` that their message ids link. Its id is its first file's name."""
    parent_by_id: dict[str, str] = {}

    def find_root(message_id: str) -> str:
        while (parent := parent_by_id.get(message_id, message_id)) != message_id:
            parent_by_id[message_id] = message_id = parent_by_id.get(parent, parent)
        return message_id

    for email in emails:
        for message_id in email.message_ids:
            parent_by_id[find_root(message_id)] = find_root(email.location)
    threads: dict[str, list[Email]] = {}
    for email in emails:
        threads.setdefault(find_root(email.location), []).append(email)
    for thread in threads.values():
        thread = sort_by_time(thread, [email.time for email in thread], thread[0].location)
        first = thread[0]
        roles = context.speakers.resolve_roles(_identify_speakers(thread, context), first.location)
        turns = [
            parse_turn(
                {"role": role, "text": email.text} | ({"time": email.time} if email.time else {}), email.location
            )
            for email, role in zip(thread, roles, strict=True)
            if role
        ]
        metadata = {"subject": first.subject} if first.subject else {}
        yield LocatedDialogue(first.location, Dialogue(first.file_stem, turns, metadata))


def _identify_speakers(thread: Sequence[Email], context: ReadContext) -> list[str]:
    """Return for each message a name from the options, a role, or the sender's address if the role is unknown.

    The sides follow from a support mailbox, from who writes to whom, and from who opened the thread.
    """
    speakers: dict[str, str] = {}
    for email in thread:
        for address in (email.sender, *email.recipients):
            names = (address, email.sender_name if address == email.sender else "", address.rpartition("@")[2])
            if name := next(filter(context.speakers.is_custom, names), None):
                speakers[address] = name
            elif _SUPPORT_MAILBOX.match(address):
                speakers.setdefault(address, AGENT)
    for email in thread:
        recipient_roles = {context.speakers.get_role(speakers.get(address, "")) for address in email.recipients}
        if CUSTOMER in recipient_roles and AGENT not in recipient_roles:
            speakers.setdefault(email.sender, AGENT)
        elif CUSTOMER not in recipient_roles and (AGENT in recipient_roles or not email.is_reply):
            speakers.setdefault(email.sender, CUSTOMER)
    return [speakers.get(email.sender, email.sender) for email in thread]


def _extract_body(message: EmailMessage, encoding: str | None) -> str:
    for subtype in ("plain", "html"):
        if body := message.get_body((subtype,)):
            charset = body.get_content_charset("us-ascii")
            payload = body.get_payload(decode=True)
            text = (
                payload.decode(encoding or _CHARSET_SUPERSETS.get(charset, charset))
                if isinstance(payload, bytes)
                else ""
            )
            text = text.replace("\r\n", "\n")
            if text := convert_html_to_text(text) if subtype == "html" else text.strip():
                return text
    return ""


def _decode_header(value: str) -> str:
    """Return `value` with the raw bytes that the parser escaped decoded as UTF-8."""
    return value.encode(errors="surrogateescape").decode(errors="replace")
