"""Code is told from data in awk and Perl."""

import pytest

from sayso.effects.programs.handlers.awk_program import Reach, read_program
from sayso.effects.programs.handlers.perl_program import is_plain


@pytest.mark.parametrize(
    ("program", "reaches"),
    [
        ('$1 > 2 {print "a > b | system(c)"} # print > "x"', []),
        ("/a|b>/ {print $1 / 2; if ($2 > 1) n++}", []),
        ("FILENAME == ARGV[1] {print ($1 > 2)}", []),
        ('{print $1,\n$2 > "x"}', [("replace", "x")]),
        ('{printf("%s", $1) >> "x" $2}', [("append", None)]),
        ('{if ($1) /"/; system("a"); /"/}', [("run", "a")]),
        ('{x = $1 / 2; system("a"); y = 1 / 2}', [("run", "a")]),
        ('{"date" | getline d; $1 "b" | getline}', [("run", "date"), ("run", None)]),
        ('{getline a[1] < "f"; print | "sort"}', [("read", "f"), ("feed", "sort")]),
        ('{system("\\162m")}', [("run", None)]),
    ],
)
def test_awk_reaches(program, reaches):
    assert read_program(program) == tuple(Reach(*reach) for reach in reaches)


@pytest.mark.parametrize(
    "program",
    [
        '{print |& "a"}',
        '{x = 1 /="/; system("a") #"\n}',
        '{f = "system"; @f("a")}',
        '{sub(/a/, "b", ARGV[1])}',
        '{n++ /"/; system("a") #"\n}',
    ],
)
def test_awk_that_is_refused(program):
    assert read_program(program) is None


@pytest.mark.parametrize(
    "code",
    [
        "s/(a)$/$1 b/g if $. == 1",
        "s{a}{b}; y/a/b/",
        "while (<>) { ($a)=split; print $a/2 }",
        '$n += $F[1]; END { print "$n\\n" }',
        "print unless $seen{$_}++",
    ],
)
def test_plain_perl(code):
    assert is_plain(code)


@pytest.mark.parametrize(
    "code",
    [
        *("s/a/b/e", "s/a/b/gee", "/(?{1})/", "/(??{1})/", 'print "${\\ 1}"', 'print "$a[unlink]"', "s/a/$&[unlink]/"),
        *("print `id`", "qx/id/", "print $ENV{A}", 'print "$ENV{A}"', '@ARGV = ("id|")', "print <*>", "&$a", "$a->b"),
        *("$a[0](1)", "s/a/@{[1]}/", 'print "$a{unlink 1}"', "print $main::ENV{A}", '$^I = ""', "print %ENV", "do 'x'"),
        *("pop // /'/; unlink; /'/", "next y/1 if 0; unlink; 1/1; 1/ 1", "print <a>"),
        *("$a / 1; unlink; $b / 1", "print $a /'/; unlink; /'/"),
    ],
)
def test_perl_that_is_not_plain(code):
    assert not is_plain(code)
