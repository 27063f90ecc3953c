import re

from estkit.app.localization import APP_DIRECTORY, translate_app_text


def test_every_template_phrase_has_translation_with_same_placeholders():
    source = "".join(path.read_text(encoding="utf-8") for path in APP_DIRECTORY.glob("templates/*.jinja"))
    phrases = set(re.findall(r'localize\("([^"]+)"', source))
    assert phrases
    for phrase in phrases:
        translation = translate_app_text(phrase, "zh")
        assert re.search("[一-鿿]", translation), phrase
        assert set(re.findall(r"\{.*?\}", translation)) == set(re.findall(r"\{.*?\}", phrase))
        assert translate_app_text(phrase, "en") == phrase
