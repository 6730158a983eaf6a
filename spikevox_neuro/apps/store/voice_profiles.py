"""The calculator's voice profiles, one for each user, stored as opaque bytes."""

from dataclasses import dataclass

from spikevox_neuro.apps.store.database import Database, now


@dataclass(frozen=True)
class Stored:
    learning: bool
    format: int
    profile: bytes


def load(database: Database, user: str) -> Stored | None:
    with database.reading() as sql:
        row = sql.execute("SELECT * FROM voice_profiles WHERE user = ?", [user]).fetchone()
    return Stored(bool(row["learning"]), row["format"], row["profile"]) if row else None


def save(database: Database, user: str, stored: Stored) -> None:
    with database.writing() as sql:
        sql.execute(
            "INSERT OR REPLACE INTO voice_profiles (user, learning, updated, format, profile) "
            "VALUES (?, ?, ?, ?, ?)",
            [user, stored.learning, now(), stored.format, stored.profile],
        )


def delete(database: Database, user: str) -> bool:
    """Whether there was a profile."""
    with database.writing() as sql:
        return sql.execute("DELETE FROM voice_profiles WHERE user = ?", [user]).rowcount > 0


def users(database: Database) -> list[str]:
    return [row["user"] for row in database.rows("SELECT user FROM voice_profiles ORDER BY user")]
