"""The page of examples/web, as `./dev verify platforms web` builds it."""

import base64
import json
import os
import re
import subprocess
import time

import pytest
from browser import Browser

PAGE = os.environ.get("TANDEM_PAGE")
pytestmark = [pytest.mark.long, pytest.mark.skipif(not PAGE, reason="TANDEM_PAGE names no page")]

FILE = """fetch(document.getElementById("download").href).then((reply) => reply.bytes())
    .then((bytes) => btoa(String.fromCharCode(...bytes)))"""


def score_when_done(browser, began):
    while browser.evaluate("document.getElementById('download').hidden"):
        assert time.monotonic() - began < 60, "the page never finished"
        time.sleep(0.05)
    said = browser.evaluate("document.getElementById('result').textContent")
    print(f"{time.monotonic() - began:.1f} s: {said}")
    return float(re.search(r"is ([\d.]+)\.$", said)[1])


def test_the_page_learns_cartpole_and_its_policy_plays_as_well_here(tmp_path):
    with Browser() as browser:
        began = time.monotonic()
        [request] = browser.open(PAGE, 800)
        assert request["request"]["url"].endswith("/cartpole.js")
        pictures = {browser.evaluate("document.getElementById('cart').toDataURL()")}
        scores = [score_when_done(browser, began)]
        pictures.add(browser.evaluate("document.getElementById('cart').toDataURL()"))
        assert len(pictures) == 2
        assert browser.evaluate("document.getElementById('curve').points.length") > 100
        (tmp_path / "policy.safetensors").write_bytes(base64.b64decode(browser.evaluate(FILE)))
        for _ in range(4):
            browser.evaluate("document.getElementById('again').click()")
            scores.append(score_when_done(browser, time.monotonic()))
    assert sum(score >= 475 for score in scores) >= 4

    words = ["eval", tmp_path / "policy.safetensors", "--env", "CartPole-v1", "--episodes", "100"]
    here = json.loads(subprocess.check_output([os.environ["TANDEM"], *words, "--json"]))
    assert here["mean_return"] == pytest.approx(scores[0], abs=5)
