"""redis-cli, by the command that it sends."""

import re

from sayso.effects.call import Call
from sayso.effects.logins import connect
from sayso.effects.programs.handlers.databases.connecting import scripts_of
from sayso.effects.sql.database import Database
from sayso.effects.values import HOLE, shown

_READS = re.compile(
    r"(ping|echo|info|dbsize|time|lastsave|role|select|command|keys|scan|exists|type|p?ttl|p?expiretime|randomkey|m?get"
    r"|strlen|getrange|getbit|bitcount|h(get|mget|getall|keys|vals|len|exists|scan|strlen)|l(range|len|index|pos)|pfcount"
    r"|s(members|m?ismember|card|scan|randmember|inter|union|diff)|z(card|count|m?score|scan|(rev)?(rank|range(byscore)?))"
    r"|x(len|(rev)?range|info|pending|read)|geo(pos|dist|search)|object|pubsub|json\.(get|mget|type|objkeys)|quit|exit"
    r"|ft\.(search|info|_list)|memory (usage|stats|doctor)|slowlog (get|len)|client (list|info|id|getname)|module list"
    r"|cluster (info|nodes|slots|shards|keyslot)|latency (latest|history|doctor)|acl (whoami|users|cat))( .*)?"
    r"|config get (?!\S*(pass|auth|\*))[\w-]+"
)
_SHOWS_PASSWORDS = re.compile(r"config get|acl (list|getuser)|monitor")
_DELETES = re.compile(r"del|unlink|getdel|[hx]del|[lsz]rem.*|[lx]trim|b?[lrsz]m?pop.*|json\.del|ft\.drop.*")
_WRITES = re.compile(
    r"[mhlp]?set(ex|nx|range|bit)?|hmset|h?(incr|decr)(by(float)?)?|append|[lr]pushx?|[szx]add|p?expire(at)?|persist"
    r"|rename(nx)?|copy|json\.set"
)
_MODES = ("--scan", "--bigkeys", "--memkeys", "--hotkeys", "--stat", "--latency")


def run(call: Call) -> None:
    scope = connect(call)
    if call.operands:
        # A blank inside one argument does not start the next.
        words = [value.text.replace(" ", "_") for value in call.operands]
        _run_command(Database(call, None, scope, call.operands[0]), words)
    elif call.has(*_MODES):
        call.emit("read", "redis.scan", scope, detail="lists keys or statistics")
    else:
        for script in scripts_of(call, [], []):
            for line in filter(str.strip, script.text.splitlines()):
                call.survey.step()
                database = Database(call, None, scope, script)
                if HOLE in line:
                    database.doubt("sends commands that are not known in advance")
                _run_command(database, line.split())


def _run_command(database: Database, words: list[str]) -> None:
    line, name = " ".join(words).lower(), words[0].lower()
    operation = f"redis.{name}" if re.fullmatch(r"[a-z.]+", name) else "redis.command"
    key = shown(words[1])[:200] if len(words) > 1 else None
    if _READS.fullmatch(line) and not (name == "config" and len(words) > 3):
        database.read(operation, key)
    elif _SHOWS_PASSWORDS.match(line):
        database.expose(operation, "the server's settings or traffic")
    elif name in ("flushall", "flushdb"):
        database.change("delete", operation, None, "deletes every key" + " of every database" * (name == "flushall"))
    elif _DELETES.fullmatch(name):
        database.change("delete", operation, key, f"deletes data in the key {key}")
    elif _WRITES.fullmatch(name):
        database.change("write", operation, key, f"changes the key {key}")
    else:
        database.change("admin", operation, key, f"sends the server {shown(name)[:40].upper()}, which is no plain read")
