"""A notebook that has been run, as one page of HTML that needs no kernel and no network."""

import re
from collections.abc import Mapping
from importlib.resources import files

from markupsafe import Markup
from mistune import create_markdown
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from simlib.views.svg import Child, tag
from simlib.views.theme import css

STAMP = '<meta name="generator" content="a2a-lab export">'
INDEX = "index.html"
_NOTICE = (
    "This copy was run beforehand. Predictions, replays, hints and solutions work here. "
    "Running code, moving sliders and clicking faults into a run need JupyterLab."
)
_markdown = create_markdown(escape=False, plugins=["table"])


def title_of(notebook: NotebookNode) -> str:
    return str(notebook.cells[0].source.splitlines()[0].lstrip("# "))


def lesson_page(notebook: NotebookNode, titles: Mapping[str, str]) -> str:
    """`titles` has the other pages of the export, by file name; links to their notebooks lead to them."""
    cells = (_prose(cell.source, titles) if cell.cell_type == "markdown" else _code(cell) for cell in notebook.cells)
    return _page(title_of(notebook), tag("nav", tag("a", "All lessons", href=INDEX), " · ", _NOTICE), cells)


def index_page(titles: Mapping[str, str]) -> str:
    links = (tag("li", tag("a", title, href=name)) for name, title in titles.items())
    return _page("A2A Recovery Lab", tag("h1", "A2A Recovery Lab: the lessons"), tag("p", _NOTICE), tag("ul", links))


def _page(title: str, *body: Child) -> str:
    sheet = css() + Markup(files("simlib.workshop").joinpath("pages.css").read_text("utf-8"))
    head = Markup(f'<meta charset="utf-8">{STAMP}<meta name="viewport" content="width=device-width">')
    page = tag("head", head, tag("title", title), tag("style", sheet)), tag("body", tag("main", body), class_="a2a")
    return f"<!doctype html>\n{tag('html', page, lang='en')}\n"


def _prose(source: str, titles: Mapping[str, str]) -> Markup:
    def relink(link: re.Match[str]) -> str:
        return f"[{link[1]}]({link[2]}.html)" if f"{link[2]}.html" in titles else f"{link[1]} (in JupyterLab)"

    linked = re.sub(r"\[([^\]]+)\]\((\w+)\.ipynb\)", relink, source)
    return tag("section", Markup(_markdown(linked)), class_="prose")


def _code(cell: NotebookNode) -> Markup:
    source = Markup(highlight(cell.source, PythonLexer(), HtmlFormatter(nowrap=True)))
    outputs = (tag("div", _output(output), class_="output") for output in cell.get("outputs", ()))
    return tag("section", tag("pre", source, class_="source"), outputs)


def _output(output: NotebookNode) -> Child:
    data = output.get("data", {})
    for kind in ("text/html", "image/svg+xml"):
        if kind in data:
            return Markup(data[kind])
    if "image/png" in data:
        return tag("img", src=f"data:image/png;base64,{data['image/png']}", alt=data.get("text/plain", ""))
    return tag("pre", data.get("text/plain") or output.get("text", ""))
