import pytest

from ncgt_stream import Engine, UserError


@pytest.mark.parametrize("count", [-1, 1.5])
@pytest.mark.parametrize(
    ("query", "arguments", "name"),
    [
        ("members", [0], "offset"),
        ("members", [0], "limit"),
        ("neighbours", ["a"], "limit"),
        ("community", [0], "leaders"),
        ("leaders", [], "count"),
    ],
)
def test_a_count_is_whole_and_not_negative(query, arguments, name, count):
    engine = Engine()
    engine.apply(["a", "b", "c"], ["b", "c", "a"])
    with pytest.raises(UserError, match=f"{name} must be a whole number"):
        getattr(engine, query)(*arguments, **{name: count})
