"""Follows a module's statements in order, and then every function that may be called from out of sight."""

import ast
from collections.abc import Callable

from sayso.effects.python import attributes, folding, imports
from sayso.effects.python.expressions import Expressions
from sayso.effects.python.invoking import Arguments
from sayso.effects.python.parsing import parse
from sayso.effects.python.state import Process
from sayso.effects.python.things import (
    ANYTHING,
    Box,
    Function,
    Options,
    Scope,
    Thing,
    collection,
    elements,
    made_of,
    spoil,
    text,
    union,
)
from sayso.effects.values import Value

_MOST_NESTING = 20
_MOST_ROUNDS = 3
_RUNS_FIRST = ("__init__", "setUp", "setUpClass", "setup_method")


class Interpreter(Expressions):
    def __init__(self, process: Process, name: str, path: str | None) -> None:
        super().__init__(process, Scope(names={"__name__": (text(name),)}))
        self.module = self.scope
        self.path = path
        self.module.names["__file__"] = (text(path),) if path else ANYTHING
        self._functions: list[Function] = []
        self._active: list[ast.AST] = []
        self._returned: list[Options] = []

    def run_module(self, code: Value) -> None:
        tree = parse(code, forgiving=self.process.call.survey.lenient)
        if tree is None:
            self.process.call.unread_code(code, "Python code")
        else:
            self._run(tree)

    def _run(self, tree: ast.Module) -> None:
        for node in ast.walk(tree):
            self.process.step()
            if isinstance(node, ast.Global | ast.Nonlocal):
                self.volatile.update(node.names)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self.assignments[node.attr] = self.assignments.get(node.attr, 0) + 1
        self._block(tree.body)

    def run_remaining_functions(self) -> None:
        """Nothing is known of their arguments, nor of when they run."""
        process, done = self.process, set[Function]()
        folders, had_changed_files = process.surroundings.history["cwd"], process.has_changed_files
        while waiting := [each for each in self._functions if (each.escaped or not each.called) and each not in done]:
            waiting.sort(key=lambda each: isinstance(each.node, ast.Lambda) or each.node.name not in _RUNS_FIRST)
            for function in waiting:
                done.add(function)
                scope: Scope | None = function.scope
                while scope:
                    scope.names |= scope.history
                    scope = scope.parent
                process.surroundings.names |= process.surroundings.history
                with process.perhaps():
                    process.expose(self.run_function(function, None))
        if had_changed_files and folders != process.surroundings.history["cwd"]:
            process.unknown("changes its directory at a moment that cannot be told")

    def run_text(self, code: Value, *, shared: bool) -> None:
        tree = parse(code.saying(code.text.lstrip(" \t")))
        if tree is None or len(self._active) > _MOST_NESTING:
            self.process.call.unread_code(code, "Python code")
            return
        outer = self.scope
        if not shared:
            # It may have been given these very variables, or others of the same names.
            names = self._data_names()
            self.scope = Scope(outer, dict.fromkeys(names, ANYTHING), outer_names=set(names))
        self._active.append(tree)
        try:
            with self.process.perhaps(), self.process.call.survey.inside(None, code=code):
                self._run(tree)
                if tree.body and isinstance(last := tree.body[-1], ast.Expr) and not isinstance(last.value, ast.Call):
                    self.process.expose(self.value(last.value))
        finally:
            self.scope = outer
            self._active.pop()

    def _data_names(self) -> list[str]:
        names = self.module.names | self.scope.names
        return [name for name, things in names.items() if not any(each.name or each.function for each in things)]

    def import_module(self, name: str) -> Thing:
        return imports.load(self.process, name, self.path, Interpreter)

    def bind(self, target: ast.expr, things: Options) -> None:
        match target:
            case ast.Name():
                self._assign(target.id, things)
            case ast.Tuple() | ast.List():
                rows = [folding.items_of(thing) for thing in things]
                fits = not any(isinstance(part, ast.Starred) for part in target.elts)
                for number, part in enumerate(target.elts):
                    choices = [
                        row[number] if fits and row and len(row) == len(target.elts) else elements([thing])
                        for thing, row in zip(things, rows, strict=True)
                    ]
                    self.bind(part, union(*choices))
            case ast.Starred():
                self.bind(target.value, (collection(things, exact=False),))
            case ast.Attribute():
                for owner in self.evaluate(target.value):
                    self.store_attribute(owner, target.attr, things)
            case ast.Subscript():
                keys = self.value(target.slice)
                for owner in self.evaluate(target.value):
                    for key in keys:
                        attributes.store_item(self.process, owner, key, things)

    def _assign(self, name: str, things: Options) -> None:
        scope = self.scope
        if scope.is_class:
            self.assignments[name] = self.assignments.get(name, 0) + 1
            self.stored[name] = union(
                self.stored.get(name, ()), [each for each in things if not each.function], ANYTHING
            )
            self.process.expose(things)
        if name in scope.outer_names:
            while scope.parent and (scope is self.scope or name not in scope.names):
                scope = scope.parent
            things = union(scope.names.get(name, ()), things)
        self.process.assign(scope, name, things)

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Thing:
        signature = node.args
        ordered = [*signature.posonlyargs, *signature.args]
        pairs = [
            *zip(reversed(ordered), reversed(signature.defaults), strict=False),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        defaults = {parameter.arg: self.value(default) for parameter, default in pairs if default}
        for parameter in ast.iter_child_nodes(signature):
            if isinstance(parameter, ast.arg) and parameter.annotation:
                self.evaluate(parameter.annotation)
        scope = self.scope
        while scope.is_class and scope.parent:
            scope = scope.parent
        self._functions.append(function := Function(node, scope, defaults, self.scope.is_class))
        return Thing(function=function)

    def run_function(self, function: Function, arguments: Arguments | None) -> Options:
        node = function.node
        if node in self._active or len(self._active) > _MOST_NESTING:
            function.escaped = True
            return ANYTHING
        function.called = True
        outer = self.scope, self._returned
        self.scope, self._returned = Scope(function.scope), []
        self._active.append(node)
        try:
            for name, things in _parameters(function, arguments).items():
                self.process.assign(self.scope, name, things)
            if isinstance(node, ast.Lambda):
                return self.value(node.body)
            with self.process.perhaps():
                self._block(node.body)
            return union(*self._returned, ANYTHING if node.decorator_list else ()) or ANYTHING
        finally:
            self.scope, self._returned = outer
            self._active.pop()

    def repeat(self, body: Callable[[], None]) -> None:
        """Follow a loop until its variables settle. Those that do not are unknown in its last round."""
        process = self.process
        for round_number in range(_MOST_ROUNDS):
            before = {scope: dict(scope.names) for scope in (self.scope, process.surroundings)}
            with process.perhaps() as journal:
                body()
            changed = [
                (scope, name)
                for scope, name in journal
                if scope in before and _outline(scope.names[name]) != _outline(before[scope].get(name, ()))
            ]
            if not changed:
                return
            for scope, name in changed if round_number else ():
                process.assign(scope, name, union(scope.names[name], [made_of(scope.names[name])]))

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.process.step()
            self._statement(statement)

    def _perhaps(self, statements: list[ast.stmt]) -> None:
        with self.process.perhaps():
            self._block(statements)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr():
                things = self.evaluate(node.value)
                if self.path is None and not isinstance(node.value, ast.Call):
                    self.process.expose(things)
            case ast.Assign():
                is_alias = not self.scope.is_class and all(isinstance(each, ast.Name) for each in node.targets)
                things = self.evaluate(node.value) if is_alias else self.value(node.value)
                for target in node.targets:
                    self.bind(target, things)
            case ast.AnnAssign():
                self.evaluate(node.annotation)
                if node.value:
                    self.bind(node.target, self.value(node.value))
            case ast.AugAssign():
                old, added = self.evaluate(node.target), self.value(node.value)
                new = self.operate(old, node.op, added)
                for thing in old:
                    if thing.box:
                        spoil(thing.box, added)
                self.bind(node.target, new)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.If():
                self._if(node)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.With() | ast.AsyncWith():
                self._with(node)
            case ast.Try() | ast.TryStar():
                self._perhaps(node.body + node.orelse)
                for handler in node.handlers:
                    if handler.type:
                        self.evaluate(handler.type)
                    if handler.name:
                        self._assign(handler.name, ANYTHING)
                    self._perhaps(handler.body)
                self._block(node.finalbody)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                thing = self.define(node)
                self._decorate([*node.decorator_list, *filter(None, [node.returns])])
                if node.decorator_list or self.scope.is_class:
                    attributes.let_go(self.process, thing)
                self._assign(node.name, (thing,))
            case ast.ClassDef():
                self._class(node)
            case ast.Return():
                self._returned.append(self.value(node.value) if node.value else ANYTHING)
            case ast.Match():
                self._match(node)
            case ast.Delete():
                for target in node.targets:
                    self.bind(target, ANYTHING)
            case ast.Global() | ast.Nonlocal():
                self.scope.outer_names.update(node.names)
            case ast.Assert():
                self.evaluate(node.test)
                self.process.expose(self.value(node.msg) if node.msg else ())
            case _:
                for child in ast.iter_child_nodes(node):
                    if isinstance(child, ast.expr):
                        self.process.expose(self.value(child))

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                module, root = self.import_module(alias.name), alias.name.partition(".")[0]
                self._assign(alias.asname or root, (module if alias.asname else self.import_module(root),))
            return
        name = "." * node.level + (node.module or "")
        module = self.import_module(name)
        for alias in node.names:
            if alias.name != "*":
                inner = self.import_module(name + ("." if node.module else "") + alias.name)
                self._assign(
                    alias.asname or alias.name, (inner,) if inner.module else self.attribute(module, alias.name)
                )
            elif module.module:
                for key, things in module.module.names.items():
                    if not key.startswith("__"):
                        self._assign(key, things)
            else:
                self.scope.stars.append(module.name)

    def _if(self, node: ast.If) -> None:
        self.evaluate(node.test)
        match node.test:
            case ast.Compare(
                left=ast.Name(id="__name__"), ops=[ast.Eq()], comparators=[ast.Constant(value="__main__")]
            ):
                names = self.look_up("__name__")
                if len(names) == 1 and names[0].value.known:
                    self._block(node.body if names[0].value.text == "__main__" else node.orelse)
                    return
        self.process.conditions += 1
        with self.process.perhaps():
            self.narrow(node.test)
            self._block(node.body)
        self._perhaps(node.orelse)
        self.process.conditions -= 1

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        things = () if isinstance(node, ast.While) else self.value(node.iter)

        def once() -> None:
            if isinstance(node, ast.While):
                self.evaluate(node.test)
            else:
                self.bind(node.target, elements(things))
            self._block(node.body)

        self.repeat(once)
        self._perhaps(node.orelse)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        surroundings = self.process.surroundings
        folders, may_stop = surroundings.names["cwd"], False
        for item in node.items:
            things = self.evaluate(item.context_expr)
            # Any other manager may swallow an exception, and so cut the block short.
            may_stop = may_stop or not all(thing.kind in ("stream", "path") for thing in things)
            if item.optional_vars:
                self.bind(item.optional_vars, things)
        has_moved = surroundings.names["cwd"] != folders
        (self._perhaps if may_stop else self._block)(node.body)
        if has_moved:
            self.process.assign(surroundings, "cwd", union(folders, surroundings.names["cwd"]))

    def _decorate(self, nodes: list[ast.expr]) -> None:
        for node in nodes:
            self.value(node)

    def _class(self, node: ast.ClassDef) -> None:
        self._decorate([*node.decorator_list, *node.bases, *(keyword.value for keyword in node.keywords)])
        outer, self.scope = self.scope, Scope(self.scope, is_class=True)
        try:
            self._block(node.body)
        finally:
            self.scope = outer
        self._assign(node.name, ANYTHING)

    def _match(self, node: ast.Match) -> None:
        subject = (made_of(self.value(node.subject)),)
        for case in node.cases:
            with self.process.perhaps():
                for part in ast.walk(case.pattern):
                    if isinstance(part, ast.MatchAs | ast.MatchStar) and part.name:
                        self._assign(part.name, subject)
                    elif isinstance(part, ast.MatchMapping) and part.rest:
                        self._assign(part.rest, subject)
                if case.guard:
                    self.evaluate(case.guard)
                self._block(case.body)


def _outline(things: Options) -> set[tuple[str, str, frozenset[str]]]:
    """What matters in telling whether a loop has settled. Each round makes new lists, files and searches."""
    return {(thing.value.text, thing.name, thing.value.taint) for thing in things}


def _parameters(function: Function, arguments: Arguments | None) -> dict[str, Options]:
    signature = function.node.args
    ordered = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    names = [*ordered, *(parameter.arg for parameter in signature.kwonlyargs)]
    given = arguments or Arguments([], {}, [ANYTHING])
    unplaced = (made_of(thing for group in given.spread for thing in group),) if given.spread else ()
    bound = {name: union(function.defaults.get(name, ()), unplaced) or ANYTHING for name in names}
    bound |= dict(zip(ordered, given.positional, strict=False))
    bound |= {name: things for name, things in given.keywords.items() if name in names}
    if function.is_method and ordered and arguments is None:
        bound[ordered[0]] = (Thing(kind="instance"),)
    if signature.vararg:
        extra = [*given.positional[len(ordered) :], *filter(None, [unplaced])]
        bound[signature.vararg.arg] = (collection(*extra, exact=not unplaced),)
    if signature.kwarg:
        rest = {name: things for name, things in given.keywords.items() if name not in names}
        bound[signature.kwarg.arg] = (Thing(box=Box([unplaced] if unplaced else [], not unplaced, rest)),)
    return bound
