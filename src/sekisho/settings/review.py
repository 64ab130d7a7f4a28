"""Settings of document review."""

from pydantic import Field

from sekisho.settings.section import Section


class ReviewSettings(Section):
    claim_minutes: int = Field(
        120, ge=1, description="How long a document that one reviewer was given is kept from the others."
    )
    target_recall: float = Field(
        0.8, gt=0, lt=1, description="The recall that `review sample` sizes its sample to be able to show."
    )
