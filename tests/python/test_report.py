from pathlib import Path

import numpy as np
import pytest
from browser import Browser

pytestmark = pytest.mark.long
TASKS = [
    "CartPole-v1",
    "Pendulum-v1",
    "Acrobot-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
    "Recall-v0",
    "Dispatch-v0",
    "Catch-v0",
]


@pytest.fixture
def browser():
    with Browser() as opened:
        yield opened


def check_renders(browser, page):
    assert Path(page).stat().st_size < 2_000_000
    for width in (360, 1400):
        assert browser.open(page, width) == []
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        assert browser.evaluate("document.querySelectorAll('svg path').length") >= 4


def test_the_browser_notices_an_error_and_a_request(browser, tmp_path):
    for body, sign in (
        ("<script>missing()</script>", "exceptionDetails"),
        ("<img src=a.png>", "request"),
    ):
        (tmp_path / "page.html").write_text(body)
        assert any(sign in event for event in browser.open(tmp_path / "page.html", 400))


def test_every_bundled_task_is_animated(tandem, browser):
    for task in TASKS:
        tandem.train(
            algorithm="ppo",
            env=task,
            steps=2100,
            evaluation={"episodes": 1, "final_episodes": 2},
            out=f"runs/{task}",
        )
    check_renders(browser, "runs/Catch-v0/report.html")
    tandem("report", "runs")
    check_renders(browser, "runs/report.html")
    changes = browser.evaluate("""[...document.querySelectorAll("canvas")].map((canvas) => {
      const slider = canvas.parentNode.querySelector("input");
      return new Set([0, 1, slider.max].map((step) => {
        slider.value = step;
        slider.oninput();
        return canvas.toDataURL();
      })).size;
    })""")
    assert len(changes) == len(TASKS) and min(changes) > 1


def test_a_million_rows_make_a_small_page_that_keeps_a_spike(tandem, browser):
    values = np.random.default_rng(1).normal(size=(1_000_000, 13))
    values[:, 0] = 1000 * np.arange(1, len(values) + 1)
    values[654_321, 1] = 77
    Path("run").mkdir()
    header = ",".join(["step", "train/loss", *(f"own/{i}" for i in range(11))])
    np.savetxt("run/metrics.csv", values, ["%d"] + ["%.6g"] * 12, ",", header=header, comments="")
    tandem("report", "run")
    print(f"\nA million rows: {Path('run/report.html').stat().st_size} bytes")
    check_renders(browser, "run/report.html")
    assert (
        browser.evaluate("Math.max(...groups[0].curves.get('train/loss').map((row) => row[3]))")
        == 77
    )


def test_users_text_stays_text(tandem, browser):
    name = "<!--<script><img src=a onerror=alert(1)>&amp;"
    Path(name).mkdir()
    Path(name, "config.json").write_text(
        '{"</script><b>": "</script><script>alert(2)</script>", "__proto__": "/*data*/"}'
    )
    Path(name, "metrics.csv").write_text(
        f"step,{name},constructor,huge,odd\n1,1,5,3e38,nan\n2,2,5,-3e38,inf\n3,3,5,1e-40,7\n"
    )
    tandem("report", name, "--output", "page.html")
    check_renders(browser, "page.html")
    shown = browser.evaluate("document.body.innerText")
    assert shown.count(name) == 2 and "</script><script>alert(2)</script>" in shown
    assert browser.evaluate("document.querySelectorAll('img, b').length") == 0


def test_a_report_shows_reported_numbers_the_curriculum_and_an_animation(tandem, browser):
    env = {
        "name": "gym:simulators:Kite-v0",
        "drop": ["mission"],
        "info": {"is_success": "last"},
        "curriculum": {"wind": {"low": 0, "high": 5}},
    }
    tandem.train(algorithm="ppo", env=env, steps=2100, evaluation={"animation": True})
    check_renders(browser, "run/report.html")
    assert browser.evaluate("document.querySelector('img').naturalWidth") == 130
    titles = browser.evaluate("[...document.querySelectorAll('h3')].map((x) => x.textContent)")
    assert {"is_success", "is_success, in evaluation", "wind"} <= set(titles)
