"""The one contract that every search keeps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stopewatch.modelling.tuning.searches import SEARCHES, CappedParticles, run_search
from stopewatch.modelling.tuning.spaces import Range

SPACE = {
    "trees": Range(50, 500, 100),
    "leaf": Range(1, 50, 3, log=True),
    "rate": Range(1e-4, 1.0, 0.1, log=True),
    "penalty": Range(-2.0, 10.0, 1.0, step=0.5),
}
SEARCHING = [name for name in SEARCHES if name != "none"]


def sphere(z):
    return np.sum(z**2)


def rosenbrock(z):
    z = z / 2.5 + 1
    return np.sum(100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2)


def ackley(z):
    waves = np.exp(np.mean(np.cos(2 * np.pi * z)))
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2))) - waves


def asked(name, seed=0, population=5, iterations=4, loss=lambda p: -p["trees"] + p["penalty"]):
    seen = []

    def score(candidates):
        seen.extend(candidates)
        return [loss(params) for params in candidates]

    search = SEARCHES[name](SPACE, population=population, iterations=iterations, seed=seed)
    return seen, run_search(search, score)


@pytest.mark.parametrize("name", SEARCHES)
def test_the_same_seed_repeats_the_search(name):
    assert asked(name, seed=7) == asked(name, seed=7)


@pytest.mark.parametrize("name", SEARCHING)
def test_another_seed_gives_another_search(name):
    assert asked(name, seed=7)[0] != asked(name, seed=8)[0]


@pytest.mark.parametrize("name", SEARCHING)
@pytest.mark.parametrize(("population", "iterations"), [(1, 2), (2, 0), (7, 3)])
def test_every_search_spends_the_same_budget(name, population, iterations):
    seen, lowest = asked(name, population=population, iterations=iterations)
    assert len(seen) == population * (iterations + 1)
    assert len(lowest) == iterations + 1
    assert lowest == sorted(lowest, reverse=True)
    assert lowest[-1] == min(-p["trees"] + p["penalty"] for p in seen)


def test_no_search_tries_only_the_defaults():
    assert asked("none")[0] == [{"trees": 100, "leaf": 3, "rate": 0.1, "penalty": 1.0}]


@pytest.mark.parametrize("name", SEARCHES)
def test_a_loss_that_pulls_outwards_leaves_candidates_in_bounds_and_on_their_steps(name):
    for params in asked(name)[0]:
        assert all(SPACE[key].low <= value <= SPACE[key].high for key, value in params.items())
        assert type(params["trees"]) is type(params["leaf"]) is int
        assert params["penalty"] % 0.5 == 0


@pytest.mark.parametrize("name", SEARCHING)
def test_a_log_scale_gives_each_decade_its_turn(name):
    rates = [params["rate"] for params in asked(name, population=81, iterations=0)[0]]
    assert 0.25 < np.mean(np.array(rates) < 0.0099) < 0.75


@pytest.mark.parametrize("name", SEARCHING)
def test_a_diverged_candidate_does_not_derail_the_search(name):
    seen, lowest = asked(name, 0, 12, 2, lambda p: np.inf if p["trees"] > 250 else p["trees"])
    assert len(seen) == 36
    assert any(params["trees"] > 250 for params in seen)
    assert lowest[-1] <= 250


def test_a_grid_repeats_no_point():
    seen = [tuple(params.values()) for params in asked("grid", population=9, iterations=8)[0]]
    assert len(set(seen)) == 81
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [3] * 4


@given(st.integers(1, 50), st.integers(0, 50), st.booleans())
def test_a_whole_number_range_reaches_every_value_and_no_other(low, width, log):
    values = Range(low, low + width, low, log=log)
    assert {values.at(share) for share in np.linspace(0, 1, 600).tolist()} == set(
        range(low, low + width + 1)
    )


@pytest.mark.parametrize("function", [sphere, rosenbrock, ackley])
@pytest.mark.parametrize("name", ["gwo", "woa", "pso", "bayes"])
def test_a_guided_search_beats_random_search_wherever_the_optimum_lies(name, function):
    # Wolves and whales drift to the origin, so an optimum there would prove nothing.
    space = {f"x{axis}": Range(-5.0, 5.0, 0.0) for axis in range(4)}

    def lowest(name, seed):
        shift = np.random.default_rng(1000 + seed).uniform(-3.5, 3.5, len(space))
        search = SEARCHES[name](space, population=10, iterations=10, seed=seed)
        return run_search(
            search, lambda batch: [function(np.array([*p.values()]) - shift) for p in batch]
        )[-1]

    seeds = range(6 if name == "bayes" else 40)
    ratios = [lowest(name, seed) / lowest("random", seed) for seed in seeds]
    assert np.exp(np.mean(np.log(ratios))) < 0.9


def test_the_first_papers_particles_move_at_most_six_tenths_of_a_range():
    swarm = CappedParticles(SPACE, population=30, iterations=5, seed=0)
    moves = []
    while candidates := swarm.ask():
        before = swarm.positions
        swarm.tell([params["trees"] for params in candidates])
        moves.append(np.abs(swarm.positions - before).max())
    assert max(moves) == pytest.approx(0.6)
