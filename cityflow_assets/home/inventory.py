"""A release's list of the files that it needs, and of the inputs that it was made from."""

from pathlib import Path

from pydantic import BaseModel

from cityflow_assets.home.receipts import Build
from cityflow_assets.home.stamps import Stamp

Inputs = dict[str, dict[str, str]]
"""For each kind of input, such as `source` or `metric`, the hash of each one by its name."""


class Inventory(BaseModel):
    """Every file that a release needs. None of them is deleted while the release is retained."""

    builds: list[Build]
    files: dict[str, Stamp]
    """The release's own files, by their paths inside its folder."""
    rebuilt: list[str] | None = None
    """The relations that each release makes afresh. Any other is state of the user's project."""

    inputs: Inputs = {}
    """Empty in format 1."""

    @classmethod
    def read(cls, folder: Path) -> "Inventory":
        return cls.model_validate_json((folder / "manifest.json").read_bytes())

    def write(self, folder: Path) -> None:
        (folder / "manifest.json").write_text(self.model_dump_json())
