import os
from pathlib import Path

import fakes
import pypdfium2
import pytest
from conftest import program
from playwright.sync_api import sync_playwright

ATTACK = "<script>document.title='hacked'</script><img src=missing.png>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture
def page(store, cli, write):
    write("class/ann.txt", f"{fakes.llm(1, 300)} {ATTACK} {fakes.llm(2, 300)}")
    write("class/bob.txt", fakes.human(1, 900))
    write("class/" + ("script" if os.name == "nt" else "<script>cat") + ".txt", fakes.human(2, 90))
    write("class/dan.txt", "")
    cli("check", "class", "--report=report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        opened = browser.new_page()
        opened.events = []
        opened.on("request", lambda request: opened.events.append(request.url))
        opened.on("console", lambda message: opened.events.append(message.text))
        opened.goto(Path("report.html").resolve().as_uri())
        yield opened
        browser.close()


def test_it_is_self_contained_and_shows_text_as_text(page):
    assert page.events == [page.url]
    assert page.title() == "irm-edge report"
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert ATTACK in page.inner_text("body")
    assert "<script>cat.txt" in page.inner_text("table")
    assert "class/" not in page.inner_text("table")
    assert "wrote all 3 " in page.inner_text("header")
    assert page.locator("section svg").count() == 6


def test_the_table_sorts(page):
    def words():
        page.get_by_role("button", name="Words").click()
        return page.locator("tbody td:nth-child(5)").all_inner_texts()

    assert words() == ["90", "602", "900", ""]
    assert words() == ["900", "602", "90", ""]


def test_each_document_prints_on_pages_that_name_nobody_else(page):
    texts = [sheet.get_textpage().get_text_range() for sheet in pypdfium2.PdfDocument(page.pdf())]
    named = [[name for name in ("cat.txt", "ann.txt", "bob.txt") if name in text] for text in texts]
    assert [names for names in named[1:] if names] == [["cat.txt"], ["ann.txt"], ["bob.txt"]]
