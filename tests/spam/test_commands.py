import shutil
from xml.etree import ElementTree

import pytest
from support.spam import mail, write_examples, write_folder

from sekisho.spam import examples as example_limits
from sekisho.store import models
from sekisho.store.leases import lease


@pytest.fixture
def spam(cli, site):
    return lambda *arguments: cli("--home", site.home, "spam", *arguments)


@pytest.fixture
def examples(tmp_path):
    return write_examples(tmp_path)


def new_mail(folder, **options):
    return [
        write_folder(folder / f"new-{kind}", kind, range(100, 110), **options) for kind in ("spam", "ham")
    ]


def nodes(node):
    return [node, *(nodes(node["yes"]) + nodes(node["no"]) if node["pattern"] else [])]


@pytest.mark.parametrize("method", ["vote", "tree"])
@pytest.mark.parametrize("language", ["en", "ja"])
def test_learns_and_checks(spam, tmp_path, method, language):
    trained = spam("train", *write_examples(tmp_path, language=language), "--method", method)
    assert "Learned from 20 spam and 20 wanted" in trained.out
    folders = new_mail(tmp_path, language=language, charset="iso-2022-jp")
    for headers in ("--headers", "--no-headers"):
        lines = spam("check", "--json", headers, *folders).json
        wrong = [line for line in lines if line["spam"] != ("new-spam" in line["source"])]
        assert len(lines) == 20
        assert len(wrong) <= (2 if method == "tree" else 0)
        assert lines[0]["source"] == str(folders[0] / "100.eml")
    assert len(spam("rules", "--json").json) == (1 if method == "tree" else 7)


def test_the_seed_decides_the_rules_and_the_names_of_files_do_not(spam, examples):
    def rules(seed):
        spam("train", *examples, "--seed", seed)
        return spam("rules").out

    first = rules(1)
    (examples[1] / "0.eml").rename(examples[1] / "z.eml")
    assert rules(1) == first != rules(2)


def test_index_size_and_pattern_length(spam, examples):
    spam("train", *examples, "--index-size", 2, "--pattern-length", 3)
    for tree in spam("rules", "--json").json:
        assert len(tree["index"]) == 2
        assert all(len(node["pattern"].split()) <= 3 for node in nodes(tree["root"]) if node["pattern"])
    assert "--index-size: " in spam("train", *examples, "--index-size", 9).err


def test_rules_show_counts_and_real_phrases(spam, examples, tmp_path):
    spam("train", *examples, "--method", "tree")
    (tree,) = spam("rules", "--json", "--no-headers").json
    root = tree["root"]
    assert (root["spam"], root["wanted"]) == (20, 20)
    corpus = " ".join(" ".join(path.read_text().split()) for path in tmp_path.glob("*/*.eml"))
    assert any(phrase in corpus for phrase in root["phrases"])
    shown = spam("rules", "--no-headers").out
    assert f"{root['pattern']} ?  (20 spam, 20 wanted)" in shown
    assert root["phrases"][0] in shown
    spam("rules", "--no-headers", "--svg", tmp_path / "tree.svg")
    drawn = "".join(ElementTree.parse(tmp_path / "tree.svg").getroot().itertext())
    assert root["phrases"][0] in drawn
    assert "20 spam, 20 wanted" in drawn
    assert "no tree 2" in spam("rules", "--tree", 2).err


def test_an_explanation_is_the_whole_score_and_a_path_through_the_drawn_trees(spam, examples, tmp_path):
    spam("train", *examples)
    trees = spam("rules", "--json", "--no-headers").json
    for line in spam("check", "--json", "--explain", "--no-headers", *new_mail(tmp_path)).json:
        assert line["from_trees"] + line["from_words"] == pytest.approx(line["score"], abs=1e-5)
        assert (line["words"][0]["margin"] > 0) == line["spam"]
        for tree, path in zip(trees, line["paths"], strict=True):
            node = tree["root"]
            for question in path["questions"]:
                assert question["pattern"] == node["pattern"]
                if question["matched"]:
                    assert len(question["matched"].split()) == len(node["pattern"].split())
                node = node["yes" if question["matched"] else "no"]
            assert (node["pattern"], node["vote"]) == (None, path["vote"])
    assert "Tree 7 votes" in spam("check", "--explain", tmp_path / "new-spam/100.eml").out


def test_phrases_stay_text_in_the_terminal_and_in_the_picture(spam, tmp_path):
    for kind, word in (("spam", "<script>\x1b[2J\x9b&\uffff"), ("ham", "</text>\x07\u202e\x00")):
        (tmp_path / kind).mkdir()
        for number in range(8):
            text = f"From: a@b.example\nMessage-ID: <{number}@b>\nContent-Type: text/plain; charset=utf-8\n\n"
            (tmp_path / kind / f"{number}.eml").write_text(text + f"{word} " * 20)
    spam("train", "--spam", tmp_path / "spam", "--ham", tmp_path / "ham")
    shown = spam("rules").out + spam("check", "--explain", tmp_path / "spam", tmp_path / "ham").out
    assert "<script>" in shown or "</text>" in shown
    assert not set(shown) & set("\x1b\x9b\x07\u202e\x00")
    picture = ElementTree.fromstring(spam("rules", "--svg", "-").out)
    assert {element.tag.split("}")[1] for element in picture.iter()} <= {
        "svg",
        "title",
        "style",
        "rect",
        "text",
        "path",
    }


def test_the_allowed_loss_moves_the_cut_without_training_again(spam, examples):
    spam("train", *examples)
    loose, strict = (
        spam("check", "--json", "--max-wanted-loss", loss, examples[1]).json for loss in (0.1, 1e-300)
    )
    assert all(line["spam"] for line in loose)
    assert not any(line["spam"] for line in strict)


def test_bad_examples_are_named_and_leave_the_old_rules(spam, site, examples, tmp_path):
    spam("train", *examples)
    before = spam("rules").out
    (tmp_path / "empty").mkdir()
    few = write_folder(tmp_path / "few", "ham", range(4))
    copies = tmp_path / "copies.mbox"
    copies.write_bytes((b"From - Mon Jan  4 09:00:00 2021\n" + mail("ham", 1) + b"\n") * 9)
    mixed = shutil.copytree(examples[3], tmp_path / "mixed")
    moved = b"Received: from elsewhere\nStatus: RO\n" + mail("spam", 3)
    (mixed / "moved.eml").write_bytes(moved.replace(b"\n", b"\r\n"))
    for ham, cause in (
        ((), "--ham PATH is missing"),
        (("--ham", tmp_path / "nowhere"), "no such file or folder"),
        (("--ham", tmp_path / "empty"), "too few examples of wanted mail: found 0"),
        (("--ham", few), "found 4"),
        (("--ham", copies), "found 1"),
        (("--ham", mixed), f"both classes: {examples[1]}/3.eml as spam and {mixed}/moved.eml as wanted"),
    ):
        outcome = spam("train", *examples[:2], *ham)
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
        assert cause in outcome.err
    with lease(site, "spam training"):
        assert "already running" in spam("train", *examples).err
    assert spam("rules").out == before
    assert models.current_version(site, "spam") == 1


def test_examples_that_say_nothing_call_nothing_spam(spam, tmp_path):
    for kind in ("spam", "ham"):
        (tmp_path / kind).mkdir()
        for number in range(5):
            (tmp_path / kind / f"{number}.eml").write_text(
                f"From: a@b.example\nMessage-ID: <{kind}{number}@b>\n\n"
            )
    assert spam("train", "--spam", tmp_path / "spam", "--ham", tmp_path / "ham").status == 0
    assert "(5 spam, 5 wanted)" in spam("rules", "--no-headers").out
    assert [line["spam"] for line in spam("check", "--json", "--no-headers", tmp_path / "ham").json] == [
        False
    ] * 5


def test_a_class_beyond_the_limit_is_sampled(spam, examples, monkeypatch):
    monkeypatch.setattr(example_limits, "MAX_EXAMPLES", 6)
    outcome = spam("train", *examples)
    assert "6 spam and 6 wanted" in outcome.out
    assert "28 beyond 6 of a class" in outcome.err


def test_checking_needs_rules_and_messages(spam, examples, tmp_path):
    assert "no spam rules yet" in spam("check", examples[1]).err
    spam("train", *examples)
    (tmp_path / "empty").mkdir()
    assert "no messages were found" in spam("check", tmp_path / "empty").err


def test_a_message_that_cannot_be_read_still_has_its_line(cli, make_site, examples, tmp_path):
    home = ("--home", make_site(reading={"message_mb": 1}).home, "spam")
    cli(*home, "train", *examples)
    (tmp_path / "large.eml").write_bytes(mail("spam", 1) + b"free\n" * 500_000)
    (line,) = cli(*home, "check", "--json", tmp_path / "large.eml").json
    assert (line["spam"], line["unreadable"]) == (False, "too large")


def test_evaluate_tests_only_what_it_did_not_learn(spam, site, examples):
    outcome = spam("evaluate", *examples, "--draws", 2, "--json")
    (line,) = outcome.json
    assert "Too few messages to learn 500" in outcome.err
    assert (line["examples"], line["spam_caught"], line["wanted_kept"], line["accuracy"]) == (10, 20, 20, 1)
    assert models.current_version(site, "spam") is None
    assert "too few examples to evaluate" in spam("evaluate", *examples, "--examples", 15).err


def test_evaluate_is_at_chance_when_the_labels_mean_nothing(spam, tmp_path):
    first, second = (
        write_folder(tmp_path / "a", "ham", range(60)),
        write_folder(tmp_path / "b", "ham", range(60, 120)),
    )
    table = spam("evaluate", "--spam", first, "--ham", second, "--examples", 10, "--draws", 3).out
    figures = dict(line.rsplit(None, 1) for line in table.splitlines())
    assert {"Spam precision", "Spam recall", "Wanted precision", "Wanted recall"} <= figures.keys()
    assert 35 < float(figures["Accuracy"].rstrip("%")) < 65
