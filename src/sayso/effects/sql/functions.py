"""The SQL functions that only compute. The standard ones, which sqlglot has a node for, need no entry."""

import re

_PURE = """
    abs acos age any_value
    array_(agg|append|cat|dims|fill|length|lower|ndims|positions?|prepend|remove|replace|to_json|to_string|upper)
    ascii avg bin bin_to_uuid bit_(and|or|xor|count|length) bool_(and|or) btrim cardinality cbrt ceil char char_length
    clock_timestamp coalesce col_description concat concat_ws connection_id conv convert_from convert_to count crc32
    curdate current_(database|schemas?|setting|user) currval curtime database date
    date_(add|sub|bin|diff|format|part|trunc) datetime day(name|of(week|month|year))? decode encode
    enum_(range|first|last) epoch(_ms)? every field find_in_set format format_type found_rows from_unixtime
    gen_random_uuid generate_(series|subscripts) getdate glob group_concat has_[a-z_]+_privilege hex host ifnull
    inet_(aton|ntoa|(server|client)_(addr|port)) instr isfinite isnull
    jsonb?(_(agg|array|each|extract|object|pretty|quote|set|tree|type|typeof|valid|value|keys|length))?
    jsonb?_(array_(length|elements(_text)?)|(build|group)_(array|object)|each_text|extract_path(_text)?)
    jsonb?_(object_(agg|keys)|path_(query(_first|_array)?|exists)|strip_nulls|to_record(set)?|unquote|contains)
    julianday justify_(days|hours|interval) last_insert_(row)?id lastval length
    list(_(value|contains|extract|sort|distinct|unique|concat|sum|avg|min|max))? locate lower lpad ltrim
    make_(date|time|timestamp|timestamptz|interval) max md5 mid min mod mode now num_(non)?nulls obj_description
    object_(id|name|definition) octet_length (plain|phrase|websearch_)to_tsquery printf quantile(_cont|_disc)?
    quote(_ident|_literal|_nullable)? random randomblob
    regexp_(count|extract|instr|like|match(es)?|replace|split_to_(array|table)|substr) round row row_to_json rpad
    rtrim schema schema_name db_name col_name type_name serverproperty sec_to_time shobj_description similarity
    split_part sqlite_version
    st_(as(text|geojson|ewkt)|x|y|area|distance|contains|within|dwithin|srid|setsrid|makepoint|transform)
    statement_timestamp strftime string_(agg|split|to_array|to_table) strpos subdate adddate substr sum sysdate time
    time_(bucket|format|to_sec) timediff timeofday timezone
    to_(char|date|days|hex|jsonb?|number|reg[a-z]+|timestamp|tsquery|tsvector) total transaction_timestamp trunc
    ts_(rank|rank_cd|headline) typeof unaccent unicode unix_timestamp unixepoch unnest upper user uuid
    uuid_generate_v4 uuid_to_bin version weekday width_bucket yearweek zeroblob uniq(exact)?
    formatreadable(size|quantity) to(date|datetime|string|startof[a-z]+|yyyymm(dd)?|u?int\\d+|float\\d+) today
    yesterday currentdatabase numbers
    pragma_(table_x?info|table_list|index_(list|x?info)|foreign_key_list|database_list|page_(count|size))
    duckdb_(tables|columns|views|indexes|schemas|databases|constraints|functions|extensions) pg_size_(pretty|bytes)
    pg_((total_)?relation|table|indexes|database|column|tablespace)_size
    pg_(typeof|backend_pid|blocking_pids|is_in_recovery|postmaster_start_time|encoding_to_char|has_role)
    pg_[a-z]+_is_visible pg_(current_wal_lsn|wal_lsn_diff|last_wal_(receive|replay)_lsn|last_xact_replay_timestamp)
    pg_get_([a-z_]+def|expr|userbyid|serial_sequence)
"""
_PATTERN = re.compile("|".join(_PURE.split()))


def is_pure(name: str) -> bool:
    return _PATTERN.fullmatch(name.lower()) is not None
