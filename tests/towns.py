"""Small maps written by hand. Places are metres east and north of 0° N, 0° E."""

import math
from xml.sax.saxutils import quoteattr

from maple_gym.workflows.route import route

METRES_PER_DEGREE = 6_371_009 * math.pi / 180


class Town:
    def __init__(self, path):
        self.path, self.places, self.parts = path, {}, {"node": [], "way": [], "relation": []}

    def node(self, id, east, north, **tags):
        self.places[id] = (round(north / METRES_PER_DEGREE, 7), round(east / METRES_PER_DEGREE, 7))
        return self._add(
            "node", id, "", tags, ' lat="{:.7f}" lon="{:.7f}"'.format(*self.places[id])
        )

    def way(self, id, nodes, **tags):
        return self._add("way", id, "".join(f'<nd ref="{node}"/>' for node in nodes), tags)

    def road(self, id, nodes, highway="residential", **tags):
        return self.way(id, nodes, highway=highway, **tags)

    def relation(self, members, **tags):
        inner = "".join(
            f'<member type="{k}" ref="{ref}" role="{role}"/>' for k, ref, role in members
        )
        return self._add("relation", len(self.parts["relation"]) + 1, inner, tags)

    def restrict(self, kind, source, via, target, **tags):
        """`via` is a node, or a list of ways."""
        vias = (
            [("way", way, "via") for way in via]
            if isinstance(via, list)
            else [("node", via, "via")]
        )
        members = [("way", source, "from"), *vias, ("way", target, "to")]
        return self.relation(members, **{"type": "restriction", "restriction": kind} | tags)

    def grid(self, columns, rows, step=200):
        """Node `10 row + column + 1`; the street from node `a` to node `b` is way `100 a + b`."""
        for row in range(rows):
            for column in range(columns):
                node = 10 * row + column + 1
                self.node(node, step * column, step * row)
                for before in [node - 1] * (column > 0) + [node - 10] * (row > 0):
                    self.road(100 * before + node, [before, node])
        return self

    def save(self, order=("node", "way", "relation")):
        body = "\n".join(line for kind in order for line in self.parts[kind])
        self.path.write_text(f'<osm version="0.6">\n{body}\n</osm>\n', encoding="utf-8")
        return self.path

    def route(self, origin, destination, **options):
        """The properties of the best route between two nodes."""
        ends = self.places[origin], self.places[destination]
        return route(*ends, map=self.save(), **options)["properties"]

    def ways(self, origin, destination, **options):
        return self.route(origin, destination, **options)["osm_ways"]

    def _add(self, kind, id, inner, tags, place=""):
        inner += "".join(f"<tag k={quoteattr(k)} v={quoteattr(v)}/>" for k, v in tags.items())
        self.parts[kind].append(f'<{kind} id="{id}"{place}>{inner}</{kind}>')
        return self
