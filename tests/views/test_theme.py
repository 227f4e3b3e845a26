from xml.etree import ElementTree

import pytest

from simlib.views import svg, theme
from tests.browser import text_faults

AWKWARD = '<script>alert("x")</script> & var(--a2a-ink)'


def contrast(one, other):
    def luminance(colour):
        channels = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    dim, bright = sorted([luminance(one), luminance(other)])
    return (bright + 0.05) / (dim + 0.05)


@pytest.mark.parametrize("cue", ["colour", "sign", "meaning"])
def test_each_cue_alone_tells_the_outcomes_apart(cue):
    assert len({getattr(look, cue) for look in theme.OUTCOMES.values()}) == 6


@pytest.mark.parametrize("palette", theme.PALETTES.values())
def test_text_is_readable_on_its_background(palette):
    pairs = [
        (palette[ink], palette[paper]) for ink in ("ink", "muted", "accent", "alarm") for paper in ("paper", "panel")
    ]
    pairs += [(look.sign_colour, look.colour) for look in theme.OUTCOMES.values()]
    assert min(contrast(*pair) for pair in pairs) >= 4.5


def test_a_saved_picture_is_valid_xml_in_which_text_stays_text():
    drawing = svg.picture(90, 20, svg.text(0, 15, AWKWARD + "\x00", fill="var(--a2a-alarm)"), label='"><b>')
    root = ElementTree.fromstring(theme.standalone(drawing, theme="dark"))
    style, paper, label = root
    assert root.get("aria-label") == '"><b>'
    assert label.text == AWKWARD + "\ufffd"
    assert (paper.get("fill"), label.get("fill")) == (theme.PALETTES["dark"]["paper"], theme.PALETTES["dark"]["alarm"])
    assert "var(" not in style.text


def test_long_words_are_wrapped_or_cut_to_fit():
    lines = svg.wrap("a reply that was lost " + "W" * 40, 80)
    assert lines[0] == "a reply that"
    assert lines[-1].endswith("…")
    assert max(map(svg.text_width, lines)) <= 80


def test_widths_are_not_underestimated(page):
    samples = ["read-before-resend", "INPUT_REQUIRED 1,000", "SendMessage (m1) → 409", "15.0% of WORKING"]
    page.set_content(
        f"<style>{theme.css()}</style>" + str(svg.picture(500, 99, [svg.text(0, 20, s) for s in samples], label=""))
    )
    drawn = page.locator("text").evaluate_all("labels => labels.map(label => label.getComputedTextLength())")
    for sample, width in zip(samples, drawn, strict=True):
        assert width <= svg.text_width(sample) <= 1.2 * width


def test_the_label_check_finds_each_kind_of_fault(page):
    labels = [
        svg.text(0, 15, "one"),
        svg.text(9, 18, "two"),
        svg.text(85, 40, "three"),
        svg.text(0, 60, "four", font_size=9),
    ]
    page.set_content(f"<style>{theme.css()}</style>" + str(svg.picture(100, 70, labels, label="")))
    assert text_faults(page.locator("body")) == ["overlap: one | two", "cut off: three", "too small: four"]


def test_colours_follow_the_theme_of_jupyterlab(notebook):
    page = notebook.run(
        "from IPython.display import HTML\nfrom simlib.views import theme\n"
        "HTML(f'<style>{theme.css()}</style>{theme.legend()}')"
    )
    ink = "legend => getComputedStyle(legend).getPropertyValue('--a2a-ink')"
    assert page.locator(".a2a-legend").evaluate(ink) == theme.PALETTES["light"]["ink"]
    notebook.theme("dark")
    assert page.locator(".a2a-legend").evaluate(ink) == theme.PALETTES["dark"]["ink"]
    assert notebook.python("print(len(theme.OUTCOMES))") == str(page.locator(".a2a-legend li").count())
