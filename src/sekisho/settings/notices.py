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
    deputy_minutes: float = Field(60, ge=0, description="Ask the deputies when a hold has waited this long.")
    hourly_limit: int = Field(
        60, gt=0, description="Most notices sent to one address in an hour; the rest wait their turn."
    )
