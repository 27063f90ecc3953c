"""The backend for an OpenAI-compatible chat completions endpoint."""

import logging
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256

import numpy as np
import urllib3

from estkit.errors import InputError, RemoteError, summarize_exception
from estkit.models.llm.completions import (
    is_content_filter_error,
    is_temperature_error,
    parse_completion,
    parse_error_message,
)
from estkit.models.llm.prompts import Question
from estkit.text.redaction import mask_text

logger = logging.getLogger(__name__)

API_KEY_VARIABLE = "ESTKIT_API_KEY"
TIMEOUT_SECONDS = 60.0
_MAX_CONCURRENT_REQUESTS = 4
_MAX_MALFORMED_RESPONSES = 3
_MAX_RETRY_AFTER_SECONDS = 600.0
_MAX_ERROR_CHARACTERS = 300


class _RetryPolicy(urllib3.Retry):
    """Accepts a fractional Retry-After, and uses the exponential backoff for an invalid one."""

    def parse_retry_after(self, retry_after: str) -> float:
        seconds = 0.0
        with suppress(urllib3.exceptions.InvalidHeader):
            is_decimal = re.fullmatch(r"\s*[0-9]*\.?[0-9]+\s*", retry_after)
            seconds = float(retry_after) if is_decimal else super().parse_retry_after(retry_after)
        return min(seconds, _MAX_RETRY_AFTER_SECONDS)


RETRY_POLICY = _RetryPolicy(
    total=6,
    backoff_factor=0.5,
    status_forcelist=(408, 429, 500, 502, 503, 504, 529),
    allowed_methods=None,
    redirect=False,
    raise_on_status=False,
)


class EndpointBackend:
    """A `LanguageModelBackend` that sends one request per question. Its answers are one-hot."""

    def __init__(self, url: str, model_name: str, mask: bool) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError("an endpoint must be an HTTP URL, such as http://localhost:8000/v1", location=url)
        self.url = f"{url.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
        self.model_name, self.mask = model_name, mask
        self.digest = self.version_1_digest = sha256(repr((self.url, model_name, mask)).encode()).hexdigest()
        self._api_key = os.environ.get(API_KEY_VARIABLE)
        self._accepts_temperature = True
        self._has_logged_filter = False
        headers = {"Authorization": f"Bearer {self._api_key}"} if self._api_key else {}
        self._pool = urllib3.PoolManager(maxsize=_MAX_CONCURRENT_REQUESTS, headers=headers, timeout=TIMEOUT_SECONDS)

    def sanitize_text(self, text: str) -> str:
        """Mask the personal details in `text`, if `mask` is set."""
        return mask_text(text) if self.mask else text

    def answer_questions(self, questions: Sequence[Question]) -> list[np.ndarray]:
        """Send `questions` concurrently. Raise `RemoteError` if a request still fails after its retries."""
        with ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS) as executor:
            return list(executor.map(lambda question: question.parse_answer(self._fetch_answer(question)), questions))

    def _fetch_answer(self, question: Question) -> str:
        """Return the model's answer, or an empty string if it is truncated or a content filter rejects the prompt."""
        instruction = f"Reply with exactly one of these, and nothing else: {', '.join(question.candidates)}"
        messages = [{"role": "system", "content": instruction}, {"role": "user", "content": question.prompt}]
        for _ in range(_MAX_MALFORMED_RESPONSES):
            response = self._request_completion({"model": self.model_name, "messages": messages})
            if response.status == 200 and (answer := parse_completion(response.data)) is not None:
                return answer
            if is_content_filter_error(response.status, response.data):
                self._log_content_filter(response)
                return ""
            if response.status != 200:
                hint = f"; set {API_KEY_VARIABLE}" if response.status in (401, 403) else ""
                reason = f"the request failed with HTTP {response.status} ({self._format_error(response)}){hint}"
                raise RemoteError(reason, location=self.url)
        reason = f"{_MAX_MALFORMED_RESPONSES} consecutive responses were not chat completions"
        raise RemoteError(f"{reason} ({self._format_error(response)})", location=self.url)

    def _request_completion(self, body: dict[str, object]) -> urllib3.BaseHTTPResponse:
        """Send `body` with temperature 0, or without a temperature once the model has rejected the parameter."""
        if self._accepts_temperature:
            response = self._send_request(body | {"temperature": 0})
            if not is_temperature_error(response.status, response.data):
                return response
            self._accepts_temperature = False
        return self._send_request(body)

    def _send_request(self, body: dict[str, object]) -> urllib3.BaseHTTPResponse:
        try:
            return self._pool.request("POST", self.url, json=body, retries=RETRY_POLICY, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            cause = summarize_exception(getattr(error, "reason", error))
            raise RemoteError(f"the request failed ({cause})", location=self.url) from error

    def _log_content_filter(self, response: urllib3.BaseHTTPResponse) -> None:
        if not self._has_logged_filter:
            self._has_logged_filter = True
            logger.warning("%s: filtered prompts count as invalid answers (%s)", self.url, self._format_error(response))

    def _format_error(self, response: urllib3.BaseHTTPResponse) -> str:
        """Return the server's error message as one short line, without the API key or control characters."""
        message = parse_error_message(response.data)
        message = message.replace(self._api_key, "[key]") if self._api_key else message
        return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", message).strip()[:_MAX_ERROR_CHARACTERS] or "no error message"
