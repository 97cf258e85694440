import io
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from readable_models import CAPITAL, QUICK, REGION, model_of, policies
from rich.console import Console

from featwright import ReadableRegressor
from featwright.report.terminal import print_model, print_plan


def text_of(html, section):
    part = re.search(rf'<section id="{section}".*?</section>', html, re.S)[0]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", part.replace("<wbr>", ""))).split())


def printed(show, subject):
    console = Console(file=io.StringIO(), width=200)
    show(subject, console)
    return console.file.getvalue()


def test_the_page_gives_the_models_own_figures():
    model = model_of("bad")
    html, price = model.report(points=500, odds=10).html, model.validation_
    assert f"between {price.low:.1%} and {price.high:.1%}" in text_of(html, "verdict")
    assert "log-odds that bad is True" in text_of(html, "equation")
    terms = text_of(html, "terms")
    for node in model.effects_.query("term == 'age'").itertuples():
        label = "blank" if node.kind == "blank" else f"{node.value:g}"
        assert f"{label} {node.effect:+.3f} {node.low:+.3f} to {node.high:+.3f}" in terms
    assert re.search(r"highest at 202\d-\d\d-\d\d", terms)
    assert "highest for no" in terms and f"highest for {CAPITAL}" in terms
    assert "0 reference" in terms
    card, shown = model.scorecard(points=500, odds=10), text_of(html, "scorecard")
    assert f"Base: {card['points'][0]} points" in shown and "500 means odds of 10 to 1" in shown
    assert "The higher the score, the likelier that bad is False" in shown
    assert all(f"{b.band} {b.points:+d}" in shown for b in card[1:].itertuples() if b.points)
    assert f"{model.calibration_['observed'].iloc[-1]:.1%}" in text_of(html, "calibration")
    assert "As age rises, the probability that bad is True never rises" in text_of(html, "monotone")
    assert f"{model.proxies_['auc'][0]:.2f}" in text_of(html, "protected")
    assert "Nobody" not in html and "<b>region" not in html and "<i>the" not in html


def test_effects_are_factors_under_a_log_link():
    model = model_of("claims")
    factor = np.exp(model.effects_.set_index("value")["effect"][CAPITAL])
    for text in (unescape(model._repr_html_()), printed(print_model, model.result_)):
        assert f"×{factor:.3f}" in text
        assert "claims for each unit of years" in text


def test_the_terminal_shows_a_scorecards_bands():
    model = model_of("bad")
    first = model.scorecard().query("term == 'age'").iloc[0]
    text = printed(print_plan, model.scorecard_plan())
    assert f"{first['band']}: {first['points']:+d};" in text
    assert "A scorecard of 4 terms" in text and REGION in text


@pytest.mark.parametrize("scale", [0, 1e9, 1e-9])
def test_a_model_with_no_term_or_in_any_unit_has_a_page(scale):
    rng, X = np.random.default_rng(0), policies(200)[0][["noise"]]
    y = pd.Series(scale * (X["noise"] + rng.normal(0, 0.1, 200)) if scale else rng.normal(size=200))
    X = np.exp(3 * X) * (scale or 1)
    model = ReadableRegressor(1, link="identity", validate=False, **QUICK).fit(X, y)
    html = model.report().html
    assert "not validated" in text_of(html, "verdict")
    assert ("compressed scale" in html) == bool(scale) == bool(len(model.terms_))
