"""PDF, through PDFium, which is not thread-safe: only the child process calls this."""

import ctypes
from typing import Any

from sekisho.mail.formats.pieces import Blocked, Budget, Member, Pieces
from sekisho.mail.message import Obstacle

_FEW_CHARACTERS = 40  # a page number and a date, as scanners stamp them


def read_pdf(file: Member, budget: Budget) -> Pieces:
    import pypdfium2 as pdfium

    try:
        document = pdfium.PdfDocument(file.data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Blocked(Obstacle.ENCRYPTED, "a PDF with a password") from None
        raise
    with document:
        pictures, blank_picture, drawn, characters = 0, False, False, 0
        for number in range(len(document)):
            page = document[number]
            if notes := list(_annotations(page, budget)):
                yield from notes
                # Stamps and form fields draw their text themselves. Flattening moves it into the page.
                pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
                page.close()
                page = document[number]
            text = page.get_textpage().get_text_range(errors="replace").strip()
            yield text.replace("\ufffe", "-\n").replace("\x02", "-\n")  # PDFium's marks for a hyphenated word
            characters += len(text)
            if len(text) < _FEW_CHARACTERS:
                drawn = drawn or pdfium.raw.FPDFPage_CountObjects(page) > 0
                if _is_picture(page):
                    pictures += 1
                    blank_picture = blank_picture or not text
            page.close()
        if blank_picture or pictures * 2 > len(document) or (drawn and not characters):
            yield Blocked(Obstacle.SCAN, "pages without text")
        yield from (document.get_metadata_value(key) for key in ("Title", "Subject", "Keywords"))
        for number in range(document.count_attachments()):
            yield _member(document.get_attachment(number), budget)


def _member(attachment: Any, budget: Budget) -> Member:
    budget.count_part()
    data = bytes(attachment.get_data())
    budget.reserve(len(data))
    return Member(attachment.get_name(), data)


def _annotations(page: Any, budget: Budget) -> Pieces:
    """The comment, the value and the file of each annotation other than a link."""
    from pypdfium2 import PdfAttachment, raw

    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        if raw.FPDFAnnot_GetSubtype(annotation) != raw.FPDF_ANNOT_LINK:
            for key in (b"Contents", b"V"):
                size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
                buffer = (ctypes.c_ushort * (size // 2))()
                raw.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
                yield bytes(buffer)[:-2].decode("utf-16-le", "replace")
            if file := raw.FPDFAnnot_GetFileAttachment(annotation):
                yield _member(PdfAttachment(file, page.pdf), budget)
        raw.FPDFPage_CloseAnnot(annotation)


def _is_picture(page: Any) -> bool:
    """Whether pictures cover half of the page. Scanners often store a page in strips."""
    from pypdfium2 import raw

    boxes = (picture.get_bounds() for picture in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area * 2 > page.get_width() * page.get_height())
