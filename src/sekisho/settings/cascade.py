"""Settings of the content classifiers."""

from typing import Literal

from pydantic import Field

from sekisho.settings.section import Section


class CascadeSettings(Section):
    thresholds: Literal["site", "paper"] = Field(
        "site",
        description="For detector: cascade. site sets the thresholds from your recent mail; "
        "paper cuts at even odds, which holds much correct mail.",
    )
    hold_percent: float = Field(
        1.0,
        gt=0,
        le=50,
        description="With site thresholds, the share of real external messages that the cascade may refuse.",
    )
    min_messages: int = Field(
        10, ge=1, description="Organizations with fewer messages than this share one classifier, omega."
    )
    class_cap: int = Field(
        2000, ge=1, description="The most messages that one class learns in one training cycle."
    )
    exclude_mistakes: bool = Field(
        True, description="Do not learn past mail that the classifiers take for a mistake, unless approved."
    )
    max_megabytes: int = Field(
        300, ge=4, le=4000, description="The size at which the classifiers' tables stop growing and forget."
    )
