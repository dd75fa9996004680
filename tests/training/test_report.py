import re

from filterd.training.report import HtmlReport


def test_users_text_stays_text(tmp_path):
    text = '<img src="x">'
    report = HtmlReport(text).text(text).table(text, [text], [[text]]).confusion(text, [text], [text])
    report.curves(text, text, text, {text: ([0, 1], [0, 1])}).write(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<img" not in page
    assert page.count("&lt;img") == 13


def test_the_confusion_matrix_has_a_row_for_each_truth(tmp_path):
    HtmlReport("").confusion("", ["a", "a", "a", "b"], ["a", "a", "?", "a"]).write(tmp_path / "report.html")
    assert re.findall(r">(\d)</td>", (tmp_path / "report.html").read_text()) == list("201100")
