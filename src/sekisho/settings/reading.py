"""Limits on reading a message, and how archives are read."""

from pydantic import Field

from sekisho.settings.section import Address, Section


class ReadingSettings(Section):
    archive_addresses: tuple[Address, ...] = Field(
        (),
        description="Addresses that get a Bcc of all mail, to archive it. They are not judged or learned.",
        examples=[["archive@vault.example"]],
    )
    message_mb: int = Field(100, ge=1, le=100, description="The largest message that is read, in MiB.")
    parts: int = Field(
        1000, ge=1, description="The most MIME parts and zip members that are read in a message."
    )
    depth: int = Field(
        10, ge=1, le=50, description="How deeply zip files and attached messages may be nested."
    )
    expanded_mb: int = Field(200, ge=1, description="How much a message's files may unpack to, in MiB.")
    seconds: float = Field(
        10.0, gt=0, le=600, description="The CPU time that a message's documents may take."
    )
