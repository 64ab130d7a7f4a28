"""How much real mail the detector may stop, and how it is trained."""

from pydantic import Field, field_validator

from sekisho.settings.section import Address, Section


class DetectionSettings(Section):
    hold_percent: float = Field(
        1, ge=0, le=20, description="The share of correct external messages that may be held, in percent."
    )
    flag_percent: float = Field(
        3, ge=0, le=50, description="The next share, in percent, which is delivered and recorded."
    )
    robots: tuple[Address, ...] = Field(
        (),
        description="Senders that are programs, beside those recognized. They have a budget of their own.",
        examples=[["billing@example.co.jp"]],
    )


class TrainingSettings(Section):
    at: str = Field("02:30", description="The local time, as HH:MM, at which `serve` trains each night.")
    archives: tuple[str, ...] = Field(
        (),
        description="Sent mail that each training reads anew. A relative path starts at the home.",
        examples=[["/var/mail-archive/sent"]],
    )
    keep_days: int = Field(
        1100,
        ge=30,
        description="Days that the excerpt of a learned message is kept, counted back from the newest one.",
    )
    processes: int = Field(0, ge=0, description="Processes that import and train; 0 is one for each core.")
    dask: str | None = Field(
        None,
        description="The address of a Dask scheduler whose workers import and train. They are sent mail.",
        examples=["tls://scheduler.example.co.jp:8786"],
    )

    @field_validator("at")
    @classmethod
    def _time_of_day(cls, text: str) -> str:
        hour, _, minute = text.strip().replace("：", ":").partition(":")
        if not (hour.isdecimal() and minute.isdecimal() and int(hour) < 24 and int(minute) < 60):
            raise ValueError(f"{text!r} is not a time of day; write it like 02:30")
        return f"{int(hour):02}:{int(minute):02}"
