from contextlib import ExitStack, suppress

import pytest

from apps.core.shares import SharedPlaces, ShareUsedUp


def take_all(places, workspace, stack):
    taken = 0
    with suppress(ShareUsedUp):
        while True:
            stack.enter_context(places.take(workspace))
            taken += 1
    return taken


@pytest.mark.parametrize(("count", "multiple", "expected"), [(4, 1, [2, 1, 1, 0]), (200, 4, [160, 32, 7, 1])])
def test_each_busy_workspace_leaves_places_for_the_next(count, multiple, expected):
    places = SharedPlaces(count, multiple=multiple)
    with ExitStack() as stack:
        assert [take_all(places, workspace, stack) for workspace in "abcd"] == expected


def test_a_place_is_given_back_after_an_error():
    places = SharedPlaces(1)
    with pytest.raises(ValueError, match="broken"), places.take("a"):
        raise ValueError("broken")
    with ExitStack() as stack:
        assert take_all(places, "b", stack) == 1
