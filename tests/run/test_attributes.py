from firstfault.otlp.span import Attributes


def test_attributes_compare_as_a_mapping_does():
    attributes = Attributes({"key": 1})
    assert (attributes == {"key": 1}, attributes != {"key": 1}) == (True, False)
    assert (attributes == Attributes({"key": 2}), attributes != Attributes({"key": 2})) == (False, True)


def test_printing_attributes_shows_no_content():
    assert "secret" not in repr(Attributes({"key": "secret"}))
