"""Run one piece of R code on many tables, in a single session."""

import json
import shutil
import subprocess

import numpy as np
import pytest

needs_r = pytest.mark.skipif(shutil.which("Rscript") is None, reason="R is not installed")


def beside_r(frames, code):
    """Each frame with the numbers that `code` gives for it as `d`."""
    frames = list(frames)
    script = f"""
        library(survival); library(jsonlite)
        answers <- lapply(fromJSON(file("stdin"), simplifyDataFrame = FALSE), function(d) {{
            d <- as.data.frame(d); copies <- d[rep(seq_len(nrow(d)), d$w), ]
            as.double(unlist({{ {code} }}))
        }})
        cat(toJSON(answers, digits = NA, na = "string"))
    """
    text = json.dumps([frame.to_dict("list") for frame in frames])
    run = subprocess.run(["Rscript", "-e", script], input=text, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    answers = json.loads(run.stdout.replace('"NA"', '"nan"'))
    return zip(frames, (np.array(answer, dtype=float) for answer in answers), strict=True)
