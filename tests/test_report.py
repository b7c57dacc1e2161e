import pytest

from builders import (
    browser_page,
    clip_data,
    make,
    needs_browser,
    quick,
    read_rows,
    write_audio,
    write_config,
    write_rows,
)

LABELS = ["<script>", "$x^2$", "50%_a&b", "=SUM(A1)"]
DATASET = "<b>50%_a&b $x^2$ \\{#~}|"


def configure(folder, **report):
    task = {"preset": "task3", "data": {"root": "data", "name": DATASET}, "folds": {"count": 2}, "report": report}
    write_config(folder, t=task | {"systems": ["gmm", "mlp"], "settings": quick(all={"decision": {"min_gap": 0.1}})})


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Each file also has a labelled event that is not there, and a tone that is not labelled."""
    folder = tmp_path_factory.mktemp("report")
    for index in range(8):
        label, tone = LABELS[index % 4], ("beep", "hum", "whistle", "other")[index % 4]
        path = write_audio(folder / f"data/{label} {index}.wav", 9, [(1, 4, tone), (7, 7.8, tone)])
        write_rows(path.with_suffix(".txt"), [(1, 4, label), (5.2, 5.5, label)])
    configure(folder, files=["$x^2$ 1.wav"])
    return folder


@needs_browser
@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_in_a_browser(project, width):
    report = make(project, "t", "report.html")
    with browser_page(width) as page:
        page.goto(report.as_uri())
        text = page.inner_text("body")
        assert all(
            word in text
            for word in [*LABELS, DATASET, "holds audio", "Misses", "False alarms", "$x^2$ 1.wav, held out"]
        )
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.click("h1")  # browsers play sound only after a gesture
        played = "clip => new Promise(done => { clip.ontimeupdate = () => done(clip.currentTime); clip.play(); })"
        assert page.locator("audio").first.evaluate(played) > 0


def test_figures_and_tables_come_as_files_with_text_as_text(project):
    figures = make(project, "t", "figures")
    assert {"systems.pdf", "by_class.png", "precision_recall.pdf", "learning.png", "timeline_1.pdf"} <= {
        path.name for path in figures.iterdir()
    }
    assert (
        r"\textless{}b\textgreater{}50\%\_a\&b \$x\textasciicircum{}2\$ \textbackslash{}\{\#"
        in (figures / "table.tex").read_text()
    )
    assert r"\<b\>50%\_a\&b \$x^2\$" in (figures / "table.md").read_text()
    classes = {row["class"] for row in read_rows(make(project, "t", "metrics_by_class.tsv"))}
    assert classes == {*LABELS[:3], "'=SUM(A1)"}


def test_one_setting_leaves_the_audio_out_and_no_folder_is_named(project):
    make(project, "t", "report.html")
    configure(project, audio=False)
    html = make(project, "t", "report.html", ran=(ran := [])).read_text()
    assert ran == ["report"]
    assert "data:audio" not in html
    assert "holds audio" not in html
    assert str(project) not in html


def test_a_report_on_clips_with_too_few_groups_says_so(tmp_path):
    clip_data(tmp_path / "data", each=2)
    write_config(
        tmp_path,
        t={"preset": "task1", "data": {"root": "data"}, "folds": {"count": 2}, "systems": ["gmm"], "settings": quick()},
    )
    html = make(tmp_path, "t", "report.html").read_text()
    assert "they need 8 held-out groups, and there are 6" in html
    assert "takes each class for" in html
