"""A bike ride that spans two months can be in the files of both. It counts in the earlier one.

Months are built in any order, so this is settled in the lake, once both are there.
"""

from collections.abc import Iterable

from cityflow_assets.home.receipts import Build


def earlier_rides(builds: Iterable[Build], service: str, month: str) -> set[str]:
    return {
        ride
        for build in builds
        if build.service == service and build.month < month
        for ride in build.crossing_rides
    }


def counted_twice(builds: Iterable[Build], build: Build) -> set[str]:
    """The rides of `build` that an earlier one of `builds` has too."""
    rides = {*build.crossing_rides}
    return rides and rides & earlier_rides(builds, build.service, build.month)


def counted_nowhere(builds: Iterable[Build], build: Build) -> set[str]:
    """The rides that `build` left to an earlier month, which no longer has them."""
    rides = {*build.ceded_rides}
    return rides and rides - earlier_rides(builds, build.service, build.month)
