from playwright.sync_api import expect

from tests.integration.console.district import press, rows, upload
from tests.unit.entrypoints.files.workbooks import Drawing, xlsx


def test_hidden_rows_are_left_out_unless_the_box_is_ticked(open_as):
    book = xlsx(Drawing.of([["Serial"], ["C02N001"], ["C02N002"]], hidden_rows=[1]))
    page = open_as("tech", "/new/location")
    page.get_by_label("Location", exact=True).fill("Gym")
    upload(page, book)
    expect(page.get_by_text("1 hidden row, which the list leaves out")).not_to_contain_text("--")
    expect(page.get_by_role("button", name="Update 1 device")).to_be_visible()
    press(page, "Edit the list")
    page.get_by_text("How to read the list").click()
    page.get_by_label("Include hidden rows").check()
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("Choose the file again")
    upload(page, book)
    expect(page.get_by_role("button", name="Update 2 devices")).to_be_visible()
    page.go_back()
    page.get_by_label("Include hidden rows").uncheck()
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("Choose the file again")


def test_a_file_read_with_options_is_edited_and_previewed_without_choosing_it_again(open_as):
    page = open_as("tech", "/new/location")
    page.get_by_label("A location per row").check()
    page.get_by_text("How to read the list").click()
    page.get_by_label("Columns").fill("serial=A\nlocation=B")
    page.get_by_label("Encoding").fill("mac-roman")
    upload(page, "A,B\nC02N001,Café\n".encode("mac-roman"))
    press(page, "Edit the list")
    press(page, "Preview")
    expect(rows(page, "Devices")).to_contain_text(["Library → Café"])
    page.reload()
    expect(rows(page, "Devices")).to_contain_text(["Library → Café"])


def test_a_list_typed_over_a_file_is_free_of_how_the_file_was_read(open_as):
    page = open_as("tech", "/new/location")
    page.get_by_label("Location", exact=True).fill("Gym")
    page.get_by_text("How to read the list").click()
    page.get_by_label("Columns").fill("serial=B")
    upload(page, b"A,B\n1,C02N001\n")
    press(page, "Edit the list")
    page.locator("#list").fill("C02N002\nC02N003")
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("apply only to a file")
    page.get_by_label("Columns").clear()
    press(page, "Preview")
    expect(page.get_by_role("button", name="Update 2 devices")).to_be_visible()


def test_problems_have_the_sheets_own_lines_and_stay_until_they_are_dropped(open_as):
    page = open_as("tech", "/new/location")
    page.get_by_label("A location per row").check()
    lines = ("Moves", "", "Serial,Room", "C02N001,#N/A", "", "C02N002,Café", "C02N003,Hall, upper")
    upload(page, "\n".join(lines).encode("cp1252"))
    expect(page.get_by_text("read as Windows-1252, which gives 'Café'")).to_be_visible()
    problems = rows(page, "Lines that cannot be used")
    expect(problems.locator("[data-label=Line]")).to_have_text(["4", "7"])
    expect(problems).to_contain_text(["'#N/A', in the column 'Room'", "more cells than the header"])
    press(page, "Drop C02N001")
    expect(problems.locator("[data-label=Line]")).to_have_text(["7"])
    expect(problems).to_contain_text(["more cells than the header"])
    press(page, "Drop (ROW:7)")
    expect(page.get_by_role("button", name="Update 1 device")).to_be_visible()


def test_an_import_shows_what_it_left_out(open_as):
    page = open_as("lead", "/devices/import")
    upload(page, b"Serial,Pupil,Room\nC02N001,Pat,#REF!\n", "Dry run")
    expect(rows(page, "Cells left out")).to_contain_text(["#REF!"])
    expect(page.get_by_text("Columns not read: Pupil")).to_be_visible()
