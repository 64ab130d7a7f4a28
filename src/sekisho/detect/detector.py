"""The live model of a site, as the judge uses it."""

from threading import Lock
from typing import TYPE_CHECKING

from sekisho.detect.progress import MODEL
from sekisho.detect.record import condense, sender_of
from sekisho.detect.verdict import Assessment
from sekisho.mail.envelope import Envelope
from sekisho.mail.message import Message
from sekisho.store import models
from sekisho.store.site import Site

if TYPE_CHECKING:
    from sekisho.detect.assessor import Assessor


class Detector:
    """Threads may share it. The model is loaded when first needed, so internal mail never waits for it."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._version = models.current_version(site, MODEL)
        self._assessor: Assessor | None = None
        self._loading = Lock()  # so that a slow load of the old model cannot undo a refresh

    def refresh(self) -> None:
        version = models.current_version(self._site, MODEL)
        if version != self._version:
            fresh = None
            try:
                fresh = self._assessor and self._load()  # meanwhile, the old model goes on judging
            finally:
                with self._loading:
                    self._version, self._assessor = version, fresh

    def assess(self, envelope: Envelope, message: Message) -> dict[str, Assessment]:
        """By canonical address, for the external recipients."""
        assessor = self._loaded()
        return assessor.assess(condense(envelope, message)) if assessor else {}

    def knows(self, sender: str, recipient: str) -> bool:
        """Whether this sender has written to this address before."""
        assessor = self._loaded()
        return assessor is not None and assessor.knows(sender_of(sender), recipient)

    def _loaded(self) -> "Assessor | None":
        with self._loading:
            if self._assessor is None and self._version is not None:
                self._assessor = self._load()
            return self._assessor

    def _load(self) -> "Assessor | None":
        # Imported here because it starts numba, which a site with no model does not need.
        from sekisho.detect.assessor import Assessor
        from sekisho.detect.model import Model

        stored, settings = models.load(self._site, MODEL), self._site.settings
        return Assessor(Model.from_stored(stored, settings), settings) if stored else None
