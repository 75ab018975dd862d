"""Settings for the site that `make docs` builds."""

import survcpm

project = "survcpm"
release = survcpm.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]

myst_heading_anchors = 3
# A backtick in a docstring marks code, as it does in the guides.
default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False

html_theme = "furo"
html_title = f"survcpm {release}"
html_show_copyright = False
