"""Whether holds or deferrals are running far above what a healthy gateway sees."""

from dataclasses import dataclass

from sekisho.store import traffic
from sekisho.store.site import Site


@dataclass(frozen=True, slots=True)
class Surge:
    kind: str
    en: str
    ja: str


def surges(site: Site, now: float) -> list[Surge]:
    limits = site.settings.alerts
    hour = traffic.totals(site, now - 3600)
    held, deferred = hour["held"] - hour["delayed"], hour["deferred"]
    messages = max(hour["messages"], held)
    found = []
    if 0 < limits.holds <= held and held >= limits.hold_share * messages:
        found.append(
            Surge(
                "holds",
                f"{held} of {messages} messages were held in about the last hour. See why: sekisho held list",
                f"直近の約1時間で、{messages}通のうち{held}通を保留しました。理由の確認: sekisho held list",
            )
        )
    if 0 < limits.deferrals <= deferred:
        found.append(
            Surge(
                "deferrals",
                f"Mail was deferred {deferred} times in about the last hour. The gateway's log says why.",
                f"直近の約1時間で、メールの受け取りを{deferred}回延期しました。原因はゲートウェイのログにあります。",
            )
        )
    return found
