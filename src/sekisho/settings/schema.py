"""Everything that sekisho.yaml may say."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from sekisho.settings.cascade import CascadeSettings
from sekisho.settings.detection import DetectionSettings, TrainingSettings
from sekisho.settings.gateway import GatewaySettings
from sekisho.settings.notices import NoticeSettings
from sekisho.settings.operation import AlertSettings, HoldSettings, RetentionSettings
from sekisho.settings.policy import PolicySettings
from sekisho.settings.reading import ReadingSettings
from sekisho.settings.review import ReviewSettings
from sekisho.settings.section import Address, Domain, DomainOrAddress, Section
from sekisho.settings.spam import SpamSettings
from sekisho.settings.web import WebSettings


class Settings(Section):
    domains: tuple[Domain, ...] = Field(
        min_length=1, description="Your own mail domains. Their subdomains are internal too."
    )
    language: Literal["en", "ja"] = Field("en", description="The language of reasons, notices and pages.")
    mode: Literal["enforce", "monitor"] = Field(
        "enforce", description="In monitor mode, what would have been held is recorded and delivered."
    )
    detector: Literal["combined", "cascade"] = Field(
        "combined",
        description="combined weighs content, history and context; cascade is content alone.",
    )
    organizations: dict[str, tuple[DomainOrAddress, ...]] = Field(
        {},
        description="Domains and addresses that count as one organization, under a name of your choice.",
        examples=[{"Alpha Group": ["alpha.example", "alpha-logistics.example", "alpha.ceo@gmail.com"]}],
    )
    consumer_domains: tuple[Domain, ...] = Field(
        (),
        description="Domains, beside the built-in ones, at which each address is an organization of its own.",
        examples=[["mail.provider.example"]],
    )
    administrator: Address | None = Field(
        None,
        description="Who gets alerts, and holds with no sender to ask. "
        "Default: postmaster at the first of your domains.",
        examples=["mail-admin@example.co.jp"],
    )
    database: str | None = Field(
        None,
        description="A PostgreSQL URL, for several gateways that share one site. "
        "By default, SQLite in the home folder.",
        examples=["postgresql://sekisho@db.example.co.jp/sekisho"],
    )
    gateway: GatewaySettings = Field(default_factory=GatewaySettings, description="Listeners, relay, limits.")
    cascade: CascadeSettings = Field(default_factory=CascadeSettings, description="The content classifiers.")
    policy: PolicySettings = Field(default_factory=PolicySettings, description="Keywords, rules, approvers.")
    notices: NoticeSettings = Field(default_factory=NoticeSettings, description="Mail about holds.")
    reading: ReadingSettings = Field(default_factory=ReadingSettings, description="How mail is read.")
    review: ReviewSettings = Field(default_factory=ReviewSettings, description="Document review.")
    web: WebSettings = Field(default_factory=WebSettings, description="The confirmation page and console.")
    spam: SpamSettings = Field(default_factory=SpamSettings, description="Spam rules; off until enabled.")
    detection: DetectionSettings = Field(
        default_factory=DetectionSettings, description="The budget of holds."
    )
    training: TrainingSettings = Field(
        default_factory=TrainingSettings, description="When and from what it learns."
    )
    holds: HoldSettings = Field(default_factory=HoldSettings, description="How holds wait.")
    retention: RetentionSettings = Field(default_factory=RetentionSettings, description="What is kept.")
    alerts: AlertSettings = Field(default_factory=AlertSettings, description="When a surge is reported.")

    @property
    def administrator_address(self) -> str:
        return self.administrator or f"postmaster@{self.domains[0]}"

    @field_validator("database")
    @classmethod
    def _postgresql_only(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("postgresql://", "postgres://")):
            raise ValueError("write a URL like postgresql://USER@HOST/DATABASE, or leave it out for SQLite")
        return url

    @model_validator(mode="after")
    def _one_organization_each(self) -> Self:
        owners: dict[str, str] = {}
        for name, members in self.organizations.items():
            if name.casefold() == "internal":
                raise ValueError("organizations: the name 'internal' is taken; list your own under domains")
            for member in members:
                if owners.setdefault(member, name) != name:
                    raise ValueError(
                        f"organizations: {member} is in both {owners[member]!r} and {name!r}; keep it in one"
                    )
        return self
