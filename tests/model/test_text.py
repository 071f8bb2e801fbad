from sayso.model.text import visible


def test_characters_that_are_drawn_as_nothing_are_spelled_out():
    assert visible("a\u3164\u2800\U000e0100é") == "a\\u3164\\u2800\\U000e0100é"
