import json
import time
from http.server import BaseHTTPRequestHandler

import pytest
from helpers.samples import SAMPLE_DIALOGUE, write_jsonl

from estkit import InputError, RemoteError, Tracker
from estkit.models.llm import endpoint

PHONE_DIALOGUE = {"turns": [{"role": "customer", "text": "ring 13812345678"}]}


@pytest.fixture
def start_mock_endpoint(start_http_server, monkeypatch):
    """Serve the given faults first, and then answer with the last candidate, or with yes for anger only."""
    monkeypatch.setattr(endpoint, "TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(endpoint, "RETRY_POLICY", endpoint.RETRY_POLICY.new(backoff_factor=0))

    def start_endpoint(*faults):
        pending_faults, prompts = list(faults), []

        class ChatHandler(BaseHTTPRequestHandler):
            def do_POST(self):
                request_body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                instruction, prompt = (message["content"] for message in request_body["messages"])
                prompts.append(prompt)
                fault = pending_faults.pop() if pending_faults else 200
                if fault == "timeout":
                    return time.sleep(1.5)
                self.send_response(200 if fault == "malformed" else fault)
                self.send_header("Retry-After", "0")
                self.end_headers()
                answer = instruction.split(", ")[-1]
                answer = "No." if answer == "yes" and "showing anger" not in prompt else answer
                response_body = json.dumps({"choices": [{"message": {"content": answer}}]})
                return self.wfile.write(b"<html>" if fault == "malformed" else response_body.encode())

        return f"{start_http_server(ChatHandler)}/v1", prompts

    return start_endpoint


def test_endpoint_receives_masked_text_and_faults_are_retried(start_mock_endpoint):
    url, prompts = start_mock_endpoint(429, 503, "timeout", "malformed")
    (row,) = Tracker.zero_shot("any", endpoint=url).predict(PHONE_DIALOGUE)
    labels = row["emotion"], row["transition"], row["satisfaction"]
    assert labels == ("gratitude", "positive_to_positive", "satisfied")
    assert len(prompts) >= 7
    assert all("ring [num]" in prompt for prompt in prompts)


@pytest.mark.parametrize(("fault", "message"), [(429, "HTTP 429"), (401, "ESTKIT_API_KEY"), ("malformed", "not chat")])
def test_persistent_fault_raises_remote_error(start_mock_endpoint, fault, message):
    url, _ = start_mock_endpoint(*[fault] * 99)
    with pytest.raises(RemoteError, match=message):
        Tracker.zero_shot("any", endpoint=url).predict(SAMPLE_DIALOGUE)


@pytest.mark.parametrize("mode", ["--zero-shot", "--judge"])
@pytest.mark.parametrize(("flags", "expected_text"), [([], "ring [num]"), (["--no-mask"], "ring 13812345678")])
def test_predict_masks_endpoint_text_unless_no_mask(run_cli, start_mock_endpoint, tmp_path, mode, flags, expected_text):
    url, prompts = start_mock_endpoint()
    input_path = write_jsonl(tmp_path / "input.jsonl", [PHONE_DIALOGUE])
    run_cli("predict", input_path, mode, "any", "--endpoint", url, "-o", tmp_path / "output.jsonl", *flags)
    assert prompts
    assert all(expected_text in prompt for prompt in prompts)


def test_judge_output_extends_lenient_score(run_cli, start_mock_endpoint, tmp_path):
    references = [{"turns": [{"role": "customer", "text": "hm", "emotion": "worry"}]}]
    reference_path = write_jsonl(tmp_path / "references.jsonl", references)
    prediction_path = write_jsonl(tmp_path / "predictions.jsonl", [{"dialogue_id": "1", "turn": 0, "emotion": "anger"}])
    (url, prompts), judge_path = start_mock_endpoint(), tmp_path / "judge.csv"
    run_cli("predict", reference_path, "--judge", "any", "--endpoint", url, "-o", judge_path)
    scores = json.loads(run_cli("score", prediction_path, reference_path, "--plausible", judge_path, "--json"))
    assert (len(prompts), scores["emotion_accuracy"], scores["emotion_lenient_accuracy"]) == (7, 0, 1)


def make_version_1_state(tracker, context):
    """Return live state as estkit 0.2 saved it."""
    rules = {"insult": True, "negative_messages": 3, "window": 5, "risk": 0.6}
    progress = {"dialogue_id": "live", "turn": 1, "first_emotion": None, "risk": None, "agent_strategy": None}
    document = {"format_version": 1, "adapter": tracker.model.backend.version_1_digest, "rules": rules}
    return json.dumps(document | {"progress": progress | {"recent": []}, "context": context})


def test_prompted_session_refuses_to_json_and_continues(start_mock_endpoint):
    url, prompts = start_mock_endpoint()
    session = Tracker.zero_shot("any", endpoint=url).session()
    session.add("agent", "How can I help?")
    with pytest.raises(InputError, match="text of the messages, so it cannot be saved"):
        session.to_json()
    session.add("customer", "hm")
    assert "Agent: How can I help?\nCustomer: hm" in prompts[0]


def test_restored_session_prompts_with_saved_history(start_mock_endpoint):
    url, prompts = start_mock_endpoint()
    tracker = Tracker.zero_shot("any", endpoint=url)
    saved_state = make_version_1_state(tracker, [{"role": "agent", "text": "How can I help?"}])
    tracker.session(saved_state).add("customer", "hm")
    assert "Agent: How can I help?\nCustomer: hm" in prompts[0]
    with pytest.raises(InputError, match="another adapter"):
        Tracker.zero_shot("other", endpoint=url).session(saved_state)


@pytest.mark.parametrize(
    "context",
    [
        "text",
        [0.5, 0.5],
        [{"role": "robot", "text": "a"}],
        [{"role": "agent"}],
        [{"role": "agent", "text": 1}],
        [{"role": "agent", "text": "a"}] * 10,
    ],
)
def test_session_rejects_invalid_history(start_mock_endpoint, context):
    tracker = Tracker.zero_shot("any", endpoint=start_mock_endpoint()[0])
    with pytest.raises(InputError, match="context is not a prompt history"):
        tracker.session(make_version_1_state(tracker, context))


@pytest.mark.parametrize("mode", ["--zero-shot", "--judge"])
def test_endpoint_requests_are_masked_with_dialogue_context(run_cli, start_mock_endpoint, tmp_path, mode):
    url, prompts = start_mock_endpoint()
    record = {"customer_name": "Tuan Pham", "turns": [{"role": "customer", "text": "pham wants a refund"}]}
    input_path = write_jsonl(tmp_path / "input.jsonl", [record])
    run_cli("predict", input_path, mode, "any", "--endpoint", url, "-o", tmp_path / "output.jsonl")
    assert prompts
    assert all("[name] wants a refund" in prompt for prompt in prompts)


def test_live_endpoint_requests_mask_name_from_earlier_message(start_mock_endpoint):
    url, prompts = start_mock_endpoint()
    session = Tracker.zero_shot("any", endpoint=url).session()
    session.add("agent", "Your name, please?")
    session.add("customer", "tuan pham")
    assert session.add("customer", "pham wants a refund")["text"] == "pham wants a refund"
    assert "[name] wants a refund" in prompts[-1]
    assert not any("pham" in prompt for prompt in prompts)
