from scripts.generate_results import OUTPUT_PATHS, render_results_page


def test_docs_and_app_results_pages_match_rendered_page():
    assert {path.read_text("utf-8") for path in OUTPUT_PATHS} == {render_results_page()}
