import random

from estkit.app.pagination import get_page


def test_pages_partition_entries_and_clamp_page_number():
    rng = random.Random(0)
    for _ in range(50):
        entries, page_size = list(range(rng.randrange(40))), rng.randrange(1, 10)
        page_count = get_page(entries, 1, page_size).page_count
        pages = [get_page(entries, number, page_size) for number in range(1, page_count + 1)]
        assert [entry for page in pages for entry in page.entries] == entries
        assert (get_page(entries, 0, page_size), get_page(entries, 99, page_size)) == (pages[0], pages[-1])
