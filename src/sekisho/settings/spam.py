"""Spam rules: how they are learned, and what the gateway does with them."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from sekisho.settings.section import Section


class SpamSettings(Section):
    mark_inbound: bool = Field(False, description="Add an X-Sekisho-Spam header to inbound mail.")
    hold_outbound: bool = Field(False, description="Hold outbound spam for an administrator.")
    max_wanted_loss: float | None = Field(
        None,
        gt=0,
        le=0.5,
        description="The share of wanted mail that may be marked as spam; it needs no new training. "
        "Default: 0.008, reached with 250 wanted examples; a single tree follows its leaves.",
        examples=[0.001],
    )
    max_false_holds: float = Field(
        0.001, gt=0, le=0.5, description="The share of good outbound mail that may be held as spam."
    )
    spam_folders: tuple[Path, ...] = Field(
        (),
        description="Spam to learn from each night. A relative path starts in the home folder.",
        examples=[["/var/mail/examples/spam"]],
    )
    ham_folders: tuple[Path, ...] = Field(
        (), description="Wanted mail to learn from each night.", examples=[["/var/mail/examples/ham"]]
    )
    method: Literal["vote", "tree"] = Field(
        "vote", description="vote is several trees and weighted words; tree is one tree alone."
    )
    index_size: int = Field(
        6, ge=2, le=6, description="The most groups into which a tree may sort the six symbols."
    )
    pattern_length: int = Field(7, ge=1, le=16, description="The most words that one pattern spans.")
    seed: int = Field(0, ge=0, description="The same seed and the same examples give the same rules.")

    @model_validator(mode="after")
    def _both_classes(self) -> Self:
        if bool(self.spam_folders) != bool(self.ham_folders):
            raise ValueError("give both spam_folders and ham_folders, or neither")
        return self
