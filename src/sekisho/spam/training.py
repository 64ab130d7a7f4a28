"""The site's spam rules: one set that reads the header and one that does not, published together."""

from collections.abc import Sequence
from dataclasses import dataclass

from sekisho.errors import SekishoError
from sekisho.learn.bonsai_patterns import Array
from sekisho.mail.limits import Limits
from sekisho.settings.spam import SpamSettings
from sekisho.spam.examples import Examples, read_examples
from sekisho.spam.rules import Rules
from sekisho.store import models
from sekisho.store.leases import lease
from sekisho.store.site import Site

MODEL = "spam"
_PARTS = {True: "message", False: "text"}


@dataclass(frozen=True, slots=True)
class Training:
    version: int
    examples: Examples
    with_headers: Rules
    without_headers: Rules


def site_examples(site: Site, spam: Sequence[str] = (), ham: Sequence[str] = ()) -> Examples:
    """From the given paths or, with none, from the configured folders."""
    if not spam and not ham:
        settings = site.settings.spam
        spam, ham = (
            [str(site.home / folder.expanduser()) for folder in folders]
            for folders in (settings.spam_folders, settings.ham_folders)
        )
    return read_examples(spam, ham, Limits.of_site(site.settings))


def train(site: Site, settings: SpamSettings, spam: Sequence[str] = (), ham: Sequence[str] = ()) -> Training:
    """Replaces the rules. If it raises, the old ones are still in place."""
    with lease(site, "spam training"):
        examples = site_examples(site, spam, ham)
        learned = {headers: Rules.learn(examples.spam, examples.ham, settings, headers) for headers in _PARTS}
        arrays: dict[str, Array] = {}
        meta = {}
        for headers, part in _PARTS.items():
            own, meta[part] = learned[headers].to_arrays()
            arrays |= {f"{part}.{name}": array for name, array in own.items()}
        return Training(models.publish(site, MODEL, arrays, meta), examples, learned[True], learned[False])


def load_rules(site: Site, headers: bool) -> Rules:
    model = models.load(site, MODEL)
    if model is None:
        raise SekishoError("there are no spam rules yet; run: sekisho spam train --spam PATH --ham PATH")
    part = _PARTS[headers]
    own = {key.split(".")[1]: array for key, array in model.arrays.items() if key.startswith(f"{part}.")}
    return Rules.from_arrays(own, model.meta[part])
