import pytest

from survcpm import datasets

SHAPES = {
    "colon": (619, 9),
    "diabetes": (731, 3),
    "heart": (172, 7),
    "lung": (228, 7),
    "mgus2": (1384, 4),
    "ozone": (116, 5),
    "rossi": (432, 9),
    "sleep": (20, 3),
    "veteran": (137, 7),
    "wine": (72, 4),
}


@pytest.mark.parametrize("name", datasets.__all__)
def test_each_data_set_is_complete_and_documents_its_columns(name):
    loader = getattr(datasets, name)
    table = loader()

    assert table.shape == SHAPES[name]
    assert table.isna().sum().sum() == (16 if name == "lung" else 0)
    assert [column for column in table if f"``{column}``" not in loader.__doc__] == []


def test_changing_a_loaded_table_does_not_change_the_next():
    table = datasets.veteran()
    table.loc[0, "time"] = -1

    assert datasets.veteran().loc[0, "time"] == 72


def test_cnsr_zero_marks_the_deaths_of_the_colon_trial():
    trial = datasets.colon()

    assert trial[trial.CNSR == 0].TRTP.value_counts().to_dict() == {"Obs": 168, "Lev+5FU": 123}
