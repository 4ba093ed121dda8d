"""A mistake in a contract file is reported with its file, its line and what to do."""

import pytest

from firstfault import Analyser, ConfigError, load_contracts
from tests.support.corpus import SUPPORT_CONTRACT, labelled, support_analyser

HEAD = "checks:\n  - id: first\n    at: {tool: pay}\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (HEAD + "    expct: true\n", 4, "unknown key 'expct'; did you mean 'expect'?"),
        ("cheks: []\n", 1, "did you mean 'checks'?"),
        ("checks:\n  - id: a\n    expect: true\n    at: {tol: x}\n", 4, "did you mean 'tool'?"),
        ("checks:\n  - id: a\n    expect: true\n    at: {route: {frm: x}}\n", 4, "did you mean 'from'?"),
        ("checks:\n  - id: a\n    expect: true\n    at: anser\n", 4, "did you mean 'answer'?"),
        ("checks:\n  - id: a\n    expect: true\n    at: {}\n", 4, "names no step"),
        ("checks:\n  - id: a\n    expect: true\n    at: {tool: a, model: b}\n", 4, "both 'tool' and 'model'"),
        ("checks:\n  - id: a\n    expect: true\n", 2, "the key 'at' is missing"),
        (HEAD, 2, "checks nothing; add one of: expect"),
        (HEAD + "    expect: true\n    once_per: input.id\n", 2, "make two checks"),
        (HEAD + "    expect: true\n    severity: blok\n", 5, "did you mean 'block'?"),
        (HEAD + "    expect: true\n    item_key: item\n", 5, "add for_each"),
        (HEAD + "    expect: output.ok\n    boundary: input\n", 5, "remove 'boundary'"),
        (HEAD + "    expect: size(recorded) > 0\n", 4, "recorded needs the name"),
        ("checks:\n  - id: a\n    at: answer\n    on_retry: true\n", 4, "never retried"),
        ("checks:\n  - id: a\n    at: answer\n    expect: true\n", 1, "would apply to no trace; add 'match'"),
        (HEAD + "    graded: {by: g, at_least: 0.9, at_most: 0.1}\n", 4, "no score can pass"),
        (HEAD + "    graded: {by: g, at_least: .nan}\n", 4, "no score can pass"),
        (HEAD + "    expect: [a]\n", 4, "got a list"),
        (HEAD + "    expect: inpt.id == 1\n", 4, "unknown name 'inpt'; did you mean 'input'?"),
        (HEAD + "    expect: output.status == paid\n", 4, "put text in quotes"),
        (HEAD + "    expect: mention(output, 1)\n", 4, "did you mean 'mentions'?"),
        (HEAD + "    expect: input.id = 1\n", 4, "compare with '=='"),
        (HEAD + "    expect: input.a and input.b\n", 4, "as &&, || and !"),
        (HEAD + "    expect: size(input)\n", 4, "not true or false"),
        (HEAD + "    expect: size(input) == 'x'\n", 4, "no matching overload"),
        (HEAD + "    expect: item.id == 1\n", 4, "only under for_each"),
        (HEAD + "    expect: that.input.id == 1\n", 4, "only in the 'where'"),
        (HEAD + "    expect: step.nme == 'x'\n", 4, "did you mean 'name'?"),
        (HEAD + "    expect: size(results(input.name)) > 0\n", 4, "tool's name in quotes"),
        (HEAD + "    expect: input.id.matches('(')\n", 4, "invalid regular expression"),
        (HEAD + "    preceded_by:\n      tool: ask\n      where: that.ouput.ok\n", 6, "did you mean 'output'?"),
        (HEAD + "    schema:\n      output: {requird: [id]}\n", 5, "did you mean 'required'?"),
        (HEAD + "    schema:\n      output: {type: text}\n", 5, "in 'output'"),
        (HEAD + "    schema:\n      output: {$ref: 'file:///other.json'}\n", 5, "not followed"),
        (HEAD + "    expect: true\n  - id: first\n    at: answer\n    expect: true\n", 5, "duplicate check id 'first'"),
        (
            HEAD + "    expect: true\n  - id: b\n    at: answer\n    expect: true\n    depends_on: [frist]\n",
            8,
            "'first'?",
        ),
        (
            HEAD + "    expect: true\n    depends_on: b\n  - {id: b, at: answer, expect: true, depends_on: first}\n",
            5,
            "dependency cycle: first -> b -> first",
        ),
        ("allow:\n  - {rule: tool_lop, tool: poll}\n", 2, "did you mean 'tool_loop'?"),
        (HEAD + "    expect: true\n    expect: false\n", 5, "duplicate key"),
        (HEAD + "\texpect: true\n", 4, "spaces, not tabs"),
        (HEAD + "    expect: input.a ? true : false\n", 4, "quote a value"),
        (HEAD + "    expect: !has(input.a)\n", 4, "quote a value"),
        (HEAD + "    expect: ! has(input.a)\n", 4, "YAML drops this '!'"),
        ("checks: [{id: a, at: answer, expect: output[0] == 1}]", 1, "holds a comma or a bracket"),
        (HEAD + "    expect: input.a == \u201cx\u201d\n", 4, "replace the left double quotation mark"),
        (HEAD + "    expect:\u00a0true\n    owner: me\n", 5, "no-break spaces"),
        ("", 1, "has no checks"),
    ],
)
def test_the_error_names_file_line_and_remedy(contract, text, line, words):
    path = contract(text)
    with pytest.raises(ConfigError) as raised:
        load_contracts(path)
    assert str(raised.value).startswith(f"{path}:{line}: ")
    assert words in str(raised.value)


def test_a_missing_file_and_an_empty_folder_are_errors(tmp_path):
    with pytest.raises(ConfigError, match="No such file"):
        load_contracts(tmp_path / "absent.yaml")
    with pytest.raises(ConfigError, match="holds no"):
        load_contracts(tmp_path)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"\n\n---\n{text}\n\n".encode(),
    ],
    ids=["crlf", "bom", "utf-16", "blank-lines"],
)
def test_a_file_as_other_editors_save_it_gives_the_same_reports(tmp_path, save):
    path = tmp_path / "support.yaml"
    path.write_bytes(save(SUPPORT_CONTRACT.read_text()))
    analyser = Analyser(load_contracts(path))
    for _, trace in labelled("maf-latest"):
        assert analyser.check(trace) == support_analyser().check(trace)
