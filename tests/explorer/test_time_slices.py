"""The drawing of an unrolled network."""

import random
import re
from xml.etree import ElementTree

import pytest

from tests.support.temporal import RandomTemporal


def frame(box):
    x, y = map(float, re.findall(r"[-\d.]+", box.get("transform")))
    return x, y, x + float(box[0].get("width")), y + float(box[0].get("height"))


@pytest.mark.parametrize("seed", range(20))
def test_just_the_arcs_across_time_are_marked_and_each_points_at_its_child(service, seed):
    model = RandomTemporal(random.Random(seed))
    picture = ElementTree.fromstring(
        service.store(model.document).client.get("/v1/models/m/graph.svg?slices=4").data
    )
    frames = {box.get("data-variable"): frame(box) for box in picture if box.get("data-variable")}
    pointed_at = []
    for arc in picture.find("*[@class='arcs']"):
        x, y = map(float, re.findall(r"[-\d.]+", arc[1].get("d"))[:2])
        if "temporal" in arc.get("class"):
            pointed_at += [
                name
                for name, (left, top, right, bottom) in frames.items()
                if left - 4 < x < right + 4 and top - 4 < y < bottom + 4
            ]
    expected = [
        f"{variable['name']}[{number}]"
        for variable in model.document["variables"]
        for _ in variable.get("transition", {}).get("previous", ())
        for number in (1, 2, 3)
    ]
    assert sorted(pointed_at) == sorted(expected)
