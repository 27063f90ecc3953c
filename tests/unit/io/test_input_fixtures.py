"""The expected result for each file in tests/fixtures/inputs."""

import logging

import pytest
from helpers.transcripts import INPUT_DIRECTORY, read_turns

from estkit import read
from estkit.errors import InputError
from estkit.io.errors import UnknownSpeakerError
from estkit.io.prediction_files import read_label_rows

TICKET = ["C The lamp arrived cracked.", "A Sorry, sending another."]
CALL = ["C My lamp is cracked", "A Sorry about that"]
EXPECTED_TURNS = {
    "speakers/fullname.txt": [["C hello", "A Thank you so much for waiting!", "C still broken", "A sorry"]],
    "speakers/zh-name.txt": [["C 你好", "A 非常感谢您的耐心等待", "C 还是不行", "A 抱歉"]],
    "speakers/third-speaker.txt": [["C my router is broken", "A let me transfer you", "C ok",
                                    "A I am so sorry, this is terrible and unacceptable", "C fine"]],
    "speakers/whatsapp_midline_stamp.txt": [["C hi", "A hello", "C lamp broke", "A Thank you so much!"]],
    "speakers/zendesk_chat_events.txt": [["C My lamp is cracked", "A A new one is on its way", "C ok"]],
    "exports/zendesk_chat_transcript.jsonl": [["C Where is the lamp?", "A On its way."],
                                              ["C The lamp is cracked", "A No refund.", "C You people are idiots"]],
    "exports/zendesk_cc.json": [[TICKET[0], "A We cannot refund it.", "C You people are idiots, we will sue."]],
    "exports/zendesk_export_nested_requester.jsonl": [TICKET],
    "exports/zendesk_comments_api.json": [TICKET],
    "exports/intercom_v1_opening.json": [["C You charged me twice, this is outrageous!", "A Refund sent.",
                                          "C Thanks a lot."]],
    "exports/intercom_tags.json": [["C Charged twice", "A Refund sent."]],
    "exports/connect_lens_voice.json": [["A Harbour Bikes, good morning.",
                                         "C The saddle snapped on day two and I am furious."]],
    "exports/chatwoot_webhook.jsonl": [["C Charged twice.", "A Refunded."]],
    "exports/chatwoot_pages": [["C Charged twice.", "A Looking", "C Great, thanks.", "A Bye"]],
    "exports/sharegpt_role_content.jsonl": [["C Where is it?", "A Late."]],
    "exports/zoom.vtt": [CALL],
    "exports/ticket.eml": [["C I still have no label."]],
    "exports/twcs.csv": [["C @LumenHelp cracked lamp & no reply. Awful", "A @7001 A new one is on its way",
                          "C @LumenHelp thanks so much"]],
    "tables/newest_first.csv": [["C The lamp is cracked. This is outrageous!", "A A new lamp is on its way.",
                                 "C Thanks so much!"]],
    "tables/bigid-rows.jsonl": [["C hi"], ["C furious"]],
    "tables/surrogate.jsonl": [["C cut emoji \ufffd"]],
    "tables/nan.jsonl": [["C hi"]],
    "tables/meta-turn.jsonl": [["C hi"]],
    "tables/jsonl-comments-meta.jsonl": [["C hi"]],
    "tables/notice-total-survey.csv": [["C The kettle leaks", "A A new one is on its way", "C Thank you"]],
    "limits/indent.txt": [["C hi\n" + " " * 320 + "x"]],
}  # fmt: skip


@pytest.mark.parametrize("name", EXPECTED_TURNS)
def test_fixture_is_read_without_options(name):
    assert read_turns(INPUT_DIRECTORY / name) == EXPECTED_TURNS[name]


@pytest.mark.parametrize(
    ("name", "speakers", "options", "expected_roles"),
    [
        ("speakers/handover_named_agent.txt", ["Visitor 4471", "Bot", "Ines"], {"agent_roles": ["Ines"]}, "CACACA"),
        (
            "speakers/handover_named_agent.txt",
            ["Visitor 4471", "Bot", "Ines"],
            {"customer_roles": ["Visitor"]},
            "CACACA",
        ),
        ("speakers/name-first.txt", ["John", "Agent", "Customer"], {"customer_roles": ["John"]}, "CAC"),
        ("speakers/whatsapp_android.txt", ["Tom Reed", "Lumen Shop"], {"customer_roles": ["Tom Reed"]}, "CAC"),
        ("speakers/whatsapp_android.txt", ["Tom Reed", "Lumen Shop"], {"agent_roles": ["Lumen Shop"]}, "CAC"),
        ("speakers/salesforce_body.txt", ["Ines", "Visitor"], {"customer_roles": ["Visitor"]}, "ACAC"),
        ("speakers/salesforce_body.txt", ["Ines", "Visitor"], {"agent_roles": ["Ines"]}, "ACAC"),
        ("exports/call.srt", ["SPEAKER_00", "SPEAKER_01"], {"customer_roles": ["SPEAKER_00"]}, "CA"),
        ("exports/whisperx.json", ["SPEAKER_00", "SPEAKER_01"], {"agent_roles": ["SPEAKER_01"]}, "CA"),
    ],
)
def test_fixture_requires_role_of_one_side(name, speakers, options, expected_roles):
    with pytest.raises(UnknownSpeakerError) as error_info:
        read(INPUT_DIRECTORY / name)
    assert error_info.value.speakers == speakers
    assert all(speaker in str(error_info.value) for speaker in speakers)
    (turns,) = read_turns(INPUT_DIRECTORY / name, **options)
    assert "".join(turn[0] for turn in turns) == expected_roles
    assert not any("\n" in turn for turn in turns)


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("exports/chatwoot_list.json", "item 1: this Chatwoot export holds only one message of each conversation"),
        ("exports/intercom_list.json", "item 1: this Intercom export holds only one message of each conversation"),
        ("tables/sci-id.csv", r"line 2: the id 2.02603E\+17 was rounded"),
        ("tables/short-row.csv", "line 3: the row has 2 of 4 cells"),
        ("tables/utf8-en-bad-byte.csv", "line 3: the byte 0xA3 is not valid UTF-8.*`encoding`"),
        ("tables/thanks-gb18030.csv", "valid as both UTF-8 and GB18030; set `encoding`"),
        ("limits/last-row.xlsx", "sheet1: the used range extends to row 1,048,576 and column 26"),
    ],
)
def test_fixture_is_rejected(name, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read(INPUT_DIRECTORY / name)


@pytest.mark.parametrize(
    ("name", "key", "expected_values"),
    [
        ("exports/intercom_tags.json", "tags", [["billing"]]),
        ("exports/intercom_tags.json", "rating", [1]),
        ("exports/convlab_split.json", "split", ["train", "test", "test", "test"]),
        ("tables/bigid-rows.jsonl", "dialogue_id", ["202603020914000000001", "202603020914000000002"]),
        ("tables/notice-total-survey.csv", "input_satisfaction", ["good"]),
    ],
)
def test_fixture_keeps_metadata(name, key, expected_values):
    assert [dialogue[key] for dialogue in read(INPUT_DIRECTORY / name)] == expected_values


def test_encoding_option_resolves_ambiguous_text():
    assert read_turns(INPUT_DIRECTORY / "tables/thanks-gb18030.csv", encoding="gb18030") == [["C 谢谢"]]


@pytest.mark.parametrize("id_column", ["tweet_id", "author_id"])
def test_reply_links_apply_with_column_options(id_column):
    options = {"id_column": id_column, "role_column": "inbound", "customer_roles": ["True"], "agent_roles": ["False"]}
    assert read_turns(INPUT_DIRECTORY / "exports/twcs.csv", **options) == EXPECTED_TURNS["exports/twcs.csv"]


@pytest.mark.parametrize("name", ["tables/meta-turn.jsonl", "exports/ticket.eml"])
def test_transcript_is_not_read_as_label_table(name):
    assert [(row["turn"], row["role"]) for row in read_label_rows(INPUT_DIRECTORY / name)] == [(0, "customer")]


def test_skipped_rows_are_logged(caplog):
    with caplog.at_level(logging.INFO, "estkit"):
        read(INPUT_DIRECTORY / "tables/notice-total-survey.csv")
    assert "skipped rows without a speaker: 2 (first: " in caplog.text
