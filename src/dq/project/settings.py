"""Where the project, the history and the sites are."""

import os
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, SecretStr, ValidationError

from dq.model.errors import DqError


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True)

    root: Path = Field(Path("great_expectations"), validation_alias="GE_ROOT_DIR")
    history_url: SecretStr = Field(
        default_factory=lambda given: SecretStr(
            f"sqlite:///{given['root'] / 'uncommitted' / 'history.db'}"
        ),
        validation_alias="DQ_HISTORY_URL",
    )
    site_dir: Path = Field(
        default_factory=lambda given: given["root"] / "uncommitted" / "data_docs" / "local_site",
        validation_alias="DQ_SITE_DIR",
    )
    local_site: bool = Field(True, validation_alias="DQ_LOCAL_SITE")
    s3_bucket: str | None = Field(None, validation_alias="DQ_S3_BUCKET")
    s3_prefix: str = Field("", validation_alias="DQ_S3_PREFIX")
    s3_endpoint: str | None = Field(None, validation_alias="DQ_S3_ENDPOINT")
    s3_region: str | None = Field(None, validation_alias="DQ_S3_REGION")
    s3_access_key: str | None = Field(None, validation_alias="DQ_S3_ACCESS_KEY", repr=False)
    s3_secret_key: SecretStr | None = Field(None, validation_alias="DQ_S3_SECRET_KEY")
    airflow_url: str | None = Field(None, validation_alias="DQ_AIRFLOW_URL", pattern="^https?://")
    retention_days: PositiveInt | None = Field(None, validation_alias="DQ_RETENTION_DAYS")

    @classmethod
    def from_env(cls) -> Self:
        """The settings in the environment, where a blank variable counts as unset."""
        names = (str(field.validation_alias) for field in cls.model_fields.values())
        try:
            return cls.model_validate({name: os.environ[name] for name in names if os.getenv(name)})
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            raise DqError(f"the setting {fault['loc'][0]} is wrong: {fault['msg']}") from None
