"""API keys. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import delete, select, update

from worker.store import Store
from worker.store.database import Now, Record, build_lookup_query, generate_id
from worker.store.schema import keys

DEFAULT_OWNER = "default"
_CONFIGURED_KEY_NAME = "ELENGINE_API_KEY"


class Scope(StrEnum):
    READ = "read"
    WRITE = "write"
    PATIENTS = "patients"
    METRICS = "metrics"


@dataclass(frozen=True)
class Caller:
    """The identity and scopes of an authenticated API key."""

    key_id: str
    owner: str
    scopes: frozenset[str]

    @property
    def has_patients_scope(self) -> bool:
        return Scope.PATIENTS in self.scopes


def generate_secret() -> str:
    return f"elk_{secrets.token_urlsafe(32)}"


def create_key(store: Store, secret: str, owner: str, scopes: Iterable[Scope], name: str) -> str:
    """Store a key unless it already exists, and return its id."""
    row = {
        "sha256": _hash_secret(secret),
        "owner": owner,
        "name": name,
        "scopes": sorted(set(scopes)),
    }
    statement = store.database.build_insert(keys).values(
        id=generate_id("key"), created_at=Now(), **row
    )
    store.database.execute_write(statement.on_conflict_do_nothing())
    return str(store.database.fetch_scalar(select(keys.c.id).filter_by(sha256=row["sha256"])))


def register_configured_key(store: Store, secret: str) -> None:
    """Register `secret` for `DEFAULT_OWNER`, replacing any previously configured key."""
    key_id = create_key(store, secret, DEFAULT_OWNER, Scope, _CONFIGURED_KEY_NAME)
    store.database.execute_write(
        delete(keys).where(keys.c.name == _CONFIGURED_KEY_NAME, keys.c.id != key_id)
    )


def find_caller_by_secret(store: Store, secret: str) -> Caller | None:
    return _find_active_caller(store, sha256=_hash_secret(secret))


def find_caller_by_key_id(store: Store, key_id: str) -> Caller | None:
    return _find_active_caller(store, id=key_id)


def list_keys(store: Store) -> Sequence[Record]:
    return store.database.fetch_all(select(keys).order_by(keys.c.seq))


def revoke_key(store: Store, key_id: str) -> bool:
    """Revoke `key_id`. Return False if it is unknown or already revoked."""
    statement = update(keys).filter_by(id=key_id, revoked_at=None)
    return store.database.execute_write(statement.values(revoked_at=Now())) > 0


def _find_active_caller(store: Store, **filters: str) -> Caller | None:
    row = store.database.fetch_first(build_lookup_query(keys, *filters), **filters)
    if row is None or row.revoked_at is not None:
        return None
    return Caller(row.id, row.owner, frozenset(row.scopes))


def _hash_secret(secret: str) -> str:
    # A key is 256 random bits, not a password, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()
