import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


class Tandem:
    """Runs the command, whose path is in the environment variable TANDEM."""

    def __init__(self, path):
        self.path = path

    def __call__(self, *arguments, status=0, lines=None):
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            input=lines,
            capture_output=True,
            text=True,
            timeout=1800,
        )
        assert done.returncode == status, done.stderr
        return done

    def config(self, **options):
        Path("config.json").write_text(json.dumps(options))
        return "config.json"

    def train(self, *flags, out="run", **options):
        return json.loads(
            self("train", self.config(**options), "--out", out, "--json", *flags).stdout
        )

    def act(self, policy, inputs):
        answers = self("act", policy, lines="".join(json.dumps(line) + "\n" for line in inputs))
        return [json.loads(line) for line in answers.stdout.splitlines()]


@pytest.fixture
def tandem(tmp_path, monkeypatch):
    command = Tandem(Path(os.environ["TANDEM"]).resolve())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TANDEM_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(HERE))
    return command
