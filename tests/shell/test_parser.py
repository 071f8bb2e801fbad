import pytest
from msgspec import structs

from sayso.shell import syntax
from sayso.shell.errors import ShellSyntaxError
from sayso.shell.parser import parse
from tests.support.shell_trees import calls, nodes

CONSTRUCTS = [
    ("a b >c", syntax.Simple),
    ("v=1", syntax.Simple),
    ("'if' a", syntax.Simple),
    ("a | b", syntax.Pipeline),
    ("! a", syntax.Pipeline),
    ("time -p a", syntax.Pipeline),
    ("a && b || c", syntax.AndOr),
    ("a && b &", syntax.Background),
    ("coproc a b", syntax.Background),
    ("coproc NAME { a; }", syntax.Background),
    ("(a)", syntax.Subshell),
    ("((a); b)", syntax.Subshell),
    ("{ (a) }", syntax.Group),
    ("if a; then b; elif c; then d; else e; fi", syntax.If),
    ("for x in a b; do c; done", syntax.For),
    ("for x do c; done", syntax.For),
    ("select x in a; { c; }", syntax.For),
    ("for ((i=0; i<2; i++)) do a; done", syntax.ArithmeticFor),
    ("until a; do b; done", syntax.While),
    ("case a in (b|c) d;& e) ;;& *) f; esac", syntax.Case),
    ("case a in esac", syntax.Case),
    ("f() { a; }", syntax.Function),
    ("function f-g () ( a ) >b", syntax.Function),
    ("[[ ! ( -f a || b < c ) && d =~ ^(e|f g)$ && h == @(i|j) ]]", syntax.Conditional),
    ("((a <<= 2))", syntax.ArithmeticCommand),
    ("{ a; } >b 2>&1", syntax.Redirected),
]


def only(text):
    (command,) = parse(text).commands
    return command


def shape(text):
    """The tree without its spans."""
    return [
        (type(node), [field for field in structs.astuple(node) if isinstance(field, str | bool)])
        for node in nodes(parse(text))
    ]


@pytest.mark.parametrize(("text", "kind"), CONSTRUCTS)
def test_construct_and_its_span(text, kind):
    command = only(f"\n  {text}  # note\n")
    assert (type(command), command.start, command.end) == (kind, 3, 3 + len(text))


@pytest.mark.parametrize("text", [text for text, _ in CONSTRUCTS if "'" not in text and not text.startswith("((")])
def test_a_line_continuation_changes_nothing(text):
    for position in range(len(text) + 1):
        if text[position - 1 : position + 1] != "))":
            assert shape(text[:position] + "\\\n" + text[position:]) == shape(text), position


@pytest.mark.parametrize("text", ["", " \n", "# a"])
def test_empty_script(text):
    assert parse(text).commands == ()


@pytest.mark.parametrize(("text", "negated"), [("! a", True), ("! ! a", False), ("time ! a | b", True)])
def test_negation(text, negated):
    assert only(text).negated is negated


def test_time_after_a_pipe_is_a_program():
    assert calls("a | time b", "time") == [["b"]]


@pytest.mark.parametrize("stage", ["a", "a >b", "(a)", "(a) >b"])
def test_pipe_with_stderr_gets_a_last_redirect(stage):
    redirect = only(f"{stage} |& c").commands[0].redirects[-1]
    assert (redirect.descriptor, redirect.operator, redirect.target.literal) == ("2", ">&", "1")


@pytest.mark.parametrize("operator", ["<", ">", ">>", ">|", "<>", "<&", ">&", "<<<"])
@pytest.mark.parametrize("descriptor", ["", "2", "10", "{fd}"])
def test_redirect(descriptor, operator):
    (redirect,) = only(f"a {descriptor}{operator}b").redirects
    assert (redirect.descriptor, redirect.operator, redirect.target.literal) == (descriptor, operator, "b")


@pytest.mark.parametrize(("text", "arguments"), [("a 2&>b", ["2"]), ("a b2>c", ["b2"]), ("a '2'>c", ["2"])])
def test_what_is_not_a_descriptor(text, arguments):
    assert calls(text, "a") == [arguments]


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("a <<E\nb\nE", "b\n"),
        ("a <<E\nE", ""),
        ("a <<E", ""),
        ("a <<E\nb", "b"),
        ('a <<E\n\\$b \\" c\\\nd\nE', '$b \\" cd\n'),
        ("a <<E\nb\\\\\nE", "b\\\n"),
        ("a <<E\nb\\\nE\nE", "bE\n"),
        ("a <<'E'\n$b\\\nE", "$b\\\n"),
        ("a <<-E\n\tb\\\n\tc\n\tE", "b\tc\n"),
        ('a <<-"E"\n\t\t$b\n\tE', "$b\n"),
        ("a <<E # note\nb\nE", "b\n"),
    ],
)
def test_heredoc_body(text, body):
    assert only(text).redirects[0].body.literal == body


def test_assignments():
    plain, indexed, array = only("a=1 b[2 + 3]+=4 c=(5 # note\n [6]=7) d e=8").assignments
    assert (plain.name, plain.value.literal, plain.append) == ("a", "1", False)
    assert (indexed.name, indexed.index.literal, indexed.value.literal, indexed.append) == ("b", "2 + 3", "4", True)
    assert [element.literal for element in array.value] == ["5", None]


@pytest.mark.parametrize(("program", "kind"), [("export", syntax.Assignment), ("env", syntax.Word)])
def test_only_declarations_take_assignments(program, kind):
    assert [type(word) for word in only(f"{program} -x a=1").words] == [syntax.Word, syntax.Word, kind]


def test_loop_without_words_differs_from_an_empty_list():
    assert (only("for x; do a; done").words, only("for x in; do a; done").words) == (None, ())


def test_conditional_words():
    words = only("[[ ! ( a < b ) || c =~ (d|e) ]]").words
    assert [word.literal for word in words] == ["!", "(", "a", "<", "b", ")", "||", "c", "=~", None]


@pytest.mark.parametrize(
    "text",
    [
        *["'a", '"a', "`a", "$(a", "${a", "$((1", "$'a", "$[1", "(a", "a)", "()", "{ a }", "{ }", "}", "a <", "a > >b"],
        *[";", "a;;", "a & ;", "&", "a |", "| a", "a &&", "a && ;", "a | ! b", "!", "a > 2>b", "(a) b", "in", "]]"],
        *["if a; then fi", "if a; fi", "for x in a do b; done", "for 1 in a; do b; done", "for ((a)); do b; done"],
        *["while a; done", "case a in b) c", "f() a", "a b()", "'f'() { a; }", "{ (a) >b }", "a b=(c)", "a=(b)c"],
        *["[[ ]]", "[[ a b ]]", "[[ -f ]]", "[[ a == ]]", "[[ ( a ]]", "[[ a ) ]]", "[[ a ; ]]", "[[ a == (b) ]]"],
        *["a !(b)", "a @(b|c)", "case a in +(b)) ;; esac", "${ a; }", "${| a; }", "${(f)a}", "${a b}", "${}", "${a@Z}"],
        *["a =(b)", "a *(.)", "a &| b", "${${a}}", "${#a:-b}", "a <<$b", "$(a <<E)", "a {b[1]}>c", r"$'\xff'"],
        *["a {$,}HOME", "a $HO{ME,}", "a 12345678901>b", "a `b )`"],
    ],
)
def test_refused(text):
    with pytest.raises(ShellSyntaxError) as caught:
        parse(text)
    assert 0 <= caught.value.position <= len(text)


def test_error_says_what_and_where():
    with pytest.raises(ShellSyntaxError, match="single quote is never closed at character 10") as caught:
        parse("a `b \\$c 'd`")
    assert caught.value.position == 9
