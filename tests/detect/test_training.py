"""Import, the nightly update, decisions on holds, the check of a new model, and `forget`."""

import random
from dataclasses import replace
from threading import Thread

import pytest
from support.held import ADMINISTRATOR
from support.postgresql import PostgreSQL
from support.sent_mail import (
    DOMAIN,
    archive,
    codes,
    company,
    first_verdict,
    knows,
    learn,
    model_bytes,
    note,
    pass_gateway,
    usual_mail,
)

from sekisho.detect.detector import Detector
from sekisho.detect.progress import MODEL, model_status
from sekisho.detect.record import Record
from sekisho.detect.train import importing, training
from sekisho.errors import SekishoError
from sekisho.gateway import holds
from sekisho.store import corpus, models
from sekisho.store.leases import lease
from sekisho.store.site import Site

KIM, LEE = "kim@delta.example", "lee@epsilon.example"


@pytest.fixture
def site(make_site):
    return make_site(training={"processes": 1})


@pytest.fixture
def young(site):
    learn(site, usual_mail(30, days_ago=1))
    return site


def stored(site):
    keys = [key for key, _, _ in corpus.listing(site, 0)]
    return [Record.decode(data) for found in corpus.fetch(site, keys) for data in found]


def test_a_message_seen_twice_counts_once(site, cli):
    mail = usual_mail(20)
    pass_gateway(site, mail[-1])
    path = archive(site, mail + mail[:5])
    (first,) = cli("--home", site.home, "train", "--json", path).json
    assert (first["imported"], first["skipped"], first["learned"]) == (19, {"duplicate": 6}, 20)
    for again in (path, archive(site, mail)):
        outcome = cli("--home", site.home, "train", again)
        assert (outcome.status, outcome.out.splitlines()[-1]) == (0, "There is nothing new to learn.")
    assert (model_status(site)["version"], model_status(site)["messages"]) == (1, 20)


@pytest.mark.parametrize("is_trained", [False, True])
def test_a_path_without_sent_mail_is_an_error_every_time(site, cli, tmp_path, is_trained):
    if is_trained:
        learn(site, usual_mail(10))
    (tmp_path / "folder").mkdir()
    (tmp_path / "empty.mbox").touch()
    received = archive(site, [note(KIM, f"sato@{DOMAIN}")])
    for path, words in 2 * [
        (tmp_path / "missing", "no such file"),
        (tmp_path / "folder", "no messages"),
        (tmp_path / "empty.mbox", "there "),
        (received, "check `domains`"),
    ]:
        outcome = cli("--home", site.home, "train", path)
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
        assert words in outcome.err and path.name in outcome.err
    assert model_status(site)["version"] == (1 if is_trained else None)


def test_a_mailbox_that_only_received_since_the_last_time_is_no_error(site, tmp_path):
    folder = tmp_path / "mail"
    folder.mkdir()
    archive(site, usual_mail(5)).rename(folder / "sent.mbox")
    training.train(site, [folder])
    archive(site, [note(KIM, f"sato@{DOMAIN}")]).rename(folder / "inbox.mbox")
    pass_gateway(site, note("sato", LEE))
    assert training.train(site, [folder]).learned == 1


def test_a_missing_configured_archive_is_reported_after_the_rest_is_learned(make_site):
    site = make_site(training={"archives": ["gone", "here.mbox"]})
    archive(site, [note("sato", KIM)]).rename(site.home / "here.mbox")
    pass_gateway(site, note("sato", LEE))
    with pytest.raises(SekishoError, match=r"training\.archives: .*gone: no such file"):
        training.train(site)
    assert knows(site, "sato", KIM) and knows(site, "sato", LEE)


def test_an_interrupted_import_resumes(site, make_site, monkeypatch):
    monkeypatch.setattr(importing, "JOB_BYTES", 10_000)
    path, add = archive(site, usual_mail(40)), corpus.add_imported

    def add_until_interrupted(*arguments):
        if len(stored(site)) >= 15:
            raise KeyboardInterrupt
        return add(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(corpus, "add_imported", add_until_interrupted)
        training.train(site, [path])
    done, report = len(stored(site)), training.train(site, [path])
    assert (report.summary.sent, report.summary.skipped.total(), report.learned) == (40 - done, 0, 40)
    training.train(whole := make_site(), [path])
    assert model_bytes(site) == model_bytes(whole)


@pytest.mark.parametrize("date", ["", "soon", "1 Jan 1970 00:00 +0000", "1 Jan 9999 00:00 +0000"])
def test_a_wild_date_neither_expires_an_old_archive_nor_is_lost(site, date):
    mail = [note("sato", KIM, days_ago=5000 - n) for n in range(110)]
    mail.insert(50, note("sato", LEE, Date=date))
    assert learn(site, mail).learned == 111
    dates = {record.message_id: record.date for record in stored(site)}
    assert dates[mail[50].message_id] == dates[mail[49].message_id]
    pass_gateway(site, note("ito", LEE, Date=date))
    report = training.train(site)
    assert (report.learned, report.expired) == (1, 0)


def test_old_mail_is_erased_and_leaves_the_model(make_site, cli):
    site = make_site(training={"keep_days": 30})
    learn(site, [note("sato", KIM, days_ago=100)] + [note("sato", f"ito@{DOMAIN}", days_ago=99)] * 2)
    outcome = cli("--home", site.home, "train", archive(site, [note("sato", LEE) for _ in range(101)]))
    assert "Erased 2 messages" in outcome.out
    assert (len(stored(site)), knows(site, "sato", KIM), knows(site, "sato", LEE)) == (101, False, True)


def test_a_night_learns_only_what_is_new_and_goes_live_by_itself(young):
    detector = Detector(young)
    assert not detector.knows(f"sato@{DOMAIN}", KIM)
    pass_gateway(young, note("sato", KIM))
    report = training.train(young)
    assert (report.learned, report.rebuilt, report.version) == (1, False, 2)
    detector.refresh()
    assert detector.knows(f"sato+tag@{DOMAIN}", KIM)


def test_the_old_model_answers_while_the_new_one_loads(young, monkeypatch):
    detector, sender, load, answers = Detector(young), f"sato@{DOMAIN}", models.load, []
    assert not detector.knows(sender, KIM)
    learn(young, [note("sato", KIM)])

    def ask_and_load(*arguments):
        asking = Thread(target=lambda: answers.append(detector.knows(sender, KIM)), daemon=True)
        asking.start()
        asking.join(20)
        return load(*arguments)

    monkeypatch.setattr(models, "load", ask_and_load)
    detector.refresh()
    assert (answers, detector.knows(sender, KIM)) == ([False], True)


def test_a_rebuild_gives_the_same_bytes_whatever_the_order_of_import(site, make_site):
    mail = usual_mail(110, days=200)
    learn(site, mail)
    expected = model_bytes(site)
    assert "nodes" in expected
    assert training.train(site, rebuild=True).version == 2
    learn(other := make_site(), mail[90:])
    assert learn(other, mail[:90][::-1]).rebuilt
    assert model_bytes(site) == model_bytes(other) == expected


def test_other_organizations_in_the_settings_rebuild_the_model(young):
    settings = young.home / "sekisho.yaml"
    settings.write_text(f"domains: [{DOMAIN}]\norganizations: {{Both: [aoba-foods.example, x.example]}}\n")
    assert training.train(Site.open(young.home)).rebuilt


def test_a_damaged_model_is_rebuilt(young):
    expected = model_bytes(young)
    (file,) = (young.home / "models").iterdir()
    file.write_bytes(b"damaged")
    assert training.train(young).rebuilt
    assert model_bytes(young) == expected


@pytest.mark.parametrize("decision", ["undecided", "cancelled"])
def test_a_recipient_who_was_not_released_is_not_learned_from_the_sent_folder(young, decision):
    letter = note("sato", f"{KIM}, {LEE}")
    hold = pass_gateway(young, letter, held=[LEE])
    if decision == "cancelled":
        holds.cancel(young, hold.id, ADMINISTRATOR)
    for rebuild in (False, True):
        learn(young, [letter], rebuild=rebuild)
        assert knows(young, "sato", KIM) and not knows(young, "sato", LEE)
    assert not any(LEE.encode() in data for data in model_bytes(young).values())


def test_a_cancellation_outranks_a_copy_that_was_learned_first(young):
    learn(young, [letter := note("sato", LEE)])
    holds.cancel(young, pass_gateway(young, letter, held=[LEE]).id, ADMINISTRATOR)
    assert training.train(young).rebuilt
    assert not knows(young, "sato", LEE)
    assert training.train(young).version is None


@pytest.mark.parametrize("to", [LEE, f"{KIM}, {LEE}"])
def test_a_release_after_the_night_is_learned_once_in_the_next(young, to):
    hold = pass_gateway(young, note("sato", to), held=[LEE])
    training.train(young)
    assert not knows(young, "sato", LEE)
    holds.approve(young, hold.id, ADMINISTRATOR, wait=False)
    report = training.train(young)
    assert (report.learned, report.rebuilt, knows(young, "sato", LEE)) == (1, False, True)
    assert training.train(young).version is None


@pytest.mark.parametrize("subject", ["Hello", ""])
def test_an_approval_vouches_for_a_look_alike_until_it_is_outvoted(young, subject):
    twin = "kim@exampla.co.jp"
    for decide, is_doubted in ((holds.approve, False), (holds.cancel, True)):
        hold = pass_gateway(young, note("sato", twin, subject), held=[twin])
        decide(young, hold.id, ADMINISTRATOR, **({} if is_doubted else {"wait": False}))
        training.train(young)
        assert ("mistyped-domain" in codes(first_verdict(young, note("ito", twin, "Other")))) == is_doubted


def test_a_failed_training_leaves_the_old_model_and_loses_no_mail(young, monkeypatch):
    before = model_bytes(young)

    def full_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(models, "publish", full_disk)
        learn(young, [note("sato", KIM)])
    assert model_bytes(young) == before
    assert training.train(young).learned == 1


def test_only_one_training_runs_at_a_time(site, cli):
    with lease(site, "training"):
        assert "already running" in cli("--home", site.home, "train").err


def test_a_model_that_fails_its_check_needs_force_and_can_be_taken_back(site, cli, monkeypatch):
    monkeypatch.setattr(training, "MATURE_LESSONS", 50)
    learn(site, usual_mail(110, days_ago=10))
    # Mail whose recipients have nothing to do with its text, as from a damaged export.
    people = [f"{name}@{client.domain}" for client in company().clients.values() for name in client.people]
    pick = random.Random(0).choice
    jumbled = [
        note(pick(["sato", "emma"]), pick(people), f"No. {n}", letter.subject, days_ago=9 - n / 20)
        for n, letter in enumerate(usual_mail(160))
    ]
    path = archive(site, jumbled)
    refused = cli("--home", site.home, "train", path)
    assert (refused.status, model_status(site)["version"]) == (1, 1)
    assert "train --force" in refused.err
    assert cli("--home", site.home, "train", "--force").status == 0
    assert cli("--home", site.home, "model", "restore").out == "Model 1 is live.\n"
    listed = cli("--home", site.home, "model", "list", "--json").json
    assert [(each["state"], each["messages"]) for each in listed] == [("live", 110), ("previous", 270)]


def test_a_model_of_another_layout_is_rebuilt_and_cannot_be_restored(young, cli):
    live, expected = models.load(young, MODEL), model_bytes(young)
    models.publish(young, MODEL, live.arrays, live.meta | {"layout": "older", "basis": "older"})
    assert training.train(young).rebuilt and model_bytes(young) == expected
    refused = cli("--home", young.home, "model", "restore")
    assert (refused.status, "another version" in refused.err, model_status(young)["version"]) == (1, True, 3)


@pytest.mark.parametrize("name", ["Kim@Mail.Delta.example", "delta.example", "@delta.example"])
def test_forget_removes_an_address_everywhere_and_for_good(young, cli, name):
    kim = "kim@mail.delta.example"
    mail = [note("sato", kim), note("sato", f"{kim}, {LEE}"), note("ito", LEE, body=f"Ask {kim} about it.")]
    holds.approve(young, pass_gateway(young, mail[0], held=[kim]).id, ADMINISTRATOR, wait=False)
    learn(young, mail)
    assert "Removed from 3 messages" in cli("--home", young.home, "forget", name).out
    assert len(models.versions(young, MODEL)) == 1
    for _ in range(2):
        assert not knows(young, "sato", kim) and knows(young, "sato", LEE)
        assert "delta.example" not in str(stored(young))
        assert not any(b"delta.example" in file.read_bytes() for file in (young.home / "models").iterdir())
        learn(young, mail, rebuild=True)
    pass_gateway(young, note("sato", kim, Date=""))
    training.train(young)
    assert knows(young, "sato", kim)


def test_forget_takes_a_message_or_a_sender_even_if_nothing_is_left(site, cli):
    learn(site, mail := [note("sato", KIM), note("ito", LEE)])
    cli("--home", site.home, "forget", mail[0].message_id)
    assert not knows(site, "sato", KIM) and knows(site, "ito", LEE)
    cli("--home", site.home, "forget", f"ito@{DOMAIN}")
    assert learn(site, mail).summary.skipped == {"forgotten": 2}
    assert (model_status(site)["messages"], first_verdict(site, mail[0]).action) == (0, "deliver")
    assert learn(site, [note("sato", KIM)]).learned == 1


@pytest.mark.parametrize("name", ["kato", "", DOMAIN, "co.jp"])
def test_forget_refuses_what_is_no_name_or_covers_all_mail(young, cli, name):
    outcome = cli("--home", young.home, "forget", name)
    assert (outcome.status, outcome.err.count("\n"), len(stored(young))) == (1, 1, 30)


def test_parts_of_one_message_are_learned_as_one(site):
    letter = note("sato", f"{KIM}, {LEE}")
    for address in (KIM, LEE):
        pass_gateway(site, replace(letter, envelope=replace(letter.envelope, recipients=(address,))))
    assert training.train(site).learned == 1
    assert knows(site, "sato", KIM) and knows(site, "sato", LEE)


def test_night_after_night_on_postgresql_as_on_sqlite(site, make_site):
    mail = usual_mail(130, days=6, seed=13)
    wrong = company().letter("sato", ["hayashi@kitano-kensetsu.example"], about="aoba-foods.example")
    with PostgreSQL() as server:
        shared = make_site(database=server.new_database())
        for each in (site, shared):
            learn(each, mail[:100])
            for start in range(100, 130, 6):
                for letter in mail[start : start + 6]:
                    pass_gateway(each, letter)
                report = training.train(each)
                assert (report.learned, report.rebuilt) == (6, False)
                assert first_verdict(each, wrong).action == "hold"
        assert model_bytes(shared) == model_bytes(site)
        assert training.forget(shared, ["aoba-foods.example"], "root") > 0
        assert "aoba-foods" not in str(stored(shared))
        shared.close()
