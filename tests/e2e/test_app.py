"""Tests `est demo` in headless Chromium and through gradio_client."""

import csv
import re
import shutil
import sys

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from helpers.processes import run_app
from helpers.samples import ROOT, write_jsonl
from helpers.support_exports import EXPORT_COLUMNS, write_support_export
from playwright.sync_api import expect, sync_playwright

import estkit
from estkit.app.expiring_store import TTL_SECONDS
from estkit.data.sources import SourceLoader
from estkit.dialogues import iter_reference_rows
from estkit.reporting.results import load_stored_scores
from estkit.validation import MAX_MESSAGE_CHARACTERS

TIMEOUT_MILLISECONDS = 120_000
expect.set_options(timeout=TIMEOUT_MILLISECONDS)
TRANSCRIPT_PATH = ROOT / "examples" / "support.csv"
DESKTOP_VIEWPORT = {"width": 1280, "height": 720}
PHONE_VIEWPORT = {"width": 390, "height": 664}
SERVER_FUNCTION_URL = "**/component_server/"
EMAIL_ADDRESS = "jo.smith@example.com"
PRIVATE_TRANSCRIPT = (
    f"dialogue_id,role,text\nA,customer,Write to {EMAIL_ADDRESS} you useless idiots\nA,agent,I have sent it\n"
    "B,customer,ok\nB,agent,Anything else?\nB,customer,ok\nC,customer,Where is my parcel?\n"
)


@pytest.fixture(scope="module")
def server_temporary_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def app_url(server_temporary_directory):
    command = [sys.executable, "-m", "estkit", "demo", "--model", "fast"]
    with run_app(command, TMPDIR=str(server_temporary_directory)) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_tab(browser, app_url):
    """Open an app tab in a new browser session. A script error or a request outside `app_url` fails the test."""
    pages, failures = [], []

    def abort_request(route):
        failures.append(route.request.url)
        route.abort()

    def open_page(tab_name, viewport=DESKTOP_VIEWPORT, locale="en-GB"):
        page = browser.new_page(locale=locale, viewport=viewport)
        pages.append(page)
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        page.on("pageerror", failures.append)
        page.route(re.compile(f"^(?!(blob:)?{re.escape(app_url)})"), abort_request)
        page.goto(app_url)
        page.get_by_role("tab", name=tab_name).click()
        return page

    yield open_page
    for page in pages:
        page.close()
    assert failures == []


@pytest.fixture
def api_client(app_url, tmp_path):
    return Client(app_url, verbose=False, analytics_enabled=False, download_files=tmp_path)


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def get_error(page):
    return page.locator(".error-message:visible")


def select_file(page, content, name="chats.csv", selector="#transcripts"):
    page.locator(selector).set_input_files({"name": name, "mimeType": "text/csv", "buffer": content.encode()})


def download_file(page, button_name):
    with page.expect_download() as download_info:
        click_button(page, button_name)
    return download_info.value.path()


def download_rows(page, button_name):
    with download_file(page, button_name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def create_report(page):
    click_button(page, "Make the report")
    expect(page.locator("#report iframe")).to_be_visible()


def send_message(page, text):
    page.locator("#message").fill(text)
    page.locator("#message").press("Enter")


def get_labeled_messages(page):
    return page.locator("#live .chat:not(.pending) .message > p")


def test_dialogue_tab_labels_escapes_and_translates(open_tab):
    page = open_tab("Dialogue")
    expect(page.locator("#dialogue .chip")).to_have_count(4)
    expect(page.locator("#dialogue svg")).to_contain_text("turning point")
    page.locator("#transcript").fill("客户：<img src=x> ${1+1} {{2}} 问题解决了，非常感谢你们")
    expect(page.locator("#dialogue .chip")).to_have_count(0)
    click_button(page, "Label it")
    expect(page.locator("#dialogue .message p")).to_have_text(["<img src=x> ${1+1} {{2}} 问题解决了，非常感谢你们"])
    page.get_by_label("中文", exact=True).check()
    expect(page.locator("#dialogue .chip")).to_contain_text("感谢")
    expect(page.get_by_role("tab", name="实时")).to_be_visible()
    expect(page.locator("#transcript")).to_have_value(re.compile("非常感谢你们"))


def test_dialogue_tab_displays_persistent_translated_errors_and_asks_for_customer(open_tab):
    page = open_tab("Dialogue")
    page.clock.install()
    page.locator("#transcript").fill("my <b>parcel</b> is late")
    click_button(page, "Label it")
    expect(get_error(page)).to_contain_text("No messages were found")
    expect(page.locator(".preview")).to_have_text("my <b>parcel</b> is late")
    page.clock.fast_forward(60_000)
    expect(get_error(page)).to_be_visible()

    page.locator("#transcript").fill("Maria: My parcel is late\nTom: Sorry about that\nMaria: Thank you")
    click_button(page, "Label it")
    expect(get_error(page)).to_contain_text("customer or an agent: 'Maria', 'Tom'")
    page.get_by_label("中文", exact=True).check()
    expect(get_error(page)).to_contain_text("粘贴的文本，第 1 行：无法确定")
    page.get_by_role("radiogroup", name="Maria").get_by_label("客户").check()
    click_button(page, "使用这些说话人")
    expect(page.locator("#dialogue .customer > p")).to_have_text(["My parcel is late", "Thank you"])
    expect(get_error(page)).to_have_count(0)

    page.route(SERVER_FUNCTION_URL, lambda route: route.abort())
    click_button(page, "标注")
    expect(get_error(page)).to_contain_text("无法连接服务器")
    expect(page.locator("#dialogue .message")).to_have_count(0)


def test_live_tab_displays_alerts_isolates_sessions_and_resets(open_tab):
    first_page, second_page = open_tab("Live"), open_tab("Live")
    for page, text in ((first_page, "You useless fucking idiots"), (second_page, "Thank you so much")):
        page.locator("#message").fill(text)
        click_button(page, "Send")
        expect(get_labeled_messages(page)).to_have_text([text])
    expect(first_page.locator("#live [role=alert]").first).to_contain_text("insult")
    expect(second_page.locator("#live .risk")).to_contain_text("%")
    first_page.get_by_label("agent", exact=True).check()
    first_page.locator("#message").fill("unsent draft")
    click_button(first_page, "Start again")
    expect(first_page.locator("#live :is(.message, .alert, .risk)")).to_have_count(0)
    expect(first_page.locator("#message")).to_have_value("")
    send_message(first_page, "Thank you so much")
    expect(first_page.locator("#live")).to_have_text(second_page.locator("#live").text_content())


def test_live_tab_loses_no_message_on_slow_or_dropped_connection_or_reload(open_tab):
    page = open_tab("Live")
    expect(page.locator("#live .conversation")).to_be_visible()
    delayed_routes = []
    page.route(SERVER_FUNCTION_URL, lambda route: delayed_routes.append(route), times=1)
    page.locator("#message").focus()
    page.keyboard.type("one\n\n   \n<b>two</b>\nthree\nfo")
    expect(page.locator("#live .pending p")).to_have_text(["one", "<b>two</b>", "three"])
    delayed_routes[0].continue_()
    expect(get_labeled_messages(page)).to_have_text(["one", "<b>two</b>", "three"])
    expect(page.locator("#message")).to_have_value("fo")

    page.context.set_offline(True)
    page.keyboard.type("ur\nfi")
    expect(get_error(page)).to_contain_text("Your messages are kept")
    page.context.set_offline(False)
    expect(get_labeled_messages(page)).to_have_text(["one", "<b>two</b>", "three", "four"])
    expect(get_error(page)).to_have_count(0)

    page.reload()
    expect(get_labeled_messages(page)).to_have_text(["one", "<b>two</b>", "three", "four"])
    expect(page.locator("#message")).to_be_visible()
    expect(page.locator("#message")).to_have_value("fi")

    send_message(page, "a" * (MAX_MESSAGE_CHARACTERS + 1))
    expect(get_error(page)).to_contain_text("Shorten or split it")
    assert len(page.locator("#message").input_value()) == MAX_MESSAGE_CHARACTERS + 1
    expect(page.locator("#live .message")).to_have_count(4)


@pytest.mark.parametrize(
    ("viewport", "locale", "tab_names"),
    [(DESKTOP_VIEWPORT, "en-GB", ("Dialogue", "Live")), (PHONE_VIEWPORT, "zh-CN", ("对话", "实时"))],
)
def test_labels_alerts_and_input_are_in_viewport(open_tab, viewport, locale, tab_names):
    page = open_tab(tab_names[0], viewport, locale)
    expect(page.locator("#dialogue .chip").first).to_be_in_viewport(ratio=1)
    page.get_by_role("tab", name=tab_names[1]).click()
    for text in ("You useless fucking idiots", *["hello"] * 12):
        send_message(page, text)
    expect(get_labeled_messages(page)).to_have_count(13)
    page.evaluate("scrollTo(0, 0)")
    for locator in (page.locator("#live [role=alert]").first, page.locator("#live .chip").last, page.locator("#send")):
        expect(locator).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]


def test_file_tab_supports_repeated_and_concurrent_reports_and_deletes_uploads(open_tab, server_temporary_directory):
    pages = open_tab("File"), open_tab("File")
    for page in pages:
        page.locator("#transcripts").set_input_files(TRANSCRIPT_PATH)
    for _ in range(2):
        for page in pages:
            click_button(page, "Make the report")
        for page in pages:
            expect(page.frame_locator("#report iframe").locator("#abusive")).to_contain_text("useless idiots")
    report_frame = pages[0].frame_locator("#report iframe")
    report_frame.locator("#abusive .case > summary").click()
    expect(report_frame.locator("#abusive .marked")).to_be_visible()
    for path in filter(lambda path: path.is_file(), server_temporary_directory.rglob("*")):
        assert b"useless idiots" not in path.read_bytes()

    select_file(pages[0], "dialogue_id,role,text\n,customer,hi\n")
    expect(pages[0].locator("#downloads")).to_be_hidden()
    click_button(pages[0], "Make the report")
    expect(get_error(pages[0])).to_have_text("chats.csv, line 2: This row has no id. Fill it in, or delete the row.")
    expect(pages[0].locator("#report iframe")).to_have_count(0)


def test_downloads_match_mask_setting_include_agents_and_expire(open_tab):
    page = open_tab("File")
    page.clock.install()
    select_file(page, PRIVATE_TRANSCRIPT)
    create_report(page)
    for is_masked in (True, False, True):
        page.get_by_label("Mask personal details").set_checked(is_masked)
        expected_text = "Write to [email]" if is_masked else f"Write to {EMAIL_ADDRESS}"
        rows = download_rows(page, "All messages")
        assert rows[0]["text"].startswith(expected_text) and rows[0]["emotion"]
        assert (rows[1]["role"], rows[1]["text"], rows[1]["emotion"]) == ("agent", "I have sent it", "")
        assert (EMAIL_ADDRESS in download_file(page, "Report").read_text(encoding="utf-8")) != is_masked
        expect(page.frame_locator("#report iframe").locator("body")).to_contain_text(expected_text)
        expect(page.locator("#review")).to_contain_text(expected_text)
    assert [row["dialogue_id"] for row in download_rows(page, "Conversations")] == ["A", "B", "C"]

    page.clock.fast_forward(TTL_SECONDS * 1000)
    expect(get_error(page)).to_contain_text("The downloads have expired")
    expect(page.get_by_role("button", name="All messages")).to_be_disabled()
    create_report(page)
    assert len(download_rows(page, "All messages")) == 6

    def replace_job_id(route):
        route.continue_(post_data=re.sub(r'"job_id":"\w+"', '"job_id":"evicted"', route.request.post_data))

    page.route(SERVER_FUNCTION_URL, replace_job_id)
    click_button(page, "All messages")
    expect(get_error(page)).to_contain_text("The results have expired")


def test_corrected_labels_are_downloaded_as_training_data(open_tab, tmp_path):
    page = open_tab("File")
    select_file(page, PRIVATE_TRANSCRIPT)
    create_report(page)
    click_button(page, "Download the training sheet")
    expect(get_error(page)).to_contain_text("at least one label")
    for dialogue_index, turn_index, emotion in ((0, 0, "anger"), (1, 0, "worry"), (1, 2, "disappointment")):
        page.locator(f'[data-dialogue="{dialogue_index}"][data-turn="{turn_index}"]').select_option(emotion)
    page.locator("#query").fill("anything ELSE")
    expect(page.locator("#review article")).to_have_count(1)
    expect(page.locator("#review select").last).to_have_value("disappointment")
    create_report(page)
    expect(page.locator("#correction-count")).to_have_text("3")
    dialogues = estkit.read(download_file(page, "Download the training sheet").copy(tmp_path / "training.csv"))
    emotions = [[turn.get("emotion") for turn in dialogue["turns"]] for dialogue in dialogues]
    assert emotions == [["anger", None], ["worry", None, "disappointment"]]
    assert EMAIL_ADDRESS not in str(dialogues)


def test_file_tab_asks_for_columns_and_speakers_and_displays_top_driver(open_tab, tmp_path):
    page = open_tab("File")
    page.locator("#transcripts").set_input_files(write_support_export(tmp_path / "export.xlsx"))
    click_button(page, "Make the report")
    expect(page.locator(".preview th")).to_have_text(list(EXPORT_COLUMNS))
    for title, column in (("Conversation id", "Ref"), ("Speaker", "Who"), ("Message text", "What was said")):
        page.get_by_role("combobox", name=title).select_option(column)
    click_button(page, "Use these columns")
    expect(page.get_by_role("radiogroup")).to_have_count(3)
    expect(page.get_by_role("radiogroup", name="Shopper").get_by_label("customer")).to_be_checked()
    click_button(page, "Use these speakers")
    expect(page.frame_locator("#report iframe").locator("#drivers .finding").first).to_contain_text("refund")
    expect(get_error(page)).to_have_count(0)


def test_file_tab_explains_missing_and_oversized_files_and_offers_sample(open_tab, tmp_path):
    page = open_tab("文件", locale="zh-CN")
    click_button(page, "生成报告")
    expect(get_error(page)).to_have_text("请先选择文件。")
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(int(page.locator(".file-picker:visible").get_attribute("data-max-bytes")) + 1)
    page.locator("#transcripts").set_input_files(tmp_path / "large.csv")
    click_button(page, "生成报告")
    expect(get_error(page)).to_contain_text("large.csv：文件超过")
    assert {row["role"] for row in download_rows(page, "下载示例文件")} == {"customer", "agent"}
    click_button(page, "试用示例文件")
    expect(page.frame_locator("#report iframe").locator("h1")).to_contain_text("报告")


def test_benchmark_tab_ranks_models_and_pages_examples(open_tab):
    page = open_tab("Benchmark")
    source = page.locator("#source").input_value()
    scores_by_model = {
        name: record["tests"][source] for name, record in load_stored_scores().items() if source in record["tests"]
    }
    for task in ("satisfaction", "emotion"):
        click_button(page, task)
        ranking = sorted(scores_by_model, key=lambda name: -scores_by_model[name].get(f"{task}_macro_f1", 0))
        expect(page.locator("#leaderboard tbody th")).to_have_text(
            [re.compile(f"^{re.escape(name)}( shipped)?$") for name in ranking]
        )
    click_button(page, "All results ▼")
    expect(page.locator("#results table").first).to_be_visible()

    dialogues = [dialogue for dialogue in SourceLoader().load("est:test") if dialogue.metadata["language"] == "en"]
    rows = [row for row in iter_reference_rows(dialogues) if row["satisfaction"] == "dissatisfied"]
    page.locator("#label").select_option("dissatisfied")
    page.locator("#dialogue-language").select_option("en")
    expect(page.locator("#browse .pager")).to_contain_text(f"1–15 of {len(rows):,} (page 1 of")
    expect(page.get_by_role("button", name="Previous")).to_be_disabled()
    click_button(page, "Next")
    expect(page.locator("#browse .example-text")).to_have_text([row["text"] for row in rows[15:30]])
    page.locator("#browse summary").first.click()
    dialogue = next(dialogue for dialogue in dialogues if dialogue.dialogue_id == rows[15]["dialogue_id"])
    expect(page.locator("#browse .message > p:visible")).to_have_text([turn.text for turn in dialogue.turns])
    expect(page.locator("#browse .marked > p:visible")).to_have_text(rows[15]["text"])


def test_benchmark_tab_describes_and_scores_prediction_file(open_tab, tmp_path):
    correct_predictions = [
        {key: row[key] for key in ("dialogue_id", "turn", "emotion")}
        for row in iter_reference_rows(SourceLoader().load("est:test"))
    ]
    page = open_tab("Benchmark")
    expect(page.get_by_text("with the columns dialogue_id, turn")).to_be_visible()
    assert len(download_rows(page, "Download a template")) == len(correct_predictions)
    page.locator("#predictions").set_input_files(write_jsonl(tmp_path / "complete.jsonl", correct_predictions))
    click_button(page, "Score")
    expect(page.locator("#scores")).to_have_text(re.compile(r"emotion +1\.000"))
    page.locator("#predictions").set_input_files(write_jsonl(tmp_path / "partial.jsonl", correct_predictions[2:]))
    click_button(page, "Score")
    expect(get_error(page)).to_contain_text("partial.jsonl: Messages of this split without a prediction: 2.")
    expect(page.locator("#scores")).to_be_hidden()


def test_api_has_stable_endpoint_and_parameter_names(api_client):
    endpoints = api_client.view_api(return_format="dict")["named_endpoints"]
    parameters_by_endpoint = {
        name: [parameter["parameter_name"] for parameter in endpoint["parameters"]]
        for name, endpoint in endpoints.items()
    }
    assert parameters_by_endpoint == {
        "/label": ["text", "language"],
        "/live": ["role", "text", "language"],
        "/reset": ["language"],
        "/report": ["files", "masked", "language"],
        "/browse": ["split", "label", "page"],
        "/score": ["file", "split"],
    }


def test_api_endpoints_return_results(api_client):
    assert api_client.predict("Customer: Thank you so much", "en", api_name="/label")[1][0]["emotion"] == "gratitude"
    live_rows = [api_client.predict(role, "hi", "en", api_name="/live")[1] for role in ("customer", "agent")]
    assert [row["turn"] for row in live_rows] == [0, 1]
    assert len(api_client.predict([handle_file(TRANSCRIPT_PATH)], True, "en", api_name="/report")[1]) == 3
    assert api_client.predict("test", "worry", 1, api_name="/browse")["data"][0][1] == "worry"


def test_api_reports_and_deletes_invalid_upload(api_client, server_temporary_directory, tmp_path):
    (tmp_path / "invalid.csv").write_text("dialogue_id,role,text\n1,boss,hi\n")
    with pytest.raises(AppError, match=r"^invalid\.csv, line 2: .* the customer or an agent: 'boss'\.$"):
        api_client.predict([handle_file(tmp_path / "invalid.csv")], True, "en", api_name="/report")
    assert not list(server_temporary_directory.rglob("invalid.csv"))
