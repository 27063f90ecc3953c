"""Amazon Connect chat transcripts and Contact Lens output."""

from estkit.io.time_order import sort_by_time
from estkit.io.vendors.builders import build_dialogue, build_turn, has_messages
from estkit.types import AGENT, Record

_ADDITIONAL_AGENT_ROLES = ("SUPERVISOR", "CUSTOM_BOT")


def is_transcript(record: Record) -> bool:
    """Return whether `Transcript` lists messages with a participant."""
    return any(has_messages(record, "Transcript", (key,)) for key in ("ParticipantRole", "ParticipantId"))


def convert_transcript(record: Record) -> Record:
    """Convert the messages, except events and system messages. The contact id is the dialogue id."""
    role_by_id = {entry["ParticipantId"]: entry.get("ParticipantRole") for entry in record.get("Participants") or ()}
    messages = record["Transcript"]
    times = [message.get("AbsoluteTime", message.get("BeginOffsetMillis")) for message in messages]
    turns: list[Record | None] = []
    for message in sort_by_time(messages, times, None):
        role = message.get("ParticipantRole") or role_by_id.get(message.get("ParticipantId"))
        is_event = message.get("Type", "MESSAGE") != "MESSAGE" or ".event." in message.get("ContentType", "")
        if is_event or role == "SYSTEM":
            turns.append(None)
        else:
            speaker = AGENT if role in _ADDITIONAL_AGENT_ROLES else role or message["ParticipantId"]
            turns.append(build_turn(speaker, message["Content"], message.get("AbsoluteTime")))
    contact_id = record.get("CustomerMetadata", record).get("ContactId") or record.get("InitialContactId")
    return build_dialogue(record, turns, excluded_keys=("ContactId", "Version")) | {"dialogue_id": contact_id}
