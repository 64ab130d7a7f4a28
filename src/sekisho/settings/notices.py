"""The mail that Sekisho itself sends."""

from pydantic import Field

from sekisho.settings.section import Address, Section


class NoticeSettings(Section):
    enabled: bool = Field(True, description="Tell senders and approvers of holds. Reports are always sent.")
    sender: Address | None = Field(
        None,
        description="The From address; by default the administrator's.",
        examples=["mail-check@example.co.jp"],
    )
    hourly_limit: int = Field(
        120, gt=0, description="Most notices sent to one address in an hour; the rest wait their turn."
    )
