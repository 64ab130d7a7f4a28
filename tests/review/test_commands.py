import csv
import hashlib
import io
import json
import subprocess
import sys

import pytest
from support.collection import TRUTH, records, write_table

from sekisho.store import audit, reviews


def next_ids(review, count, *options):
    return [line["id"] for line in review("next", "case", "--count", count, "--json", *options).json]


def answer(review, ids):
    review(
        "label", "case", *(word for id in ids for word in ("--relevant" if TRUTH[id] else "--irrelevant", id))
    )


def status(review):
    return review("status", "case", "--json").json[0]


def exported(folder, name="documents.csv"):
    with (folder / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("strategy", ["relevance", "mm-ms", "random"])
def test_the_commands_read_in_the_order_of_the_simulation(review, table, strategy):
    start = ("--relevant", "d0", "--irrelevant", "d1")
    options = ("--label-column", "label", "--strategy", strategy, "--batch", 5, "--no-accuracy", "--json")
    (simulated,) = review("simulate", table, *start, *options).json
    review("create", "case", table, "--strategy", strategy)
    review("label", "case", *start)
    order = ["d0", "d1"]
    for _ in range(3):
        order += next_ids(review, 5)
        answer(review, order[-5:])
    assert order == simulated["order"][:17]


def test_simulation_compares_strategies_and_classifiers(review, tmp_path):
    table = write_table(tmp_path / "many.csv", records(200, 4))
    chart = tmp_path / "gain.svg"
    *runs, last = review("simulate", table, "--label-column", "LABEL", "--json", "--chart", chart).json
    read = {run["strategy"]: run["read_for_recall"]["0.95"] for run in runs}
    assert read["relevance"] < 70 < 150 < read["random"]
    assert len(last["accuracy"]) == 5
    assert min(last["accuracy"].values()) > 0.7
    assert "mm-ms" in chart.read_text()


def test_simulation_names_a_row_without_a_label(review, tmp_path):
    table = write_table(
        tmp_path / "t.csv", [*records(10), {"id": "x", "title": "", "text": "ab", "label": ""}]
    )
    assert "t.csv:12: label is ''" in review("simulate", table, "--label-column", "label", fails=True).err


def test_a_search_phrase_puts_its_matches_first_even_if_only_one_has_the_word(review, tmp_path):
    rare = {"id": "rare", "title": "", "text": "luncha invoice 4711", "label": 0}
    review(
        "create", "case", write_table(tmp_path / "t.csv", [*records(), rare]), "--search", "４７１１ cartel"
    )
    first, second = review("next", "case", "--count", 2, "--json").json
    assert (first["id"], first["words"][0]) == ("rare", "4711")
    assert "cartel" in second["title"] + second["text"]
    assert "no document has any word" in review("change", "case", "--search", "zebra", fails=True).err
    assert "No document has" in review("create", "other", tmp_path / "t.csv", "--search", "zebra").err


def test_a_random_start_ignores_scores_until_it_is_read(review, table):
    review("create", "case", table, "--random-start", 30)
    drawn = next_ids(review, 30)
    answer(review, drawn[:29])
    assert next_ids(review, 1) == drawn[29:]
    answer(review, drawn[29:])
    assert all(TRUTH[id] for id in next_ids(review, 3))


@pytest.mark.parametrize("wrong", [("--irrelevant", "d999"), ("--irrelevant", "d8"), ("--relevant", "")])
def test_a_wrong_id_changes_nothing(review, case, wrong):
    assert "nothing was changed" in review("label", "case", "--relevant", "d8", *wrong, fails=True).err
    assert status(review)["read"] == 2


def test_undo_brings_back_the_earlier_decision(review, case):
    review("label", "case", "--irrelevant", "d0", "--reviewer", "sato")
    assert status(review)["relevant"] == 0
    review("undo", "case", "--reviewer", "sato")
    assert status(review)["relevant"] == 1
    review("undo", "case", "--reviewer", "sato", fails=True)


def test_asking_twice_gives_the_same_documents_but_not_to_another_reviewer(review, case):
    mine = next_ids(review, 5)
    assert not set(mine) & set(next_ids(review, 200, "--reviewer", "sato"))
    assert next_ids(review, 5) == mine


def test_the_sample_is_read_first_and_blind_and_then_gives_recall(review, case):
    review("sample", "case", "--size", 100)
    review("sample", "case", "--cancel")
    review("sample", "case", "--size", 40)
    assert "read them first" in review("sample", "case", fails=True).err
    lines = review("next", "case", "--count", 41, "--json").json
    assert [line["validation_sample"] for line in lines] == [True] * 40 + [False]
    assert all(line["score"] is None and not line["words"] for line in lines[:40])
    answer(review, [line["id"] for line in lines[:39]])
    assert status(review)["recall"] is None
    answer(review, [lines[39]["id"]])
    recall = status(review)["recall"]
    assert recall["low"] < recall["estimate"] <= recall["high"]
    answer(review, next_ids(review, 200))
    assert status(review)["recall"]["low"] == 1
    assert next_ids(review, 1) == []


@pytest.mark.parametrize("options", [(), ("--self-train",)])
def test_labels_from_the_model_stay_apart_from_those_of_people(review, case, tmp_path, options):
    answer(review, next_ids(review, 8) + [f"d{n}" for n in range(2, 8)])
    before, order = status(review), next_ids(review, 200)
    review("predict", "case", *options)
    after = status(review)
    assert after["model_labelled"] == before["unread"]
    assert (after["read"], after["relevant"]) == (before["read"], before["relevant"])
    assert next_ids(review, 200) == order
    review("label", "case", "--irrelevant", order[0], "--reviewer", "sato")
    review("export", "case", "--output", tmp_path / "out", "--model-labelled")
    rows = {row["id"]: row for row in exported(tmp_path / "out")}
    assert all(bool(row["decided_by"]) != bool(row["model_label"]) for row in rows.values())
    assert (rows[order[0]]["decision"], rows[order[0]]["decided_by"]) == ("irrelevant", "sato")
    assert len(list((tmp_path / "out/relevant").iterdir())) == before["relevant"]
    guessed = [row["file"] for row in rows.values() if row["model_label"] == "relevant"]
    assert guessed
    assert all(file.startswith("model-labelled/") for file in guessed)


@pytest.mark.parametrize(("language", "phrase"), [("en", "95% interval"), ("ja", "95% 信頼区間")])
def test_export_has_originals_with_their_hashes_and_a_report(cli, make_site, tmp_path, language, phrase):
    home, out = make_site(language=language).home, tmp_path / "out"
    odd = {"id": "../../=x", "title": "=cmd()", "text": "cartel", "label": 1}
    table = write_table(tmp_path / "t.csv", [*records(), odd, {**odd, "id": "twin"}])

    def review(*arguments):
        return cli("--home", home, "review", *arguments)

    review("create", "case", table)
    review("label", "case", "--relevant", "twin", "--reviewer", "@sato")
    review("sample", "case", "--size", 5)
    answer(review, next_ids(review, 5))
    assert review("export", "case", "-o", out).out.strip() == str(out)
    first, twin = exported(out)[-2:]
    assert (first["title"], first["decided_by"], twin["duplicate_of"]) == ("'=cmd()", "'@sato", "../../=x")
    for row in (first, twin):
        assert (out / row["file"]).resolve().parent == out / "relevant"
        assert hashlib.sha256((out / row["file"]).read_bytes()).hexdigest() == row["sha256"]
        assert json.loads((out / row["file"]).read_bytes())["id"] == row["id"]
    assert len(exported(out, "decisions.csv")) == 6
    assert phrase in (out / "report.md").read_text()
    assert "already exists" in review("export", "case", "-o", out).err


def test_the_terminal_loop_saves_each_key(review, case, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("r\nnonsense\nm\nＩ\nr\nu\n"))
    shown = [line.split()[1] for line in review("read", "case").out.splitlines() if line.startswith("Id ")]
    assert shown[1] == shown[2]  # "more"
    assert shown[-1] == shown[-3]  # undone
    assert (status(review)["read"], status(review)["relevant"]) == (4, 2)


def test_a_name_is_used_once_and_deleting_leaves_nothing(review, case, site, table):
    assert "already exists" in review("create", "case", table, fails=True).err
    assert "cannot name" in review("create", "../case", table, fails=True).err
    assert "there are: case" in review("status", "cas", fails=True).err
    review("delete", "case", fails=True)
    review("delete", "case", "--yes")
    assert review("list", "--json").json == []
    assert not list(site.folder("models").iterdir())
    with site.engine.connect() as connection:
        for name, stored in reviews.metadata.tables.items():
            assert not name.startswith("review") or not connection.execute(stored.select()).first()
    assert [entry.action for entry in audit.page(site)] == ["review-delete", "review-create"]


@pytest.mark.parametrize(
    ("command", "heavy"),
    [(["next", "case"], ["numba", "sklearn"]), (["label", "case", "--relevant", "d8"], ["numpy"])],
)
def test_the_commands_of_a_loop_import_little(site, case, command, heavy):
    arguments = [sys.executable, "-X", "importtime", "-m", "sekisho", "--home", site.home, "review", *command]
    imported = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.split()
    assert "sqlalchemy" in imported
    assert not set(heavy) & set(imported)
