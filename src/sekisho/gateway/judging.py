"""The judge as every front end uses it."""

from sekisho.detect.judge import Judge
from sekisho.gateway.spam import OutboundCheck
from sekisho.store.site import Site


def site_judge(site: Site, batch: bool = False) -> Judge:
    """Detection and the spam rules know nothing of each other, so they are joined here."""
    return Judge(site, [OutboundCheck(site)], batch)
