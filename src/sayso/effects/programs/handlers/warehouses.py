"""SQL that is handed to a cloud's query service."""

from sayso.effects.call import Call
from sayso.effects.programs.handlers import cloud
from sayso.effects.sql.statements import run_sql, run_sql_file
from sayso.effects.values import joined


def bigquery(call: Call) -> None:
    text = joined(call.operands, " ") if call.operands else call.stdin
    cloud.act(call, "read", "bq.query", None)
    run_sql(call, text, "bigquery")


def athena(call: Call) -> None:
    queries = call.values("--query-string")
    if not queries:
        call.unknown("aws athena is given a query that Sayso cannot find")
    cloud.act(call, "read", "aws.athena.start-query-execution", None)
    for query in queries:
        scheme, _, file = query.text.partition("://")
        if scheme in ("file", "fileb"):
            run_sql_file(call, query.saying(file), "athena")
        else:
            run_sql(call, query, "athena")


def d1(call: Call) -> None:
    call.labels += tuple(call.operands)
    cloud.act(call, "read", "wrangler.d1.execute", None)
    for text in call.values("--command"):
        run_sql(call, text, "sqlite")
    for file in call.values("--file"):
        run_sql_file(call, file, "sqlite")
