import pytest
from helpers.samples import write_jsonl
from helpers.transcripts import read_turns

from estkit import read
from estkit.errors import InputError
from estkit.io.errors import UnknownSpeakerError
from estkit.io.vendors import registry
from estkit.io.vendors.builders import build_dialogue, build_turn

EXPECTED_TURNS = [("customer", "hi"), ("agent", "hello")]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [{"role": "system", "content": "x"}, {"role": "user", "content": [{"text": "hi"}]},
                      {"role": "assistant", "content": None}, {"role": "tool", "content": "x"},
                      {"role": "assistant", "content": "hello"}]},
        {"conversations": [{"from": "human", "value": "hi"}, {"from": "observation", "value": "x"},
                           {"from": "gpt", "value": "hello"}]},
        {"turns": [{"speaker": "user", "utterance": "hi"}, {"speaker": "system", "utterance": "hello"}]},
        {"Transcript": [{"Type": "EVENT", "ParticipantRole": "AGENT"},
                        {"Type": "MESSAGE", "ParticipantRole": "CUSTOMER", "Content": "hi"},
                        {"Type": "MESSAGE", "ParticipantRole": "AGENT", "Content": "hello"}]},
        {"entries": [{"role": "END_USER", "text": "hi"}, {"role": "AUTOMATED_AGENT", "text": "hello"}]},
        {"tickets": [{"tid": "t", "dialogue": [{"role": "客服", "words": "hello", "begin": 9},
                                               {"role": "客户", "words": "hi", "begin": 1}]}]},
        {"payload": [{"message_type": 0, "content": "hi"}, {"message_type": 2, "content": "x"},
                     {"message_type": 1, "content": "x", "private": True}, {"message_type": 1, "content": "hello"}]},
        {"source": {"body": "<p>hi</p>", "author": {"type": "lead"}}, "conversation_parts": {"conversation_parts": [
            {"body": "x", "part_type": "note", "author": {"type": "admin"}},
            {"body": "hello", "author": {"type": "bot"}}]}},
        {"requester_id": 1, "comments": [{"author_id": 1, "plain_body": "hi"}, {"author_id": 2, "plain_body": "hello"},
                                         {"author_id": 2, "plain_body": "x", "public": False}]},
    ],
    ids=lambda record: list(record)[-1],
)  # fmt: skip
def test_reader_converts_vendor_format(tmp_path, record):
    (dialogue,) = read(write_jsonl(tmp_path / "export.json", [record]))
    assert [(turn["role"], turn["text"]) for turn in dialogue["turns"]] == EXPECTED_TURNS


def test_google_insights_id_defaults_to_file_name(tmp_path):
    path = write_jsonl(tmp_path / "call-7.json", [{"entries": [{"role": "END_USER", "text": "hi"}]}])
    assert read(path) == [{"dialogue_id": "call-7", "turns": [{"role": "customer", "text": "hi"}]}]


def test_malformed_transcript_error_names_format_and_key(tmp_path):
    path = write_jsonl(tmp_path / "export.json", [{"conversations": [{"from": "human"}]}])
    with pytest.raises(InputError, match="line 1: detected the ShareGPT format, but the key 'value' is missing"):
        read(path)


def test_registry_entry_adds_transcript_format(tmp_path, monkeypatch):
    def convert_transcript(record):
        return build_dialogue(record, [build_turn(speaker, text) for speaker, text in record["events"]])

    custom_format = registry.TranscriptFormat("Custom", lambda record: "events" in record, convert_transcript)
    monkeypatch.setattr(registry, "TRANSCRIPT_FORMATS", (*registry.TRANSCRIPT_FORMATS, custom_format))
    path = write_jsonl(tmp_path / "export.json", [{"data": [{"id": 7, "events": [["user", "hi"], ["bot", "hello"]]}]}])
    (dialogue,) = read(path)
    assert dialogue["dialogue_id"] == "7"
    assert [(turn["role"], turn["text"]) for turn in dialogue["turns"]] == EXPECTED_TURNS


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [{"sender": "agent", "text": "hello", "sent_at": 2},
                      {"sender": "user", "text": "hi", "sent_at": 1}]},
        {"messages": [{"author": "user", "body": "hi"}, {"author": "agent", "body": "x", "private": True},
                      {"author": "agent", "body": "hello"}]},
        {"turns": [{"speaker": "user", "text": "hi"}, {"speaker": "Agent Lisa", "text": "hello"}]},
        {"comments": ["x"], "history": [{"role": "user", "content": "hi"}, {"role": "bot", "content": "hello"}]},
        {"messages": [], "turns": [{"role": "user", "text": "hi"}, {"role": "bot", "text": "hello"}]},
        {"data": [{"chat_id": 1, "role": "user", "text": "hi"}, {"chat_id": 1, "role": "bot", "text": "hello"}]},
        {"InitialContactId": "c", "Transcript": [
            {"ParticipantRole": "AGENT", "Content": "hello", "AbsoluteTime": "2026-05-02T09:01:00Z"},
            {"ParticipantRole": "CUSTOMER", "Content": "hi", "AbsoluteTime": "2026-05-02T09:00:00Z"}]},
        {"Participants": [{"ParticipantId": "a", "ParticipantRole": "AGENT"},
                          {"ParticipantId": "b", "ParticipantRole": "CUSTOMER"}],
         "Transcript": [{"ParticipantId": "b", "Content": "hi"}, {"ParticipantId": "a", "Content": "hello"}]},
        {"id": 1, "messages": [{"message_type": 0, "content": "hi", "sender": {"name": "Tom"}},
                               {"message_type": 1, "content": "hello"}]},
        {"requester_id": 1, "collaborator_ids": [2, 3], "follower_ids": [2], "comments": [
            {"author_id": 2, "body": "hello", "created_at": "2026-05-02T09:01:00Z"},
            {"author_id": 3, "html_body": "<p>hi</p>", "created_at": "2026-05-02T09:00:00Z"}]},
        {"users": [{"id": 3, "role": "end-user"}], "tickets": [
            {"requester_id": 1, "comments": [{"author_id": 3, "body": "hi"}, {"author_id": 2, "body": "hello"}]}]},
        {"requester": {"id": 1, "name": "Tom"}, "comments": [{"author_id": -1, "body":
            "Chat started: 2026-05-02\n\n(09:00:00 AM) *** Tom joined the chat ***\n(09:00:04 AM) Tom: hi\n"
            "(09:00:09 AM) Ines: hello"}]},
    ],
)  # fmt: skip
def test_format_is_detected_by_structure(tmp_path, record):
    assert read_turns(write_jsonl(tmp_path / "export.json", [record])) == [["C hi", "A hello"]]


@pytest.mark.parametrize("metadata", [{"entries": []}, {"payload": {"a": 1}}, {"comments": [{"author_id": 1}]}])
def test_message_row_may_have_vendor_key_as_metadata(tmp_path, metadata):
    rows = [{"dialogue_id": "1", "role": "user", "text": "hi"} | metadata]
    assert read_turns(write_jsonl(tmp_path / "a.jsonl", rows)) == [["C hi"]]


def test_chatwoot_events_are_grouped_and_deduplicated(tmp_path):
    def create_event(conversation_id, message_id, text):
        message = {"id": message_id, "content": text, "message_type": "incoming"}
        return {"event": "message_updated", "conversation": {"id": conversation_id}} | message

    events = [create_event(1, 3, "b"), create_event(2, 2, "x"), create_event(1, 1, "old"), create_event(1, 1, "a")]
    path = write_jsonl(tmp_path / "a.jsonl", [{"event": "conversation_created", "id": 1}, *events])
    assert read_turns(path) == [["C a", "C b"], ["C x"]]


def test_zendesk_comments_without_users_require_role(tmp_path):
    comments = [{"author_id": 501, "body": "hi"}, {"author_id": 9, "body": "hello"}]
    path = write_jsonl(tmp_path / "a.json", [{"comments": comments}])
    with pytest.raises(UnknownSpeakerError, match="'501', '9'"):
        read(path)
    assert read_turns(path, customer_roles=["501"]) == [["C hi", "A hello"]]
