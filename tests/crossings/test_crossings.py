"""Whatever meets whatever: a pass hides no bad row, a failure has one, no row is lost, and
all outputs tell one story of each incident."""

import pytest

from tests.crossings.story import Story


def play(server, seed, steps):
    story = Story(server, seed)
    try:
        story.play(steps)
    finally:
        print("\n".join(story.log))


@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
@pytest.mark.parametrize("seed", range(3))
def test_a_short_story_keeps_every_promise(server, seed):
    play(server, seed, 50)


@pytest.mark.faults
@pytest.mark.parametrize(
    ("server", "seed"),
    [("mariadb", seed) for seed in range(100, 130)] + [("mysql", seed) for seed in range(130, 134)],
    indirect=["server"],
)
def test_a_long_story_keeps_every_promise(server, seed):
    play(server, seed, 120)
