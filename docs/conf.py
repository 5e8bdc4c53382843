"""Sphinx's settings. `make docs` builds the site from the repository's root, so that links work here and there."""

project = "mines-env"
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/*.rst", "docs/api/*.rst", "notebooks/*.ipynb"]
# Sphinx walks every folder that is not excluded, and Wine's environment has a link to the whole disk.
exclude_patterns = [".*", "build"]
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_extra_path = ["site"]  # Its index leads from the site's root to `root_doc`.
html_show_copyright = False
default_role = "code"
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # The notebooks are committed with their outputs, and the tests run them.

autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_inherit_docstrings = False


def _skip_bare_fields(app, what, name, member, skip, options):
    """A named tuple describes its fields under "Attributes". Python's own line for each says nothing."""
    return True if (member.__doc__ or "").startswith("Alias for field number") else None


def setup(app):
    app.connect("autodoc-skip-member", _skip_bare_fields)
