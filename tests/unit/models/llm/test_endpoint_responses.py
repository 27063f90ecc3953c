import json
from http.server import BaseHTTPRequestHandler

import pytest
from helpers.samples import write_jsonl

from estkit import RemoteError, Tracker
from estkit.cli.main import main
from estkit.models.llm import endpoint
from estkit.models.llm.prompts import Question

QUESTION = Question("prompt", ("no", "yes"))


def make_completion(content, finish_reason="stop"):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}


@pytest.fixture
def start_endpoint(start_http_server, monkeypatch):
    """Serve `get_response(request_body)`, which returns a status and a JSON body."""
    monkeypatch.setattr(endpoint, "RETRY_POLICY", endpoint.RETRY_POLICY.new(backoff_factor=0))

    def start_server(get_response):
        class ChatHandler(BaseHTTPRequestHandler):
            def do_POST(self):
                status, body = get_response(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(status)
                self.send_header("Retry-After", "0.001")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        return start_http_server(ChatHandler)

    return start_server


def fetch_answer_vector(url):
    return endpoint.EndpointBackend(url, "any", mask=True).answer_questions([QUESTION])[0].tolist()


@pytest.mark.parametrize(
    ("response", "expected_vector"),
    [
        (make_completion([{"type": "text", "text": "Y"}, {"type": "text", "text": "es"}]), [0, 1]),
        (make_completion([{"type": "thinking", "thinking": "yes"}, {"type": "text", "text": "no"}]), [1, 0]),
        (make_completion([{"type": "reasoning", "text": "yes"}]), [0, 0]),
        (make_completion("Yes, it could be, but", "length"), [0, 0]),
        (make_completion("<think>yes"), [0, 0]),
        (make_completion(None), [0, 0]),
        ((200, {"choices": [{"finish_reason": "content_filter"}]}), [0, 0]),
        ((400, {"error": {"code": "content_filter", "message": "The response was filtered"}}), [0, 0]),
        ((400, {"error": {"code": "data_inspection_failed"}}), [0, 0]),
        ((400, {"error": {"message": "Content Exists Risk"}}), [0, 0]),
        ((400, {"error": {"code": "1301", "message": "输入可能包含不安全或敏感内容"}}), [0, 0]),
    ],
)
def test_response_gives_label_or_invalid_answer(start_endpoint, response, expected_vector):
    assert fetch_answer_vector(start_endpoint(lambda body: response)) == expected_vector


def test_temperature_is_omitted_after_first_rejection(start_endpoint):
    temperatures = []

    def get_response(body):
        temperatures.append(body.get("temperature"))
        rejection = 400, {"error": {"message": "Unsupported value", "param": "temperature"}}
        return rejection if "temperature" in body else make_completion("yes")

    backend = endpoint.EndpointBackend(start_endpoint(get_response), "any", mask=True)
    assert [backend.answer_questions([QUESTION])[0].tolist() for _ in range(2)] == [[0, 1]] * 2
    assert temperatures == [0, None, None]


def test_rate_limit_with_fractional_retry_after_is_retried(start_endpoint):
    responses = iter([(429, {}), make_completion("yes")])
    assert fetch_answer_vector(start_endpoint(lambda body: next(responses))) == [0, 1]


@pytest.mark.parametrize(("header", "expected_seconds"), [("1.5", 1.5), ("2", 2), ("nan", 0), ("-1", 0), ("9999", 600)])
def test_retry_after_is_parsed(header, expected_seconds):
    assert endpoint.RETRY_POLICY.new().parse_retry_after(header) == expected_seconds


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        ((404, {"error": {"message": "No such\nmodel\x1b"}}), "HTTP 404 (No such model)"),
        ((429, {"error": "Quota exceeded"}), "HTTP 429 (Quota exceeded)"),
        ((400, {"detail": "Bad role"}), "HTTP 400 (Bad role)"),
        ((401, {"message": "Wrong key test-key"}), "HTTP 401 (Wrong key [key]); set ESTKIT_API_KEY"),
        ((200, {"error": {"message": "Provider down"}}), "not chat completions (Provider down)"),
    ],
)
def test_error_includes_server_message(start_endpoint, monkeypatch, response, expected_message):
    monkeypatch.setenv("ESTKIT_API_KEY", "test-key")
    with pytest.raises(RemoteError) as exception_info:
        fetch_answer_vector(start_endpoint(lambda body: response))
    assert str(exception_info.value).endswith(expected_message)


@pytest.fixture
def filtering_endpoint_url(start_endpoint):
    def get_response(body):
        instruction, prompt = (message["content"] for message in body["messages"])
        rejection = 400, {"error": {"code": "content_filter", "message": "Blocked"}}
        return rejection if "forbidden" in prompt else make_completion(instruction.split(", ")[-1])

    return start_endpoint(get_response)


FILTERED_DIALOGUES = [{"turns": [{"role": "customer", "text": text}]} for text in ("forbidden", "hello")]


@pytest.mark.parametrize(
    ("mode", "has_output", "expected_count"),
    [("--zero-shot", False, 3), ("--zero-shot", True, 3), ("--judge", True, 7)],
)
def test_filtered_message_is_counted_and_job_completes(
    filtering_endpoint_url, tmp_path, capsys, mode, has_output, expected_count
):
    input_path = write_jsonl(tmp_path / "input.jsonl", FILTERED_DIALOGUES)
    output_arguments = ["-o", str(tmp_path / "output.csv")] if has_output else []
    assert main(["predict", str(input_path), mode, "any", "--endpoint", filtering_endpoint_url, *output_arguments]) == 0
    stderr = capsys.readouterr().err
    assert "(Blocked)" in stderr
    assert stderr.endswith(f"invalid language model answers, which give no label: {expected_count}\n")


def test_tracker_logs_invalid_answer_count(filtering_endpoint_url, caplog):
    rows = Tracker.zero_shot("any", endpoint=filtering_endpoint_url).predict(FILTERED_DIALOGUES)
    assert [row["emotion"] for row in rows] == [None, "gratitude"]
    assert caplog.messages[-1].endswith("give no label: 3")
