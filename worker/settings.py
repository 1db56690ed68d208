"""Settings, each read from the environment variable ELENGINE_<NAME>."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from elengine.core.limits import Limits
from worker.dispatch.broker import build_broker_config


def _parse_host_list(hosts: str | list[str]) -> list[str]:
    return hosts.lower().replace(",", " ").split() if isinstance(hosts, str) else hosts


def _normalize_root_path(root_path: str) -> str:
    """Return `root_path` without a trailing slash. It must differ from the gateway's own paths."""
    root_path = root_path.rstrip("/")
    if not re.fullmatch(r"(?!/(v1|health|docs|metrics)(/|$))(/\w[\w.~-]*)*", root_path, re.ASCII):
        raise ValueError(
            "ELENGINE_ROOT_PATH must be a path such as /elengine, and must not start with /v1, "
            "/health, /docs or /metrics"
        )
    return root_path


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ELENGINE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("elengine-data")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    storage_url: SecretStr | None = None
    api_key: SecretStr | None = None
    workers: PositiveInt = Field(default_factory=lambda: os.process_cpu_count() or 1)
    reserve_workers: int = Field(4, ge=0)
    max_worker_connections: int = Field(16, ge=2)
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    root_path: Annotated[str, AfterValidator(_normalize_root_path)] = ""
    stall_seconds: PositiveFloat = 30

    max_upload_bytes: PositiveInt = 512 * 2**20
    max_json_bytes: PositiveInt = 64 * 2**20
    max_rows: PositiveInt = 10_000_000
    max_columns: PositiveInt = 2_000
    max_design_columns: PositiveInt = Limits.max_design_columns
    max_formula_characters: PositiveInt = Limits.max_formula_characters
    max_subgroups: PositiveInt = Limits.max_subgroups
    max_batch_jobs: PositiveInt = 10_000
    max_queued_jobs: PositiveInt = 50_000
    max_job_seconds: PositiveFloat = 3_600
    max_job_bytes: PositiveInt = 4 * 2**30
    max_checked_rows: int = 50_000

    lease_seconds: float = Field(20, ge=2)
    retention_days: PositiveFloat | None = None
    min_subjects: PositiveInt = 5
    link_seconds: PositiveInt = 3_600
    webhook_hosts: Annotated[list[str], NoDecode, BeforeValidator(_parse_host_list)] = []
    webhook_secret: SecretStr | None = None

    @field_validator("broker_url")
    @classmethod
    def _validate_broker_url(cls, broker_url: SecretStr | None) -> SecretStr | None:
        if broker_url is not None:
            build_broker_config(broker_url.get_secret_value())
        return broker_url

    @model_validator(mode="after")
    def _validate_webhook_secret(self) -> Self:
        if self.webhook_hosts:
            from standardwebhooks import Webhook

            try:
                Webhook(self.webhook_secret.get_secret_value() if self.webhook_secret else "")
            except Exception:
                raise ValueError(
                    "ELENGINE_WEBHOOK_HOSTS needs ELENGINE_WEBHOOK_SECRET: whsec_ and base64 text"
                ) from None
        return self

    @property
    def limits(self) -> Limits:
        return Limits(self.max_design_columns, self.max_formula_characters, self.max_subgroups)
