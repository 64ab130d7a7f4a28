import random

import numpy as np
import pytest
from support.prose import content, examples

from sekisho.detect.classifiers.balancing import capped, confidential
from sekisho.detect.classifiers.cascade import SIGNALS, Cascade, Content, Example, Stage
from sekisho.settings import Settings

TOPICS = ("inside", "alpha.example", "beta.example", "gamma.example")


def settings(**cascade):
    return Settings(domains=["example.co.jp"], cascade=cascade)


def trained(count=800, **options):
    cascade = Cascade.empty(settings(**options))
    cascade.learn(examples(TOPICS, count, random.Random(0)))
    return cascade


def signal(cascade, name, message, organization):
    return cascade.signals(message, [organization])[0, SIGNALS.index(name)]


@pytest.fixture
def rng():
    return random.Random(1)


@pytest.mark.parametrize("thresholds", ["site", "paper"])
def test_the_two_stages(thresholds, rng):
    cascade = trained(thresholds=thresholds)
    right, wrong = cascade.permits(content("alpha.example", rng), ["alpha.example", "beta.example"])
    (leak,) = cascade.permits(content("inside", rng), ["alpha.example"])
    assert (right.refused_by, wrong.refused_by, leak.refused_by) == (
        None,
        Stage.ORGANIZATION,
        Stage.CONFIDENTIAL,
    )
    assert 0 <= right.risk < min(wrong.risk, leak.risk) <= max(wrong.risk, leak.risk) <= 1


def test_organizations_are_independent_so_one_message_may_go_to_several(rng):
    cascade = trained(thresholds="paper")
    cascade.learn([Example(content("joint", rng), TOPICS[1:3]) for _ in range(40)])
    assert [r.permitted for r in cascade.permits(content("joint", rng), TOPICS[1:])] == [True, True, False]


def test_omega_judges_strangers(rng):
    cascade = trained(thresholds="paper")
    cascade.learn([Example(content("greetings", rng), (f"small{i}.example",)) for i in range(100)])
    assert cascade.permits(content("greetings", rng), ["new.example"])[0].permitted
    assert cascade.permits(content("alpha.example", rng), ["new.example"])[0].refused_by is Stage.OMEGA


@pytest.mark.parametrize("percent", [2, 20])
def test_site_thresholds_refuse_the_share_that_was_set(percent, rng):
    cascade = trained(6000, hold_percent=percent, exclude_mistakes=False)
    fresh = examples(TOPICS[1:], 1500, rng)
    refused = np.mean([not cascade.permits(e.content, e.organizations)[0].permitted for e in fresh])
    assert percent / 4 < 100 * refused < percent * 1.5


@pytest.mark.parametrize("count", [0, 1, 90])
def test_a_young_site_refuses_nothing(count, rng):
    assert all(ruling.permitted for ruling in trained(count).permits(content("inside", rng), TOPICS[1:]))


def test_two_messages_make_a_useful_classifier(rng):
    cascade = trained()
    cascade.learn(examples(["tiny.example"], 2, rng))
    for name in ("osb", "entropy", "linear", "linear_lead"):
        own, other = (
            signal(cascade, name, content(t, rng), "tiny.example") for t in ("tiny.example", TOPICS[1])
        )
        assert own > max(other, 0)


def test_a_row_does_not_depend_on_the_other_organizations_asked(rng):
    cascade, message = trained(), content("alpha.example", rng)
    together = cascade.signals(message, [*TOPICS[1:], "unknown.example"])
    for row, name in zip(together, [*TOPICS[1:], "unknown.example"], strict=True):
        np.testing.assert_array_equal(row, cascade.signals(message, [name])[0])
    assert np.isfinite(together[:3]).all()
    assert np.isnan(together[3, SIGNALS.index("linear")])


def test_empty_text_and_no_organizations():
    cascade, nothing = trained(), Content(np.empty(0, np.uint64), b"")
    cascade.learn([Example(nothing, ("alpha.example",)), Example(nothing, ())])
    cascade.learn([])
    assert np.isfinite(cascade.signals(nothing, ["alpha.example"])).all()
    assert cascade.signals(nothing, []).shape == (0, len(SIGNALS))


def test_a_saved_model_goes_on_as_if_it_had_never_been_saved(tmp_path, rng):
    cascade, more = trained(), examples(TOPICS, 300, rng)
    for name, array in cascade.arrays().items():
        np.save(tmp_path / name, array)
    mapped = {name: np.asarray(np.load(tmp_path / f"{name}.npy", mmap_mode="r")) for name in cascade.arrays()}
    loaded = Cascade.from_arrays(mapped, settings())
    assert loaded.permits(more[1].content, TOPICS[1:]) == cascade.permits(more[1].content, TOPICS[1:])
    cascade.learn(more)
    loaded.learn(more)
    for name, array in cascade.arrays().items():
        np.testing.assert_array_equal(array, loaded.arrays()[name])


def test_size_is_bounded_however_many_organizations_there_are(rng):
    cascade = Cascade.empty(settings(max_megabytes=4))
    cascade.learn(examples([f"{i}.example" for i in range(3000)], 3000, rng))
    cascade.learn(examples(TOPICS, 200, rng))
    assert sum(array.nbytes for array in cascade.arrays().values()) < 4.5e6
    assert signal(cascade, "linear_lead", content(TOPICS[1], rng), TOPICS[1]) > 0.5


def learned(cascade, cycle):
    organization = cycle[0].organizations[0]
    before = signal(cascade, "class_size", cycle[0].content, organization)
    cascade.learn(cycle)
    return signal(cascade, "class_size", cycle[0].content, organization) - before


def test_a_past_mistake_is_left_out_unless_approved(rng):
    slip = Example(content("alpha.example", rng), ("beta.example",))
    assert learned(trained(), [slip]) == 0
    assert learned(trained(), [slip._replace(approved=True)]) == 1
    assert learned(trained(exclude_mistakes=False), [slip]) == 1


def test_exclusion_starves_neither_a_new_organization_nor_a_new_subject(rng):
    assert learned(trained(), [Example(content("inside", rng), ("new.example",))]) == 1
    assert (
        learned(trained(), [Example(content("alpha.example", rng), ("beta.example",)) for _ in range(3)]) == 3
    )


def test_keywords_are_the_first_verdict(rng):
    leak = Example(content("inside", rng), ("alpha.example",), keyword=True)
    assert learned(trained(0), [leak]) == 0
    assert learned(trained(0), [leak._replace(approved=True)]) == 1
    marked = Example(content("inside", rng), (), keyword=True)
    chosen = confidential([*examples(["inside"], 20, rng), marked], 3)
    assert [each.keyword for each in chosen] == [True, False, False]


def test_the_cap_spares_small_classes(rng):
    kept = capped(examples(["big.example"] * 9 + ["small.example"], 100, rng), 20)
    assert sorted(each.organizations[0] for each in kept) == ["big.example"] * 20 + ["small.example"] * 10
