"""Queries and changes of rows, read from sqlglot's tree. Importing this is slow, so it waits for the first query."""

import logging
import re

import sqlglot
from sqlglot import exp

from sayso.effects import network
from sayso.effects.files import reading
from sayso.effects.sql.database import Database
from sayso.effects.sql.functions import is_pure
from sayso.effects.values import Value
from sayso.effects.world.budget import LookupFailed

# Its warnings quote the statement, and would land in the hook's output.
logging.getLogger("sqlglot").disabled = True

# The parser backtracks without end on some nestings, and the nodes that it throws away count too.
_NODES_A_CHARACTER = 2
_CHANGES = (exp.Insert, exp.Update, exp.Delete, exp.Merge)
_READS = (exp.Query, exp.Values)
# Functions that sqlglot has a node for, and that reach beyond the rows at hand.
_IMPURE_NODE = re.compile(r"Read.*|NextValueFor|(AI|ML)[A-Z].*|Generate(Text|Embedding|Table)|Predict|Secret|Dynamic.*")
_FILE_READER = re.compile(r"read_?(csv|json|ndjson|parquet|text|blob)(_auto|_objects)?|parquet_(scan|schema|metadata)")


def read_query(database: Database, text: str) -> bool:
    """Emit the effects of one statement, and say whether it was parsed as a query or a change of rows."""
    try:
        trees = sqlglot.parse(text, read=database.dialect, max_nodes=_NODES_A_CHARACTER * len(text) + 100)
    except Exception:  # Odd input makes the parser fail in many ways, and each means the same here.
        return False
    tree = trees[0] if len(trees) == 1 else None
    if not isinstance(tree, _CHANGES + _READS):
        return False
    if isinstance(tree, _READS) and not tree.find(exp.Table):
        database.read("sql.select")
    tables: dict[str, None] = {}
    for node in tree.walk():
        if isinstance(node, _CHANGES):
            _change(database, node)
        elif isinstance(node, exp.Into):
            name = _table_in(node)
            database.change("write", "sql.create.table", name, f"selects into {name}")
        elif isinstance(node, exp.CTE) and not isinstance(node.this, _CHANGES + _READS):
            database.doubt("runs a WITH clause that is no query")
        elif isinstance(node, exp.Lock):
            database.change("write", "sql.lock", _table_in(tree), f"locks rows of {_table_in(tree)}")
        elif isinstance(node, exp.Command | exp.DDL) or (isinstance(node, exp.Column) and _is_sequence(node)):
            database.doubt("runs a query that does more than read")
        elif isinstance(node, exp.Func):
            _function(database, node)
        elif isinstance(node, exp.Table):
            tables[_name(node)] = None
    for name in tables:
        if database.dialect == "duckdb" and re.search(r"[./]", name):
            _read_file(database, name)
        database.read("sql.select", name or None)
    return True


def _change(database: Database, node: exp.Insert | exp.Update | exp.Delete | exp.Merge) -> None:
    name = _table_in(node)
    rows = "rows" if node.args.get("where") or node.find_ancestor(exp.Merge) else "every row"
    if isinstance(node, exp.Delete):
        database.change("delete", "sql.delete", name, f"deletes {rows} of {name}")
    elif isinstance(node, exp.Update):
        database.change("write", "sql.update", name, f"changes {rows} of {name}", loses=True)
    elif isinstance(node, exp.Merge):
        database.change("write", "sql.merge", name, f"adds, changes or deletes rows of {name}", loses=True)
    else:
        database.change("write", "sql.insert", name, f"adds rows to {name}")


def _function(database: Database, node: exp.Func) -> None:
    named = isinstance(node, exp.Anonymous | exp.AnonymousAggFunc | exp.CombinedAggFunc | exp.ParameterizedAgg)
    name = (node.name if named else type(node).__name__).lower()
    parent = node.parent
    schema = parent.this.name if isinstance(parent, exp.Dot) and parent.expression is node else ""
    schema = parent.db if isinstance(parent, exp.Table) and parent.this is node else schema
    if database.dialect == "duckdb" and _FILE_READER.fullmatch(name):
        first = node.this if isinstance(node, exp.ReadCSV) else next(iter(node.expressions), None)
        if isinstance(first, exp.Literal):
            _read_file(database, first.name)
            return
    if schema.lower() not in ("", "pg_catalog"):
        database.doubt(f"calls {schema}.{name}(), which may change something")
    elif not is_pure(name) if named else _IMPURE_NODE.fullmatch(type(node).__name__):
        database.doubt(f"calls {name}(), which may do more than compute")


def _read_file(database: Database, name: str) -> None:
    call = database.call
    if "://" in name:
        network.fetch(call, database.at.saying(name))
        return
    name = call.survey.places.home + name[1:] if name.startswith("~/") else name
    try:
        matches = call.survey.disk.glob(name, call.cwd, hidden=True) if re.search(r"[*?\[]", name) else [name]
    except LookupFailed as failure:
        database.doubt(f"reads {name}: {failure}")
        return
    for match in matches:
        reading.read(call, Value(match, database.at.span), whole=False)


def _is_sequence(column: exp.Column) -> bool:
    return column.name.lower() == "nextval"


def _table_in(node: exp.Expr) -> str:
    target = node.this if isinstance(node.this, exp.Table | exp.Schema) else node
    table = target.find(exp.Table)
    return (_name(table) if table else "") or "a table"


def _name(table: exp.Table) -> str:
    return ".".join(filter(None, (table.db, table.name)))
