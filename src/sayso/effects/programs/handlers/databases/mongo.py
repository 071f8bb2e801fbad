"""mongosh. Its language is JavaScript, of which only chains of read methods over literal data are understood."""

import re

from sayso.effects.call import Call
from sayso.effects.logins import connect
from sayso.effects.programs.handlers.databases.connecting import scripts_of
from sayso.effects.sql.database import Database

_MOST_CHARACTERS = 20_000
_STRING = re.compile(r""""[^"\\\n]*"|'[^'\\\n]*'""")
_CONSTRUCTOR = re.compile(r"\b(new )?(ObjectId|ISODate|Date|NumberLong|NumberInt|UUID)\((''|\d*)\)")
_KEY = re.compile(r"(?<=[{,])\s*[\w$]+\s*:")
_DATA = r"\((?:''|[\d\s{}\[\],:.-]|true|false|null)*+\)"
_METHODS = (
    "find|findOne|count|countDocuments|estimatedDocumentCount|distinct|aggregate|sort|limit|skip|pretty|toArray|explain"
    "|getIndexes|stats|getCollection|getCollectionNames|getSiblingDB|getName|version|serverStatus|hello|projection"
)
_CHAIN = rf"db(?:\.(?:{_METHODS}){_DATA}|\.\w++(?!\())*+"
_READ = re.compile(
    rf"{_CHAIN}|(printjson|print|JSON\.stringify)\({_CHAIN}\)|show (dbs|databases|collections|tables)|use [\w-]+"
    r"|rs\.status\(\)|db\.(run|admin)Command\((''|\{\s*1\s*\})\)"
)
_NOT_A_READ = re.compile(
    r"\$(out|merge|function|where|accumulator)\b|system\.|\bsystem\b|Command\((?!\W*ping\W*1?\W*\))|constructor|__proto__"
)
_DESTROYS = re.compile(r"(?:\.(\w+))?\.(dropDatabase|drop|deleteMany|deleteOne|remove)\(")


def run(call: Call) -> None:
    scope = connect(call)
    for script in scripts_of(call, call.values("--eval"), call.values("-f", "--file")):
        database = Database(call, None, scope, script)
        text = script.text[:_MOST_CHARACTERS]
        for collection, method in _DESTROYS.findall(text):
            database.change(
                "delete", f"mongo.{method}", collection or None, f"deletes from {collection or 'the database'}"
            )
        if script.known and text == script.text and _only_reads(text):
            database.read("mongo.find")
        else:
            database.doubt("runs JavaScript that is more than a plain query")
    for operand in call.operands:
        if operand.text.endswith((".js", ".mongodb")):
            call.unread_code(operand, operand.shown)


def _only_reads(text: str) -> bool:
    outline = _KEY.sub("", _CONSTRUCTOR.sub("''", _STRING.sub("''", text)))
    statements = re.split(r";|\n(?=\s*(?:db|show|use|print))", outline)
    return not _NOT_A_READ.search(text) and all(
        _READ.fullmatch(statement.strip()) for statement in statements if statement.strip()
    )
