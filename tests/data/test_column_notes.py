import pickle

import causalsim as cs
from causalsim.errors import format_list
from tests.effects.public_data import read_data_set


def test_a_reader_s_notes_name_only_the_columns_that_they_still_concern():
    table = pickle.loads(pickle.dumps(read_data_set("nhefs")))
    assert "Read the codes of sex and race, not their labels." in table.attrs["notes"]
    assert cs.prepare(table, columns=["age", "sex"]).notes == ["Read the codes of sex, not their labels."]
    notes = cs.prepare(table, columns=["age", "education", "active"], types={"active": "ordinal"}).notes
    assert notes[0].startswith("The file declares no order for education. ")


def test_a_list_is_not_truncated_to_omit_one_name():
    assert (format_list("ABC", 2), format_list("ABCD", 2)) == ("A, B and C", "A, B and 2 more")
