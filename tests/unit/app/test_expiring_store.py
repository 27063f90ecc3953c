from estkit.app.expiring_store import TTL_SECONDS, ExpiringStore


def test_entry_expires_after_last_use():
    current_time = 0
    store = ExpiringStore[str](10, len, lambda: current_time)
    store.set_value("used", "a")
    store.set_value("unused", "b")
    current_time = TTL_SECONDS - 1
    assert store.get_value("used") == "a"
    current_time = TTL_SECONDS + 1
    assert (store.get_value("used"), store.get_value("unused")) == ("a", None)


def test_store_evicts_least_recently_used_entry_above_max_size():
    store = ExpiringStore[str](4, len)
    for key in ("first", "second", "third"):
        store.set_value(key, "ab")
    assert [store.pop_value(key) for key in ("first", "second", "third")] == [None, "ab", "ab"]
