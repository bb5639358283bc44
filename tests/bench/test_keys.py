import hashlib

from hypothesis import given, strategies as st

from bench.keys import key_of, seed_of
from bench.store.store import Store

values = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def test_keys_and_seeds_are_pinned():
    """Every cache and every case depends on these."""
    digest = hashlib.sha256(b'[0, {"a": null, "b": 1.5}]').hexdigest()
    assert key_of(0, {"b": 1.5, "a": None}) == digest[:32]
    assert seed_of(0, {"b": 1.5, "a": None}) == int(digest[:15], 16)


@given(values, values)
def test_keys_are_equal_exactly_when_values_are(one, other):
    assert (key_of(one) == key_of(other)) == (one == other)


@given(st.dictionaries(st.text(), values))
def test_dictionary_order_is_ignored(dictionary):
    assert key_of(dictionary) == key_of(dict(reversed(dictionary.items())))


def test_a_folder_is_keyed_by_content_not_by_place_or_litter(tmp_path):
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "weights").write_bytes(bytes(17 * 2**20))
    (tmp_path / "there" / ".DS_Store").write_text("litter")
    assert Store().content(tmp_path / "here") == Store().content(tmp_path / "there")
    (tmp_path / "there" / "weights").write_bytes(b"1" * 17 * 2**20)
    assert Store().content(tmp_path / "here") != Store().content(tmp_path / "there")
