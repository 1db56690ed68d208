"""Idempotency keys: a repeated POST returns the resource that the first one created."""

from dataclasses import dataclass

from sqlalchemy import Connection, delete, select

from worker.errors import Conflict
from worker.store import Store
from worker.store.database import Now
from worker.store.schema import idempotency

KEY_TTL_SECONDS = 24 * 3_600


class DuplicateRequestError(Exception):
    """An identical request was already accepted. Raising this rolls back the duplicate."""

    def __init__(self, resource_id: str) -> None:
        self.resource_id = resource_id


@dataclass(frozen=True)
class IdempotencyGuard:
    """A request's optional idempotency key, and the hash of its content."""

    owner: str
    key: str | None
    fingerprint: str

    def check_key(self, store: Store) -> None:
        """Raise `DuplicateRequestError` or `Conflict` early, before any work is repeated."""
        if self.key is not None:
            with store.database.engine.connect() as connection:
                self._raise_if_key_exists(connection)

    def reserve_key(self, store: Store, connection: Connection, resource_id: str) -> None:
        """Insert the key in the transaction that creates `resource_id`."""
        if self.key is None:
            return
        statement = store.database.build_insert(idempotency).values(
            **vars(self), resource=resource_id, created_at=Now()
        )
        insert_result = connection.execute(
            statement.on_conflict_do_nothing().returning(idempotency.c.key)
        )
        if insert_result.first() is None:
            self._raise_if_key_exists(connection)

    def _raise_if_key_exists(self, connection: Connection) -> None:
        query = select(idempotency).filter_by(owner=self.owner, key=self.key)
        if (row := connection.execute(query).first()) is None:
            return
        if row.fingerprint != self.fingerprint:
            raise Conflict("This Idempotency-Key was used for a different request; use a new key.")
        raise DuplicateRequestError(row.resource)


def delete_expired_keys(store: Store) -> None:
    """Delete the keys that are older than `KEY_TTL_SECONDS`."""
    is_expired = idempotency.c.created_at < Now() - KEY_TTL_SECONDS
    store.database.execute_write(delete(idempotency).where(is_expired))
