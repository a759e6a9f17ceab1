from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, Page


def leads_somewhere(page, link):
    target = page.path.parent / unquote(link.path) if link.path else page.path
    return target.exists() and (not link.fragment or link.fragment in Page(target).sections)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_relative_links_lead_to_a_file_and_a_heading(page):
    relative = [link for link in map(urlsplit, page.links()) if not link.scheme]
    assert [link.geturl() for link in relative if not leads_somewhere(page, link)] == []


def test_the_readme_leads_to_every_page():
    readme, *manual = PAGES
    linked = {urlsplit(link).path for link in readme.links()}
    assert {f"docs/{page}" for page in manual} - linked == set()
