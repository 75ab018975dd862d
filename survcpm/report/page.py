"""The report as one HTML page."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from survcpm.report.document import Document, Table, printable
from survcpm.report.figures import to_svg


def page_environment(*packages: str) -> Environment:
    """Templates that escape all text. They are found in `packages`, and then beside this file."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(name, "") for name in (*packages, "survcpm.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_page(document: Document) -> str:
    environment = page_environment()
    environment.tests["table"] = lambda item: isinstance(item, Table)
    # Matplotlib escapes the labels in what it writes.
    environment.filters["svg"] = lambda figure: Markup(to_svg(figure))
    return printable(environment.get_template("page.html.j2").render(document=document))
