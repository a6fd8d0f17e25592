"""The command line, called in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout

from ood_ui.cli import main


def call(*words):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(word) for word in words])
    return status, out.getvalue(), err.getvalue()


def answer(*words):
    status, out, err = call(*words, "--json")
    assert status == 0, err
    return json.loads(out)


def refusal(*words):
    status, out, err = call(*words)
    assert (status, out) == (2, "")
    assert "Traceback" not in err
    return err
