from tests.dashboard.driver import get_page_text, open_page, upload_file
from tests.data.test_readings import COARSE


def test_your_data_says_once_how_the_columns_were_read():
    test = open_page("your_data", data_methods="pc")
    text = get_page_text(upload_file(test, "Upload a table", "survey.csv", COARSE.to_csv(index=False)))
    assert text.count("were read as records of standardized latent normal variables") == 1
    assert "PC finds 4 edges" in text
