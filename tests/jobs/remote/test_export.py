import pandas as pd

from tests.jobs.remote.folders import analyze


def test_rows_outside_the_sample_are_exported_too(client, folder, tmp_path, small_sample):
    result = analyze(folder, scheduler=client)
    (path,) = result.export(tmp_path / "coded.xlsx")
    data = pd.read_excel(path, engine="calamine", dtype={"id": str})
    assert data["id"].tolist() == result.documents["id"].tolist()
    assert data["answered"].tolist() == data["text"].notna().tolist()
    listed = result.documents["themes"].str.get_dummies("|").drop(columns="", errors="ignore")
    assert len(listed.columns) > 1
    assert data[listed.columns].fillna(0).eq(listed).all(axis=None)
