import pytest
from helpers.transcripts import read_turns, write_input

from estkit.errors import InputError

TIMING = "00:00:01.000 --> 00:00:03.000"
SUBTITLES = {
    "teams.vtt": f"WEBVTT\n\nNOTE recorded\n\nab12/1-0\n{TIMING} align:start\n<v Tom Reed>It is\n"
    "cracked &amp; late</v>\n\n"
    f"NOTE check\nthis\n\nab12/2-0\n{TIMING}\n<v Tom Reed>42</v>\n\nab12/3-0\n{TIMING}\n<v.loud Ines>Note: sorry</v>\n",
    "zoom.vtt": f"\ufeffWEBVTT\r\n\r\n1\r\n{TIMING}\r\nTom Reed: It is cracked & late\r\n\r\n2\r\n{TIMING}\r\n"
    "42\r\n\r\n"
    f"3\r\n{TIMING}\r\nInes's iPhone: Note: sorry\r\n",
    "dashes.srt": f"1\n{TIMING}\n[music]\n\n2\n{TIMING}\n<i>Tom Reed: It is cracked & late</i>\n\n"
    f"3\n{TIMING}\n- Tom Reed: 42\n- Ines: Note: sorry\n",
    "compact.txt": f"1\n{TIMING}\n[Tom Reed] It is cracked & late\n2\n{TIMING}\n42\n3\n{TIMING}\n"
    "(speaker 1) Note: sorry",
}


@pytest.mark.parametrize("name", SUBTITLES)
def test_cues_become_turns(tmp_path, name):
    path = write_input(tmp_path, name, SUBTITLES[name])
    assert read_turns(path, customer_roles=["Tom Reed"]) == [["C It is cracked & late", "C 42", "A Note: sorry"]]


@pytest.mark.parametrize(
    ("name", "text"), [("a.srt", f"1\n{TIMING}\nhello\n"), ("a.json", '{"segments": [{"start": 0, "text": "hello"}]}')]
)
def test_transcript_without_speakers_is_rejected(tmp_path, name, text):
    with pytest.raises(InputError, match=r"has (no|a) speaker"):
        read_turns(write_input(tmp_path, name, text))
