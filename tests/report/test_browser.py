"""The page, as a real browser lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(BROWSER is None, reason="chromium is not on PATH")

# The page forbids scripts, so the measuring is done from a frame around it.
FRAME = """<!DOCTYPE html><meta charset="utf-8">
<iframe src="report.html" style="width:WIDTHpx;height:900px"></iframe><pre></pre>
<script>
onload = () => {
  const page = frames[0].document, all = (q, root = page) => [...root.querySelectorAll(q)];
  const outside = (inner, outer) => {
    const a = inner.getBoundingClientRect(), b = outer.getBoundingClientRect();
    return a.width > 0 && (a.left < b.left - 1 || a.right > b.right + 1 || a.top < b.top - 1
                           || a.bottom > b.bottom + 1);
  };
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    tables: all("table").map(t => [...t.rows].map(r => [...r.cells].map(c => c.innerText))),
    figures: all("svg").map(s => ({
      texts: all("text", s).map(t => t.textContent.trim()),
      height: s.getBoundingClientRect().height,
      longestLine: Math.max(...all("path", s).map(p => p.getTotalLength())),
      cutOff: all("text", s).filter(t => outside(t, s)).map(t => t.textContent),
    })),
    overflowing: all("html, .exhibit, td, th").filter(e => e.scrollWidth > e.clientWidth + 1)
      .map(e => e.innerText),
    foreign: all("script, img, link, i, [src]").length,
    fetched: frames[0].performance.getEntriesByType("resource").length,
  });
};
</script>"""


def browse(folder, *arguments):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    command = [BROWSER, *flags.split(), f"--user-data-dir={folder / 'profile'}", *arguments]
    plain = os.environ | {"LD_PRELOAD": ""}  # Chromium does not start under `make sanitize`'s.
    done = subprocess.run(command, capture_output=True, check=True, timeout=120, env=plain)
    return done.stdout.decode()


def laid_out(report, folder):
    report.save(folder / "report.html")
    (frame := folder / "frame.html").write_text(FRAME.replace("WIDTH", "900"))
    dump = browse(folder, "--allow-file-access-from-files", "--dump-dom", frame.as_uri())
    found = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dump)[1]).replace("\xa0", " "))

    assert (found["overflowing"], found["foreign"], found["fetched"]) == ([], 0, 0)
    for figure in found["figures"]:
        assert figure["cutOff"] == []
        assert figure["height"] > 150
        assert figure["longestLine"] > 100
    return found


def test_the_colon_page_shows_its_tables_and_figures_and_prints(colon, report_of, tmp_path):
    report = report_of(colon, strata="STRAT1", subgroups="SEX", landmarks=1095, tau=1826)
    page = laid_out(report, tmp_path)
    events, landmarks, means, comparison, _, subgroups = page["tables"]
    curves, forest = (figure["texts"] for figure in page["figures"])

    assert ["Events, n (%)", "168 (53.3)", "123 (40.5)", "291 (47.0)"] in events
    assert ["Event-free, % (95% CI)", "65.3 (60.3, 70.8)", "74.3 (69.6, 79.4)"] in landmarks
    assert ["Difference (95% CI)", "", "111.4 (19.3, 203.6)"] in means
    assert ["Hazard ratio (95% CI)", "Reference", "0.69 (0.54, 0.87)"] in comparison
    assert ["F", "77 / 149", "75 / 163", "0.86 (0.63, 1.19)", ""] in subgroups
    assert {"Number at risk", "Obs", "Lev+5FU", "315", "304", "205", "226"} <= set(curves)
    assert {"SEX", "0.86 (0.63, 1.19)", "0.0424"} <= set(forest)

    pdf = tmp_path / "report.pdf"
    browse(tmp_path, f"--print-to-pdf={pdf}", (tmp_path / "report.html").as_uri())
    assert 2 <= len(re.findall(rb"/Type /Page\b", pdf.read_bytes())) <= 5


def test_markup_and_mathematics_in_labels_stay_text(odd_report, odd_arms, tmp_path):
    page = laid_out(odd_report, tmp_path)
    header, legend = page["tables"][0][0], " ".join(page["figures"][0]["texts"])

    assert page["title"] == "</title><i>Odd"
    for arm in (name.replace("\x07", "\\x07") for name in odd_arms):
        assert arm in [cell.partition("\n")[0] for cell in header]
        assert arm in legend
    assert {"</text></svg><img src=x>", "@a $b$"} <= set(page["figures"][1]["texts"])
