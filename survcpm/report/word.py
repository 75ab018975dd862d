"""The report as a Word file, with tables that can be edited and captions that renumber."""

import datetime
import io
from collections.abc import Sequence
from typing import Any

from survcpm.errors import DataError
from survcpm.report.document import Document, Figure, Row, Table, printable
from survcpm.report.figures import WIDTH, to_png

try:
    import docx
    from docx.enum.style import WD_STYLE_TYPE
    from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import Inches, Mm, Pt, RGBColor
except ImportError:
    raise DataError("A Word file needs python-docx: pip install 'survcpm[word]'.") from None

_LABEL_SHARE = 0.27
# A table with more rows than this may break across pages.
_KEPT_ROWS = 35
# Each style's size, and the space before and after it, in points.
_STYLES = {
    "Normal": (10, 0, 5),
    "Title": (18, 0, 4),
    "Heading 1": (13, 16, 2),
    "Caption": (10, 10, 4),
    "Table Text": (8.5, 1, 1),
    "Table Note": (8, 4, 8),
}


def render_word(document: Document) -> bytes:
    file = _blank_file(printable(document.title))
    _paragraph(file, document.title, "Title")
    for line in (document.subtitle, *document.summary, *document.remarks):
        _paragraph(file, line)
    for section in document.sections:
        _paragraph(file, section.title, "Heading 1")
        for item in section.items:
            _caption(file, document.number(item), item.title)
            if isinstance(item, Table):
                _add_panels(file, item, document.number(item))
            else:
                _add_figure(file, item)
    _paragraph(file, "Methods", "Heading 1")
    for topic, text in document.methods.items():
        paragraph = file.add_paragraph()
        paragraph.add_run(f"{topic}. ").bold = True
        paragraph.add_run(printable(text))
    _paragraph(file, "Software, input and options", "Heading 1")
    for name, value in document.record.items():
        shape = _paragraph(file, f"{name}\t{value}", "Table Text").paragraph_format
        shape.left_indent, shape.first_line_indent = Inches(1.2), Inches(-1.2)
        shape.tab_stops.add_tab_stop(Inches(1.2))
    content = io.BytesIO()
    file.save(content)
    return content.getvalue()


def _blank_file(title: str) -> Any:
    file: Any = docx.Document()
    properties = file.core_properties
    properties.title, properties.author, properties.comments = title[:255], "", ""
    properties.created = properties.modified = datetime.datetime.now(datetime.UTC)
    page = file.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = (Mm(210) - Inches(WIDTH)) // 2
    page.top_margin = page.bottom_margin = Mm(20)
    for name, (size, before, after) in _STYLES.items():
        if name not in file.styles:
            file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = file.styles["Normal"]
        font, shape = file.styles[name].font, file.styles[name].paragraph_format
        font.name, font.size, font.color.rgb = "Arial", Pt(size), RGBColor(0, 0, 0)
        # A theme's font would outrank the named one.
        for theme in ("w:asciiTheme", "w:hAnsiTheme"):
            file.styles[name].element.rPr.rFonts.attrib.pop(qn(theme), None)
        shape.space_before, shape.space_after, shape.line_spacing = Pt(before), Pt(after), 1.0
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    footer.add_run("Page ")
    _add_field(footer, "PAGE", "1")
    return file


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})


def _add_field(paragraph: Any, instruction: str, shown: str) -> None:
    field = _element("fldSimple", instr=instruction)
    field.append(paragraph.add_run(shown).element)
    paragraph._element.append(field)


def _paragraph(file: Any, text: str, style: str | None = None) -> Any:
    return file.add_paragraph(printable(text), style)


def _caption(file: Any, number: str, title: str) -> None:
    kind, count = number.split()
    caption = _paragraph(file, f"{kind} ", "Caption")
    _add_field(caption, f"SEQ {kind} \\* ARABIC", count)
    caption.add_run(printable(f". {title}"))
    caption.paragraph_format.keep_with_next = True


def _add_figure(file: Any, figure: Figure) -> None:
    paragraph = file.add_paragraph()
    picture = paragraph.add_run().add_picture(io.BytesIO(to_png(figure)), width=Inches(WIDTH))
    picture._inline.attrib.update({"distL": "0", "distR": "0"})
    picture._inline.docPr.set("descr", printable(figure.title))
    paragraph.paragraph_format.keep_with_next = True
    _paragraph(file, " ".join(figure.notes), "Table Note")


def _add_panels(file: Any, table: Table, number: str) -> None:
    for place, (header, rows) in enumerate(table.panels()):
        if place:
            _paragraph(
                file, f"{number}, continued", "Caption"
            ).paragraph_format.keep_with_next = True
        _add_table(file, header, rows)
    _paragraph(file, " ".join(table.footnotes()), "Table Note")


def _add_table(file: Any, header: Sequence[str], rows: Sequence[tuple[Row, list[str]]]) -> None:
    grid = file.add_table(0, len(header) + 1)
    grid.autofit = False
    for place, column in enumerate(grid.columns):
        column.width = Inches(WIDTH * ((1 - _LABEL_SHARE) / len(header) if place else _LABEL_SHARE))
    style_id = file.styles["Table Text"].style_id
    for place, (row, texts) in enumerate([(Row(""), list(header)), *rows]):
        line = grid.add_row()
        cells, properties = line.cells, line._tr.get_or_add_trPr()
        properties.append(_element("cantSplit"))
        if not place:
            properties.append(_element("tblHeader"))
        elif len(row.cells) <= 1:
            cells = [*cells[: len(row.cells)], cells[len(row.cells)].merge(cells[-1])]
        edges = ["top", "bottom"] if not place else ["bottom"] * (place == len(rows))
        for column, (cell, text) in enumerate(zip(cells, [row.label, *texts, ""], strict=False)):
            paragraph = cell.paragraphs[0]
            paragraph._element.style = style_id  # Setting it by name searches every style.
            bold = not place or (row.is_heading and not column)
            paragraph.add_run(printable(text)).bold = bold or None
            shape = paragraph.paragraph_format
            shape.keep_with_next = len(rows) <= _KEPT_ROWS or row.is_heading
            if column:
                shape.alignment = WD_ALIGN_PARAGRAPH.CENTER
            else:
                shape.left_indent = Pt(9 * row.indent)
            _rule(cell, edges)
            if not place:
                cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM


def _rule(cell: Any, edges: list[str]) -> None:
    if edges:
        borders = _element("tcBorders")
        borders.extend(_element(edge, val="single", sz="8", color="000000") for edge in edges)
        cell._tc.get_or_add_tcPr().append(borders)
