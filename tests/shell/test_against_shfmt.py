"""Seeded scripts, read by the parser and by `shfmt --to-json`, must give the same outline."""

import json
import random
import re
import subprocess

import pytest

from sayso.shell import syntax
from sayso.shell.parser import parse
from tests.support.outside import program

# A capital in angle quotes is a symbol; the first choice of each ends the recursion.
GRAMMAR = {
    "L": ["«S»", "«A»", "«A»; «A»", "«A»\n«A»", "«A» & «A»", "«A» # note )\n«A»"],
    "A": ["«S»", "«P»", "«P» && «P»", "«P» ||\n«P» && «P»"],
    "P": ["«S»", "«C»", "«C»", "«C» | «C»", "«S» |\n«C» | «S»", "! «S»"],
    "C": [
        *["«S»"] * 6,
        *["( «L» )", "{ «L»; }", "{ «L»; } «R»", "while «L»; do «L»; done", "until «L»\ndo «L»\ndone «R»"],
        *["if «L»; then «L»; fi", "if «L»; then «L»; elif «L»; then «L»; else «L»; fi", "{ f() { «L»; }; }"],
        *["for x in «W» «W»; do «L»; done", "for x; do «L»; done", "{ function g { «L»; }; }"],
        *["case «W» in «W» | «W») «L» ;; (*) «L» ;& b) ;; esac", "[[ -n «W» && a«W» == «W» ]]"],
        *["{ cat <<E\nsome $v 'x' $(aa b)\nE\n«L»; }", "{ cat <<'E' | «Q»\n$(not run) \"\nE\n}"],
    ],
    "Q": ["bb", "bb 'x y' z"],
    "S": ["aa", "bb «W»", "cc «W» \\\n «W»", "v=«W»", "v=«W» dd «W»", "ee «R» «W»", "«R» ff", "v=(«W» «W»)"],
    "R": [">out", "> «W»", "2>> «W»", "< «W»", "2>&1", "&> «W»", "<<< «W»", ">| «W»", "3<> «W»"],
    "W": ["b", "«T»", "«T»", "«T»«T»", "<( «L» )"],
    "T": ["-x", "a.b", "*.py", "a#b", "\\;", "'a \"$b\" ; )'", '"«D»"', '"a «D» «D»"', "«E»", "«E»", "${v:-«T»}"],
    "D": ["it's (", '\\"', "\\$x", "\\n", "«E»", "«E»"],
    "E": ["${v}", "$1", "$@", "$?", "${#v}", "${v%.c}", "${v##*/}", "$( «L» )", "$( «L» )", "`aa b`"],
}
SCRIPTS_PER_SEED = 40
ESCAPES = {"bare": r"\\(.)", "double": r'\\([$`"\\])', "verbatim": r"(?!)()"}


def generate(rng, symbol="L", depth=11):
    choice = rng.choice(GRAMMAR[symbol]) if depth > 0 else GRAMMAR[symbol][0]
    return re.sub("«(.)»", lambda match: generate(rng, match[1], depth - rng.choice((1, 1, 2))), choice)


def merged(pieces):
    """The two parsers cut text into parts at different places."""
    outline = []
    for piece in pieces:
        if isinstance(piece, str) and outline and isinstance(outline[-1], str):
            outline[-1] += piece
        elif piece != "":
            outline.append(piece)
    return outline


def ours(node):
    match node:
        case None | str():
            return node
        case tuple():
            return [ours(item) for item in node]
        case syntax.Script():
            return ours(node.commands)
        case syntax.Word():
            return merged(ours(node.parts))
        case syntax.Text():
            return node.value
        case syntax.Parameter():
            return ["parameter", node.prefix, node.name, node.operator, ours(node.argument)]
        case syntax.CommandSubstitution():
            return ["substitution", ours(node.body)]
        case syntax.ProcessSubstitution():
            return ["process", ours(node.body)]
        case syntax.Assignment():
            return [node.name, ours(node.value)]
        case syntax.Redirect():
            return [node.descriptor, node.operator, ours(node.target)]
        case syntax.Heredoc():
            return [node.descriptor, "<<", ours(node.body)]
        case syntax.Simple():
            call = ["call", ours(node.assignments), ours(node.words)]
            return ["redirected", call, ours(node.redirects)] if node.redirects else call
        case syntax.Redirected():
            return ["redirected", ours(node.command), ours(node.redirects)]
        case syntax.Pipeline(commands=(first, *rest)):
            outline = ours(first)
            for command in rest:
                outline = ["|", outline, ours(command)]
            return ["!", outline] if node.negated else outline
        case syntax.AndOr():
            outline = ours(node.first)
            for operator, command in node.rest:
                outline = [operator, outline, ours(command)]
            return outline
        case syntax.Background():
            return ["&", ours(node.command)]
        case syntax.Subshell() | syntax.Group():
            return [type(node).__name__, ours(node.body)]
        case syntax.If():
            outline = ours(node.otherwise)
            for condition, body in reversed(node.branches):
                outline = ["if", ours(condition), ours(body), outline]
            return outline
        case syntax.While():
            return ["while", node.until, ours(node.condition), ours(node.body)]
        case syntax.For():
            return ["for", node.name, ours(node.words), ours(node.body)]
        case syntax.Case():
            return ["case", ours(node.subject), [[ours(i.patterns), ours(i.body), i.terminator] for i in node.items]]
        case syntax.Function():
            return ["function", node.name, ours(node.body)]
        case syntax.Conditional():
            return ["test", ours(node.words)]
    raise AssertionError(f"no outline for {node}")


class Shfmt:
    """Operators are read from the source, because their numbers in the JSON change between versions."""

    def __init__(self, source):
        self.source = source

    def operator(self, position):
        return re.compile(r"[-<>&|;=n]*[<>&|;=n]").match(self.source, position["Offset"])[0]

    def statements(self, node, key="Stmts"):
        return [self.statement(item) for item in node.get(key, [])]

    def words(self, node, key):
        return [self.word(item) for item in node.get(key, [])]

    def word(self, node, quoting="bare"):
        pieces = []
        for part in node.get("Parts", []):
            if part["Type"] == "Lit":
                pieces.append(re.sub(ESCAPES[quoting], r"\1", part["Value"]))
            elif part["Type"] == "DblQuoted":
                pieces += self.word(part, "double")
            else:
                pieces.append(self.outline(part))
        return merged(pieces)

    def redirect(self, node):
        descriptor = node["N"]["Value"] if "N" in node else ""
        target = self.word(node["Hdoc"], "verbatim") if "Hdoc" in node else self.word(node["Word"])
        return [descriptor, self.operator(node["OpPos"]), target]

    def statement(self, node):
        outline = self.outline(node["Cmd"])
        if "Redirs" in node:
            outline = ["redirected", outline, [self.redirect(item) for item in node["Redirs"]]]
        if node.get("Negated"):
            outline = ["!", outline]
        return ["&", outline] if node.get("Background") else outline

    def assignment(self, node):
        if "Array" in node:
            return [node["Name"]["Value"], [self.word(item["Value"]) for item in node["Array"]["Elems"]]]
        return [node["Name"]["Value"], self.word(node["Value"])]

    def branch(self, node):
        if "Cond" not in node:
            return self.statements(node, "Then")
        otherwise = self.branch(node["Else"]) if "Else" in node else None
        return ["if", self.statements(node, "Cond"), self.statements(node, "Then"), otherwise]

    def test(self, node):
        if node["Type"] == "Word":
            return [self.word(node)]
        operator = [self.operator(node["OpPos"])]
        if node["Type"] == "UnaryTest":
            return [operator, *self.test(node["X"])]
        return [*self.test(node["X"]), operator, *self.test(node["Y"])]

    def parameter(self, node):
        operator, argument = "", None
        if "Exp" in node:
            operator = self.source[node["Param"]["End"]["Offset"] : node["Exp"]["Word"]["Pos"]["Offset"]]
            argument = self.word(node["Exp"]["Word"])
        return ["parameter", "#" if node.get("Length") else "", node["Param"]["Value"], operator, argument]

    def outline(self, node):
        match node["Type"]:
            case "SglQuoted":
                return node["Value"]
            case "ParamExp":
                return self.parameter(node)
            case "CmdSubst":
                return ["substitution", self.statements(node)]
            case "ProcSubst":
                return ["process", self.statements(node)]
            case "CallExpr":
                return ["call", [self.assignment(item) for item in node.get("Assigns", [])], self.words(node, "Args")]
            case "BinaryCmd":
                return [self.operator(node["OpPos"]), self.statement(node["X"]), self.statement(node["Y"])]
            case "Subshell":
                return ["Subshell", self.statements(node)]
            case "Block":
                return ["Group", self.statements(node)]
            case "IfClause":
                return self.branch(node)
            case "WhileClause":
                return ["while", node.get("Until", False), self.statements(node, "Cond"), self.statements(node, "Do")]
            case "ForClause":
                loop = node["Loop"]
                return ["for", loop["Name"]["Value"], self.words(loop, "Items") or None, self.statements(node, "Do")]
            case "CaseClause":
                items = [
                    [self.words(item, "Patterns"), self.statements(item), self.operator(item["OpPos"])]
                    for item in node["Items"]
                ]
                return ["case", self.word(node["Word"]), items]
            case "FuncDecl":
                return ["function", node["Name"]["Value"], self.statement(node["Body"])]
            case "TestClause":
                return ["test", self.test(node["X"])]
        raise AssertionError(f"no outline for {node['Type']}")


@pytest.mark.parametrize("seed", range(10))
def test_same_outline_as_shfmt(seed):
    shfmt = program("shfmt", "install shfmt with your package manager")
    rng = random.Random(seed)
    for _ in range(SCRIPTS_PER_SEED):
        script = generate(rng)
        result = subprocess.run([shfmt, "--to-json"], input=script, capture_output=True, text=True, check=False)
        assert result.returncode == 0, (script, result.stderr)
        assert ours(parse(script)) == Shfmt(script).statements(json.loads(result.stdout)), script
