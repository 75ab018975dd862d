"""The report as one HTML page."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from survcpm.report.document import Document, Table, printable
from survcpm.report.figures import to_svg


def render_page(document: Document) -> str:
    environment = Environment(
        loader=PackageLoader("survcpm.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["table"] = lambda item: isinstance(item, Table)
    # Matplotlib escapes the labels in what it writes.
    environment.filters["svg"] = lambda figure: Markup(to_svg(figure))
    return printable(environment.get_template("page.html.j2").render(document=document))
