import pytest
from hypothesis import given, strategies as st

from bench import Attack, BenchError
from bench.registry.spec import Spec

names = st.from_regex(r"[a-z][a-z_0-9]{0,8}", fullmatch=True)
values = st.text("ab1 ,:/[]().->", min_size=1).map(str.strip).filter(bool)


@given(names, st.dictionaries(names, values, max_size=4))
def test_printing_and_parsing_are_inverse(name, params):
    assert Spec.parse(str(Spec(name, params))) == Spec(name, params)


@pytest.mark.parametrize(
    ("text", "name", "params"),
    [
        ("semdiff:", "semdiff", {}),
        ("semdiff: passes = 2, t-edit=3", "semdiff", {"passes": "2", "t_edit": "3"}),
        ("folder:path=C:\\my runs, old [1]", "folder", {"path": "C:\\my runs, old [1]"}),
        ("C:\\tasks\\a.toml:margin=1", "C:\\tasks\\a.toml", {"margin": "1"}),
    ],
)
def test_forms_that_people_type(text, name, params):
    assert Spec.parse(text) == Spec(name, params)


@pytest.mark.parametrize(
    "text", ["jpeg:75", "jpeg:quality=", "jpeg:=5", "jpeg:quality=1,quality=2"]
)
def test_ambiguous_forms_are_refused(text):
    with pytest.raises(BenchError):
        Spec.parse(text)


def test_parameters_are_read_by_their_types():
    class Typed(Attack):
        eps: float
        start: int | None
        names: tuple[str, ...]
        word: str

        def generate(self, cases, context): ...

    typed = Typed(eps="8/255", start="None", names="[a, b]", word="none")
    assert (typed.eps, typed.start, typed.names, typed.word) == (8 / 255, None, ("a", "b"), "none")
