"""How long holds wait, how long records are kept, and when the administrator is alerted."""

from pydantic import Field, PositiveFloat

from sekisho.settings.section import Section

_LONGEST_BACKOFF = 20


class HoldSettings(Section):
    expire_days: float = Field(
        10, gt=0, le=365, description="Days until a hold that nobody decided is returned to its sender."
    )
    remind_hours: tuple[PositiveFloat, ...] = Field(
        (4, 24, 168), description="Hours after the hold at which whoever must decide is reminded."
    )
    retry_seconds: float = Field(
        15,
        gt=0,
        description="Wait before a failed release or notice is tried again. "
        f"It doubles, up to {_LONGEST_BACKOFF} times this.",
    )
    takeover_seconds: float = Field(
        900,
        gt=0,
        description="Wait before a release that a crashed process left unfinished is taken over. "
        "Keep it longer than the relay can take to accept a message, or that message may go twice.",
    )

    def retry_after(self, failures: int) -> float:
        """Seconds to wait once a release or notice has failed this many times."""
        return min(1 << (failures - 1), _LONGEST_BACKOFF) * self.retry_seconds


class RetentionSettings(Section):
    mail_days: float = Field(
        30, ge=0, description="Days that a held message's content is kept after its last decision."
    )
    record_days: float = Field(
        400,
        ge=7,
        description="Days that the subject, envelope and reasons of decided holds and flagged mail are kept, "
        "and the traffic counts. At least 7, so that an MTA's retry is still recognized.",
    )
    audit_days: float = Field(1830, ge=7, description="Days that the audit log is kept.")


class AlertSettings(Section):
    holds: int = Field(
        20, ge=0, description="Fewest holds within an hour that count as a surge; 0 turns this alert off."
    )
    deferrals: int = Field(
        20, ge=0, description="Fewest deferrals within an hour that count as a surge; 0 turns this alert off."
    )
    hold_share: float = Field(
        0.1, ge=0, le=1, description="Holds are a surge only if they are also this share of the hour's mail."
    )
    quiet_hours: float = Field(6, gt=0, description="Hours before the same alert is sent again.")
