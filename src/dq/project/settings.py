"""Where the project, the history and the sites are."""

from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from dq.model.errors import DqError


class FromEnvironment(BaseSettings):
    model_config = SettingsConfigDict(frozen=True, env_ignore_empty=True, enable_decoding=False)

    @classmethod
    def from_env(cls) -> Self:
        try:
            return cls()
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            name = f"{cls.model_config['env_prefix']}{fault['loc'][0]}".upper()
            cause = fault["msg"].removeprefix("Value error, ")
            raise DqError(f"the setting {name} is wrong: {cause}") from None


class Settings(FromEnvironment):
    model_config = SettingsConfigDict(env_prefix="DQ_", validate_by_name=True)

    root: Path = Field(Path("great_expectations"), validation_alias="GE_ROOT_DIR")
    history_url: SecretStr = Field(
        default_factory=lambda given: SecretStr(f"sqlite:///{given['root']}/uncommitted/history.db")
    )
    site_dir: Path = Field(
        default_factory=lambda given: given["root"] / "uncommitted/data_docs/local_site"
    )
    local_site: bool = True
    s3_bucket: str | None = None
    s3_prefix: str = ""
    s3_endpoint: str | None = None
    s3_region: str | None = None
    s3_access_key: str | None = Field(None, repr=False)
    s3_secret_key: SecretStr | None = None
    airflow_url: str | None = Field(None, pattern="^https?://")
    heartbeat_url: SecretStr | None = None
    digest_secret: SecretStr | None = Field(None, min_length=12)
    metrics_secret: SecretStr | None = Field(None, min_length=12)
    retention_days: PositiveInt | None = None

    @field_validator("root")
    @classmethod
    def _from_the_working_folder(cls, root: Path) -> Path:
        """So that a path in a container's message is also that file's path on the host."""
        return Path(root.name) if root.parent == Path.cwd() else root

    @property
    def uses_local_site(self) -> bool:
        return self.local_site or not self.s3_bucket
