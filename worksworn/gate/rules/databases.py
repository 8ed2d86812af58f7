"""The rule about destroying stored data. Keywords inside a query's strings and comments are ignored."""

import re

from worksworn.gate.calls import Call
from worksworn.gate.rules.rule import Rule

_STRING_OR_COMMENT = r"'[^']*+'?|\"[^\"]*+\"?|\\h\b[^\n]*|--[ \t][^\n]*|/\*.*?(?:\*/|\Z)"
_DESTRUCTIVE_QUERY = (
    r"\bdrop\s++(?:database|schema|table|keyspace|user|role|owned|tablespace)\b|(?:^|;)[ \t]*+(?:truncate\s++[\w\"`\[]"
    r"|delete\s++from\s++[\w.\"`\[\]]++\s*+(?:;|\Z))"
    r"|\.(?:dropDatabase|drop)\(|\.(?:deleteMany|remove)\(\s*+(?:\{\s*+\})?\s*+\)"
)


def _mask(data: re.Match[str]) -> str:
    return "name" if data[0][0] in "'\"" else " "


def _has_destructive_query(call: Call) -> bool:
    queries = (call.stdin, *call.operands, *call.values(*call.options))
    return any(
        re.search(_DESTRUCTIVE_QUERY, re.sub(_STRING_OR_COMMENT, _mask, query, flags=re.S), re.I | re.M)
        for query in queries
    )


RULES = (
    Rule(
        "drop-database",
        "This command deletes or empties a database, a table or a Docker volume",
        asks=("dropdb shop", "echo 'drop table a' | sqlite3 a.db", "redis-cli FLUSHALL", "docker compose down -v"),
        allows=("psql -c \"select 'drop table a'\"", "mysql -e 'delete from a where id = 1'", "docker compose down"),
        patterns=(
            "dropdb|dropuser|pg_dropcluster|remove-dbadatabase|remove-azsqldatabase !--version",
            (
                "psql|pgcli|mysql|mycli|sqlite3|duckdb|sqlcmd|osql|sqlplus|invoke-sqlcmd|mongosh|cqlsh|clickhouse"
                "|clickhouse-client|cockroach|snowsql|usql|bq|influx|trino",
                _has_destructive_query,
            ),
            "mysqladmin ~drop",
            "redis-cli flushall|flushdb",
            ("redis-cli", lambda call: re.search(r"(?im)^flush(?:all|db)\b", call.stdin)),
            "pg_restore -c|--clean -d|--dbname",
            "mongorestore --drop",
            "rails|rake|mix|sequelize|sequelize-cli ~db:drop*|db:reset|db:purge|db:migrate:reset|ecto.drop|ecto.reset",
            "manage.py|django-admin flush|reset_db",
            "artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe",
            "console|typeorm ~doctrine:database:drop|doctrine:schema:drop|schema:drop",
            "prisma migrate reset",
            "prisma db push --force-reset|--accept-data-loss",
            "supabase|sqlx|diesel|turso db|database reset|drop|destroy",
            "dotnet ef database drop",
            "alembic downgrade base",
            "flyway|liquibase|dbmate ~clean|dropall|drop-all|drop",
            "heroku pg:reset",
            "bq rm",
            # These are the default ports of Elasticsearch and CouchDB.
            "curl -X|--request=delete ~*:9200/*|*:5984/* !~*/_doc/*",
            "docker volume rm|remove|prune",
            "docker system prune",
            "docker|docker-compose ~down -v|--volumes",
        ),
    ),
)
