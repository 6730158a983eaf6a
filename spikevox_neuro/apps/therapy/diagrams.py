"""The mouth from the side and from the front, as SVG. They are schematic, not to scale."""

from itertools import pairwise
from xml.sax.saxutils import escape

Point = tuple[float, float]

# The face looks left. Each shape is the tongue's top from its tip back to its root.
TONGUES: dict[str, list[Point]] = {
    "rest": [(70, 128), (92, 116), (124, 108), (156, 114), (176, 142)],
    "bunched": [(96, 96), (108, 98), (132, 80), (160, 100), (186, 142)],
    "groove": [(69, 107), (82, 96), (116, 98), (152, 108), (174, 142)],
    "between teeth": [(42, 117), (70, 113), (112, 104), (150, 110), (172, 142)],
    "tip up": [(75, 91), (90, 102), (120, 112), (154, 108), (176, 142)],
    "ridge": [(70, 97), (84, 86), (118, 94), (152, 108), (174, 142)],
    "back stop": [(78, 128), (102, 110), (134, 82), (160, 76), (178, 138)],
    "blade up": [(78, 104), (94, 86), (122, 84), (152, 104), (174, 142)],
    "high front": [(70, 122), (86, 94), (116, 76), (148, 96), (166, 142)],
    "near front": [(70, 124), (88, 102), (118, 88), (150, 104), (170, 142)],
    "mid front": [(70, 128), (88, 112), (116, 100), (150, 112), (172, 144)],
    "low front": [(70, 140), (88, 130), (116, 122), (152, 126), (178, 148)],
    "low back": [(76, 144), (98, 138), (130, 130), (166, 122), (188, 148)],
    "mid back": [(80, 132), (102, 122), (134, 104), (164, 100), (182, 142)],
    "high back": [(82, 128), (104, 114), (134, 90), (160, 84), (178, 138)],
}

LIPS: dict[str, tuple[int, int, int]] = {
    "open": (40, 14, 0),
    "wide": (42, 27, 0),
    "spread": (52, 7, 0),
    "tongue out": (44, 11, 0),
    "teeth on lip": (42, 6, 0),
    "closed": (42, 0, 0),
    "pushed": (27, 15, 6),
    "round": (13, 11, 9),
}
"""Half the opening's width and height, and how far the lips push forward."""

_SKIN, _LINE, _TONGUE, _LIP, _INSIDE = "#f1ddcb", "#5b4636", "#dd6f7c", "#b95560", "#3d2527"


def diagram(tongue: str, lips: str, title: str) -> str:
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 390 226" role="img" '
        f'stroke="{_LINE}" stroke-width="1.5" stroke-linejoin="round">'
        f"<title>{escape(title)}</title>"
        '<rect width="390" height="226" rx="10" fill="#fff" stroke="none"/>'
        f"{_side(tongue, lips)}{_front(lips)}"
        f'<g fill="{_LINE}" stroke="none" font-family="sans-serif" font-size="13" '
        'text-anchor="middle"><text x="120" y="218">Tongue, from the side</text>'
        '<text x="310" y="218">Lips, from the front</text></g></svg>'
    )


def _side(tongue: str, lips: str) -> str:
    _, height, push = LIPS[lips]
    drop, x = height * 0.8, 36 - push
    top, low = 112 - min(height, 6), 112 + drop
    upper = (
        f"M62 10 Q54 40 18 70 Q14 82 44 86 Q{x + 6} 94 {x} 100 Q{x - 2} {top} {x + 14} {top} "
        f"Q54 {top} 56 98 L66 98 Q72 90 84 85 Q98 68 128 68 Q160 68 178 90 Q186 102 188 88 "
        "Q184 58 198 56 L200 200 L226 200 L226 10 Z"
    )
    lip = (x + 18, 113) if lips == "teeth on lip" else (x + 12, low)
    lower = (
        f"M{lip[0]} {lip[1]} Q{x - 2} {low} {x + 2} {low + 13} Q52 {low + 24} 46 {low + 44} "
        f"Q46 {low + 66} 84 {low + 64} Q130 {low + 64} 150 200 L178 200 L176 160 "
        f"L70 {low + 26} L60 {low + 22} Q60 {lip[1]} {lip[0]} {lip[1]} Z"
    )
    points = TONGUES[tongue]
    tip_x, tip_y = points[0]
    body = (
        f"{_smooth([*points, (178, 176)])} Q130 {low + 56} 92 {low + 40} "
        f"Q{max(84, tip_x + 8)} {max(tip_y + 22, 130)} {tip_x} {tip_y + 11} "
        f"Q{tip_x - 7} {tip_y + 4} {tip_x} {tip_y} Z"
    )
    return (
        f'<path d="{upper}" fill="{_SKIN}"/><path d="{lower}" fill="{_SKIN}"/>'
        f'<path d="M61 {low + 22} L62 {low + 4} L70 {low + 24} Z" fill="#fff"/>'
        f'<path d="{body}" fill="{_TONGUE}"/><path d="M56 96 L57 113 L66 97 Z" fill="#fff"/>'
    )


def _front(lips: str) -> str:
    width, height, push = LIPS[lips]
    thick = 11 + push / 2

    def oval(across: float, up: float) -> str:
        bend = across * (0.9 if push else 0.5)
        return (
            f"M{-across} 0 C{-bend} {-up * 1.33} {bend} {-up * 1.33} {across} 0 "
            f"C{bend} {up * 1.33} {-bend} {up * 1.33} {-across} 0 Z"
        )

    parts = [
        f'<path d="{oval(width + thick, height + thick)}" fill="{_LIP}"/>',
        f'<path d="{oval(width, height)}" fill="{_INSIDE}"/>',
    ]
    if lips == "tongue out":
        parts.append(f'<path d="M-19 -3 C-21 20 21 20 19 -3 Z" fill="{_TONGUE}"/>')
    if height and lips != "round":
        depth = 15 if lips == "teeth on lip" else 8
        parts += [
            f'<rect x="{left}" y="{1 - height}" width="9" height="{depth}" rx="2" fill="#fff"/>'
            for left in range(-9 if push else -18, 9 if push else 18, 9)
        ]
    return f'<g transform="translate(310 110)">{"".join(parts)}</g>'


def _smooth(points: list[Point]) -> str:
    """A Catmull-Rom curve through the points."""
    padded = [points[0], *points, points[-1]]
    path = f"M{points[0][0]} {points[0][1]}"
    for index, ((ax, ay), (bx, by)) in enumerate(pairwise(points)):
        (px, py), (nx, ny) = padded[index], padded[index + 3]
        first = ax + (bx - px) / 6, ay + (by - py) / 6
        second = bx - (nx - ax) / 6, by - (ny - ay) / 6
        path += " C" + " ".join(f"{value:.0f}" for value in (*first, *second, bx, by))
    return path
