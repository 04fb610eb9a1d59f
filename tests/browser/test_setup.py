import tomllib

from playwright.sync_api import expect

from tests.browser.actions import open_tab
from tests.course.graded_class import DECKS, FAILING, hash_material, write_course, write_deck


def test_scores_out_of_20_and_hashed_materials_reach_study_plans_without_code(lab):
    directory = write_course(lab.root / "biology", "# Biology 101\n", hash_material)
    lab.command("filebrowser:go-to-path", path=directory.name)
    lab.command("lector:open")
    open_tab(lab, "Risk")
    risk = lab.find("[data-tab=risk]")
    expect(risk).to_contain_text("The scores range from 6 to 15", timeout=120_000)
    risk.get_by_role("button", name="Open Setup").click()

    setup = lab.find(".lector-setup")
    setup.locator("[data-setting=at_risk]").get_by_role("button", name="< 10").click()
    expect(setup.locator(".lector-setup-covers img").first).to_be_visible()
    setup.get_by_role("button", name="Use the best guesses").click()
    setup.get_by_label("Topic method").select_option("structure")
    setup.get_by_label("Excluded accounts").fill("teacher")
    setup.get_by_role("button", name="Save").click()
    expect(setup).to_contain_text("Saved in lector.toml.")
    expect(setup).to_contain_text("a score under 10 (5 of 20 at risk)")
    text = (directory / "lector.toml").read_text()
    assert text.startswith("# Biology 101\n")
    assert tomllib.loads(text) == {
        "format": 1,
        "at_risk": "< 10",
        "method": "structure",
        "exclude_students": ["teacher"],
        "materials": {hash_material(deck): deck for deck in DECKS},
    }

    open_tab(lab, "Risk")
    expect(risk).to_contain_text("At risk means a score under 10", timeout=120_000)
    risk.get_by_text(FAILING[0], exact=True).first.click()
    expect(risk.locator(".lector-thumbnail img").first).to_be_visible()
    open_tab(lab, "Slides")
    lab.find(".lector-plan-summary button").first.click()
    expect(lab.find(".lector-sheet img")).to_be_visible()


def test_try_again_and_reopening_reread_directory(lab):
    directory = write_course(lab.root / "changing", 'method = "structure"\nat_risk = 10\n')
    grades = (directory / "grades.csv").rename(lab.root / "grades.csv")
    lab.command("filebrowser:go-to-path", path=directory.name)
    lab.command("lector:open")
    open_tab(lab, "Risk")
    risk = lab.find("[data-tab=risk]")
    expect(risk).to_contain_text("This view needs grades")
    grades.rename(directory / "grades.csv")
    risk.get_by_role("button", name="Try again").click()
    expect(risk).to_contain_text("The model beats chance", timeout=120_000)

    open_tab(lab, "Slides")
    thumbnails = lab.find(".lector-filmstrip .lector-thumbnail")
    expect(thumbnails).to_have_count(4)
    write_deck(directory / "week1.md", ["Lipid", *DECKS["week1"]])
    lab.command("lector:open")
    expect(thumbnails).to_have_count(5)
    expect(thumbnails.first).to_have_attribute("title", "week1, page 1: Lipid")
